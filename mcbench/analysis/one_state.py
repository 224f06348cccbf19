"""One D and σ for a data set, and whether they describe it."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcbench.core.quantities import DIFFUSION
from mcbench.engine.track_data import TrackData
from mcbench.likelihood.common import fit_common
from mcbench.likelihood.goodness import goodness

_LEVEL = 0.05


@dataclass(frozen=True)
class CommonFit:
    """One D and σ for all tracks.

    Attributes:
        diffusion, diffusion_se: D and its standard error, in µm²/s.
        sigma, sigma_se: σ and its standard error, in µm. They are NaN if the positions bring their own errors.
        converged: Whether the fit reached its maximum.
    """

    diffusion: float
    diffusion_se: float
    sigma: float
    sigma_se: float
    converged: bool


@dataclass(frozen=True, eq=False)
class GoodnessOfFit:
    """How far the data depart from free diffusion with one D.

    Attributes:
        table: The `size`, `size_se` and `p_value` of `drift` (µm/s), `memory` (a correlation) and `mixture` (the
            squared relative spread of the step variance).
        p_value: Of the three tests together.
        verdict: The departures that stand out, in words.
    """

    table: pd.DataFrame
    p_value: float
    verdict: str


def common_fit(data: TrackData) -> CommonFit:
    """One D and σ for all steps, in µm and seconds."""
    fit, speed = data.cached(fit_common), data.units.of(DIFFUSION.unit)
    length = math.nan if data.has_variances else data.units.length
    diffusion, sigma = (fit.diffusion * speed, fit.diffusion_se * speed), (fit.sigma * length, fit.sigma_se * length)
    return CommonFit(*diffusion, *sigma, fit.converged)


def judge_fit(data: TrackData) -> GoodnessOfFit:
    """Test free diffusion with one D against drift, memory and mixture."""
    tests = goodness(data)
    table = pd.DataFrame(tests[:3], ["drift", "memory", "mixture"], ["size", "size_se", "p_value"])
    table.loc["drift", ["size", "size_se"]] *= data.units.of("µm/s")
    # Šidák's correction for three tests.
    corrected = -np.expm1(3 * np.log1p(-table["p_value"].clip(upper=1 - 1e-16)))
    drift, memory, mixture = table["size"]
    lengths, spread = tests.drift[0] / max(tests.step_length, 1e-30), math.sqrt(max(mixture, 0))
    cause = "confined motion" if memory < 0 else "drift or directed motion"
    findings = {
        "drift": f"The tracks drift at {drift:.3g} µm/s, {lengths:.2g} step lengths a frame.",
        "memory": f"Steps 2 to 8 apart have a correlation of {memory:+.2g}, as in {cause}.",
        "mixture": f"The step variance differs by {spread:.0%} between stretches of track, as in mixed populations.",
    }
    verdict = " ".join(text for name, text in findings.items() if corrected[name] < _LEVEL)
    return GoodnessOfFit(table, float(corrected.min()), verdict or "Nothing speaks against free diffusion with one D.")
