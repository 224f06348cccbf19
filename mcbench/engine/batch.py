"""One batch of a data set, on the device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.config.experiment import MAX_SUBSTEPS
from mcbench.core.blocks import Block, padded_length
from mcbench.core.errors import InputError, Undetermined
from mcbench.core.estimates import Truth
from mcbench.core.quantities import Units
from mcbench.engine import programs
from mcbench.engine.layout import Layout
from mcbench.likelihood import frames
from mcbench.numerics.fused import count_steps, sum_axes, sum_rows

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class DeviceBatch:
    """A `StoredBatch`."""

    layout: Layout
    size: int
    units: Units
    block: Block
    states: Array | None = None  # the true state of each step

    @property
    def used(self) -> np.int32:
        """Blocks that hold at least one track."""
        return self.layout.used(self.size)

    @cached_property
    def counts(self) -> np.ndarray:
        """For each track with a step: steps, frames, squared steps over their spans, and products of neighbours."""
        counts = self.by_track(self.run(_count)).astype(float)
        return counts[counts[:, 0] > 0]

    @cached_property
    def frames(self) -> Block:
        """The blocks with a row for each frame."""
        if self.block.lost is not None:
            return self.block
        steps, durations = self.counts[:, :2].T
        if (steps == durations).all():
            return self.block
        if durations.max() > MAX_SUBSTEPS:
            raise Undetermined(f"A track spans over {MAX_SUBSTEPS:,} frames, dark ones included. Split it at its gaps.")
        return self.run(_framer(max(padded_length(int(durations.max())), self.layout.rows)))

    def run(self, kernel: Callable[..., Result], *parameters: Any, unrolled: bool = False) -> Result:
        return self.run_on(self.block, kernel, *parameters, unrolled=unrolled)

    def run_on(self, arrays: Any, kernel: Callable[..., Result], *parameters: Any, unrolled: bool = False) -> Result:
        program = programs.kernel_program(self.layout, kernel, unrolled)
        return program(self.used, arrays, *self.layout.narrowed(parameters))

    def run_by_frame(self, kernel: Callable[..., Result], *parameters: Any) -> Any:
        """The result has a row for each step, unless tracks lie end to end."""
        result = programs.scan_program(self.layout, kernel)(self.used, self.frames, *self.layout.narrowed(parameters))
        return result if self.frames is self.block else self.run_on((result, self.block.spans), frames.by_step)

    def run_with_truth(self, kernel: Callable[[Block, Truth], Result]) -> Result:
        raise InputError("A limit needs the truth, so it runs only in sweeps.")

    def by_track(self, array: jax.Array | np.ndarray) -> np.ndarray:
        """[block, …, track] as [track, …] on the host."""
        moved = np.moveaxis(np.asarray(array)[: self.used], -1, 1)
        return moved.reshape(-1, *moved.shape[2:])[: self.size]


def _count(block: Block) -> Array:
    squares = sum_axes(block.steps**2) / jnp.maximum(block.spans, 1)
    products = sum_axes(block.steps[1:] * block.steps[:-1])
    return jnp.stack([count_steps(block), sum_rows(block.spans), sum_rows(squares), sum_rows(products)])


@cache
def _framer(rows: int) -> Callable[[Block], Block]:
    return partial(frames.by_frame, rows=rows)
