"""One batch of a data set, on the device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.config.experiment import MAX_SUBSTEPS
from mcbench.core.blocks import Block, padded_length
from mcbench.core.errors import Undetermined
from mcbench.engine import programs
from mcbench.engine.batches import by_track
from mcbench.engine.layout import Layout
from mcbench.likelihood import frames
from mcbench.numerics.fused import count_steps, sum_axes, sum_rows


@dataclass(frozen=True, eq=False)
class Part:
    """One batch of a data set."""

    layout: Layout
    size: int  # tracks
    block: Block
    states: Array | None = None  # the true state of each step

    @cached_property
    def counts(self) -> np.ndarray:
        """For each track with a step: steps, frames, squared steps over their lags, and products of neighbours."""
        found = by_track(self.run(_count), self.size).astype(float)
        return found[found[:, 0] > 0]

    @cached_property
    def frames(self) -> Block:
        """The blocks with a row for each frame."""
        if self.block.lost is not None:
            return self.block
        steps, spans = self.counts[:, :2].T
        if (steps == spans).all():
            return self.block
        if spans.max() > MAX_SUBSTEPS:
            raise Undetermined(f"A track spans over {MAX_SUBSTEPS:,} frames, dark ones included. Split it at its gaps.")
        return self.run(_framer(max(padded_length(int(spans.max())), self.layout.rows)))

    def run_by_frame(self, function: Callable[..., Array], *parameters: Any) -> Array:
        """As `run`, for a function of blocks with a row for each frame. The result has a row for each step."""
        found = self.run(function, *parameters, on=self.frames, side_by_side=True)
        return found if self.frames is self.block else self.run(frames.by_step, on=(found, self.block.lags))

    def run(self, function: Callable[..., Any], *parameters: Any, on: Any = None, side_by_side: bool = False) -> Any:
        """`function(block, *parameters)` for each block. `on` replaces the blocks with other arrays of the batch."""

        def narrow(value: Any) -> Any:
            return np.asarray(value, self.layout.dtype if np.asarray(value).dtype.kind == "f" else np.int32)

        program = programs.function_program(self.layout, function, side_by_side)
        return program(self.layout.used(self.size), self.block if on is None else on, *jax.tree.map(narrow, parameters))


def _count(block: Block) -> Array:
    squares, products = (
        sum_axes(block.steps**2) / jnp.maximum(block.lags, 1),
        sum_axes(block.steps[1:] * block.steps[:-1]),
    )
    return jnp.stack([count_steps(block), sum_rows(block.lags), sum_rows(squares), sum_rows(products)])


@cache
def _framer(rows: int) -> Callable[[Block], Block]:
    return partial(frames.by_frame, rows=rows)
