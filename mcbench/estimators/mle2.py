"""MLE(2): the maximum of the exact likelihood over D ≥ 0 and σ² ≥ 0 (Shuang et al. 2013, eq. 7)."""

import math

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.blocks import INTERVAL_DROP, Block, Estimate
from mcbench.likelihood import chebyshev
from mcbench.likelihood.fused import count_steps, log, sum_rows
from mcbench.likelihood.known_error import fit_diffusion
from mcbench.likelihood.tridiagonal import Terms, likelihood_terms, pivot_scale
from mcbench.likelihood.zoom import zoom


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
    ends = [jnp.where(scale > 0, end, 0) for end in _interval(block, at_nodes, best, tolerance)] if intervals else []
    return Estimate(scale * motion / 2, scale * variance, *ends)


def _interval(block: Block, at_nodes: Terms, best: Float[Array, " track"], tolerance: float) -> list[Array]:
    """The least and the greatest D of all (D, σ²) whose likelihood is within `INTERVAL_DROP` of the maximum.

    At each shape, whatever drop the profile leaves may be spent on moving the scale.
    """
    count, duration, dims = count_steps(block)[None], sum_rows(block.lags)[None], block.steps.shape[1]
    log_quadratic, log_determinant = map(chebyshev.interpolant, (log(at_nodes[0] + 1e-30), at_nodes[1]))

    def profile(points: Array) -> Array:
        return count * log_quadratic(points) + log_determinant(points)

    lowest = lax.optimization_barrier(profile(best[None]))

    def end(sign: int) -> Array:
        def cost(points: Array) -> Array:
            spare = lax.optimization_barrier((INTERVAL_DROP / dims - profile(points) + lowest) / count)
            # Solve u + exp(-u) - 1 = spare for the logarithm u of the scale's factor.
            u = sign * jnp.sqrt(2 * spare) + spare / 3
            for _ in range(2):
                u -= jnp.where(spare > 1e-4, (u + jnp.exp(-u) - 1 - spare) / (1 - jnp.exp(-u)), 0)
            motion = _shape(points, count, duration, block.blur)[0]
            return -sign * jnp.exp(log_quadratic(points) + u) * motion / (2 * dims * count)

        return jnp.abs(zoom(cost, best, 4, math.ceil(-math.log(tolerance) / 3))[1])

    return [end(-1), end(1)]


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
