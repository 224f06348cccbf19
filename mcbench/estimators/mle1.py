"""MLE(1): the maximum of the likelihood if positions had no error and no blur (Shuang et al. 2013, eq. 4)."""

import jax.numpy as jnp

from mcbench.core.blocks import Block, Estimate
from mcbench.numerics.fused import count_steps, sum_axes, sum_rows


def estimate(block: Block) -> Estimate:
    """The mean squared step per frame. Localisation error raises it by about x."""
    per_frame = sum_axes(block.steps**2) / jnp.maximum(block.lags, 1)
    diffusion = sum_rows(per_frame) / (2 * block.steps.shape[1] * count_steps(block))
    return Estimate(diffusion, jnp.full_like(diffusion, jnp.nan))
