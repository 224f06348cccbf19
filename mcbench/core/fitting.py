"""What a method that fits a whole data set is given, and what it gives back. Values are in the blocks' units."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

UNLABELLED = -1
MAX_CLASSES = 5

# A method is not ranked if it labels under this share of the steps, or fails this much more often than another.
LEAST_LABELLED = 0.5
MOST_ABSTENTION = 0.05


class Options(NamedTuple):
    """A classifier's settings. `mcbench.config.parameters` gives their meanings."""

    segment: int = 7
    lags: int = 3
    share: float | None = None
    min_duration: int = 1
    sigma_model: str = "auto"
    outliers: str = "auto"
    history: int | None = None


class Model(NamedTuple):
    """States, fastest first."""

    diffusion: np.ndarray
    variance: np.ndarray  # σ²
    occupancy: np.ndarray
    start: Any = None  # shares in a track's first frame
    rates: np.ndarray | None = None  # generator of the chain
    hazards: np.ndarray | None = None  # rate of loss
    mislinks: tuple[float, float] | None = None  # their share, and the variance of their offset
    exact: bool = False  # the data follow this model to the letter

    def reordered(self, order: np.ndarray) -> "Model":
        moved = {
            name: values[np.ix_(*[order] * values.ndim)]
            for name, values in self._asdict().items()
            if isinstance(values, np.ndarray)
        }
        return self._replace(**moved)

    def fastest_first(self) -> "Model":
        return self.reordered(np.argsort(-self.diffusion))

    def step_variance(self, blur: float) -> np.ndarray:
        """Of a one-frame step along one axis."""
        return 2 * self.diffusion * (1 - 2 * blur) + 2 * self.variance


class Fit(NamedTuple):
    parameters: Any  # what the method takes beside a block
    model: Model
    warnings: tuple[str, ...] = ()
    rival: Model | None = None  # the fit that lost, if the data were fitted with and without mislinks


class Census(NamedTuple):
    tracks: int  # with a step
    steps: int
    longest: int  # steps of the longest track
    longest_frames: int  # the most frames that a track's steps span
    loss: float  # chance to end at each frame, counted from the shortest track and leaving out the longest
    mean_lag: float
    mean_square: float  # of a step along one axis, over its lag
    mean_product: float  # of neighbouring steps along one axis


class Data(Protocol):
    """A data set, which may be too large to hold. A method sees it only through sums over its blocks."""

    dims: int
    blur: float
    knows_blur: bool  # if not, `blur` is the most that it can be

    @property
    def census(self) -> Census: ...

    @property
    def has_variances(self) -> bool:
        """Whether each position brings its own σ²."""

    @property
    def truth(self) -> Model | None:
        """The true parameters of simulated tracks. Only a limit may read them."""

    @property
    def known(self) -> Model | None:
        """The true parameters, if methods are allowed them."""

    def total(self, statistics: Callable[..., Any], *parameters: Any, by_frame: bool = False) -> Any:
        """The sum of `statistics(block, *parameters)` over the blocks, as float64 NumPy arrays.

        With `by_frame`, blocks have a row for each frame: see `mcbench.likelihood.frames`.
        """

    def each(self, function: Callable[..., Any], *parameters: Any) -> np.ndarray:
        """`function(block, *parameters)` as [track, …], for tracks with a step. Its size grows, so use a sample."""

    def sample(self, steps: int) -> "Data":
        """Whole tracks with about this many steps, or this very data set if it is not much larger."""

    def shared(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(data, *arguments)`, computed once for all the methods that ask."""

    def single_state(self, diffusion: float, variance: float) -> "Data":
        """Simulated tracks of one state, with this data set's blur and share of dark frames."""
