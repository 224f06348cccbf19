"""Gyration: the mean squared distance of a window's positions from their centroid."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from mcbench.classifiers.windowed import Thresholded, Window
from mcbench.core.blocks import Block
from mcbench.numerics.fused import sum_axes
from mcbench.numerics.windows import positions, window_sums


class Gyration(Thresholded):
    name, summary = "gyration", "takes the spread of each window's positions"

    @staticmethod
    def measure(block: Block, window: Window) -> Float[Array, "step track"]:
        path, segment = positions(block), window.segment
        moments = jnp.concatenate([path, sum_axes(path**2)[:, None]], axis=1)
        means = window_sums(moments, segment, segment, len(block.spans)) / segment
        return (means[:, -1] - sum_axes(means[:, :-1] ** 2)).astype(block.steps.dtype)
