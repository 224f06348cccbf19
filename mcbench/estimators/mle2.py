"""MLE(2): the maximum of the exact likelihood over D ≥ 0 and σ² ≥ 0 (Shuang et al. 2013, eq. 7)."""

import math

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.blocks import Block, Estimate
from mcbench.likelihood import chebyshev
from mcbench.likelihood.fused import count_steps, log, sum_rows
from mcbench.likelihood.tridiagonal import likelihood_terms, pivot_scale


def estimate(block: Block, tolerance: float = 4e-5) -> Estimate:
    """Fit D and σ² to each track.

    The covariance's scale has a closed form, which leaves the ratio of noise to motion. Along the
    coordinate of `_shape` the profile likelihood is so smooth that a polynomial through about ten
    exact values follows all of it, second maxima and both ends included, to `tolerance` of its height.
    """
    count, duration = lax.optimization_barrier((count_steps(block), sum_rows(block.lags)))
    points = jnp.asarray(chebyshev.nodes(_node_count(len(block.lags), tolerance)), count.dtype)
    trials = _shape(points[:, None], count[None], duration[None], block.blur)
    quadratic, log_determinant = likelihood_terms(block, *trials)
    # The offset keeps the logarithm finite for a track that never moves.
    best = chebyshev.minimise(count[None] * log(quadratic + 1e-30) + log_determinant)

    motion, noise = _shape(best, count, duration, block.blur)
    quadratic = lax.optimization_barrier(likelihood_terms(block, motion, noise).quadratic)
    scale = quadratic / (count * block.steps.shape[1])
    variance = jnp.where(best == -1, 0, jnp.maximum(noise + block.blur * motion, 0))
    return Estimate(scale * motion / 2, scale * variance)


def _shape(
    point: Float[Array, "*trial track"], count: Array, duration: Array, blur: Array
) -> tuple[Float[Array, "*trial track"], Float[Array, "*trial track"]]:
    """Motion and noise, up to scale, from σ² = 0 at point -1 to D = 0 at point 1.

    The profile is singular only where noise/motion lies between about -far and -1/4. The point is
    linear in log((ratio + 1/4) / (ratio + far)), which puts all those values π from the real axis.
    """
    far = (count + 1) * (duration + 1) / math.pi**2
    z = jnp.exp(log((far - blur) / (0.25 - blur)) * (point - 1) / 2)
    motion, noise = 1 - z, far * z - 0.25
    inverse = 1 / pivot_scale(motion, noise, duration / count)
    return lax.optimization_barrier((motion * inverse, noise * inverse))


def _node_count(rows: int, tolerance: float) -> int:
    """Each node cuts the error by a factor that the distance π and the interval's length fix."""
    half_length = math.log(2 * (max(rows, 10) + 1) / math.pi)
    return math.ceil(-math.log(tolerance) / math.asinh(math.pi / half_length))
