"""A classifier fitted to tracks: each row's label, and each state's D, σ, occupancy and lifetime."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.classifiers.switching.classifier import Switching
from mcbench.config.parameters import OPTIONS
from mcbench.core.errors import Undetermined, require_known
from mcbench.core.methods import Classifier, Description, Fit
from mcbench.core.model import Model
from mcbench.core.quantities import DIFFUSION, LIFETIME, OCCUPANCY, SIGMA, Units
from mcbench.core.tracks import Tracks
from mcbench.engine.labelling import fit_classifier, label_tracks
from mcbench.engine.track_data import TrackData
from mcbench.likelihood import cdf
from mcbench.numerics.runs import lifetimes
from mcbench.plugins.lookup import Methods, find_method

_QUANTITIES = DIFFUSION, SIGMA, OCCUPANCY, LIFETIME
QUANTITIES = tuple(quantity.name for quantity in _QUANTITIES)
STATE_COLUMNS = tuple(name + end for name in QUANTITIES for end in ("", "_se"))

_MODEL_STEPS = 100_000
_AGREEMENT = 0.2  # the relative difference up to which two fits agree


class Labelled(NamedTuple):
    """Tracks with their labels, and a row of `states` for each state in µm and seconds."""

    data: TrackData
    classifier: Classifier
    fit: Fit
    labels: np.ndarray  # for each row
    chances: np.ndarray | None  # [row, state]
    states: pd.DataFrame
    warnings: tuple[str, ...]

    @property
    def rates(self) -> np.ndarray | None:
        """From each state (row) to each other in 1/s, if the classifier fits them."""
        return None if self.fit.model.rates is None else self.fit.model.rates / self.data.tracks.dt

    @property
    def mislinks(self) -> float | None:
        """The share of spots that were taken as mislinked, if the fit allowed for any."""
        return None if self.fit.model.mislinks is None else self.fit.model.mislinks[0]

    def columns(self) -> dict[str, Any]:
        """The tracks' own columns, with the labels."""
        chances = () if self.chances is None else self.chances.T
        states = pd.arrays.IntegerArray(self.labels, self.labels < 0)
        return self.data.tracks.columns() | {"state": states} | {f"p_{j}": each for j, each in enumerate(chances)}

    def track_shares(self) -> np.ndarray:
        """As occupancy, but each track counts once, however long it is."""
        rows = self.labels >= 0
        owners, states = self.data.tracks.owners[rows], np.arange(len(self.states))
        chances = self.labels[rows, None] == states if self.chances is None else self.chances[rows]
        shares = (1 / np.bincount(owners)[owners]) @ chances
        return shares / shares.sum()


@dataclass(frozen=True, eq=False)
class CdfFit:
    """Populations fitted to the distribution of squared displacements.

    Attributes:
        table: The curves: `lag` (frames), `square` (µm²), and the `observed` and `fitted` share of displacements
            below it, with their `residual`.
        states: A row for each population, fastest first: `diffusion` (µm²/s), `sigma` (µm) and `occupancy`.
    """

    table: pd.DataFrame
    states: pd.DataFrame


def cdf_fit(data: TrackData, states: int) -> CdfFit:
    fit = data.cached(cdf.fit, states)
    curves = [
        pd.DataFrame(
            {"lag": lag, "square": c.squares * data.units.length**2, "observed": c.observed, "fitted": c.fitted}
        )
        for lag, c in enumerate(fit.curves, 1)
    ]
    table = pd.concat(curves, ignore_index=True)
    return CdfFit(
        table.assign(residual=table["observed"] - table["fitted"]), _state_table(Description.of(fit.model), data.units)
    )


def choose_classifier(method: Methods, options: Mapping[str, Any], states: int) -> Classifier:
    """A classifier with its options, checked against the number of states that it is to find."""
    chosen = find_method(method, CLASSIFIERS)
    options = {require_known(name, chosen.options, f"option of {chosen.name}:"): each for name, each in options.items()}
    classifier = chosen.with_options(**{name: OPTIONS[name].parse(value) for name, value in options.items()})
    classifier.check(states)
    return classifier


