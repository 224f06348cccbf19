"""`classify` and `fit_cdf`: the states in given tracks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcbench.classifiers import cdf
from mcbench.engine.classifying import Variant
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import GivenTracks
from mcbench.errors import InputError, require_known
from mcbench.fitting import MAX_CLASSES, UNLABELLED, Model, Options
from mcbench.likelihood.runs import lifetimes
from mcbench.parameters import OPTIONS, Parameter
from mcbench.registry import CLASSIFIERS
from mcbench.tracks import Tracks

_STATES = Parameter("states", "States to fit", 1, MAX_CLASSES, whole=True)


@dataclass(frozen=True, eq=False)
class Classification:
    """`table` is the tracks' own with a `state` column, missing where there is no label.

    `states` has a row for each state: `diffusion` (µm²/s), `sigma` (µm), `occupancy` and `lifetime` (s).
    `evidence` is the score of each number of states that was tried, if the method chose it.
    """

    method: str
    table: pd.DataFrame
    states: pd.DataFrame
    evidence: dict[int, float]


@dataclass(frozen=True, eq=False)
class CdfFit:
    """`states` as in a `Classification`. `table` has `lag`, `square` (µm²), `observed`, `fitted` and `residual`."""

    table: pd.DataFrame
    states: pd.DataFrame


def classify(
    tracks: Tracks, method: str = "gyration", states: int | str = 2, *, device: str = "auto", **options: Any
) -> Classification:
    """Label each position with the state of the step that leaves it, in float64.

    `states="auto"` lets a method that can do so choose their number. Options are `segment`, `lags`,
    `share` and `min_duration`. Raises `Undetermined` if the data cannot support an answer.
    """
    usable = {name: known for name, known in CLASSIFIERS.items() if not known.is_limit}
    chosen = usable[require_known(method, usable, "classifier")]
    parsed = {name: OPTIONS[require_known(name, chosen.options, "option")].parse(options[name]) for name in options}
    variant, given = Variant(chosen, Options(**parsed)), GivenTracks(tracks, choose_device(device))
    evidence = variant.evidence(given.data) if states == "auto" else {}
    count = max(evidence, key=evidence.__getitem__) if evidence else _STATES.parse(states)
    if variant.options.share is not None and count != 2:
        raise InputError("share sets a single threshold, so it needs two states.")
    if count == 1 and "segment" in chosen.options:
        raise InputError(f"{chosen.name} needs at least two states.")

    fit = variant.fit(given.data, count)
    labels = given.by_row(lambda part: variant.label(part, fit), UNLABELLED)
    # A track's last row has no label, so no pair reaches into the next track.
    paired = (labels[:-1] >= 0) & (labels[1:] >= 0) & (np.diff(tracks.frame) == 1)
    transitions = np.bincount((labels[:-1] * count + labels[1:])[paired], minlength=count**2).reshape(count, count)
    summary = _in_units(fit.model, given).assign(lifetime=tracks.dt * lifetimes(transitions))
    table = tracks.table.assign(state=pd.arrays.IntegerArray(labels, labels < 0))
    return Classification(chosen.name, table, summary, evidence)


def fit_cdf(tracks: Tracks, states: int = 2, *, device: str = "auto") -> CdfFit:
    """Fit populations to the squared displacements over one frame and over two."""
    given = GivenTracks(tracks, choose_device(device))
    found = cdf.fit(given.data, _STATES.parse(states))
    curves = [
        pd.DataFrame({"lag": lag, "square": c.squares * given.unit**2, "observed": c.observed, "fitted": c.fitted})
        for lag, c in enumerate(found.curves, 1)
    ]
    table = pd.concat(curves, ignore_index=True)
    return CdfFit(table.assign(residual=table["observed"] - table["fitted"]), _in_units(found.model, given))


def _in_units(model: Model, given: GivenTracks) -> pd.DataFrame:
    diffusion, sigma = model.diffusion * given.unit**2 / given.tracks.dt, np.sqrt(model.variance.clip(0)) * given.unit
    return pd.DataFrame({"diffusion": diffusion, "sigma": sigma, "occupancy": model.occupancy}).rename_axis("state")
