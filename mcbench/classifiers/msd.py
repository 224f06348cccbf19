"""Windowed MSD: the slope of a line through a window's first MSD points."""

import itertools
from dataclasses import dataclass
from functools import reduce

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from mcbench.classifiers.windowed import Thresholded, Window
from mcbench.config.parameters import OPTIONS
from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.model import Model
from mcbench.numerics import histogram
from mcbench.numerics.fused import sum_axes
from mcbench.numerics.schedule import barrier
from mcbench.numerics.windows import window_sums


@dataclass(frozen=True, kw_only=True)
class Msd(Thresholded):
    lags: int = OPTIONS["lags"].default

    name, summary = "msd", "takes the slope of each window's MSD"

    @property
    def measured_window(self) -> Window:
        return Window(self.segment, min(self.lags, self.segment - 1))

    @staticmethod
    def measure(block: Block, window: Window) -> Float[Array, "step track"]:
        """The slope through the window's `lags` points. A single point is joined to the origin.

        Point m is the mean over pairs m seen positions apart. It gets the weight that least squares
        gives it without gaps, and so does its mean time apart: the ratio is unbiased with gaps too.
        """
        segment, lags = window.segment, window.lags
        rows, middle = len(block.spans), (lags + 1) / 2 if lags > 1 else 0
        steps, frames = (
            jnp.concatenate([array, jnp.zeros((lags, *array.shape[1:]), array.dtype)]) for array in block[:2]
        )
        steps, frames = barrier((steps, frames))
        rise = run = jnp.zeros(block.spans.shape, jnp.float64)
        for lag in range(1, lags + 1):
            if lag != middle:
                span, time = (reduce(jnp.add, (array[m : m + rows] for m in range(lag))) for array in (steps, frames))
                sums = window_sums(jnp.stack([sum_axes(span**2), time], axis=1), segment, segment - lag, rows)
                rise, run = (
                    total + (lag - middle) / (segment - lag).astype(float) * sums[:, i]
                    for i, total in enumerate((rise, run))
                )
        return rise.astype(block.steps.dtype) / run.astype(block.steps.dtype)

    def thresholds(self, data: Data, model: Model) -> np.ndarray:
        """Where the measure's densities for neighbouring states cross, which is where their CDFs are furthest apart."""
        alone = [data.single_state(*state) for state in zip(model.diffusion, model.variance, strict=True)]
        below = [histogram.cumulative(self.histogram(tracks)) for tracks in alone]
        return np.array([_middle_of_peak(slow - fast) for fast, slow in itertools.pairwise(below)])


def _middle_of_peak(gaps: np.ndarray) -> float:
    """The highest point alone would be noisy, and for well separated states the peak is a plateau."""
    return float(np.median(histogram.EDGES[gaps >= gaps.max() - 1e-3]))
