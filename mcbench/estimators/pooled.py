"""`pooled`: one σ from all tracks, then each track's D given that σ."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from mcbench.core.blocks import Block, Estimate
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import Data
from mcbench.estimators import cve, mle2
from mcbench.estimators.survey import FIT_STEPS, survey
from mcbench.likelihood.known_error import fit_diffusion
from mcbench.likelihood.tridiagonal import log_likelihood
from mcbench.numerics import newton
from mcbench.numerics.fused import newton_sums, unrolled

_QUANTILES, _EVEN = 20, 11
_PILOT_STEPS, _PILOT_TRACKS = 20_000, 1_500  # on which most of the way is climbed


def fit(data: Data) -> np.ndarray:
    """σ², with each track's own D integrated out over a distribution that is fitted along with it.

    Maximising over every track's D instead would give a σ that stays wrong however many tracks there are.
    """
    if data.has_variances or data.known:
        return np.array(0.0 if data.known is None else data.known.variance @ data.known.occupancy)
    data = data.sample(FIT_STEPS)
    pilot = data.sample(max(_PILOT_STEPS, _PILOT_TRACKS * data.census.steps // max(data.census.tracks, 1)))
    seen = survey(pilot, mle2.estimate)
    fastest = (seen if pilot is data else survey(data, cve.estimate)).diffusion_range[1]
    # Points at the quantiles of the single-track fits are dense wherever long tracks need them to be.
    places = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    grid = np.r_[0, seen.diffusion(places), np.geomspace(seen.diffusion_range[0], fastest, _EVEN)]
    unit = 0.01 * max(float(seen.variance(0.5)), seen.diffusion_range[0])

    def evaluate(data: Data, point: np.ndarray) -> newton.Sums:
        """Weights need not add up to one: with this penalty they do at the maximum."""
        tracks, weights, variance = data.census.tracks, point[1:], unit * np.expm1(point[0]) + 1e-4 * unit
        value, gradient, outer = data.total(_statistics, grid, weights, variance)
        scales = np.r_[unit * np.exp(point[0]), np.ones(len(grid))]
        gradient = scales * gradient - np.r_[0, np.full(len(grid), tracks)]
        return newton.Sums(float(value - tracks * weights.sum()), gradient, outer * np.outer(scales, scales))

    start = np.r_[np.log1p(seen.variance(0.5) / unit), np.full(len(grid), 1 / len(grid))]
    bounds = np.r_[0, np.full(len(grid), 1e-6)], np.r_[40, np.full(len(grid), 2)]
    for sample in dict.fromkeys((pilot, data)):
        found = newton.maximise(partial(evaluate, sample), start, bounds)
        start = found.point
    if not found.converged:
        raise Undetermined("The fit of pooled did not converge.")
    return unit * np.expm1(found.point[0])


def estimate(block: Block, variance: Float[Array, ""], tolerance: float = 4e-5, intervals: bool = False) -> Estimate:
    return fit_diffusion(block, variance, tolerance, intervals)


def summary(variance: np.ndarray, length: float, _dt: float) -> dict[str, float]:
    return {"sigma": float(np.sqrt(variance) * length)}


@unrolled
def _statistics(block: Block, grid: Array, weights: Array, variance: Array) -> tuple[Array, Array, Array]:
    """Slopes are in σ², then in each weight."""
    diffusion, real = grid[:, None] * jnp.ones_like(block.lags[:1]), block.lags[0] > 0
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
