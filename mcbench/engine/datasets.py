"""A whole data set on the device, for methods that fit one: simulated, or given as tracks."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.config.experiment import Experiment
from mcbench.config.parameters import MAX_X
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import Census, Model
from mcbench.engine.batches import Batch, by_track
from mcbench.engine.devices import map_in_order, thread_count
from mcbench.engine.layout import Layout
from mcbench.engine.parts import Part
from mcbench.numerics.fused import count_codes
from mcbench.simulation.setting import true_model

KEPT_BYTES = 800_000_000
"""Simulated blocks stay in memory up to this size, over all threads. The rest are drawn again for each pass."""

_SINGLE_STATE_STEPS = 280_000


class Source(NamedTuple):
    """Where a data set's parts come from."""

    load: Callable[[int], Part]
    parts: int
    kept: int  # the first so many stay in memory
    thin: Callable[[float], "DataSet"]  # about this share of the tracks
    experiment: Experiment | None = None
    lanes: Callable[[], "DataSet"] | None = None  # the same tracks end to end, with a row for each frame


class DataSet:
    """The `Data` that methods see."""

    def __init__(self, source: Source, dims: int, blur: float, device: Any, threads: int) -> None:
        self.dims, self.blur, self.device, self.threads = dims, blur, device, threads
        self.reveals_truth, self.has_variances, self.knows_blur = False, False, True
        self.units = (1.0, 1.0)  # the blocks' length in µm, and a frame in s
        self._source = source
        self._loaded: dict[int, Part] = {}
        self._shared: dict[Any, Any] = {}

    @property
    def known(self) -> Model | None:
        return self.truth if self.reveals_truth else None

    @cached_property
    def truth(self) -> Model | None:
        """Occupancy is counted, since place and track loss leave it no closed form."""
        experiment = self._source.experiment
        if experiment is None:
            return None
        counter = _state_counter(len(experiment.diffusions))
        counts = self._add(lambda part: part.run(counter, on=(part.block.lags, part.states)))
        return true_model(experiment, counts / max(counts.sum(), 1))

    def sample(self, steps: int) -> "DataSet":
        return self if self.census.steps < 1.5 * steps else self.shared(_thinned, steps)

    def map(self, function: Callable[[Part], Any]) -> Iterator[Any]:
        """The function's result for each part, in order."""

        def visit(index: int) -> Any:
            part = self._loaded.get(index) or self._source.load(index)
            if index < self._source.kept:
                self._loaded[index] = part
            return function(part)

        return map_in_order(visit, range(self._source.parts), self.device, min(self.threads, self._source.parts))

    def total(self, statistics: Callable[..., Any], *parameters: Any, by_frame: bool = False) -> Any:
        data = self._source.lanes() if by_frame and self._source.lanes else self
        return data._add(lambda part: part.run(statistics, *parameters, on=part.frames if by_frame else None))

    def each(self, function: Callable[..., Any], *parameters: Any) -> np.ndarray:
        def of_part(part: Part) -> np.ndarray:
            has_steps = by_track(part.block.lags, part.size)[:, 0] > 0
            return by_track(part.run(function, *parameters), part.size)[has_steps]

        return np.concatenate(list(self.map(of_part)))

    def _add(self, statistics: Callable[[Part], Any]) -> Any:
        def by_block(part: Part) -> Any:
            found = statistics(part)
            return jax.tree.map(lambda array: np.asarray(array)[: part.layout.used(part.size)].astype(float), found)

        def add(total: np.ndarray, blocks: np.ndarray) -> np.ndarray:
            # One block after another, so that the total does not depend on how blocks were grouped.
            return np.concatenate([total[None], blocks]).cumsum(axis=0)[-1]

        totals = None
        for found in self.map(by_block):
            totals = jax.tree.map(
                add, jax.tree.map(lambda a: np.zeros_like(a[0]), found) if totals is None else totals, found
            )
        return totals

    def shared(self, function: Callable[..., Any], *arguments: Any) -> Any:
        key = function, arguments
        if key not in self._shared:
            try:
                self._shared[key] = function(self, *arguments)
            except Undetermined as reason:
                self._shared[key] = reason.with_traceback(None)
        if isinstance(self._shared[key], Undetermined):
            raise Undetermined(*self._shared[key].args)
        return self._shared[key]

    @cached_property
    def _totals(self) -> tuple[np.ndarray, Counter[tuple[int, int]]]:
        """The sums of the parts' `counts`, and the number of tracks with each pair of steps and frames."""
        sums, lengths = np.zeros(4), Counter[tuple[int, int]]()
        for counts in self.map(lambda part: part.counts):
            sums = np.vstack([sums, counts]).cumsum(axis=0)[-1]
            kinds, numbers = np.unique(counts[:, 0] + 1j * counts[:, 1], return_counts=True)
            lengths.update({(int(kind.real), int(kind.imag)): int(n) for kind, n in zip(kinds, numbers, strict=True)})
        return sums, lengths

    def window_share(self, segment: int) -> float:
        """The share of the steps that windows of this many positions label."""
        return (
            sum(number * max(steps + 2 - segment, 0) for (steps, _), number in self._totals[1].items())
            / self.census.steps
        )

    @cached_property
    def census(self) -> Census:
        sums, lengths = self._totals
        longest, widest = (max((kind[measure] for kind in lengths), default=0) for measure in (0, 1))
        lost = sum(number for (steps, span), number in lengths.items() if steps < longest and span < widest)
        tracks, (steps, spans, squares, products) = lengths.total(), sums.tolist()
        means = (
            spans / max(steps, 1),
            squares / max(steps, 1) / self.dims,
            products / max(steps - tracks, 1) / self.dims,
        )
        at_risk = spans - tracks * (min((span for _, span in lengths), default=1) - 1)
        return Census(tracks, int(steps), longest, widest, lost / max(at_risk, 1), *means)

    def require_motion(self) -> None:
        if not self.census.mean_square > 0:
            raise Undetermined("No track has a step that moves.")

    def single_state(self, diffusion: float, variance: float) -> "DataSet":
        return self.shared(_single_state, float(diffusion), float(variance))


