"""`fit_common` and `goodness_of_fit`: one D and σ for a data set, and whether they describe it."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcbench.analysis.screening import screen
from mcbench.core.tracks import Tracks, require_tracks
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import GivenTracks
from mcbench.estimators import common
from mcbench.estimators.goodness import goodness

_LEVEL = 0.05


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


def fit_common(tracks: Tracks, *, device: str = "auto") -> CommonFit:
    """Fit one D and one σ to all tracks. If tracks differ, these are their means, and the errors allow for it."""
    require_tracks(tracks)
    return common_fit(GivenTracks(screen(tracks), choose_device(device)))


def goodness_of_fit(tracks: Tracks, *, device: str = "auto") -> GoodnessOfFit:
    """Test free diffusion with one D against drift, confinement or directed motion, and mixed populations."""
    require_tracks(tracks)
    return misfit(GivenTracks(screen(tracks), choose_device(device)))


def common_fit(given: GivenTracks) -> CommonFit:
    found, speed = given.data.shared(common.fit_common), given.unit**2 / given.tracks.dt
    sigma, upper = (math.sqrt(value) * given.unit for value in (found.variance, found.variance + found.variance_se))
    sigma = sigma if given.tracks.errors is None else math.nan
    return CommonFit(found.diffusion * speed, found.diffusion_se * speed, sigma, upper - sigma, found.converged)


def misfit(given: GivenTracks) -> GoodnessOfFit:
    found = goodness(given.data)
    table = pd.DataFrame(found[:3], ["drift", "memory", "mixture"], ["size", "size_se", "p_value"])
    table.loc["drift", ["size", "size_se"]] *= given.unit / given.tracks.dt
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
