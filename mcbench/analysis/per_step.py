"""A classifier fitted to tracks: each row's label, and each state's D, σ, occupancy and lifetime."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcbench.classifiers import cdf, switching
from mcbench.config.parameters import OPTIONS
from mcbench.core.errors import InputError, Undetermined, require_known
from mcbench.core.fitting import UNLABELLED, Fit, Model, Options
from mcbench.core.registry import CLASSIFIERS, Methods, find_method
from mcbench.core.tracks import Tracks
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.numerics.runs import lifetimes

QUANTITIES = ("diffusion", "sigma", "occupancy", "lifetime")
STATE_COLUMNS = tuple(name + end for name in QUANTITIES for end in ("", "_se"))

_MODEL_STEPS = 100_000
_AGREEMENT = 0.2  # the relative difference up to which two fits agree


class Labelled(NamedTuple):
    """Tracks with their labels, and a row of `states` for each state in µm and seconds."""

    packed: GivenTracks
    classifier: Variant
    fit: Fit
    labels: np.ndarray  # for each row
    chances: np.ndarray | None  # [row, state]
    states: pd.DataFrame
    warnings: tuple[str, ...]

    @property
    def rates(self) -> np.ndarray | None:
        """From each state (row) to each other in 1/s, if the classifier fits them."""
        return None if self.fit.model.rates is None else self.fit.model.rates / self.packed.tracks.dt

    @property
    def mislinks(self) -> float | None:
        """The share of spots that were taken as mislinked, if the fit allowed for any."""
        return None if self.fit.model.mislinks is None else self.fit.model.mislinks[0]

    def columns(self) -> dict[str, Any]:
        """The tracks' own columns, with the labels."""
        chances = () if self.chances is None else self.chances.T
        states = pd.arrays.IntegerArray(self.labels, self.labels < 0)
        return self.packed.tracks.columns() | {"state": states} | {f"p_{j}": each for j, each in enumerate(chances)}

    def track_shares(self) -> np.ndarray:
        """As occupancy, but each track counts once, however long it is."""
        rows = self.labels >= 0
        owners, states = self.packed.tracks.owners[rows], np.arange(len(self.states))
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


def cdf_fit(packed: GivenTracks, states: int) -> CdfFit:
    fit = packed.data.shared(cdf.fit, states)
    curves = [
        pd.DataFrame({"lag": lag, "square": c.squares * packed.unit**2, "observed": c.observed, "fitted": c.fitted})
        for lag, c in enumerate(fit.curves, 1)
    ]
    table = pd.concat(curves, ignore_index=True)
    return CdfFit(table.assign(residual=table["observed"] - table["fitted"]), _in_units(fit.model, packed))


def choose_classifier(method: Methods, options: Mapping[str, Any], states: int) -> Variant:
    """A classifier with its options, checked against the number of states that it is to find."""
    chosen = find_method(method, CLASSIFIERS)
    options = {require_known(name, chosen.options, f"option of {chosen.name}:"): each for name, each in options.items()}
    classifier = Variant(chosen, Options(**{name: OPTIONS[name].parse(value) for name, value in options.items()}))
    if classifier.options.share is not None and states != 2:
        raise InputError("share sets a single threshold, so it needs two states.")
    if states == 1 and "segment" in chosen.options:
        raise InputError(f"{chosen.name} needs at least two states.")
    return classifier


def classifier_options(classifier: Variant) -> dict[str, Any]:
    """The value of each option that the classifier reads."""
    return {name: getattr(classifier.options, name) for name in classifier.method.options}


def score_state_counts(packed: GivenTracks, classifier: Variant) -> dict[int, float]:
    """The classifier's own score for one state, two and so on. The highest is its choice."""
    return classifier.evidence(packed.data)


def score_nearby_models(packed: GivenTracks, classifier: Variant, count: int) -> dict[tuple[int, bool], float]:
    """The penalised log-likelihood of models near `count` states, by their states and whether those switch."""
    packed.data.require_motion()
    return switching.alternatives(packed.data, count, classifier.options)


def whole_model(labelled: Labelled) -> Model:
    """A model that can be simulated. Only `switching` fits one, so its fit stands in under any other classifier."""
    if labelled.fit.model.rates is not None:
        return labelled.fit.model
    return switching.fit(labelled.packed.data.sample(_MODEL_STEPS), len(labelled.states), Options()).model


def label_tracks(tracks: Tracks, classifier: Variant, count: int, device: Any, errors: bool = False) -> Labelled:
    """Fit `count` states to the tracks as they are, without screening, and label every step."""
    return fit_states(GivenTracks(tracks, device), classifier, count, errors)


