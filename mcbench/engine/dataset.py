"""A whole data set on the device, as methods that fit one see it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar, TypeVarTuple

import jax
import numpy as np

from mcbench.core.data import Census
from mcbench.core.errors import Undetermined
from mcbench.core.model import Model
from mcbench.core.quantities import Units
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.devices import Place, map_in_order

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True, eq=False)
class Batches:
    """A data set's batches, each loaded when it is first needed."""

    load: Callable[[int], DeviceBatch]
    count: int
    stored: int  # the first so many stay in memory, and the rest are loaded again for each pass
    place: Place
    _loaded: dict[int, DeviceBatch] = field(default_factory=dict, init=False)

    def map(self, function: Callable[[DeviceBatch], Result]) -> Iterator[Result]:
        """The function's result for each batch, in order."""

        def visit(index: int) -> Result:
            batch = self._loaded.get(index) or self.load(index)
            if index < self.stored:
                self._loaded[index] = batch
            return function(batch)

        return map_in_order(visit, range(self.count), self.place.device, min(self.place.threads, self.count))

    def total(self, statistics: Callable[[DeviceBatch], Any]) -> Any:
        """The sum over the blocks, one after another, so that it does not depend on how they were grouped."""

        def by_block(batch: DeviceBatch) -> Any:
            return jax.tree.map(lambda array: np.asarray(array)[: batch.used].astype(float), statistics(batch))

        def add(total: np.ndarray, blocks: np.ndarray) -> np.ndarray:
            return np.concatenate([total[None], blocks]).cumsum(axis=0)[-1]

        totals = None
        for sums in self.map(by_block):
            totals = jax.tree.map(lambda blocks: np.zeros_like(blocks[0]), sums) if totals is None else totals
            totals = jax.tree.map(add, totals, sums)
        return totals


class DataSet(ABC):
    """The `Data` that methods see. Subclasses say where the batches come from."""

    def __init__(
        self, dims: int, blur: float, units: Units, place: Place, knows_blur: bool = True, has_variances: bool = False
    ) -> None:
        self.dims, self.blur, self.units, self.place = dims, blur, units, place
        self.knows_blur, self.has_variances = knows_blur, has_variances
        self._cache: dict[Any, Any] = {}

    @property
    @abstractmethod
    def batches(self) -> Batches: ...

    @property
    def batches_by_frame(self) -> Batches:
        """For kernels that take a row for each frame."""
        return self.batches

    @abstractmethod
    def thinned(self, share: float) -> "DataSet":
        """About this share of the tracks."""

    @abstractmethod
    def single_state(self, diffusion: float, variance: float) -> "DataSet": ...

    @property
    def shortest_span(self) -> float:
        return 1.0

    @property
    def truth(self) -> Model | None:
        return None

    @property
    def known(self) -> Model | None:
        return None

    def map(self, function: Callable[[DeviceBatch], Result]) -> Iterator[Result]:
        return self.batches.map(function)

    def total(
        self, kernel: Callable[..., Any], *parameters: Any, by_frame: bool = False, unrolled: bool = False
    ) -> Any:
        def statistics(batch: DeviceBatch) -> Any:
            return batch.run_on(batch.frames if by_frame else batch.block, kernel, *parameters, unrolled=unrolled)

        return (self.batches_by_frame if by_frame else self.batches).total(statistics)

    def each(self, kernel: Callable[..., Any], *parameters: Any) -> np.ndarray:
        def of_batch(batch: DeviceBatch) -> np.ndarray:
            has_steps = batch.by_track(batch.block.spans)[:, 0] > 0
            return batch.by_track(batch.run(kernel, *parameters))[has_steps]

        return np.concatenate(list(self.map(of_batch)))

    def sample(self, steps: int) -> "DataSet":
        return self if self.census.steps < 1.5 * steps else self.cached(_sample, steps)

    def repeated(self, copies: int) -> "DataSet":
        return self

    def cached(self, function: Callable[[Self, *Arguments], Result], *arguments: *Arguments) -> Result:
        key = function, arguments
        if key not in self._cache:
            try:
                self._cache[key] = function(self, *arguments)
            except Undetermined as reason:
                self._cache[key] = reason.with_traceback(None)
        if isinstance(self._cache[key], Undetermined):
            raise Undetermined(*self._cache[key].args)
        return self._cache[key]

    def window_share(self, segment: int) -> float:
        reached = (number * max(steps + 2 - segment, 0) for (steps, _), number in self._totals[1].items())
        return sum(reached) / self.census.steps

    @cached_property
    def census(self) -> Census:
        sums, lengths = self._totals
        longest, widest = (max((kind[measure] for kind in lengths), default=0) for measure in (0, 1))
        lost = sum(number for (steps, frames), number in lengths.items() if steps < longest and frames < widest)
        tracks, (steps, frames, squares, products) = lengths.total(), sums.tolist()
        means = (
            frames / max(steps, 1),
            squares / max(steps, 1) / self.dims,
            products / max(steps - tracks, 1) / self.dims,
        )
        at_risk = frames - tracks * (min((duration for _, duration in lengths), default=1) - 1)
        return Census(tracks, int(steps), longest, widest, lost / max(at_risk, 1), *means)

    def require_motion(self) -> None:
        if not self.census.mean_square > 0:
            raise Undetermined("No track has a step that moves.")

    @cached_property
    def _totals(self) -> tuple[np.ndarray, Counter[tuple[int, int]]]:
        """The sums of the batches' `counts`, and the number of tracks with each pair of steps and frames."""
        sums, lengths = np.zeros(4), Counter[tuple[int, int]]()
        for counts in self.map(lambda batch: batch.counts):
            sums = np.vstack([sums, counts]).cumsum(axis=0)[-1]
            kinds, numbers = np.unique(counts[:, 0] + 1j * counts[:, 1], return_counts=True)
            lengths.update({(int(kind.real), int(kind.imag)): int(n) for kind, n in zip(kinds, numbers, strict=True)})
        return sums, lengths


def _sample(data: DataSet, steps: int) -> DataSet:
    sample = data.thinned(steps / data.census.steps)
    return data if sample.census.steps == data.census.steps else sample
