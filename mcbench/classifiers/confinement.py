"""Relative confinement: the variance of the distances from a window's positions to its middle one."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.classifiers.windowed import Thresholded, Window
from mcbench.core.blocks import Block
from mcbench.numerics.fused import sum_axes
from mcbench.numerics.schedule import barrier
from mcbench.numerics.windows import lead, positions, shifted


class Confinement(Thresholded):
    name, summary = "confinement", "takes the variance of distances to each window's middle"

    @staticmethod
    def measure(block: Block, window: Window) -> Float[Array, "step track"]:
        """Distances are not sums of anything, so this measure alone costs time in proportion to `segment`."""
        rows, dtype = len(block.spans), block.steps.dtype
        path, segment = positions(block), window.segment

        def add(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            # The middle position is 0 from itself, so the loop steps over it.
            offset = index - lead(segment) + (index >= lead(segment))
            square = barrier(sum_axes((shifted(path, offset, rows) - path[:-1]) ** 2).astype(dtype))
            return sums[0] + jnp.sqrt(square), sums[1] + square

        zero = jnp.zeros_like(block.spans)
        distance, square = (total / segment.astype(dtype) for total in lax.fori_loop(0, segment - 1, add, (zero, zero)))
        return square - distance**2