def score_nearby_models(data: TrackData, classifier: Classifier, count: int) -> dict[tuple[int, bool], float]:
    """The penalised log-likelihood of models near `count` states, by their states and whether those switch."""
    data.require_motion()
    return Switching().with_options(**classifier.options).alternatives(data, count)


def whole_model(labelled: Labelled) -> Model:
    """A model that can be simulated. Only `switching` fits one, so its fit stands in under any other classifier."""
    if isinstance(labelled.classifier, Switching):
        return labelled.fit.model
    return Switching().fit(labelled.data.sample(_MODEL_STEPS), len(labelled.states)).model


def fit_like(tracks: Tracks, pooled: Labelled, errors: bool) -> Labelled:
    """Fit the model that the pooled tracks chose to some of them."""
    model = pooled.fit.model
    classifier = pooled.classifier.with_options(
        outliers="no" if model.mislinks is None else "yes", sigma_model="state" if np.ptp(model.variance) else "shared"
    )
    return fit_states(TrackData(tracks, pooled.data.device, pooled.data), classifier, len(pooled.states), errors)


def fit_states(data: TrackData, classifier: Classifier, count: int, errors: bool) -> Labelled:
    """Fit `count` states and label every step. With `errors`, a classifier that has standard errors gives them."""
    fit = fit_classifier(classifier, data, count)
    labels, chances = label_tracks(classifier, data, fit)
    if not (labels >= 0).any():
        raise Undetermined(f"{classifier.name} labelled no step.")
    described = classifier.describe(data, fit) if errors else Description.of(fit.model)
    counts = np.bincount(labels[labels >= 0], minlength=count) if chances is None else np.nansum(chances, axis=0)
    values, warnings = described.values | {OCCUPANCY: counts / counts.sum()}, fit.warnings + described.warnings
    spreads = dict(described.errors)
    if LIFETIME not in values:
        values[LIFETIME] = _run_lifetimes(labels, data.tracks, count)
        warnings += ("These lifetimes are those of runs of labels, which wrong labels cut short. Prefer switching.",)
    elif data.has_variances:
        values[SIGMA] = spreads[SIGMA] = np.full(count, np.nan)
    states = _state_table(Description(values, spreads), data.units)
    warnings += tuple(f"State {j} holds under 1% of the steps." for j in np.flatnonzero(states["occupancy"] < 0.01))
    return Labelled(data, classifier, fit, labels, chances, states, warnings + _disagreement(fit, data.units))


def _run_lifetimes(labels: np.ndarray, tracks: Tracks, count: int) -> np.ndarray:
    """In frames. A track's last row has no label, so no pair reaches into the next track."""
    paired = (labels[:-1] >= 0) & (labels[1:] >= 0) & (np.diff(tracks.frame) == 1)
    return lifetimes(np.bincount((labels[:-1] * count + labels[1:])[paired], minlength=count**2).reshape(count, count))


def _disagreement(fit: Fit, units: Units) -> tuple[str, ...]:
    """A term for mislinks can swallow a real, brief state, and leaving it out can make one up."""
    if fit.rival is None:
        return ()
    ours, other = (_state_table(Description.of(model), units) for model in (fit.model, fit.rival))
    speeds = np.allclose(other["diffusion"], ours["diffusion"], _AGREEMENT, 0.01 * ours["diffusion"].max())
    if speeds and np.allclose(other["lifetime"], ours["lifetime"], _AGREEMENT, 0):
        return ()
    way, flag = ("without", "no") if fit.rival.mislinks is None else ("with", "yes")
    diffusion, lifetime = (", ".join(f"{value:.3g}" for value in other[name]) for name in ("diffusion", "lifetime"))
    return (
        f"The fit {way} a term for mislinked spots is less likely, but disagrees: D = {diffusion} µm²/s and "
        f"lifetimes of {lifetime} s. Look at the linking before you trust either; --outliers {flag} gives that fit.",
    )


def _state_table(description: Description, units: Units) -> pd.DataFrame:
    """In µm and seconds."""
    columns = {
        quantity.name + end: part[quantity] * units.of(quantity.unit)
        for quantity in _QUANTITIES
        for end, part in (("", description.values), ("_se", description.errors))
        if quantity in part
    }
    return pd.DataFrame(columns).rename_axis("state")
