"""The compiled programs. Each runs one stage on a batch of blocks, and is compiled once for a layout.

Stages are apart so that a sweep can reuse them: one walk serves every method and a whole `x` axis.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from mcbench.core.blocks import Block, Estimate
from mcbench.core.registry import Method
from mcbench.engine.compiling import Program, compile_for, once
from mcbench.engine.layout import EXACT, Layout
from mcbench.numerics.fused import count_steps
from mcbench.scoring.scores import Outcome, status_of
from mcbench.simulation.noise import Noise
from mcbench.simulation.setting import Setting
from mcbench.simulation.walk import Walk, observe, walk


def over_blocks(layout: Layout, stage: Callable[..., Any], dtype: str | None = None, unrolled: bool = False) -> Program:
    """Compile `program(used, batch, *shared)`, which maps `stage(block, *shared)` over the first `used` blocks.

    A GPU takes the whole batch at once, and a CPU one block after another, each within its cache.
    Blocks past `used` hold no meaningful result.
    """

    def program(used: Array, batch: Any, *shared: Any) -> Any:
        def run(block: Any) -> Any:
            return stage(block, *shared)

        if layout.platform != "cpu":
            return jax.vmap(run)(batch)

        def visit(index: Array, results: Any) -> Any:
            # The barriers keep slicing out of the stage's loops, which JAX 0.10 would then not vectorise.
            block = lax.optimization_barrier(jax.tree.map(lambda array: array[index], batch))
            found = lax.optimization_barrier(run(block))
            return jax.tree.map(
                lambda whole, part: lax.dynamic_update_index_in_dim(whole, part, index, 0), results, found
            )

        run = jax.jit(run)  # traced once, for the shapes and for the loop
        shapes = jax.eval_shape(run, jax.tree.map(lambda array: array[0], batch))
        blank = jax.tree.map(lambda part: jnp.zeros((layout.blocks, *part.shape), part.dtype), shapes)
        return lax.fori_loop(0, used, visit, blank)

    return compile_for(layout.platform, dtype or layout.dtype, program, unrolled)


@once
def walk_program(layout: Layout, span: int) -> Program:
    """Draw tracks. `span` is the frames to simulate if states switch."""

    def draw(tracks: Array, keys: Array, setting: Setting) -> Walk:
        return walk(Noise(keys, tracks), setting, layout.rows, span, layout.dtype)

    return over_blocks(layout, draw)


@once
def observe_program(layout: Layout) -> Program:
    return over_blocks(layout, observe)


@once
def trial_program(layout: Layout, method: Method, intervals: bool = False) -> Program:
    """Observe a walk at σ/√(D·dt), apply the method, and compare its answers with the truth."""
    function = _load(method, layout, intervals)

    def trial(walk: Walk, sigma: Array, *fitted: Any) -> Outcome:
        block, truth = observe(walk, 1.0, sigma)
        if method.is_limit:
            error = function(block, truth)
            found = Estimate(error, jnp.full_like(error, jnp.nan))
        else:
            found = function(block, *fitted)
            error = found.diffusion / truth.diffusion - 1
        found, error = lax.optimization_barrier((found, error))
        covered = None if found.low is None else (found.low <= truth.diffusion) & (truth.diffusion <= found.high)
        steps = count_steps(block)
        return Outcome(error, status_of(found, steps, method.min_steps), ~jnp.isnan(found.variance), steps, covered)

    return over_blocks(layout, trial, unrolled=method.approximates and not intervals)


def estimate_program(layout: Layout, method: Method, intervals: bool = False) -> Any:
    """Apply an estimator to given tracks. A user's own takes the blocks' units, in µm and s, as its last argument."""
    return method.load().estimate_batch if method.on_host else _estimate_program(layout, method, intervals)


@once
def _estimate_program(layout: Layout, method: Method, intervals: bool) -> Program:
    function = _load(method, layout, intervals)

    def estimate(block: Block, *fitted: Any) -> tuple[Estimate, Array]:
        found = lax.optimization_barrier(function(block, *fitted))
        return found, status_of(found, count_steps(block), method.min_steps)

    return over_blocks(layout, estimate, unrolled=method.approximates and not intervals)


@once
def label_program(layout: Layout, method: Method, states: int, segment: int) -> Program:
    """Apply a user's classifier that is written in JAX."""
    return over_blocks(layout, partial(method.load().trace, states=states, segment=segment))


@once
def data_program(layout: Layout, span: int) -> Program:
    """Draw and observe part of a data set. Tracks numbered `end` or more are left empty."""

    def stage(tracks: Array, keys: Array, setting: Setting, sizes: Array, end: Array) -> tuple[Block, Array]:
        drawn = walk(Noise(keys, tracks), setting, layout.rows, span, layout.dtype)
        block, _ = observe(drawn, *sizes)
        kept = (tracks < end)[None]
        emptied = Block(jnp.where(kept[None], block.steps, 0), jnp.where(kept, block.lags, 0), block.blur)
        return emptied, jnp.broadcast_to(drawn.states[: layout.rows], block.lags.shape)

    return over_blocks(layout, stage)


@once
def function_program(layout: Layout, function: Callable[..., Any], side_by_side: bool = False) -> Program:
    """Any `function(block, *parameters)`. It may widen to float64 where it has to; its blocks keep their type.

    A loop of many small operations costs a CPU as much to run as to compute. For those, `side_by_side`
    joins a few narrow blocks into one; the function must then return one array, with tracks last.
    """
    if not (side_by_side and layout.platform == "cpu" and layout.blocks <= 6):
        return over_blocks(layout, function, "float64", hasattr(function, "is_unrolled"))

    def join(array: Array) -> Array:
        return array[0] if array.ndim == 1 else jnp.moveaxis(array, 0, -2).reshape(*array.shape[1:-1], -1)

    def program(_used: Array, batch: Block, *shared: Any) -> Array:
        found = lax.optimization_barrier(function(lax.optimization_barrier(jax.tree.map(join, batch)), *shared))
        return jnp.moveaxis(found.reshape(*found.shape[:-1], layout.blocks, -1), -2, 0)

    return compile_for(layout.platform, "float64", program)


def _load(method: Method, layout: Layout, intervals: bool) -> Callable[..., Any]:
    function = method.load().relative_deviation if method.is_limit else method.load().estimate
    options: dict[str, Any] = {"tolerance": 1e-9} if method.approximates and layout.precision == EXACT else {}
    return partial(function, **options, **({"intervals": True} if intervals else {}))
