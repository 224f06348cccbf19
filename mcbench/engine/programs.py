"""The compiled programs. Each runs one stage on a batch of blocks, and is compiled once for a layout.

Stages are apart so that a sweep can reuse them: one draw serves every cell, and one walk a whole `x` axis.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from mcbench.blocks import Block, Estimate, Status
from mcbench.engine.devices import compiler_options
from mcbench.engine.layout import Layout
from mcbench.engine.scores import Outcome
from mcbench.likelihood.fused import count_steps
from mcbench.registry import Method
from mcbench.simulation import noise
from mcbench.simulation.walk import TRACK_CHANCES, Walk, observe, walk

Program = Callable[..., Any]


def _over_blocks(layout: Layout, stage: Callable[..., Any]) -> Program:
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
            return jax.tree.map(lambda whole, part: lax.dynamic_update_index_in_dim(whole, part, index, 0), results, found)

        run = jax.jit(run)  # traced once, for the shapes and for the loop
        shapes = jax.eval_shape(run, jax.tree.map(lambda array: array[0], batch))
        blank = jax.tree.map(lambda part: jnp.zeros((layout.blocks, *part.shape), part.dtype), shapes)
        return lax.fori_loop(0, used, visit, blank)

    return jax.jit(program, compiler_options=compiler_options(layout.platform))


@cache
def normal_program(layout: Layout) -> Program:
    return _over_blocks(layout, lambda tracks, key: noise.normal(key, tracks, layout.rows + 1, layout.dims))


@cache
def uniform_program(layout: Layout) -> Program:
    return _over_blocks(layout, lambda tracks, key: noise.uniform(key, tracks, TRACK_CHANCES + layout.rows + 1))


@cache
def walk_program(layout: Layout) -> Program:
    return _over_blocks(layout, partial(walk, dtype=layout.dtype))


@cache
def observe_program(layout: Layout) -> Program:
    return _over_blocks(layout, observe)


@cache
def trial_program(layout: Layout, method: Method) -> Program:
    """Observe a walk at σ/√(D·dt), apply the method, and compare its answers with the truth."""
    function = method.load()

    def trial(walk: Walk, sigma: Array) -> Outcome:
        block, truth = observe(walk, 1.0, sigma)
        if method.is_limit:
            error = function(block, truth)
            found = Estimate(error, jnp.full_like(error, jnp.nan))
        else:
            found = function(block)
            error = found.diffusion / truth.diffusion - 1
        found, error = lax.optimization_barrier((found, error))
        return Outcome(error, _status(method, block, found), ~jnp.isnan(found.variance))

    return _over_blocks(layout, trial)


@cache
def estimate_program(layout: Layout, method: Method, tolerance: float | None = None) -> Program:
    """Apply an estimator to given tracks."""
    options = {"tolerance": tolerance} if method.approximates and tolerance else {}
    function = partial(method.load(), **options)

    def estimate(block: Block) -> tuple[Estimate, Array]:
        found = lax.optimization_barrier(function(block))
        return found, _status(method, block, found)

    return _over_blocks(layout, estimate)


def _status(method: Method, block: Block, found: Estimate) -> Int[Array, " track"]:
    status = jnp.where(found.variance <= 0, Status.ZERO_SIGMA.value, Status.OK.value)
    status = jnp.where(found.diffusion <= 0, Status.ZERO_DIFFUSION.value, status)
    status = jnp.where(jnp.isfinite(found.diffusion), status, Status.FAILED.value)
    return jnp.where(count_steps(block) < method.min_steps, Status.TOO_SHORT.value, status).astype(jnp.int32)