def simulated(
    experiment: Experiment,
    tracks: int,
    seed: int,
    replicate: int,
    precision: str,
    device: Any,
    threads: int | None = None,
    scale: float = 1.0,
) -> DataSet:
    """One data set, in units where the fastest state has √(D·dt) = `scale`. It runs on `threads`, or on all."""
    layout = Layout.holding(tracks, experiment.most_steps, experiment.dims, precision, device.platform)

    def load(index: int) -> Part:
        batch = Batch(layout, seed, replicate, index * layout.batch, min(layout.batch, tracks - index * layout.batch))
        return Part(layout, batch.size, *batch.data(experiment, scale))

    threads = threads or thread_count(device)
    part_bytes = layout.batch * layout.rows * ((layout.dims + 1) * np.dtype(layout.dtype).itemsize + 1)
    copies = (
        1 if not experiment.blinking else 2 + experiment.most_frames // layout.rows
    )  # with a row for each frame too
    kept = KEPT_BYTES * threads // thread_count(device) // (part_bytes * copies)

    def thin(share: float) -> DataSet:
        # Whole blocks, since a part of one costs as much.
        fewer = min(tracks, layout.width * max(1, round(share * tracks / layout.width)))
        return simulated(experiment, fewer, seed, replicate, precision, device, threads, scale)

    source = Source(load, math.ceil(tracks / layout.batch), kept, thin, experiment)
    data = DataSet(source, experiment.dims, experiment.blur, device, threads)
    data.units = experiment.step_length / scale, experiment.interval
    return data


def _thinned(data: DataSet, steps: int) -> DataSet:
    sample = data._source.thin(steps / data.census.steps)
    return data if sample.census.steps == data.census.steps else sample


def _single_state(data: DataSet, diffusion: float, variance: float) -> DataSet:
    """A fitted σ² may be negative; the one-frame step then keeps its variance."""
    diffusion += min(variance, 0) / (1 - 2 * data.blur)
    diffusion = max(diffusion, variance / MAX_X, 1e-8 * data.census.mean_square)
    layout = data.shared(_longest_layout)
    experiment = Experiment(x=min(max(variance, 0) / diffusion, MAX_X), steps=layout.rows, dims=data.dims, dt=1)
    experiment = replace(experiment, exposure=min(6 * data.blur, 1), blinking=min(1 - 1 / data.census.mean_lag, 0.99))
    tracks = max(layout.width, _SINGLE_STATE_STEPS // layout.rows)
    # A stream of its own, so that these tracks share no noise with any data set.
    return simulated(experiment, tracks, 0, 2**31, layout.dtype, data.device, data.threads, math.sqrt(diffusion))


def _longest_layout(data: DataSet) -> Layout:
    return max(data.map(lambda part: part.layout), key=lambda layout: layout.rows)


@cache
def _state_counter(states: int) -> Callable[..., Array]:
    return lambda arrays: count_codes(jnp.where(arrays[0] > 0, arrays[1], -1), states).sum(axis=1)
