"""The compiled programs. Each runs one stage on a batch of blocks, and is compiled once for a layout.

Stages are apart so that a sweep can reuse them: one walk serves every method and a whole `x` axis.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from mcbench.core.blocks import Block
from mcbench.core.estimates import Truth
from mcbench.engine.compiling import Program, once, over_blocks
from mcbench.engine.layout import Layout
from mcbench.numerics.fused import running_sum
from mcbench.numerics.schedule import barrier
from mcbench.simulation.noise import TrackNoise
from mcbench.simulation.setting import Setting
from mcbench.simulation.walk import Steps, Walk, truth_at, walk

Kernel = Callable[..., Any]


@once
def kernel_program(layout: Layout, kernel: Kernel, unrolled: bool = False) -> Program:
    """Any `kernel(block, *parameters)`. It may widen to float64 where it has to; its blocks keep their type."""
    return over_blocks(layout, kernel, "float64", unrolled)


@once
def scan_program(layout: Layout, kernel: Kernel) -> Program:
    """The same for a kernel that scans over frames, and returns one array with tracks last.

    A loop of many small operations costs a CPU as much to run as to compute, so a few narrow blocks are joined.
    """
    if not (layout.backend.loops_over_blocks and layout.blocks <= 6):
        return over_blocks(layout, kernel, "float64")

    def join(array: Array) -> Array:
        return array[0] if array.ndim == 1 else jnp.moveaxis(array, 0, -2).reshape(*array.shape[1:-1], -1)

    def program(_used: Array, batch: Block, *shared: Any) -> Array:
        result = barrier(kernel(barrier(jax.tree.map(join, batch)), *shared))
        return jnp.moveaxis(result.reshape(*result.shape[:-1], layout.blocks, -1), -2, 0)

    return Program(program, layout.backend, "float64")


@once
def walk_program(layout: Layout, frames: int) -> Program:
    """Draw tracks. `frames` is how many to simulate if states switch."""

    def draw(tracks: Array, keys: Array, setting: Setting) -> Walk:
        return walk(TrackNoise(keys, tracks), setting, layout.rows, frames, layout.dtype)

    return over_blocks(layout, draw)


@once
def observed_program(layout: Layout, kernel: Kernel, unrolled: bool = False) -> Program:
    """Observe a walk at σ/√(D·dt) and run a kernel on it. With a truth beside the walk, the kernel gets that too."""

    def stage(arrays: tuple[Steps, Truth | None], sigma: Array, *parameters: Any) -> Any:
        steps, truth = arrays
        block = steps.observe(1.0, sigma)
        return kernel(block, *parameters) if truth is None else kernel(block, truth_at(truth, sigma))

    return over_blocks(layout, stage, unrolled=unrolled)


@once
def data_program(layout: Layout, frames: int) -> Program:
    """Draw and observe a batch of a data set, with each step's state. Tracks numbered `end` or more are left empty."""

    def stage(tracks: Array, keys: Array, setting: Setting, sizes: Array, end: Array) -> tuple[Block, Array]:
        drawn = walk(TrackNoise(keys, tracks), setting, layout.rows, frames, layout.dtype)
        block, wanted = drawn.steps.observe(*sizes), (tracks < end)[None]
        emptied = Block(jnp.where(wanted[None], block.steps, 0), jnp.where(wanted, block.spans, 0), block.blur)
        return emptied, jnp.broadcast_to(drawn.states[: layout.rows], block.spans.shape)

    return over_blocks(layout, stage)


@once
def position_program(layout: Layout) -> Program:
    """For each track and position of a walk: whether it is seen, its frame, its place and its state."""

    def stage(drawn: Walk, step_length: Array, sigma: Array) -> list[Array]:
        block = drawn.steps.observe(step_length, sigma)
        start = step_length * drawn.start.astype(float) + sigma * drawn.start_error.astype(float)
        seen = jnp.concatenate([drawn.first_frame[None] >= 0, block.spans > 0])
        frames = running_sum(jnp.concatenate([drawn.first_frame[None], block.spans])).astype(int)
        positions = running_sum(jnp.concatenate([start[None], block.steps]))
        arrays = barrier([seen, frames, positions, jnp.broadcast_to(drawn.states, seen.shape)])
        return [jnp.moveaxis(array, -1, 0) for array in arrays]

    return over_blocks(layout, stage)
