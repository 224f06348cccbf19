"""Each track's D when its localisation error is known, as one σ or for each position."""

import math

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array

from mcbench.core.blocks import Block
from mcbench.core.estimates import INTERVAL_DROP, Estimate
from mcbench.likelihood.tridiagonal import log_likelihood, mean_variance
from mcbench.numerics.fused import count_steps, nonzero_spans, sum_axes, sum_rows
from mcbench.numerics.grid_search import grid_minimum


def fit_diffusion(block: Block, variance: ArrayLike, tolerance: float, intervals: bool) -> Estimate:
    """The global maximum over D ≥ 0. `variance` is added to the block's own, if it has them."""
    count, duration = count_steps(block), sum_rows(block.spans)
    total = mean_variance(block) + variance
    # D is searched evenly in log(D + low), from 0 to beyond the end of any interval.
    square = sum_rows(sum_axes(block.steps**2) / nonzero_spans(block)) / count
    high = 100 * (square + total * jnp.maximum(count / duration, 1)) + 1e-30
    low = jnp.maximum(total / (count * duration), 1e-7 * high)
    length, rounds = jnp.log1p(high / low), math.ceil(-math.log(tolerance) / math.log(4.5)) - 2

    def diffusion(points: Array) -> Array:
        return low[None] * jnp.expm1(length[None] * (points + 1) / 2)

    def cost(points: Array) -> Array:
        return -2 * log_likelihood(block, diffusion(points), jnp.zeros_like(points) + variance)

    best, lowest = grid_minimum(cost, jnp.full_like(count, -1), 3, rounds)

    def end(sign: int) -> Array:
        inside = grid_minimum(
            lambda p: jnp.where(cost(p) <= lowest[None] + INTERVAL_DROP, -sign * p, jnp.inf), best, 3, rounds
        )
        return diffusion(inside[0][None])[0]

    # Without error, the likelihood of a track that never moves has no maximum above D = 0.
    fitted = jnp.where(square == 0, 0, jnp.where(jnp.isfinite(lowest), diffusion(best[None])[0], jnp.nan))
    return Estimate.of(fitted, total, (jnp.minimum(end(-1), fitted), end(1)) if intervals else ())
