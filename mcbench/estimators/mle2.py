"""MLE(2): the maximum of the exact likelihood over D ≥ 0 and σ² ≥ 0 (Shuang et al. 2013, eq. 7)."""

import math
from functools import reduce

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.core.blocks import INTERVAL_DROP, Block, Estimate
from mcbench.likelihood.known_error import fit_diffusion
from mcbench.likelihood.tridiagonal import Terms, likelihood_terms, pivot_scale
from mcbench.numerics import chebyshev
from mcbench.numerics.fused import count_steps, log, sum_rows
from mcbench.numerics.grid_search import zoom

# The solution of u + exp(-u) - 1 = s² / 2 as a series in s. It is off by 1e-4 at s = 2, the most that occurs.
_STRETCH = (1, 1 / 6, 1 / 36, 1 / 270, 1 / 4320, -1 / 17010, -139 / 5443200, -1 / 204120)


def estimate(block: Block, tolerance: float = 4e-5, intervals: bool = False) -> Estimate:
    """Fit D and σ² to each track, or D alone if the positions bring their errors.

    The covariance's scale has a closed form, which leaves the ratio of noise to motion. Along the
    coordinate of `_shape` the profile likelihood is so smooth that a polynomial through about ten
    exact values follows all of it, second maxima and both ends included, to `tolerance` of its height.
    """
    if block.variances is not None:
        return fit_diffusion(block, 0.0, tolerance, intervals)
    count, duration = lax.optimization_barrier((count_steps(block), sum_rows(block.lags)))
    points = jnp.asarray(chebyshev.nodes(_node_count(len(block.lags), tolerance)), count.dtype)
    trials = _shape(points[:, None], count[None], duration[None], block.blur)
    at_nodes = quadratic, log_determinant = likelihood_terms(block, *trials)
    # The offset keeps the logarithm finite for a track that never moves.
    best = chebyshev.minimise(count[None] * log(quadratic + 1e-30) + log_determinant)

    motion, noise = _shape(best, count, duration, block.blur)
    quadratic = lax.optimization_barrier(likelihood_terms(block, motion, noise).quadratic)
    scale = quadratic / (count * block.steps.shape[1])
    variance = jnp.where(best == -1, 0, jnp.maximum(noise + block.blur * motion, 0))
    ends = [jnp.where(scale > 0, end, 0) for end in _interval(block, at_nodes, best)] if intervals else []
    return Estimate(scale * motion / 2, scale * variance, *ends)


def _interval(block: Block, at_nodes: Terms, best: Float[Array, " track"]) -> list[Array]:
    """The least and the greatest D of all (D, σ²) whose likelihood is within `INTERVAL_DROP` of the maximum.

    At each shape, whatever drop the profile leaves may be spent on moving the scale.
    """
    count, duration, dims = count_steps(block)[None], sum_rows(block.lags)[None], block.steps.shape[1]
    log_quadratic, log_determinant = map(chebyshev.interpolant, (log(at_nodes[0] + 1e-30), at_nodes[1]))

    def profile(points: Array) -> Array:
        return count * log_quadratic(points) + log_determinant(points)

    lowest = lax.optimization_barrier(profile(best[None]))

    def end(sign: Array) -> Array:
        def cost(points: Array) -> Array:
            spare = (INTERVAL_DROP / dims - profile(points) + lowest) / count
            root = lax.optimization_barrier(sign * jnp.sqrt(2 * spare))
            stretch = reduce(lambda total, coefficient: (total + coefficient) * root, _STRETCH[::-1], 0 * root)
            motion = _shape(points, count, duration, block.blur)[0]
            return -sign * jnp.exp(log_quadratic(points) + stretch) * motion / (2 * dims * count)

        # An end is an extremum, so its error is the square of the search's. Longer tracks have narrower ones.
        return jnp.abs(zoom(cost, best, 2, 3 + int(math.log(len(block.lags), 25)))[1])

    return list(lax.map(end, jnp.array([-1, 1], count.dtype)))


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
