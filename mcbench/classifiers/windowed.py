"""What the classifiers that slide a window along each track share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Int8

from mcbench.config.parameters import OPTIONS
from mcbench.core.blocks import Block
from mcbench.core.data import Data, StoredBatch
from mcbench.core.errors import InputError, Undetermined
from mcbench.core.methods import UNLABELLED, Classifier, Fit, Parameters
from mcbench.core.model import Model
from mcbench.likelihood.cdf import doubts, state_model
from mcbench.numerics import histogram
from mcbench.numerics.fused import count_above
from mcbench.numerics.schedule import barrier
from mcbench.numerics.windows import complete


@dataclass(frozen=True, kw_only=True)
class Windowed(Classifier[Parameters]):
    segment: int = OPTIONS["segment"].default

    @property
    def window(self) -> int:
        return self.segment

    def check(self, states: int) -> None:
        if states == 1:
            raise InputError(f"{self.name} needs at least two states.")

    def model(self, data: Data, states: int) -> Model:
        """The true parameters if they are known, and otherwise those of the CDF fit."""
        if self.segment > data.census.longest + 1:
            longest = data.census.longest + 1
            raise Undetermined(f"The segment is longer than the longest track, of {longest} positions.")
        return state_model(data, states)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Window:
    segment: Any
    lags: int = field(default=0, metadata={"static": True})  # MSD points, for a measure that fits them


class Thresholds(NamedTuple):
    window: Window
    values: np.ndarray  # between each state and the next


@dataclass(frozen=True, kw_only=True)
class Thresholded(Windowed[Thresholds]):
    """Labels from a `measure` that is larger for faster states."""

    share: float | None = None

    @staticmethod
    @abstractmethod
    def measure(block: Block, window: Window) -> Float[Array, "step track"]: ...

    @property
    def measured_window(self) -> Window:
        return Window(self.segment)

    def check(self, states: int) -> None:
        if self.share is not None and states != 2:
            raise InputError("share sets a single threshold, so it needs two states.")
        super().check(states)

    def fit(self, data: Data, states: int) -> Fit[Thresholds]:
        window, model = self.measured_window, self.model(data, states)
        if self.share is None:
            return Fit(Thresholds(window, self.thresholds(data, model)), model, doubts(model))
        return Fit(Thresholds(window, self.quantiles(data, np.array([self.share, 1 - self.share]))), model)

    def label(self, batch: StoredBatch, parameters: Thresholds) -> Int8[Array, "block step track"]:
        return batch.run(self._label, parameters)

    def thresholds(self, data: Data, model: Model) -> np.ndarray:
        return self.quantiles(data, model.occupancy)

    def quantiles(self, data: Data, shares: np.ndarray) -> np.ndarray:
        """Thresholds that give each state its share of the labels."""
        return histogram.quantiles(self.histogram(data), 1 - np.cumsum(shares[:-1]))

    def histogram(self, data: Data) -> np.ndarray:
        return data.cached(_total, self._count, self.measured_window)

    @classmethod
    def _label(cls, block: Block, thresholds: Thresholds) -> Int8[Array, "step track"]:
        states = count_above(-barrier(cls.measure(block, thresholds.window)), -thresholds.values)
        return jnp.where(complete(block, thresholds.window.segment), states, UNLABELLED).astype(jnp.int8)

    @classmethod
    def _count(cls, block: Block, window: Window) -> Int[Array, " bin"]:
        return histogram.count(barrier(cls.measure(block, window)), complete(block, window.segment))


def _total(data: Data, kernel: Callable[..., Any], window: Window) -> np.ndarray:
    return data.total(kernel, window)
