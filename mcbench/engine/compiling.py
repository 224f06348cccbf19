"""How programs are compiled: once for each shape, and once for each machine if they are mcbench's own."""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from types import MethodType
from typing import Any, ParamSpec

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from mcbench.engine import cache
from mcbench.engine.backend import Backend
from mcbench.engine.layout import Layout
from mcbench.numerics.schedule import barrier, following

Arguments = ParamSpec("Arguments")


class Program:
    """A function compiled for a back end. Each call sets the precision, since JAX keeps it per thread."""

    def __init__(self, function: Callable[..., Any], backend: Backend, dtype: str, unrolled: bool = False) -> None:
        def scheduled(*arguments: Any) -> Any:
            with following(backend.schedule):
                return function(*arguments)

        self.jitted = jax.jit(scheduled, compiler_options=backend.compiler_options(unrolled))
        self.wide = dtype == "float64"
        self.name: str | None = None  # the same in every process; without one, nothing is cached on disk
        self._ready: dict[Any, Any] = {}
        self._lock = Lock()

    def __call__(self, *arguments: Any) -> Any:
        with jax.enable_x64(self.wide):
            leaves, structure = jax.tree.flatten(arguments)
            device = jax.config.jax_default_device or jax.devices()[0]  # type: ignore[attr-defined]
            signature = device, structure, tuple(map(jax.typeof, leaves))
            if (ready := self._ready.get(signature)) is None:
                with self._lock:
                    ready = self._ready[signature] = self._ready.get(signature) or self._prepare(signature, arguments)
            return ready(*arguments)

    def _prepare(self, signature: tuple[Any, ...], arguments: tuple[Any, ...]) -> Any:
        if self.name is None:
            return self.jitted
        return cache.executable(repr((self.name, signature)), signature[0], lambda: self.jitted.lower(*arguments))


def once(build: Callable[Arguments, Program]) -> Callable[Arguments, Program]:
    """Build each program once, even if threads ask for it together, and name it after its arguments."""
    lock, programs = Lock(), dict[Any, Program]()

    @wraps(build)
    def get(*arguments: Arguments.args, **options: Arguments.kwargs) -> Program:
        # Python would tell apart the methods of two objects that are equal.
        values = [(each.__func__, each.__self__) if isinstance(each, MethodType) else each for each in arguments]
        key = *values, *options.items()
        with lock:
            if (program := programs.get(key)) is None:
                program = programs[key] = build(*arguments, **options)
                program.name = cache.name_of((build, key))
            return program

    return get


def over_blocks(layout: Layout, stage: Callable[..., Any], dtype: str | None = None, unrolled: bool = False) -> Program:
    """Compile `program(used, batch, *shared)`, which maps `stage(block, *shared)` over the first `used` blocks.

    Blocks past `used` hold no meaningful result.
    """

    def program(used: Array, batch: Any, *shared: Any) -> Any:
        def run(block: Any) -> Any:
            return stage(block, *shared)

        if not layout.backend.loops_over_blocks:
            return jax.vmap(run)(batch)

        def visit(index: Array, results: Any) -> Any:
            # The barriers keep slicing out of the stage's loops, which JAX 0.10 would then not vectorise.
            result = barrier(run(barrier(jax.tree.map(lambda array: array[index], batch))))
            return jax.tree.map(
                lambda whole, part: lax.dynamic_update_index_in_dim(whole, part, index, 0), results, result
            )

        run = jax.jit(run)  # traced once, for the shapes and for the loop
        shapes = jax.eval_shape(run, jax.tree.map(lambda array: array[0], batch))
        blank = jax.tree.map(lambda part: jnp.zeros((layout.blocks, *part.shape), part.dtype), shapes)
        return lax.fori_loop(0, used, visit, blank)

    return Program(program, layout.backend, dtype or layout.dtype, unrolled)
