"""Where programs run, and how they are compiled for it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, wraps
from threading import Lock
from typing import Any, NamedTuple, ParamSpec, TypeVar

import jax

from mcbench.errors import InputError, require_known

Progress = Callable[[int, int], None]
"""Called with the tracks done and the tracks in all, counted over every cell."""
Arguments = ParamSpec("Arguments")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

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


def choose_device(name: str) -> Any:
    """The JAX device for `auto`, `cpu` or `gpu`."""
    name = require_known(name, ("auto", "cpu", "gpu"), "device")
    if name != "cpu" and jax.default_backend() == "gpu":
        return jax.devices()[0]
    if name == "gpu":
        raise InputError(
            'device is gpu, but JAX finds no GPU. Install the extra with pip install ".[cuda]", or use auto or cpu.'
        )
    return jax.devices("cpu")[0]


def describe_device(device: Any) -> str:
    return "cpu" if device.platform == "cpu" else f"{device.platform} ({device.device_kind})"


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


def thread_count(device: Any) -> int:
    """A thread for each core that this process may use. Two keep a GPU fed."""
    if device.platform != "cpu":
        return 2
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(
    run: Callable[[Task], Outcome], tasks: Iterable[Task], device: Any, threads: int | None = None
) -> Iterator[Outcome]:
    """Run tasks on the device's threads. Only a few are in flight, so memory does not grow with their number."""

    def run_on_device(task: Task) -> Outcome:
        with jax.default_device(device):
            return run(task)

    threads = threads or thread_count(device)
    if threads == 1:
        yield from map(run_on_device, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(run_on_device, task))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
