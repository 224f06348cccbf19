"""Labels from a windowed measure that is larger for faster states."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from mcbench.classifiers.cdf import doubts, state_model
from mcbench.core.blocks import Block
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import UNLABELLED, Data, Fit, Model, Options
from mcbench.numerics import histogram
from mcbench.numerics.fused import count_above
from mcbench.numerics.windows import complete

Window = tuple[Any, ...]
"""The segment, then whatever else a measure takes."""


def require_windows(data: Data, segment: int) -> None:
    if segment > data.census.longest + 1:
        raise Undetermined(f"The segment is longer than the longest track, of {data.census.longest + 1} positions.")


class Thresholded:
    """A classifier made from `measure(block, *window)`, which gives each step a value."""

    def __init__(self, measure: Callable[..., Float[Array, "step track"]]) -> None:
        self.measure = measure

    def window(self, options: Options) -> Window:
        return (options.segment,)

    def fit(self, data: Data, states: int, options: Options) -> Fit:
        require_windows(data, options.segment)
        window, model = self.window(options), state_model(data, states)
        if options.share is None:
            return Fit((window, self.thresholds(data, window, model)), model, doubts(model))
        return Fit((window, self.quantiles(data, window, np.array([options.share, 1 - options.share]))), model)

    def thresholds(self, data: Data, window: Window, model: Model) -> np.ndarray:
        return self.quantiles(data, window, model.occupancy)

    def quantiles(self, data: Data, window: Window, shares: np.ndarray) -> np.ndarray:
        """Thresholds that give each state its share of the labels."""
        return histogram.quantiles(self.histogram(data, window), 1 - np.cumsum(shares[:-1]))

    def histogram(self, data: Data, window: Window) -> np.ndarray:
        return data.shared(_total, self._count, window)

    def label(self, block: Block, parameters: Any) -> Int[Array, "step track"]:
        window, thresholds = parameters
        values = lax.optimization_barrier(self.measure(block, *window))
        return jnp.where(complete(block, window[0]), count_above(-values, -thresholds), UNLABELLED)

    def _count(self, block: Block, window: Any) -> Int[Array, " bin"]:
        return histogram.count(lax.optimization_barrier(self.measure(block, *window)), complete(block, window[0]))


def _total(data: Data, statistics: Callable[..., Any], window: Window) -> np.ndarray:
    return data.total(statistics, window)
