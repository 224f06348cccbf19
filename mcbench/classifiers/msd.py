"""Windowed MSD: the slope of a line through a window's first MSD points."""

import itertools
from functools import reduce

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from mcbench.classifiers.threshold import Thresholded, Window
from mcbench.core.blocks import Block
from mcbench.core.fitting import Data, Model, Options
from mcbench.numerics import histogram
from mcbench.numerics.fused import sum_axes
from mcbench.numerics.windows import window_sums


def measure(block: Block, segment: Int[Array, ""], lags: tuple[object, ...]) -> Float[Array, "step track"]:
    """The slope through as many points as `lags` is long. A single point is joined to the origin.

    Point m is the mean over pairs m seen positions apart. It gets the weight that least squares
    gives it without gaps, and so does its mean time apart: the ratio is unbiased with gaps too.
    """
    rows, middle = len(block.lags), (len(lags) + 1) / 2 if len(lags) > 1 else 0
    steps, frames = (
        jnp.concatenate([array, jnp.zeros((len(lags), *array.shape[1:]), array.dtype)]) for array in block[:2]
    )
    steps, frames = lax.optimization_barrier((steps, frames))
    rise = run = jnp.zeros(block.lags.shape, jnp.float64)
    for lag in range(1, len(lags) + 1):
        if lag != middle:
            span, time = (reduce(jnp.add, (array[m : m + rows] for m in range(lag))) for array in (steps, frames))
            sums = window_sums(jnp.stack([sum_axes(span**2), time], axis=1), segment, segment - lag, rows)
            rise, run = (
                total + (lag - middle) / (segment - lag).astype(float) * sums[:, i]
                for i, total in enumerate((rise, run))
            )
    return rise.astype(block.steps.dtype) / run.astype(block.steps.dtype)


class _Crossing(Thresholded):
    def window(self, options: Options) -> Window:
        return options.segment, tuple(range(1, min(options.lags, options.segment - 1) + 1))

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
