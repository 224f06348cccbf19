"""A classifier fitted to given tracks: each row's label, and each state's D, σ, occupancy and lifetime."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcbench.analysis.screening import screen
from mcbench.classifiers import cdf
from mcbench.config.parameters import Parameter
from mcbench.core.errors import InputError, Undetermined
from mcbench.core.fitting import MAX_CLASSES, UNLABELLED, Fit, Model
from mcbench.core.tracks import Tracks, require_tracks
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.numerics.runs import lifetimes

STATES = Parameter("states", "States to fit", 1, MAX_CLASSES, whole=True)
QUANTITIES = ("diffusion", "sigma", "occupancy", "lifetime")

_AGREEMENT = 0.2  # the relative difference up to which two fits agree


class Labelled(NamedTuple):
    given: GivenTracks
    variant: Variant
    fit: Fit
    labels: np.ndarray  # for each row
    chances: np.ndarray | None  # [row, state]
    states: pd.DataFrame
    warnings: tuple[str, ...]

    def columns(self) -> dict[str, Any]:
        """The tracks' own columns, with the labels."""
        chances = () if self.chances is None else self.chances.T
        states = pd.arrays.IntegerArray(self.labels, self.labels < 0)
        return self.given.tracks.columns() | {"state": states} | {f"p_{j}": each for j, each in enumerate(chances)}

    def track_shares(self) -> np.ndarray:
        """As occupancy, but each track counts once, however long it is."""
        rows = self.labels >= 0
        owners, states = self.given.tracks.owners[rows], np.arange(len(self.states))
        chances = self.labels[rows, None] == states if self.chances is None else self.chances[rows]
        shares = (1 / np.bincount(owners)[owners]) @ chances
        return shares / shares.sum()


@dataclass(frozen=True, eq=False)
class CdfFit:
    """`states` as in a `Classification`. `table` has `lag`, `square` (µm²), `observed`, `fitted` and `residual`."""

    table: pd.DataFrame
    states: pd.DataFrame


def fit_cdf(tracks: Tracks, states: int = 2, *, device: str = "auto") -> CdfFit:
    """Fit populations to the squared displacements over one frame and over two."""
    require_tracks(tracks)
    return cdf_fit(GivenTracks(screen(tracks), choose_device(device)), STATES.parse(states))


def cdf_fit(given: GivenTracks, states: int) -> CdfFit:
    found = given.data.shared(cdf.fit, states)
    curves = [
        pd.DataFrame({"lag": lag, "square": c.squares * given.unit**2, "observed": c.observed, "fitted": c.fitted})
        for lag, c in enumerate(found.curves, 1)
    ]
    table = pd.concat(curves, ignore_index=True)
    return CdfFit(table.assign(residual=table["observed"] - table["fitted"]), _in_units(found.model, given))


def check_count(variant: Variant, count: int) -> None:
    if variant.options.share is not None and count != 2:
        raise InputError("share sets a single threshold, so it needs two states.")
    if count == 1 and "segment" in variant.method.options:
        raise InputError(f"{variant.method.name} needs at least two states.")


def fit_states(given: GivenTracks, variant: Variant, count: int, errors: bool) -> Labelled:
    fit, module, tracks = variant.fit(given.data, count), variant.method.load(), given.tracks
    labels, chances = label(given, variant, fit)
    if not (labels >= 0).any():
        raise Undetermined(f"{variant.method.name} labelled no step.")
    columns, warnings = {"lifetime": _lifetimes(fit.model, labels, tracks)}, fit.warnings
    if errors and hasattr(module, "describe"):
        found, more = module.describe(given.data, count, variant.options)
        columns, warnings = columns | found, warnings + more
    if fit.model.rates is None:
        warnings += ("These lifetimes are those of runs of labels, which wrong labels cut short. Prefer switching.",)
    elif tracks.errors is not None:
        columns |= dict.fromkeys(("sigma", "sigma_se"), np.full(count, np.nan))
    counts = np.bincount(labels[labels >= 0], minlength=count) if chances is None else np.nansum(chances, axis=0)
    states = _in_units(fit.model, given, **columns, occupancy=counts / counts.sum())
    warnings += tuple(f"State {j} holds under 1% of the steps." for j in np.flatnonzero(states["occupancy"] < 0.01))
    return Labelled(given, variant, fit, labels, chances, states, warnings + _disagreement(fit, given))


def label(given: GivenTracks, variant: Variant, fit: Fit) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's label, and its states' probabilities if the method has them."""
    function, by_frame = getattr(variant.method.load(), "probabilities", None), variant.method.by_frame
    chances = function and given.by_row(lambda part: variant.run(part, function, fit), np.nan, by_frame)
    if chances is None or variant.options.min_duration > 1:
        return given.by_row(lambda part: variant.label(part, fit), UNLABELLED), chances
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


def _disagreement(fit: Fit, given: GivenTracks) -> tuple[str, ...]:
    """A term for mislinks can swallow a real, brief state, and leaving it out can make one up."""
    if fit.rival is None:
        return ()
    ours, other = (_in_units(model, given, lifetime=_lifetimes(model)) for model in (fit.model, fit.rival))
    speeds = np.allclose(other["diffusion"], ours["diffusion"], _AGREEMENT, 0.01 * ours["diffusion"].max())
    if speeds and np.allclose(other["lifetime"], ours["lifetime"], _AGREEMENT, 0):
        return ()
    way, flag = ("without", "no") if fit.rival.mislinks is None else ("with", "yes")
    diffusion, lifetime = (", ".join(f"{value:.3g}" for value in other[name]) for name in ("diffusion", "lifetime"))
    return (
        f"The fit {way} a term for mislinked spots is less likely, but disagrees: D = {diffusion} µm²/s and "
        f"lifetimes of {lifetime} s. Look at the linking before you trust either; --outliers {flag} gives that fit.",
    )


def _in_units(model: Model, given: GivenTracks, **more: np.ndarray) -> pd.DataFrame:
    columns = {"diffusion": model.diffusion, "sigma": np.sqrt(model.variance.clip(0)), "occupancy": model.occupancy}
    columns, dt = columns | more, given.tracks.dt
    units = zip(QUANTITIES, (given.unit**2 / dt, given.unit, 1, dt), strict=True)
    ordered = {
        name + end: columns[name + end] * unit for name, unit in units for end in ("", "_se") if name + end in columns
    }
    return pd.DataFrame(ordered).rename_axis("state")
