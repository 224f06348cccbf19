"""MLE(2): the maximum of the exact likelihood over D ≥ 0 and σ² ≥ 0 (Shuang et al. 2013, eq. 7)."""

import math
from dataclasses import dataclass
from functools import reduce

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.core.estimates import INTERVAL_DROP, Estimate
from mcbench.core.methods import Estimator
from mcbench.likelihood.known_error import fit_diffusion
from mcbench.likelihood.profile import TOLERANCE, Profile
from mcbench.likelihood.tridiagonal import Terms, likelihood_terms
from mcbench.numerics import chebyshev
from mcbench.numerics.fused import log
from mcbench.numerics.grid_search import grid_minimum
from mcbench.numerics.schedule import barrier

# The solution of u + exp(-u) - 1 = s² / 2 as a series in s. It is off by 1e-4 at s = 2, the most that occurs.
_STRETCH = (1, 1 / 6, 1 / 36, 1 / 270, 1 / 4320, -1 / 17010, -139 / 5443200, -1 / 204120)


@dataclass(frozen=True, kw_only=True)
class Mle2(Estimator[None]):
    tolerance: float = TOLERANCE
    intervals: bool = False

    name, summary = "mle2", "fits D and σ by the exact likelihood"

    def estimate(self, block: Block, parameters: None) -> Estimate:
        """Fit D and σ² to each track, or D alone if the positions bring their errors."""
        if block.variances is not None:
            return fit_diffusion(block, 0.0, self.tolerance, self.intervals)
        profile, dims = Profile.of(block), block.steps.shape[1]
        at_nodes = likelihood_terms(block, *profile.shape(profile.nodes(self.tolerance)))
        # The offset keeps the logarithm finite for a track that never moves.
        best = chebyshev.minimise(profile.steps[None] * log(at_nodes.quadratic + 1e-30) + at_nodes.log_determinant)

        motion, noise = profile.shape(best)
        scale = barrier(likelihood_terms(block, motion, noise).quadratic) / (profile.steps * dims)
        ends = _interval(profile, at_nodes, best, dims) if self.intervals else []
        variance = scale * profile.variance(best, motion, noise)
        return Estimate.of(scale * motion / 2, variance, [jnp.where(scale > 0, end, 0) for end in ends])


def _interval(profile: Profile, at_nodes: Terms, best: Float[Array, " track"], dims: int) -> list[Array]:
    """The least and the greatest D of all (D, σ²) whose likelihood is within `INTERVAL_DROP` of the maximum.

    At each shape, whatever drop the profile leaves may be spent on moving the scale.
    """
    count = profile.steps[None]
    log_quadratic, log_determinant = map(chebyshev.interpolant, (log(at_nodes[0] + 1e-30), at_nodes[1]))

    def height(points: Array) -> Array:
        return count * log_quadratic(points) + log_determinant(points)

    lowest = barrier(height(best[None]))

    def end(sign: Array) -> Array:
        def cost(points: Array) -> Array:
            spare = (INTERVAL_DROP / dims - height(points) + lowest) / count
            root = barrier(sign * jnp.sqrt(2 * spare))
            stretch = reduce(lambda total, coefficient: (total + coefficient) * root, _STRETCH[::-1], 0 * root)
            return -sign * jnp.exp(log_quadratic(points) + stretch) * profile.shape(points)[0] / (2 * dims * count)

        # An end is an extremum, so its error is the square of the search's. Longer tracks have narrower ones.
        return jnp.abs(grid_minimum(cost, best, 2, 3 + int(math.log(profile.rows, 25)))[1])

    return list(lax.map(end, jnp.array([-1, 1], count.dtype)))
