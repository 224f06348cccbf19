"""Runs tasks on this machine's devices. `cluster.py` runs the same tasks on many machines."""

import itertools
import platform
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

import jax
import numpy as np

import mcbench.core.version
from mcbench.engine.devices import Place, choose_device, describe_device, map_in_order, thread_count, working_on

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner(Protocol):
    device: str  # in words
    platform: str
    slots: int  # tasks that run at once

    def map(self, function: Callable[[Item, Place], Result], tasks: Iterable[Item], count: int) -> Iterator[Result]:
        """The results of `count` tasks in order, with only a few in flight."""

    def numerics(self) -> dict[str, str]:
        """All that a result's last digits depend on."""


class Local:
    """Every device of the chosen kind, each with threads of its own."""

    def __init__(self, device: str = "auto", threads: int | None = None) -> None:
        first = choose_device(device)
        self.devices = [each for each in jax.local_devices(backend=first.platform) if _is_like(each, first)]
        self.device, self.platform = describe_device(first), first.platform
        usual = max(thread_count(first) * (1 if self.platform == "cpu" else len(self.devices)), len(self.devices))
        self.slots = threads or usual
        self._turns, self._thread = itertools.count(), threading.local()

    def map(self, function: Callable[[Item, Place], Result], tasks: Iterable[Item], count: int) -> Iterator[Result]:
        # With too few tasks to fill the threads, each may spread its own blocks over them.
        outer = max(1, min(count, self.slots))
        return map_in_order(lambda task: self.run(function, task, self.slots // outer), tasks, self.devices[0], outer)

    def run(self, function: Callable[[Item, Place], Result], task: Item, threads: int = 1) -> Result:
        """Run a task on the calling thread's device."""
        if not hasattr(self._thread, "device"):
            self._thread.device = self.devices[next(self._turns) % len(self.devices)]
        device = self._thread.device
        with working_on(device):
            return function(task, Place(device, min(threads, thread_count(device))))

    def numerics(self) -> dict[str, str]:
        versions = {"mcbench": mcbench.core.version.__version__, "jax": jax.__version__, "numpy": np.__version__}
        return versions | {
            "mcbench source": mcbench.core.version.source_digest(),
            "device": self.device,
            "machine": platform.machine(),
        }


def _is_like(device: Any, other: Any) -> bool:
    """Cards of different models round differently."""
    return device.device_kind == other.device_kind
