"""Gyration: the mean squared distance of a window's positions from their centroid."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from mcbench.classifiers.threshold import Thresholded
from mcbench.core.blocks import Block
from mcbench.numerics.fused import sum_axes
from mcbench.numerics.windows import positions, window_sums


def measure(block: Block, segment: Int[Array, ""]) -> Float[Array, "step track"]:
    path = positions(block)
    moments = jnp.concatenate([path, sum_axes(path**2)[:, None]], axis=1)
    means = window_sums(moments, segment, segment, len(block.lags)) / segment
    return (means[:, -1] - sum_axes(means[:, :-1] ** 2)).astype(block.steps.dtype)


_CLASSIFIER = Thresholded(measure)
fit, label = _CLASSIFIER.fit, _CLASSIFIER.label