def fit_like(tracks: Tracks, pooled: Labelled, errors: bool) -> Labelled:
    """Fit the model that the pooled tracks chose to some of them."""
    classifier, model = pooled.classifier, pooled.fit.model
    if "outliers" in classifier.method.options:
        outliers, sigma_model = (
            "no" if model.mislinks is None else "yes",
            "state" if np.ptp(model.variance) else "shared",
        )
        classifier = Variant(classifier.method, classifier.options._replace(outliers=outliers, sigma_model=sigma_model))
    return fit_states(GivenTracks(tracks, pooled.packed.device, pooled.packed), classifier, len(pooled.states), errors)


def fit_states(packed: GivenTracks, classifier: Variant, count: int, errors: bool) -> Labelled:
    """Fit `count` states and label every step. With `errors`, a classifier that has standard errors gives them."""
    fit, module, tracks = classifier.fit(packed.data, count), classifier.method.load(), packed.tracks
    labels, chances = label(packed, classifier, fit)
    if not (labels >= 0).any():
        raise Undetermined(f"{classifier.method.name} labelled no step.")
    columns, warnings = {"lifetime": _lifetimes(fit.model, labels, tracks)}, fit.warnings
    if errors and hasattr(module, "describe"):
        described, more = module.describe(packed.data, count, classifier.options)
        columns, warnings = columns | described, warnings + more
    if fit.model.rates is None:
        warnings += ("These lifetimes are those of runs of labels, which wrong labels cut short. Prefer switching.",)
    elif tracks.errors is not None:
        columns |= dict.fromkeys(("sigma", "sigma_se"), np.full(count, np.nan))
    counts = np.bincount(labels[labels >= 0], minlength=count) if chances is None else np.nansum(chances, axis=0)
    states = _in_units(fit.model, packed, **columns, occupancy=counts / counts.sum())
    warnings += tuple(f"State {j} holds under 1% of the steps." for j in np.flatnonzero(states["occupancy"] < 0.01))
    return Labelled(packed, classifier, fit, labels, chances, states, warnings + _disagreement(fit, packed))


def label(packed: GivenTracks, classifier: Variant, fit: Fit) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's label, and its states' probabilities if the method has them."""
    function, by_frame = getattr(classifier.method.load(), "probabilities", None), classifier.method.by_frame
    chances = function and packed.by_row(lambda part: classifier.run(part, function, fit), np.nan, by_frame)
    if chances is None or classifier.options.min_duration > 1:
        return packed.by_row(lambda part: classifier.label(part, fit), UNLABELLED), chances
    return np.where(np.isnan(chances[:, 0]), UNLABELLED, chances.argmax(axis=1)), chances


def _lifetimes(model: Model, labels: np.ndarray | None = None, tracks: Tracks | None = None) -> np.ndarray:
    """In frames: from the rates if the model has them, and otherwise from runs of labels."""
    count = len(model.diffusion)
    if model.rates is not None:
        leaving = -model.rates.diagonal()
        return np.divide(1, leaving, out=np.full(count, np.inf), where=leaving > 1e-12)
    assert labels is not None and tracks is not None
    # A track's last row has no label, so no pair reaches into the next track.
    paired = (labels[:-1] >= 0) & (labels[1:] >= 0) & (np.diff(tracks.frame) == 1)
    return lifetimes(np.bincount((labels[:-1] * count + labels[1:])[paired], minlength=count**2).reshape(count, count))


def _disagreement(fit: Fit, packed: GivenTracks) -> tuple[str, ...]:
    """A term for mislinks can swallow a real, brief state, and leaving it out can make one up."""
    if fit.rival is None:
        return ()
    ours, other = (_in_units(model, packed, lifetime=_lifetimes(model)) for model in (fit.model, fit.rival))
    speeds = np.allclose(other["diffusion"], ours["diffusion"], _AGREEMENT, 0.01 * ours["diffusion"].max())
    if speeds and np.allclose(other["lifetime"], ours["lifetime"], _AGREEMENT, 0):
        return ()
    way, flag = ("without", "no") if fit.rival.mislinks is None else ("with", "yes")
    diffusion, lifetime = (", ".join(f"{value:.3g}" for value in other[name]) for name in ("diffusion", "lifetime"))
    return (
        f"The fit {way} a term for mislinked spots is less likely, but disagrees: D = {diffusion} µm²/s and "
        f"lifetimes of {lifetime} s. Look at the linking before you trust either; --outliers {flag} gives that fit.",
    )


def _in_units(model: Model, packed: GivenTracks, **more: np.ndarray) -> pd.DataFrame:
    columns = {"diffusion": model.diffusion, "sigma": np.sqrt(model.variance.clip(0)), "occupancy": model.occupancy}
    columns, dt = columns | more, packed.tracks.dt
    units = zip(QUANTITIES, (packed.unit**2 / dt, packed.unit, 1, dt), strict=True)
    ordered = {
        name + end: columns[name + end] * unit for name, unit in units for end in ("", "_se") if name + end in columns
    }
    return pd.DataFrame(ordered).rename_axis("state")
