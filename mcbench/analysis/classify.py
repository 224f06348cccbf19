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
from mcbench.fitting import MAX_CLASSES, UNLABELLED, Fit, Model, Options
from mcbench.likelihood.runs import lifetimes
from mcbench.parameters import OPTIONS, Parameter
from mcbench.registry import CLASSIFIERS
from mcbench.tracks import Tracks

_STATES = Parameter("states", "States to fit", 1, MAX_CLASSES, whole=True)


@dataclass(frozen=True, eq=False)
class Classification:
    """`table` is the tracks' own with a `state` column, missing where there is no label, and `p_0`, `p_1`, …
    if the method gives probabilities.

    `states` has a row for each state: `diffusion` (µm²/s), `sigma` (µm), `occupancy` and `lifetime` (s), each
    with its `_se` if the method gives errors. `evidence` is the score of each number of states that was
    tried, if the method chose it. `warnings` says what the data leave open.
    """

    method: str
    table: pd.DataFrame
    states: pd.DataFrame
    evidence: dict[int, float]
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class CdfFit:
    """`states` as in a `Classification`. `table` has `lag`, `square` (µm²), `observed`, `fitted` and `residual`."""

    table: pd.DataFrame
    states: pd.DataFrame


def classify(
    tracks: Tracks,
    method: str = "switching",
    states: int | str = 2,
    *,
    errors: bool = True,
    device: str = "auto",
    **options: Any,
) -> Classification:
    """Label each position with the state of the step that leaves it, in float64.

    `errors=False` skips the standard errors, which take as long as the fit.
    `states="auto"` lets a method that can do so choose their number. Options are `segment`, `lags`, `share`,
    `min_duration`, `sigma_model`, `outliers` and `history`. Raises `Undetermined` if the data cannot support labels.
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
    labels, chances = _labels(given, variant, fit)
    # A track's last row has no label, so no pair reaches into the next track.
    paired = (labels[:-1] >= 0) & (labels[1:] >= 0) & (np.diff(tracks.frame) == 1)
    transitions = np.bincount((labels[:-1] * count + labels[1:])[paired], minlength=count**2).reshape(count, count)
    table, module = tracks.table.assign(state=pd.arrays.IntegerArray(labels, labels < 0)), chosen.load()
    columns, warnings = {"lifetime": lifetimes(transitions)}, fit.warnings
    if fit.model.rates is not None:
        leaving = -fit.model.rates.diagonal()
        columns["lifetime"] = np.divide(1, leaving, out=np.full(count, np.inf), where=leaving > 1e-12)
    if errors and hasattr(module, "describe"):
        found, more = module.describe(given.data, count, variant.options)
        columns, warnings = columns | found, warnings + more
    if fit.model.rates is None:
        warnings += ("These lifetimes are those of runs of labels, which wrong labels cut short. Prefer switching.",)
    columns["occupancy"] = np.bincount(labels[labels >= 0], minlength=count) / np.sum(labels >= 0)
    if chances is not None:
        table = table.assign(**{f"p_{state}": values for state, values in enumerate(chances.T)})
        columns["occupancy"] = np.nanmean(chances, axis=0)
    if tracks.errors is not None and fit.model.rates is not None:
        columns |= dict.fromkeys(("sigma", "sigma_se"), np.full(count, np.nan))
    summary = _in_units(fit.model, given, **columns)
    warnings += tuple(f"State {j} holds under 1% of the steps." for j in np.flatnonzero(summary["occupancy"] < 0.01))
    return Classification(chosen.name, table, summary, evidence, warnings)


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


def _labels(given: GivenTracks, variant: Variant, fit: Fit) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's label, and its states' probabilities if the method has them."""
    function = getattr(variant.method.load(), "probabilities", None)
    chances = function and given.by_row(lambda part: variant.run(part, function, fit), np.nan, variant.method.by_frame)
    if chances is None or variant.options.min_duration > 1:
        return given.by_row(lambda part: variant.label(part, fit), UNLABELLED), chances
    return np.where(np.isnan(chances[:, 0]), UNLABELLED, chances.argmax(axis=1)), chances


def _in_units(model: Model, given: GivenTracks, **more: np.ndarray) -> pd.DataFrame:
    columns = {
        "diffusion": model.diffusion,
        "sigma": np.sqrt(model.variance.clip(0)),
        "occupancy": model.occupancy,
    } | more
    dt = given.tracks.dt
    units = {"diffusion": given.unit**2 / dt, "sigma": given.unit, "occupancy": 1, "lifetime": dt}
    ordered = {
        name + end: columns[name + end] * unit
        for name, unit in units.items()
        for end in ("", "_se")
        if name + end in columns
    }
    return pd.DataFrame(ordered).rename_axis("state")
