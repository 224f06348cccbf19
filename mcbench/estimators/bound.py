"""The exact Cramér-Rao bound on D, with σ unknown, for each track's own gaps."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.core.data import Batch
from mcbench.core.errors import InputError
from mcbench.core.estimates import Estimate, Truth
from mcbench.core.methods import Answers, Estimator
from mcbench.core.quantities import DIFFUSION
from mcbench.likelihood.tridiagonal import likelihood_terms, pivot_scale
from mcbench.numerics.fused import count_steps, sum_rows


class Bound(Estimator[None]):
    """Its answer lies one standard deviation above each track's true D, so that its error is the bound."""

    name, summary = "bound", "is the Cramér-Rao bound"
    quantities, is_limit = (DIFFUSION,), True

    def estimate(self, block: Block, parameters: None) -> Estimate:
        raise InputError("The bound is not an estimate of D: it needs the truth.")

    def apply(self, batch: Batch, parameters: None) -> Answers:
        return Answers(batch.run_with_truth(_above_truth))


def _above_truth(block: Block, truth: Truth) -> Estimate:
    return Estimate.of(truth["diffusion"] * (1 + relative_deviation(block, truth)))


def relative_deviation(block: Block, truth: Truth) -> Float[Array, " track"]:
    """The least standard deviation, over the true D, that an unbiased estimate of D can have.

    Write the covariance as exp(a) (S + b S'). For any direction S', the Fisher matrix of (a, b) is
    dims/2 [[steps, Σκ], [Σκ, Σκ²]], where κ are the eigenvalues of S⁻¹S', and those two sums are the
    derivatives of log det along S'. A direction at right angles to S keeps the matrix far from singular.
    """
    count = count_steps(block)
    motion = 2 * truth["diffusion"]
    noise = truth["sigma"] ** 2 - block.blur * motion
    scale = pivot_scale(motion, noise, sum_rows(block.spans) / count)
    motion, noise = motion / scale, noise / scale

    def log_determinant(b: Array) -> Array:
        return likelihood_terms(block, motion - b * noise, noise + b * motion).log_determinant

    def slope(b: Array) -> Array:
        return jax.jvp(log_determinant, (b,), (jnp.ones_like(b),))[1]

    total, curvature = jax.jvp(slope, (jnp.zeros_like(count),), (jnp.ones_like(count),))
    mean = total / count
    scatter = -curvature - total * mean
    # log D changes by da - (noise / motion) db.
    return jnp.sqrt(2 / block.steps.shape[1] * (1 / count + (mean + noise / motion) ** 2 / scatter))
