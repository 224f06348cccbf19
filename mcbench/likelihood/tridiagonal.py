"""The exact likelihood of free diffusion with localisation error, motion blur and gaps.

Along each axis the steps are normal with a tridiagonal covariance (Shuang et al. 2013, eq. 8):

    S[k, k] = motion * lag[k] + 2 * noise        S[k, k + 1] = -noise

where motion = 2 D dt and noise = σ² - R * motion, which blur can make negative.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from mcbench.blocks import Block
from mcbench.likelihood.fused import count_steps, fold_chunks, log, sum_rows


class Terms(NamedTuple):
    """The two parts of a Gaussian log-likelihood."""

    quadratic: Float[Array, "*trial track"]  # Δ' S⁻¹ Δ, summed over the axes
    log_determinant: Float[Array, "*trial track"]  # of S, for one axis


class _State(NamedTuple):
    """The elimination between two chunks, scaled so that the latest minor is one."""

    terms: Terms
    excess: Array
    residuals: list[Array]


def likelihood_terms(block: Block, motion: Float[Array, "*trial track"], noise: Float[Array, "*trial track"]) -> Terms:
    """Eliminate the covariance in one pass along each track.

    Each pivot is held as the ratio of two leading minors, and each residual is multiplied by the
    earlier one, which keeps division off the chain from step to step. Minors are products of
    pivots, so `motion` and `noise` must be scaled for pivots near one: see `pivot_scale`.

    The recursion carries each pivot's excess over `noise`. The textbook form subtracts, and in float32
    loses a motion that is a millionth of the noise, which a track of 1,000 steps can still measure.
    """
    zero = jnp.zeros_like(motion)

    def advance(state: _State, chunk: Block) -> _State:
        (quadratic, log_determinant), excess, residuals = state
        minor = determinant = zero + 1
        for step, row in zip(chunk.steps, chunk.lags, strict=True):
            lag, *axes = (jnp.broadcast_to(values, zero.shape) for values in (row, *step))
            residuals = [noise * r + minor * axis for r, axis in zip(residuals, axes, strict=True)]
            spread, kept = motion * lag, noise * excess
            excess, following = spread * minor + kept, (spread + noise) * minor + kept
            square = sum((r * r for r in residuals[1:]), residuals[0] ** 2)
            quadratic = jnp.where(lag > 0, quadratic + square / (following * minor), quadratic)
            determinant = jnp.where(lag > 0, following, determinant)
            minor = following
        terms = Terms(quadratic, log_determinant + log(determinant))
        return _State(terms, excess / minor, [r / minor for r in residuals])

    return fold_chunks(advance, _State(Terms(zero, zero), zero + 1, [zero] * block.steps.shape[1]), block).terms


def pivot_scale(motion: Array, noise: Array, mean_lag: Array) -> Array:
    """A typical pivot. The square root puts it between those of unit lags and of the mean lag."""
    return motion * jnp.sqrt(mean_lag) + noise


def log_likelihood(
    block: Block, diffusion: Float[Array, " track"], variance: Float[Array, " track"]
) -> Float[Array, " track"]:
    """Log-density of each track's steps at the given D and σ², in the block's units."""
    count, dims = count_steps(block), block.steps.shape[1]
    motion = 2 * diffusion
    noise = variance - block.blur * motion
    scale = pivot_scale(motion, noise, sum_rows(block.lags) / count)
    quadratic, log_determinant = likelihood_terms(block, motion / scale, noise / scale)
    return -(quadratic / scale + dims * (log_determinant + count * jnp.log(2 * math.pi * scale))) / 2
