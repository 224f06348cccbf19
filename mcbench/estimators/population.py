"""`population`: the distributions of D and σ² over the tracks, and each track's posterior under them.

The two distributions are independent, and lie on logarithmic grids of one spacing. The likelihood's
shape depends only on σ²/D, so each diagonal of the grid takes a single pass along the track.
"""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from mcbench.blocks import Block, Estimate
from mcbench.estimators import mle2
from mcbench.estimators.survey import FIT_STEPS, survey
from mcbench.fitting import Data, Undetermined
from mcbench.likelihood.ascent import ascend
from mcbench.likelihood.fused import count_steps, sum_rows
from mcbench.likelihood.tridiagonal import log_likelihood, scaled_terms

_DIFFUSIONS, _VARIANCES = 40, 28
_PRIOR_TRACKS = 1.0  # spread evenly over each grid, so that no value is ruled out


class Population(NamedTuple):
    diffusion: np.ndarray  # the grid
    diffusion_share: np.ndarray
    variance: np.ndarray
    variance_share: np.ndarray


def fit(data: Data) -> Population:
    """By EM, until a cycle gains under 0.05 in log-likelihood."""
    data = data.sample(FIT_STEPS // 4)
    seen = survey(data)
    (low, high), widest = seen.diffusion_range, 1.5 * float(seen.variance(0.999))
    spacing = max(
        math.log(high / low) / (_DIFFUSIONS - 1), math.log(3 * widest / seen.variance(0.02)) / (_VARIANCES - 1)
    )
    diffusion, variance = (
        top * np.exp(spacing * np.arange(1 - n, 1)) for top, n in ((high, _DIFFUSIONS), (widest, _VARIANCES))
    )
    variance = np.zeros(1) if data.has_variances else variance

    def unpack(point: np.ndarray) -> Population:
        first, second = (np.exp(logs) / np.exp(logs).sum() for logs in np.split(point, [_DIFFUSIONS]))
        return Population(diffusion, first, variance, second)

    def update(point: np.ndarray) -> tuple[np.ndarray, float]:
        population = unpack(point)
        value, *counts = data.total(_statistics, population)
        value += _PRIOR_TRACKS * sum(np.log(shares).mean() for shares in population[1::2])
        following = [(count + _PRIOR_TRACKS / len(count)) / (count.sum() + _PRIOR_TRACKS) for count in counts]
        return np.log(np.concatenate(following)), float(value)

    even = np.concatenate([np.full(len(grid), -math.log(len(grid))) for grid in (diffusion, variance)])
    found = ascend(update, even, 0.05, 500)
    if not found.converged:
        raise Undetermined("The fit of population did not converge.")
    return unpack(found.point)


def estimate(block: Block, population: Any, tolerance: float = 4e-5, intervals: bool = False) -> Estimate:
    """The posterior's geometric means, which have the least error in log D.

    A track long enough to pin D down more finely than the grid owes nothing to the others, and keeps its `mle2` fit.
    """
    _, over_diffusion, over_variance = _posterior(block, population)
    logs = jnp.log(population.diffusion)[:, None]
    mean = (over_diffusion * logs).sum(axis=0)
    spacing = logs[1, 0] - logs[0, 0]
    found = [jnp.exp(mean), jnp.exp((over_variance * jnp.log(population.variance + 1e-30)[:, None]).sum(axis=0))]
    if intervals:
        # Each grid point stands for the stretch around it.
        below = jnp.cumsum(over_diffusion, axis=0) - over_diffusion
        cells = [jnp.clip((share - below) / (over_diffusion + 1e-30), 0, 1).sum(axis=0) for share in (0.025, 0.975)]
        found += [jnp.exp(logs[0, 0] + spacing * (count - 0.5)) for count in cells]
        found[2] = jnp.where(cells[0] < 1, 0, found[2])  # the lowest point also holds everything below it
    own = mle2.estimate(block, tolerance, intervals)
    if block.variances is not None:
        found[1] = own.variance
    narrow = jnp.sqrt(2 / (block.steps.shape[1] * count_steps(block))) < spacing / 4
    sharp = (
        narrow & ((over_diffusion * (logs - mean[None]) ** 2).sum(axis=0) < (spacing / 2) ** 2) & (own.diffusion > 0)
    )
    return Estimate(*(jnp.where(sharp, alone, shared) for alone, shared in zip(own, found, strict=False)))  # type: ignore[arg-type]


def summary(population: Population, length: float, dt: float) -> dict[str, Any]:
    """The lowest point of a grid also holds everything below it."""
    return {
        "diffusion": population.diffusion * length**2 / dt,
        "diffusion_share": population.diffusion_share,
        "sigma": np.sqrt(population.variance) * length,
        "sigma_share": population.variance_share,
    }


def _log_likelihoods(block: Block, population: Any) -> Float[Array, "diffusion variance track"]:
    diffusion, variance, ones = population.diffusion, population.variance, jnp.ones_like(block.lags[:1])
    if block.variances is not None:
        return log_likelihood(block, diffusion[:, None] * ones, 0 * diffusion[:, None] * ones)[:, None]
    ratios = jnp.concatenate([variance[0] / diffusion[:0:-1], variance / diffusion[0]])[:, None] * ones
    quadratic, log_determinant = lax.optimization_barrier(scaled_terms(block, jnp.ones_like(ratios), ratios))
    diagonal = np.arange(len(variance)) + np.arange(len(diffusion))[::-1, None]
    quadratic, log_determinant = lax.optimization_barrier((quadratic[diagonal], log_determinant[diagonal]))
    sizes = diffusion[:, None, None]
    return (
        -(
            quadratic / sizes
            + block.steps.shape[1] * (log_determinant + count_steps(block)[None, None] * jnp.log(sizes))
        )
        / 2
    )


def _posterior(block: Block, population: Any) -> tuple[Array, Array, Array]:
    """Each track's log evidence, up to a constant, and its posterior over each grid."""
    prior = jnp.log(population.diffusion_share)[:, None] + jnp.log(population.variance_share)[None]
    logs = lax.optimization_barrier(_log_likelihoods(block, population) + prior[..., None])
    highest = logs.max(axis=(0, 1))
    heights = lax.optimization_barrier(jnp.exp(logs - highest[None, None]))
    over_diffusion, over_variance = heights.sum(axis=1), heights.sum(axis=0)
    total = sum_rows(over_variance)
    return highest + jnp.log(total), over_diffusion / total[None], over_variance / total[None]


def _statistics(block: Block, population: Any) -> list[Array]:
    real = block.lags[0] > 0
    return [
        jnp.where(jnp.broadcast_to(real, a.shape), a, 0).astype(jnp.float64).sum(axis=-1)
        for a in _posterior(block, population)
    ]
