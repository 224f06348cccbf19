"""What a method that fits a whole data set is given, and what it gives back. Values are in the blocks' units."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

UNLABELLED = -1
MAX_CLASSES = 5


class Undetermined(Exception):
    """The data cannot support an answer. The message says why, in words for the user."""


class Options(NamedTuple):
    """A classifier's settings. `mcbench.parameters` gives their meanings."""

    segment: int = 7
    lags: int = 3
    share: float | None = None
    min_duration: int = 1


class Model(NamedTuple):
    """States, fastest first."""

    diffusion: np.ndarray
    variance: np.ndarray  # σ²
    occupancy: np.ndarray

    def step_variance(self, blur: float) -> np.ndarray:
        """Of a one-frame step along one axis."""
        return 2 * self.diffusion * (1 - 2 * blur) + 2 * self.variance


class Fit(NamedTuple):
    parameters: Any  # what the method's `label` takes beside a block
    model: Model


class Census(NamedTuple):
    steps: int
    longest: int  # steps of the longest track
    mean_lag: float
    mean_square: float  # of a step along one axis, over its lag


class Data(Protocol):
    """A data set, which may be too large to hold. A method sees it only through sums over its blocks."""

    dims: int
    blur: float

    @property
    def census(self) -> Census: ...

    @property
    def known(self) -> Model | None:
        """The true parameters, if methods are allowed them."""

    def total(self, statistics: Callable[..., Any], *parameters: Any) -> Any:
        """The sum of `statistics(block, *parameters)` over the blocks, as float64 NumPy arrays."""

    def shared(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(data, *arguments)`, computed once for all the methods that ask."""

    def single_state(self, diffusion: float, variance: float) -> "Data":
        """Simulated tracks of one state, with this data set's blur and share of dark frames."""
