"""Gyration: the mean squared distance of a window's positions from their centroid."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from mcbench.blocks import Block
from mcbench.classifiers.threshold import Thresholded
from mcbench.likelihood.fused import sum_axes
from mcbench.likelihood.windows import totals_before, window_sums


def measure(block: Block, segment: Int[Array, ""], _lags: object = None) -> Float[Array, "step track"]:
    positions = totals_before(block.steps)
    moments = jnp.concatenate([positions, sum_axes(positions**2)[:, None]], axis=1)
    means = window_sums(moments, segment, segment, len(block.lags)) / segment
    return (means[:, -1] - sum_axes(means[:, :-1] ** 2)).astype(block.steps.dtype)


_CLASSIFIER = Thresholded(measure)
fit, label = _CLASSIFIER.fit, _CLASSIFIER.label
