"""How programs are compiled."""

from collections.abc import Callable
from functools import cache, wraps
from threading import Lock
from typing import Any, NamedTuple, ParamSpec

import jax

Arguments = ParamSpec("Arguments")

_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # JAX 0.10 would drop the kernels' optimisation barriers before it fuses.
    # The rest keeps each block on one core and in its cache: the engine's threads fill the other cores.
    "xla_disable_hlo_passes": "cse_barrier_expander,cpu-parallel-task-assigner",
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}


class Program(NamedTuple):
    """A compiled function. Each call sets the precision, since JAX keeps it per thread."""

    compiled: Any
    wide: bool

    def __call__(self, *arguments: Any) -> Any:
        with jax.enable_x64(self.wide):
            return self.compiled(*arguments)


def once(build: Callable[Arguments, Program]) -> Callable[Arguments, Program]:
    """Build each program once, even if threads ask for it together; each copy would be compiled."""
    cached: Any = cache(build)
    lock = Lock()

    @wraps(build)
    def get(*arguments: Arguments.args, **options: Arguments.kwargs) -> Program:
        with lock:
            return cached(*arguments, **options)

    return get


def compile_for(platform: str, dtype: str, function: Callable[..., Any]) -> Program:
    """`jax.jit` with the platform's options."""
    compiled = jax.jit(function, compiler_options=_CPU_OPTIONS if platform == "cpu" else None)

    return Program(compiled, dtype == "float64")
