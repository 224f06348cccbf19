"""Where programs run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, Self, TypeVar

import jax
import joblib

from mcbench.core.errors import InputError, require_known

Progress = Callable[[int, int], None]
"""Called with the tracks done and the tracks in all, counted over every cell."""
Item = TypeVar("Item")
Result = TypeVar("Result")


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
            'device is gpu, but JAX finds no GPU. Install the extra with pip install ".[cuda]", or use auto or cpu.'
        )
    return jax.devices("cpu")[0]


def describe_device(device: Any) -> str:
    return "cpu" if device.platform == "cpu" else f"{device.platform} ({device.device_kind})"


def thread_count(device: Any) -> int:
    """A thread for each core that this process may use, within a container's quota. Two keep a GPU fed."""
    return joblib.cpu_count() if device.platform == "cpu" else 2


def map_in_order(
    run: Callable[[Item], Result], tasks: Iterable[Item], device: Any, threads: int | None = None
) -> Iterator[Result]:
    """Run tasks on the device's threads. Only a few are in flight, so memory does not grow with their number."""

    def run_on_device(task: Item) -> Result:
        with jax.default_device(device):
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


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs at once. A small file's time is mostly compilation, which then fills every core."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
