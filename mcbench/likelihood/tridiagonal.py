"""The exact likelihood of free diffusion with localisation error, motion blur and gaps.

Along each axis the steps are normal with a tridiagonal covariance (Shuang et al. 2013, eq. 8; with an
error for each position, Relich et al. 2016):

    S[k, k] = motion * span[k] + noise[k] + noise[k + 1]        S[k, k + 1] = -noise[k + 1]

where motion = 2 D dt and noise = σ² - R * motion, which blur can make negative.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.numerics.fused import count_steps, fold_chunks, log, sum_rows
from mcbench.numerics.schedule import barrier, scan

Trials = Float[Array, "*trial track"]


class Terms(NamedTuple):
    """The two parts of a Gaussian log-likelihood."""

    quadratic: Trials  # Δ' S⁻¹ Δ, summed over the axes
    log_determinant: Trials  # of S, for one axis


class Regression(NamedTuple):
    """The terms once a regressor t has been fitted to each axis."""

    quadratic: Trials  # of the residuals
    log_determinant: Trials
    information: Trials  # t' S⁻¹ t, which is one over each coefficient's variance
    coefficients: Float[Array, "dim *trial track"]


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


def likelihood_terms(block: Block, motion: Trials, noise: Trials, stated: ArrayLike = 1.0) -> Terms:
    """The block's own variances count `stated` times.

    Minors are products of pivots, so the arguments must be scaled for pivots near one: see `pivot_scale`.
    """
    (quadratic,), log_determinant = _eliminate(block, motion, noise, stated, lambda axes: [_square(axes)])
    return Terms(quadratic, log_determinant)


def regression_terms(block: Block, regressor: Float[Array, "step track"], motion: Trials, noise: Trials) -> Regression:
    """Generalised least squares, where the steps' mean along each axis is a coefficient times the regressor."""

    def products(columns: list[Array]) -> list[Array]:
        *axes, last = columns
        return [_square(axes), last * last, *(axis * last for axis in axes)]

    joined = block._replace(steps=jnp.concatenate([block.steps, regressor[:, None]], axis=1))
    (quadratic, information, *crossed), log_determinant = _eliminate(joined, motion, noise, 1.0, products)
    left = jnp.maximum(quadratic - _square(crossed) / information, 0)
    return Regression(left, log_determinant, information, jnp.stack([each / information for each in crossed]))


def _eliminate(
    block: Block, motion: Trials, noise: Trials, stated: ArrayLike, products: Callable[[list[Array]], list[Array]]
) -> tuple[list[Trials], Trials]:
    """One pass along each track gives the log-determinant, and u' S⁻¹ v for some `products` u·v of the block's axes."""
    zero = jnp.zeros_like(motion)

    def advance(carried: Any, chunk: Block) -> Any:
        sums, log_determinant, rest = carried
        state, determinant = _Elimination(zero + 1, *rest), zero + 1
        for row in range(len(chunk.spans)):
            span, *axes = (jnp.broadcast_to(values, zero.shape) for values in (chunk.spans[row], *chunk.steps[row]))
            ends = () if chunk.variances is None else chunk.variances[row]
            before, after = [noise + stated * jnp.broadcast_to(end, zero.shape) for end in ends] or (noise, noise)
            minor, state = state.minor, state.advance(axes, motion * span, before, after)
            terms = zip(sums, products(state.residuals), strict=True)
            sums = [jnp.where(span > 0, total + term / (state.minor * minor), total) for total, term in terms]
            determinant = jnp.where(span > 0, state.minor, determinant)
        return sums, log_determinant + log(determinant), state.rescaled()

    residuals = [zero] * block.steps.shape[1]
    return fold_chunks(advance, (products(residuals), zero, (zero + 1, residuals)), block)[:2]


def _square(axes: Sequence[Array]) -> Array:
    return sum((axis * axis for axis in axes[1:]), axes[0] ** 2)


def pivot_scale(motion: Array, noise: Array, mean_span: Array) -> Array:
    """A typical pivot. The square root puts it between those of unit spans and of the mean span."""
    return motion * jnp.sqrt(mean_span) + noise


def mean_variance(block: Block) -> Float[Array, " track"]:
    """Of the positions' own σ²; 0 if they have none."""
    if block.variances is None:
        return jnp.zeros_like(block.spans[0])
    return sum_rows(jnp.where(block.spans > 0, block.variances[:, 0] + block.variances[:, 1], 0)) / (
        2 * count_steps(block)
    )


def scaled_terms(block: Block, diffusion: Trials, variance: Trials) -> Terms:
    """At any D and σ², in the block's units. σ² is added to the positions' own."""
    count, mean_span, stated = (
        jnp.broadcast_to(values, diffusion.shape)
        for values in barrier((count_steps(block), sum_rows(block.spans) / count_steps(block), mean_variance(block)))
    )
    motion = 2 * diffusion
    noise = variance - block.blur * motion
    # The result does not depend on the scale, so derivatives need not follow it.
    inverse = lax.stop_gradient(1 / pivot_scale(motion, noise + stated, mean_span))
    quadratic, log_determinant = likelihood_terms(block, *barrier((motion * inverse, noise * inverse, inverse)))
    return Terms(quadratic * inverse, log_determinant - count * log(inverse))


def log_likelihood(block: Block, diffusion: Trials, variance: Trials) -> Trials:
    """Log-density of each track's steps."""
    quadratic, log_determinant = scaled_terms(block, diffusion, variance)
    constant = jnp.broadcast_to(count_steps(block) * math.log(2 * math.pi), quadratic.shape)
    return -(quadratic + block.steps.shape[1] * (log_determinant + constant)) / 2


def residuals(block: Block, diffusion: Array, variance: Array) -> Float[Array, "step dim track"]:
    """Each step's surprise given those before it, over its standard deviation. 0 in padding."""
    noise, ones = variance - 2 * block.blur * diffusion, jnp.ones_like(block.spans[0])

    def advance(rest: tuple[Array, list[Array]], row: tuple[Array, Array, Array | None]) -> tuple[object, Array]:
        step, span, stated = row
        before, after = (noise, noise) if stated is None else noise + stated
        state = _Elimination(ones, *rest).advance(list(step), 2 * diffusion * span, before, after)
        return state.rescaled(), jnp.where(
            (span > 0)[None], jnp.stack(state.residuals) * lax.rsqrt(state.minor)[None], 0
        )

    start = ones, [0 * ones] * block.steps.shape[1]
    return scan(advance, start, (block.steps, block.spans, block.variances))[1]  # type: ignore[arg-type]
