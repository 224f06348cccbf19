"""How methods see tracks: a batch at a time, or as sums over a whole data set. Values are in the blocks' units.

A kernel is a JAX function of one block, and of parameters that all blocks share. The engine compiles it.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, Self, TypeVar, TypeVarTuple

import numpy as np

from mcbench.core.blocks import Block
from mcbench.core.estimates import Truth
from mcbench.core.model import Model
from mcbench.core.quantities import Units

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class Batch(Protocol):
    """The blocks of one call. Its arrays, and those that `run` returns, have a leading axis over the blocks."""

    @property
    def size(self) -> int:
        """Tracks in it. Results beyond them have no meaning."""

    @property
    def units(self) -> Units: ...

    @property
    def block(self) -> Block: ...

    def run(self, kernel: Callable[..., Result], *parameters: Any, unrolled: bool = False) -> Result:
        """`kernel(block, *parameters)` for each block. `unrolled` marks one that is a few very long loop bodies."""

    def run_with_truth(self, kernel: Callable[[Block, Truth], Result]) -> Result:
        """The same with each simulated track's true values. Only a limit may ask for that."""


class StoredBatch(Batch, Protocol):
    """A batch of a data set."""

    def run_by_frame(self, kernel: Callable[..., Result], *parameters: Any) -> Result:
        """As `run`, for a kernel of blocks with a row for each frame: see `mcbench.likelihood.frames`."""

    def run_on(self, arrays: Any, kernel: Callable[..., Result], *parameters: Any) -> Result:
        """As `run`, with other arrays of this batch in the place of its blocks."""


class Census(NamedTuple):
    tracks: int  # with a step
    steps: int
    longest: int  # steps of the longest track
    longest_frames: int  # the most frames that a track's steps span
    loss: float  # chance to end at each frame, counted from the shortest track and leaving out the longest
    mean_span: float  # frames in a step
    mean_square: float  # of a step along one axis, over its span if that is more than a frame
    mean_product: float  # of neighbouring steps along one axis


class Data(Protocol):
    """A data set, which may be too large to hold."""

    @property
    def dims(self) -> int: ...

    @property
    def units(self) -> Units: ...

    @property
    def blur(self) -> float: ...

    @property
    def knows_blur(self) -> bool:
        """If not, `blur` is the most that it can be."""

    @property
    def has_variances(self) -> bool:
        """Whether each position brings its own σ²."""

    @property
    def shortest_span(self) -> float:
        """1, unless uneven times make a step shorter."""

    @property
    def census(self) -> Census: ...

    @property
    def truth(self) -> Model | None:
        """The true parameters of simulated tracks. Only a limit may read them."""

    @property
    def known(self) -> Model | None:
        """The true parameters, if methods are allowed them."""

    def total(
        self, kernel: Callable[..., Any], *parameters: Any, by_frame: bool = False, unrolled: bool = False
    ) -> Any:
        """The sum of `kernel(block, *parameters)` over the blocks, as float64 NumPy arrays."""

    def each(self, kernel: Callable[..., Any], *parameters: Any) -> np.ndarray:
        """`kernel(block, *parameters)` as [track, …], for tracks with a step. Its size grows, so use a sample."""

    def map(self, function: Callable[[StoredBatch], Result]) -> Iterator[Result]:
        """The function's result for each batch, in order."""

    def sample(self, steps: int) -> "Data":
        """Whole tracks with about this many steps, or this very data set if it is not much larger."""

    def repeated(self, copies: int) -> "Data":
        """Each track this many times. Simulated data sets stay as they are."""

    def cached(self, function: Callable[[Self, *Arguments], Result], *arguments: *Arguments) -> Result:
        """`function(data, *arguments)`, computed once for all the methods that ask."""

    def window_share(self, segment: int) -> float:
        """The share of the steps that windows of this many positions label."""

    def single_state(self, diffusion: float, variance: float) -> "Data":
        """Simulated tracks of one state, with this data set's blur and share of dark frames."""
