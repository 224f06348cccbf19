"""Where programs run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any, NamedTuple, Self, TypeVar

import jax
import joblib

from mcbench.core.errors import JOB_THREAD, InputError, require_known

Progress = Callable[[int, int], None]
"""Called with the tracks done and the tracks in all, counted over every cell."""
Item = TypeVar("Item")
Result = TypeVar("Result")

_ABANDONED = ContextVar[Event | None]("abandoned", default=None)
"""In a job of `together`, set once its caller has been interrupted."""


class Place(NamedTuple):
    """Where some work runs, and the threads that it may use."""

    device: Any
    threads: int

    @classmethod
    def whole(cls, device: Any) -> Self:
        return cls(device, thread_count(device))


def choose_device(name: str) -> Any:
    """The JAX device for `auto`, `cpu` or `gpu`."""
    name = require_known(name, ("auto", "cpu", "gpu"), "device")
    if name != "cpu" and jax.default_backend() == "gpu":
        return jax.devices()[0]
    if name == "gpu":
        raise InputError(
            'device is gpu, but JAX finds no GPU. Check that nvidia-smi lists one, and run pip install ".[cuda]", or '
            '".[cuda12]" for a card older than Turing or a driver older than 580. Otherwise use auto or cpu.'
        )
    return jax.devices("cpu")[0]


def describe_device(device: Any) -> str:
    return "cpu" if device.platform == "cpu" else f"{device.platform} ({device.device_kind})"


def thread_count(device: Any) -> int:
    """A thread for each core that this process may use, within a container's quota. Two keep a GPU fed."""
    return joblib.cpu_count() if device.platform == "cpu" else 2


@contextmanager
def working_on(device: Any) -> Iterator[None]:
    """Programs that are called inside this run on the device."""
    try:
        with jax.default_device(device):
            yield
    except (jax.errors.JaxRuntimeError, ValueError, MemoryError) as error:  # which, depends on whether it ran before
        if not isinstance(error, MemoryError) and not str(error).startswith("RESOURCE_EXHAUSTED"):
            raise
        raise InputError(
            f"The {describe_device(device)} ran out of memory. Stop other programs that use it, choose another "
            "--device, or lower a sweep's --threads. A sweep keeps its finished work, and the same command carries on."
        ) from None


def map_in_order(
    run: Callable[[Item], Result], tasks: Iterable[Item], device: Any, threads: int | None = None
) -> Iterator[Result]:
    """Run tasks on the device's threads. Only a few are in flight, so memory does not grow with their number."""
    abandoned = _ABANDONED.get()

    def run_on_device(task: Item) -> Result:
        if abandoned and abandoned.is_set():
            raise CancelledError
        with working_on(device):
            return run(task)

    threads = threads or thread_count(device)
    if threads == 1:
        yield from map(run_on_device, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(run_on_device, task))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def interruptibly(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function that may compile, so that Ctrl-C need not wait for it: see `together`."""
    return together(lambda: function(*arguments))[0]


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs at once. A small file's time is mostly compilation, which then fills every core.

    Ctrl-C reaches the caller at once, which it would not inside a compilation. The jobs then stop at their next batch.
    """
    abandoned = _ABANDONED.get() or Event()
    pool = ThreadPoolExecutor(len(jobs), JOB_THREAD, _ABANDONED.set, (abandoned,))
    try:
        futures = [pool.submit(job) for job in jobs]
        while wait(futures, timeout=0.2).not_done:  # on Windows, Ctrl-C does not end a wait
            pass
    except BaseException:
        abandoned.set()
        raise
    finally:
        pool.shutdown(wait=False)
    return [future.result() for future in futures]
