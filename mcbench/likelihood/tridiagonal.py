"""The exact likelihood of free diffusion with localisation error, motion blur and gaps.

Along each axis the steps are normal with a tridiagonal covariance (Shuang et al. 2013, eq. 8; with an
error for each position, Relich et al. 2016):

    S[k, k] = motion * lag[k] + noise[k] + noise[k + 1]        S[k, k + 1] = -noise[k + 1]

where motion = 2 D dt and noise = σ² - R * motion, which blur can make negative.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.numerics.fused import count_steps, fold_chunks, log, sum_rows

Trials = Float[Array, "*trial track"]


class Terms(NamedTuple):
    """The two parts of a Gaussian log-likelihood."""

    quadratic: Trials  # Δ' S⁻¹ Δ, summed over the axes
    log_determinant: Trials  # of S, for one axis


class _Elimination(NamedTuple):
    """Each pivot is held as the ratio of two leading minors, which keeps division off the chain from step to step.

    The recursion carries the pivot's excess over the noise. The textbook form subtracts, and in float32
    loses a motion that is a millionth of the noise, which a track of 1,000 steps can still measure.
    """

    minor: Array
    excess: Array  # times the minor before
    residuals: list[Array]  # likewise

    def advance(self, axes: list[Array], spread: Array, before: Array, after: Array) -> "_Elimination":
        """Take a step that has this variance from motion, and this noise at its two ends."""
        kept = before * self.excess
        residuals = [before * r + self.minor * axis for r, axis in zip(self.residuals, axes, strict=True)]
        return _Elimination((spread + after) * self.minor + kept, spread * self.minor + kept, residuals)

    def rescaled(self) -> tuple[Array, list[Array]]:
        """The rest, for a minor of one."""
        return self.excess / self.minor, [r / self.minor for r in self.residuals]


def likelihood_terms(block: Block, motion: Trials, noise: Trials, own: ArrayLike = 1.0) -> Terms:
    """Eliminate the covariance in one pass along each track. The block's variances count `own` times.

    Minors are products of pivots, so the arguments must be scaled for pivots near one: see `pivot_scale`.
    """
    zero = jnp.zeros_like(motion)

    def advance(
        carried: tuple[Terms, tuple[Array, list[Array]]], chunk: Block
    ) -> tuple[Terms, tuple[Array, list[Array]]]:
        (quadratic, log_determinant), rest = carried
        state, determinant = _Elimination(zero + 1, *rest), zero + 1
        for row in range(len(chunk.lags)):
            lag, *axes = (jnp.broadcast_to(values, zero.shape) for values in (chunk.lags[row], *chunk.steps[row]))
            ends = () if chunk.variances is None else chunk.variances[row]
            before, after = [noise + own * jnp.broadcast_to(end, zero.shape) for end in ends] or (noise, noise)
            minor, state = state.minor, state.advance(axes, motion * lag, before, after)
            square = sum((r * r for r in state.residuals[1:]), state.residuals[0] ** 2)
            quadratic = jnp.where(lag > 0, quadratic + square / (state.minor * minor), quadratic)
            determinant = jnp.where(lag > 0, state.minor, determinant)
        return Terms(quadratic, log_determinant + log(determinant)), state.rescaled()

    return fold_chunks(advance, (Terms(zero, zero), (zero + 1, [zero] * block.steps.shape[1])), block)[0]


def pivot_scale(motion: Array, noise: Array, mean_lag: Array) -> Array:
    """A typical pivot. The square root puts it between those of unit lags and of the mean lag."""
    return motion * jnp.sqrt(mean_lag) + noise


def mean_variance(block: Block) -> Float[Array, " track"]:
    """Of the positions' own σ²; 0 if they have none."""
    if block.variances is None:
        return jnp.zeros_like(block.lags[0])
    return sum_rows(jnp.where(block.lags > 0, block.variances[:, 0] + block.variances[:, 1], 0)) / (
        2 * count_steps(block)
    )


def scaled_terms(block: Block, diffusion: Trials, variance: Trials) -> Terms:
    """At any D and σ², in the block's units. σ² is added to the positions' own."""
    count, mean_lag, own = (
        jnp.broadcast_to(values, diffusion.shape)
        for values in lax.optimization_barrier(
            (count_steps(block), sum_rows(block.lags) / count_steps(block), mean_variance(block))
        )
    )
    motion = 2 * diffusion
    noise = variance - block.blur * motion
    # The result does not depend on the scale, so derivatives need not follow it.
    inverse = lax.stop_gradient(1 / pivot_scale(motion, noise + own, mean_lag))
    quadratic, log_determinant = likelihood_terms(
        block, *lax.optimization_barrier((motion * inverse, noise * inverse, inverse))
    )
    return Terms(quadratic * inverse, log_determinant - count * log(inverse))


def log_likelihood(block: Block, diffusion: Trials, variance: Trials) -> Trials:
    """Log-density of each track's steps."""
    quadratic, log_determinant = scaled_terms(block, diffusion, variance)
    constant = jnp.broadcast_to(count_steps(block) * math.log(2 * math.pi), quadratic.shape)
    return -(quadratic + block.steps.shape[1] * (log_determinant + constant)) / 2


def residuals(block: Block, diffusion: Array, variance: Array) -> Float[Array, "step dim track"]:
    """Each step's surprise given those before it, over its standard deviation. 0 in padding."""
    noise, ones = variance - 2 * block.blur * diffusion, jnp.ones_like(block.lags[0])

    def advance(rest: tuple[Array, list[Array]], row: tuple[Array, Array, Array | None]) -> tuple[object, Array]:
        step, lag, own = row
        before, after = (noise, noise) if own is None else noise + own
        state = _Elimination(ones, *rest).advance(list(step), 2 * diffusion * lag, before, after)
        return state.rescaled(), jnp.where(
            (lag > 0)[None], jnp.stack(state.residuals) * lax.rsqrt(state.minor)[None], 0
        )

    start = ones, [0 * ones] * block.steps.shape[1]
    return lax.scan(advance, start, (block.steps, block.lags, block.variances))[1]  # type: ignore[arg-type]
