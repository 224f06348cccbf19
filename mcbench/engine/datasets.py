"""A whole data set on the device, for methods that fit one: simulated, or given as tracks."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.blocks import Block, Truth
from mcbench.engine import programs
from mcbench.engine.batches import Batch
from mcbench.engine.devices import map_in_order, thread_count
from mcbench.engine.layout import Layout
from mcbench.experiment import Experiment
from mcbench.fitting import Census, Model, Undetermined
from mcbench.likelihood.fused import count_steps, sum_axes, sum_rows
from mcbench.parameters import MAX_X

KEPT_BYTES = 800_000_000
"""Simulated blocks stay in memory up to this size, over all threads. The rest are drawn again for each pass."""

_SINGLE_STATE_STEPS = 280_000


class Part(NamedTuple):
    """One batch of a data set."""

    layout: Layout
    size: int  # tracks
    block: Block
    states: Array | None = None  # the true state of each step
    truth: Truth | None = None

    def run(self, function: Callable[..., Any], *parameters: Any, on: Any = None) -> Any:
        """`function(block, *parameters)` for each block. `on` replaces the blocks with other arrays of the batch."""

        def narrow(value: Any) -> Any:
            return np.asarray(value, self.layout.dtype if np.asarray(value).dtype.kind == "f" else np.int32)

        program = programs.function_program(self.layout, function)
        return program(self.layout.used(self.size), self.block if on is None else on, *jax.tree.map(narrow, parameters))


class DataSet:
    """The `Data` that methods see. `load` gives each of the `parts`; the first `kept` stay in memory."""

    def __init__(
        self, load: Callable[[int], Part], parts: int, kept: int, dims: int, blur: float, device: Any, threads: int
    ) -> None:
        self.dims, self.blur, self.device, self.threads = dims, blur, device, threads
        self.known: Model | None = None
        self._load, self._parts, self._kept = load, parts, kept
        self._loaded: dict[int, Part] = {}
        self._shared: dict[Any, Any] = {}

    def map(self, function: Callable[[Part], Any]) -> Iterator[Any]:
        """The function's result for each part, in order."""

        def visit(index: int) -> Any:
            part = self._loaded.get(index) or self._load(index)
            if index < self._kept:
                self._loaded[index] = part
            return function(part)

        return map_in_order(visit, range(self._parts), self.device, min(self.threads, self._parts))

    def total(self, statistics: Callable[..., Any], *parameters: Any, on: Callable[[Part], Any] | None = None) -> Any:
        def by_block(part: Part) -> Any:
            found = part.run(statistics, *parameters, on=on and on(part))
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
    def census(self) -> Census:
        sums, longest = np.zeros(3), 0
        for found in self.map(lambda part: np.asarray(part.run(_census))):
            sums, longest = np.vstack([sums, found[:, :3]]).cumsum(axis=0)[-1], max(longest, int(found[:, 3].max()))
        steps, frames, squares = sums.tolist()
        return Census(int(steps), longest, frames / max(steps, 1), squares / max(steps, 1) / self.dims)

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
    kept = KEPT_BYTES * threads // thread_count(device) // part_bytes
    return DataSet(load, math.ceil(tracks / layout.batch), kept, experiment.dims, experiment.blur, device, threads)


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


def _census(block: Block) -> Array:
    counts, squares = count_steps(block), sum_rows(sum_axes(block.steps**2) / jnp.maximum(block.lags, 1))
    sums = [values.astype(jnp.float64).sum() for values in (counts, sum_rows(block.lags), squares)]
    return jnp.stack([*sums, counts.max().astype(jnp.float64)])
