"""`directed`: each track's speed, D and σ, by the exact likelihood of diffusion with a steady velocity.

The velocity is a regressor, whose value at any ratio of noise to motion has a closed form. D and σ maximise the
likelihood of what it leaves (restricted maximum likelihood), which allows for the step that fitting it uses up.
"""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.core.estimates import Estimate
from mcbench.core.methods import Estimator
from mcbench.core.quantities import DIFFUSION, SIGMA
from mcbench.likelihood.profile import TOLERANCE, Profile
from mcbench.likelihood.tridiagonal import regression_terms
from mcbench.motions.directed import SPEED
from mcbench.numerics import chebyshev
from mcbench.numerics.fused import log, sum_rows
from mcbench.numerics.schedule import barrier


@dataclass(frozen=True, kw_only=True)
class Directed(Estimator[None]):
    tolerance: float = TOLERANCE

    name, summary = "directed", "fits a velocity, D and σ by the exact likelihood"
    quantities, min_steps = (DIFFUSION, SIGMA, SPEED), 3

    def estimate(self, block: Block, parameters: None) -> Estimate:
        profile, dims = Profile.of(block), block.steps.shape[1]
        # Taking out the mean velocity first keeps a fast track's diffusion from being rounded away.
        mean: Float[Array, "dim track"] = barrier(sum_rows(block.steps) / profile.duration[None])
        block = Block(barrier(block.steps - mean[None] * block.spans[:, None]), block.spans, block.blur)

        terms = regression_terms(block, block.spans, *profile.shape(profile.nodes(self.tolerance)))
        freedom = profile.steps - 1
        best = chebyshev.minimise(
            freedom[None] * log(terms.quadratic + 1e-30) + terms.log_determinant + log(terms.information)
        )

        motion, noise = profile.shape(best)
        terms = barrier(regression_terms(block, block.spans, motion, noise))
        scale = terms.quadratic / (freedom * dims)
        # Errors across the heading lengthen the fitted velocity. That part is taken off.
        square = sum_rows((mean + terms.coefficients) ** 2) - (dims - 1) * scale / terms.information
        speed = jnp.sqrt(jnp.maximum(square, 0))
        return Estimate.of(scale * motion / 2, scale * profile.variance(best, motion, noise), speed=speed)
