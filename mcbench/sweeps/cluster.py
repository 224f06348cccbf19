"""Runs tasks on the workers of a Dask scheduler."""

import itertools
import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from mcbench.core.errors import InputError, require_known
from mcbench.core.version import __version__
from mcbench.engine.devices import Place
from mcbench.sweeps.runners import Item, Local, Result

BUNDLE_SECONDS = 1.0
"""Tasks go to a worker in bundles of about this much work, beside which the scheduler's time is small."""

_MOST_IN_BUNDLE = 200
_PATIENCE = 5.0  # seconds between looks at the number of workers, and before a bundle is tried again
_MOST_TRIES = 3  # of a bundle, each of which lasts until Dask gives it up
_KEPT = "Finished work in --out is kept, and the same command carries on."


@contextmanager
def connect(scheduler: Any, device: str, modules: Iterable[ModuleType] = ()) -> Iterator["Cluster"]:
    """`scheduler` is an address, a Dask cluster or a client, which is left open.

    The code of `modules` travels with the tasks, since a worker may lack it or hold an older copy.
    """
    require_known(device, ("auto", "cpu", "gpu"), "device")
    try:
        import cloudpickle
        import distributed
    except ImportError:
        raise InputError('A scheduler needs Dask. Install the extra with pip install ".[cluster]".') from None
    with ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        if not isinstance(scheduler, distributed.Client):
            # Given no address, Dask would start a cluster of its own.
            if not (hasattr(scheduler, "scheduler_address") or (isinstance(scheduler, str) and scheduler.strip())):
                raise InputError("scheduler must be an address such as tcp://node1:8786, or a Dask client.")
            # Dask logs a lost connection with a traceback, which the message here replaces.
            for log in map(logging.getLogger, ("distributed.client", "distributed.batched")):
                stack.callback(log.setLevel, log.level)
                log.setLevel(logging.CRITICAL)
            try:
                scheduler = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"Cannot reach a Dask scheduler at {scheduler} ({error}). "
                    "Give the address that `dask scheduler` prints, or leave it out to run on this machine."
                ) from None
        yield Cluster(scheduler, device)


class _Sent(NamedTuple):
    payload: bytes
    future: Any
    tries: int


