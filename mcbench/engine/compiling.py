"""How programs are compiled: once for each shape, and once for each machine if they are mcbench's own."""

from collections.abc import Callable
from functools import cache, wraps
from threading import Lock
from typing import Any, ParamSpec

import jax

from mcbench.engine import cache as kept

Arguments = ParamSpec("Arguments")

_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # JAX 0.10 would drop the kernels' optimisation barriers before it fuses.
    # The rest keeps each block on one core and in its cache: the engine's threads fill the other cores.
    "xla_disable_hlo_passes": "cse_barrier_expander,cpu-parallel-task-assigner",
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
# JAX 0.10 has a second emitter, which compiles in half the time, and is slower only in very long loop bodies.
_QUICK_OPTIONS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}


class Program:
    """A compiled function. Each call sets the precision, since JAX keeps it per thread."""

    def __init__(self, compiled: Any, wide: bool) -> None:
        self.compiled, self.wide = compiled, wide
        self.name: str | None = None  # the same in every process; without one, nothing is kept on disk
        self._ready: dict[Any, Any] = {}
        self._lock = Lock()

    def __call__(self, *arguments: Any) -> Any:
        with jax.enable_x64(self.wide):
            leaves, structure = jax.tree.flatten(arguments)
            device = jax.config.jax_default_device or jax.devices()[0]  # type: ignore[attr-defined]
            signature = device, structure, tuple(map(jax.typeof, leaves))
            if signature not in self._ready:
                with self._lock:
                    if signature not in self._ready:
                        self._ready[signature] = self._prepare(signature, arguments)
            return self._ready[signature](*arguments)

    def _prepare(self, signature: tuple[Any, ...], arguments: tuple[Any, ...]) -> Any:
        if self.name is None:
            return self.compiled
        return kept.executable(repr((self.name, signature)), signature[0], lambda: self.compiled.lower(*arguments))


def once(build: Callable[Arguments, Program]) -> Callable[Arguments, Program]:
    """Build each program once, even if threads ask for it together, and name it after its arguments."""
    lock = Lock()

    def named(*arguments: Any, **options: Any) -> Program:
        program = build(*arguments, **options)
        program.name = kept.name_of((build, arguments, tuple(options.items())))
        return program

    cached: Any = cache(named)

    @wraps(build)
    def get(*arguments: Arguments.args, **options: Arguments.kwargs) -> Program:
        with lock:
            return cached(*arguments, **options)

    return get


def compile_for(platform: str, dtype: str, function: Callable[..., Any], unrolled: bool = False) -> Program:
    """`jax.jit` with the platform's options. `unrolled` marks a program of a few very long loop bodies."""
    options = _CPU_OPTIONS | ({} if unrolled else _QUICK_OPTIONS) if platform == "cpu" else None
    return Program(jax.jit(function, compiler_options=options), dtype == "float64")
