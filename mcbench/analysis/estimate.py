"""`estimate`, `fit_common` and `goodness_of_fit`: D and σ in given tracks, and whether one D describes them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.blocks import Status
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import GivenTracks, estimate_tracks
from mcbench.errors import InputError, require_known
from mcbench.estimators import common
from mcbench.parameters import EXPERIMENT
from mcbench.registry import ESTIMATORS
from mcbench.tracks import Tracks, require_tracks

_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Estimates:
    """`table` has a row for every track: `track`, `steps`, `diffusion` (µm²/s), `sigma` (µm) and `status`.

    A method with intervals adds `diffusion_low` and `diffusion_high` (95%). `shared` is what the method
    fitted to all tracks together, if anything.
    """

    method: str
    table: pd.DataFrame
    shared: dict[str, Any]


@dataclass(frozen=True)
class CommonFit:
    """One D (µm²/s) and σ (µm) for all tracks. `sigma` is NaN if the positions bring their own."""

    diffusion: float
    diffusion_se: float
    sigma: float
    sigma_se: float
    converged: bool


@dataclass(frozen=True, eq=False)
class GoodnessOfFit:
    """`table` has each departure's `size`, `size_se` and `p_value`. `p_value` is for all three together."""

    table: pd.DataFrame
    p_value: float
    verdict: str


def estimate(
    tracks: Tracks,
    method: str = "mle2",
    *,
    sigma: float | str | None = None,
    intervals: bool = True,
    device: str = "auto",
) -> Estimates:
    """Give each track a D, in float64. A negative D stays; a negative σ² gives a `sigma` of 0.

    `sigma` fixes a known localisation error, as `tracks.errors` does for each position.
    """
    require_tracks(tracks)
    usable = {name: known for name, known in ESTIMATORS.items() if not known.is_limit}
    chosen, where = usable[require_known(method, usable, "estimator")], choose_device(device)
    if sigma is not None:
        if tracks.errors is not None or not chosen.intervals:
            raise InputError("sigma is for the likelihood methods, on tracks without errors of their own.")
        tracks = replace(tracks, errors=np.full(len(tracks.frame), EXPERIMENT["sigma"].parse_one(sigma)))
    fitted, shared = None, {}
    if chosen.has_fit:
        given = GivenTracks(tracks, where)
        fitted = chosen.load().fit(given.data), given.unit
        shared = chosen.load().summary(*fitted, tracks.dt)
    found, status = estimate_tracks(tracks, chosen, where, intervals and chosen.intervals, fitted)
    columns = {
        "track": np.arange(len(tracks)),
        "steps": np.maximum(tracks.lengths - 1, 0),
        "diffusion": found.diffusion,
        **({} if found.low is None else {"diffusion_low": found.low, "diffusion_high": found.high}),
        "sigma": np.sqrt(np.maximum(found.variance, 0)),
        "status": pd.Categorical.from_codes(status, [member.name.lower() for member in Status]),
    }
    return Estimates(chosen.name, pd.DataFrame(columns), shared)


def fit_common(tracks: Tracks, *, device: str = "auto") -> CommonFit:
    """Fit one D and one σ to all tracks. If tracks differ, these are their means, and the errors allow for it."""
    given = GivenTracks(tracks, choose_device(device))
    found, speed = common.fit_common(given.data), given.unit**2 / tracks.dt
    sigma, upper = (math.sqrt(value) * given.unit for value in (found.variance, found.variance + found.variance_se))
    sigma = sigma if tracks.errors is None else math.nan
    return CommonFit(found.diffusion * speed, found.diffusion_se * speed, sigma, upper - sigma, found.converged)


def goodness_of_fit(tracks: Tracks, *, device: str = "auto") -> GoodnessOfFit:
    """Test free diffusion with one D against drift, confinement or directed motion, and mixed populations."""
    from mcbench.estimators.goodness import goodness

    given = GivenTracks(tracks, choose_device(device))
    found = goodness(given.data)
    table = pd.DataFrame(found[:3], ["drift", "memory", "mixture"], ["size", "size_se", "p_value"])
    table.loc["drift", ["size", "size_se"]] *= given.unit / tracks.dt
    # Šidák's correction for three tests.
    corrected = -np.expm1(3 * np.log1p(-table["p_value"].clip(upper=1 - 1e-16)))
    drift, memory, mixture = table["size"]
    lengths, spread = found.drift[0] / max(found.step_length, 1e-30), math.sqrt(max(mixture, 0))
    cause = "confined motion" if memory < 0 else "drift or directed motion"
    findings = {
        "drift": f"The tracks drift at {drift:.3g} µm/s, {lengths:.2g} step lengths a frame.",
        "memory": f"Steps 2 to 8 apart have a correlation of {memory:+.2g}, as in {cause}.",
        "mixture": f"The step variance differs by {spread:.0%} between stretches of track, as in mixed populations.",
    }
    verdict = " ".join(text for name, text in findings.items() if corrected[name] < _LEVEL)
    return GoodnessOfFit(table, float(corrected.min()), verdict or "Nothing speaks against free diffusion with one D.")