class Cluster:
    """A `Runner`. The scheduler never holds more than a few bundles for each thread of the workers."""

    def __init__(self, client: Any, device: str) -> None:
        self._client, self._choice, self._entry = client, device, _entry_point()
        self._looked = 0.0
        self.slots = -1
        with self._explained():
            demand = client.submit(int, pure=False)  # a cluster that adapts starts no worker until it has a task
            while not self._count_slots():
                time.sleep(0.5)
            workers = client.run(self._entry, __version__, device)
            demand.release()
        kinds = sorted({numerics["device"] for numerics, *_ in workers.values() if "device" in numerics})
        if len(kinds) > 1:
            raise InputError(
                f"The workers have different devices ({', '.join(kinds)}), whose results differ in the last digits. "
                "Start workers of one kind, or pass --device cpu."
            )
        first = next(iter(workers.values()))[0]
        self._numerics = Local("cpu").numerics() | {name: first.get(name, "") for name in ("device", "machine")}
        for worker, (numerics, *_) in workers.items():
            self._require_alike(worker, numerics)
        self.device = self._numerics["device"]
        self.platform = self.device.split()[0]

    def numerics(self) -> dict[str, str]:
        return self._numerics

    def map(self, function: Callable[[Item, Place], Result], tasks: Iterable[Item], count: int) -> Iterator[Result]:
        tasks, size = iter(tasks), 1
        pending: deque[_Sent] = deque()
        try:
            with self._explained():
                while True:
                    while len(pending) < 3 * max(self.slots, 1) and (bundle := list(itertools.islice(tasks, size))):
                        pending.append(self._submit(function, bundle))
                        count -= len(bundle)
                    if not pending:
                        return
                    for results, seconds in self._collect(pending):
                        # Bundles shrink towards the end, so that the workers finish together.
                        fitting = BUNDLE_SECONDS * len(results) / max(seconds, 1e-6), count / max(2 * self.slots, 1)
                        size = max(1, int(min(*fitting, 4 * len(results), _MOST_IN_BUNDLE)))
                        yield from results
        finally:
            for sent in pending:
                sent.future.release()

    def _submit(self, function: Callable[..., Any], bundle: list[Any]) -> _Sent:
        import cloudpickle

        # As bytes, so that the scheduler needs no mcbench, and a worker checks its version before it unpickles.
        try:
            payload = cloudpickle.dumps((function, bundle))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"A method cannot be sent to the workers ({error}). Create that inside it.") from None
        return self._send(payload, 1)

    def _send(self, payload: bytes, tries: int) -> _Sent:
        future = self._client.submit(self._entry, __version__, self._choice, self._numerics, payload, pure=False)
        return _Sent(payload, future, tries)

    def _collect(self, pending: deque[_Sent]) -> list[tuple[list[Any], float]]:
        """Wait for the first bundle, and fetch all that are finished in order."""
        from distributed import KilledWorker

        while not pending[0].future.done():
            with suppress(TimeoutError):
                pending[0].future.exception(_PATIENCE)
            if time.monotonic() > self._looked + _PATIENCE:
                self._count_slots()
        ready = [*itertools.takewhile(lambda sent: sent.future.status == "finished", pending)] or [pending[0]]
        try:
            bundles = self._client.gather([sent.future for sent in ready])
        except KilledWorker:
            # Workers that end at one time limit hand a bundle from one to the next, and Dask blames the bundle.
            time.sleep(_PATIENCE)
            for place, sent in enumerate(list(pending)):
                if sent.future.status == "error" and isinstance(sent.future.exception(), KilledWorker):
                    if sent.tries == _MOST_TRIES:
                        raise
                    pending[place] = self._send(sent.payload, sent.tries + 1)
                    sent.future.release()
            return []
        for _ in ready:
            pending.popleft().future.release()  # else Dask would compute it again if its worker ended
        for numerics, worker, _ in bundles:
            self._require_alike(worker, numerics)
        return [outcome for _, _, outcome in bundles]

    def _count_slots(self) -> int:
        slots, self._looked = sum(self._client.nthreads().values()), time.monotonic()
        if not slots and self.slots:
            logging.getLogger("mcbench").warning("The scheduler has no workers. Waiting for `dask worker` to join.")
        self.slots = slots
        return slots

    def _require_alike(self, worker: str, numerics: dict[str, str]) -> None:
        for name, ours in self._numerics.items():
            if numerics.get(name) != ours:
                raise InputError(
                    f"The worker {worker} has {name} {numerics.get(name)}, and this run has {ours}. "
                    f"Install the same on every machine and restart the worker, or stop it. {_KEPT}"
                )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except KilledWorker:
            raise InputError(
                f"Workers ended again and again in one task, and may lack memory or time. See their logs. {_KEPT}"
            ) from None
        except (CancelledError, ClosedClientError, OSError) as error:
            raise InputError(f"Lost the scheduler or a worker ({type(error).__name__}). {_KEPT}") from None


def _entry_point() -> Callable[..., Any]:
    """A nested function travels whole, so it runs on a worker with any mcbench or none."""

    def mcbench(version: str, device: str, expected: Any = None, payload: bytes = b"") -> tuple[Any, str, Any]:
        from importlib import import_module, util

        worker = import_module("distributed").get_worker().address if payload else ""
        installed = import_module("mcbench").__version__ if util.find_spec("mcbench") else "not installed"
        if installed != version:
            return {"mcbench": installed}, worker, None
        numerics, outcome = import_module("mcbench.sweeps.cluster").work(device, expected, payload)
        return numerics, worker, outcome

    return mcbench


def work(device: str, expected: dict[str, str] | None, payload: bytes) -> tuple[dict[str, str], Any]:
    """On a worker: its numerics and, if they are the expected ones, a bundle's results and the seconds they took."""
    local = _local(device)
    if local.numerics() != expected:
        return local.numerics(), None
    start = time.perf_counter()
    try:
        function, bundle = pickle.loads(payload)
    except ImportError as error:
        raise InputError(f"A worker lacks a library that a method needs ({error}). Install it there. {_KEPT}") from None
    return local.numerics(), ([local.run(function, task) for task in bundle], time.perf_counter() - start)


@cache
def _local(device: str) -> Local:
    return Local(device)
