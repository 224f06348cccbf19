"""Windowed MSD: the slope of a line through a window's first MSD points."""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from mcbench.blocks import Block
from mcbench.classifiers.threshold import Thresholded, Window
from mcbench.fitting import Data, Model
from mcbench.likelihood import histogram
from mcbench.likelihood.fused import sum_axes
from mcbench.likelihood.windows import shifted, window_sums


def measure(block: Block, segment: Int[Array, ""], lags: Int[Array, ""]) -> Float[Array, "step track"]:
    """Point m is the mean over pairs m seen positions apart, at their mean time apart. One point is joined to 0."""
    rows, dtype = len(block.lags), block.steps.dtype
    moves = jnp.concatenate([block.steps, block.lags[:, None]], axis=1)
    points = jnp.minimum(lags, segment - 1)

    def add(index: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        spans, times, squares, products, time_squares = state
        spans = spans + shifted(moves, index, rows)
        pairs = segment - 1 - index
        terms = jnp.stack([sum_axes(spans[:, :-1] ** 2), spans[:, -1]], axis=1)
        means = lax.optimization_barrier((window_sums(terms, segment, pairs, rows) / pairs).astype(dtype))
        square, time = means[:, 0], means[:, 1]
        return spans, times + time, squares + square, products + time * square, time_squares + time**2

    zero = jnp.zeros_like(block.lags)
    _, times, squares, products, time_squares = lax.fori_loop(0, points, add, (jnp.zeros_like(moves), *[zero] * 4))
    count = jnp.maximum(points, 2).astype(dtype)
    return (count * products - times * squares) / (count * time_squares - times**2)


class _Crossing(Thresholded):
    def thresholds(self, data: Data, window: Window, model: Model) -> np.ndarray:
        """Where the measure's densities for neighbouring states cross, which is where their CDFs are furthest apart."""
        alone = [data.single_state(*state) for state in zip(model.diffusion, model.variance, strict=True)]
        below = [histogram.cumulative(self.histogram(tracks, window)) for tracks in alone]
        return np.array([_middle_of_peak(slow - fast) for fast, slow in itertools.pairwise(below)])


def _middle_of_peak(gaps: np.ndarray) -> float:
    """The highest point alone would be noisy, and for well separated states the peak is a plateau."""
    return float(np.median(histogram.EDGES[gaps >= gaps.max() - 1e-3]))


_CLASSIFIER = _Crossing(measure)
fit, label = _CLASSIFIER.fit, _CLASSIFIER.label
