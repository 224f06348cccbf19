"""`pooled`: one σ from all tracks, then each track's D given that σ."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.core.estimates import Estimate
from mcbench.core.methods import Description, Estimator, Fitting
from mcbench.core.quantities import SIGMA, Units
from mcbench.estimators.cve import Cve
from mcbench.estimators.mle2 import Mle2
from mcbench.likelihood.known_error import fit_diffusion
from mcbench.likelihood.pilot import FIT_STEPS, pilot_fits
from mcbench.likelihood.profile import TOLERANCE
from mcbench.likelihood.tridiagonal import log_likelihood
from mcbench.numerics import newton
from mcbench.numerics.fused import newton_sums

_QUANTILES, _EVEN = 20, 11
_PILOT_STEPS, _PILOT_TRACKS = 20_000, 1_500  # on which most of the way is climbed


@dataclass(frozen=True, kw_only=True)
class Pooled(Estimator[np.ndarray]):
    """Its parameter is σ²."""

    tolerance: float = TOLERANCE
    intervals: bool = False

    name, summary = "pooled", "fits one σ to all tracks, then each one's D"
    fitting, describes = Fitting.UNLESS_KNOWN, True

    def fit(self, data: Data) -> np.ndarray:
        if data.has_variances or data.known:
            return np.array(0.0 if data.known is None else data.known.variance @ data.known.occupancy)
        return _fit_variance(data)

    def estimate(self, block: Block, parameters: np.ndarray) -> Estimate:
        return fit_diffusion(block, parameters, self.tolerance, self.intervals)

    def describe(self, data: Data, parameters: np.ndarray) -> Description:
        return Description({SIGMA: np.sqrt(parameters)})

    def shared(self, parameters: np.ndarray, units: Units) -> dict[str, Any]:
        return {"sigma": float(np.sqrt(parameters) * units.length)}


def _fit_variance(data: Data) -> np.ndarray:
    """σ², with each track's own D integrated out over a distribution that is fitted along with it.

    Maximising over every track's D instead would give a σ that stays wrong however many tracks there are.
    """
    data = data.sample(FIT_STEPS)
    pilot = data.sample(max(_PILOT_STEPS, _PILOT_TRACKS * data.census.steps // max(data.census.tracks, 1)))
    seen = pilot_fits(pilot, Mle2())
    fastest = (seen if pilot is data else pilot_fits(data, Cve())).diffusion_range[1]
    # Points at the quantiles of the single-track fits are dense wherever long tracks need them to be.
    places = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    grid = np.r_[0, seen.diffusion(places), np.geomspace(seen.diffusion_range[0], fastest, _EVEN)]
    unit = 0.01 * max(float(seen.variance(0.5)), seen.diffusion_range[0])

    def evaluate(data: Data, point: np.ndarray) -> newton.ScoreSums:
        """Weights need not add up to one: with this penalty they do at the maximum."""
        tracks, weights, variance = data.census.tracks, point[1:], unit * np.expm1(point[0]) + 1e-4 * unit
        value, gradient, outer = data.total(_statistics, grid, weights, variance, unrolled=True)
        scales = np.r_[unit * np.exp(point[0]), np.ones(len(grid))]
        gradient = scales * gradient - np.r_[0, np.full(len(grid), tracks)]
        return newton.ScoreSums(float(value - tracks * weights.sum()), gradient, outer * np.outer(scales, scales))

    start = np.r_[np.log1p(seen.variance(0.5) / unit), np.full(len(grid), 1 / len(grid))]
    bounds = np.r_[0, np.full(len(grid), 1e-6)], np.r_[40, np.full(len(grid), 2)]
    for sample in dict.fromkeys((pilot, data)):
        maximum = newton.maximise(partial(evaluate, sample), start, bounds)
        start = maximum.point
    if not maximum.converged:
        raise Undetermined("The fit of pooled did not converge.")
    return unit * np.expm1(maximum.point[0])


def _statistics(block: Block, grid: Array, weights: Array, variance: Array) -> tuple[Array, Array, Array]:
    """Slopes are in σ², then in each weight."""
    diffusion, real = grid[:, None] * jnp.ones_like(block.spans[:1]), block.spans[0] > 0
    logs, slopes = jax.jvp(
        lambda v: log_likelihood(block, diffusion, v), (0 * diffusion + variance,), (0 * diffusion + 1,)
    )
    highest = logs.max(axis=0)
    heights = jnp.exp(logs - highest[None])
    mixed = (weights[:, None] * heights).sum(axis=0)
    ratios = heights / mixed[None]
    slope = jnp.where(ratios > 0, weights[:, None] * ratios * slopes, 0).sum(axis=0, keepdims=True)
    return newton_sums(
        jnp.where(real, highest + jnp.log(mixed), 0), jnp.where(real[None], jnp.vstack([slope, ratios]), 0)
    )
