"""How a kernel's operations are grouped into loops. Kernels say where a choice lies, and the back end makes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from jax import lax

Arrays = TypeVar("Arrays")
State = TypeVar("State")


@dataclass(frozen=True)
class Schedule:
    """It changes a result only by rounding."""

    barriers: bool = True  # whether `barrier` ends a fused loop
    unroll: int = 1  # rows that one turn of a `scan` takes


_CURRENT = ContextVar("schedule", default=Schedule())  # noqa: B039 (it is frozen)


@contextmanager
def following(schedule: Schedule) -> Iterator[None]:
    """Trace kernels inside this."""
    token = _CURRENT.set(schedule)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def barrier(arrays: Arrays) -> Arrays:
    """Marks values that are worth storing: several loops read them, or they come from a dynamic slice."""
    return lax.optimization_barrier(arrays) if _CURRENT.get().barriers else arrays


def scan(
    advance: Callable[[State, Any], tuple[State, Any]], state: State, rows: Any, reverse: bool = False
) -> tuple[State, Any]:
    """As `lax.scan`."""
    return lax.scan(advance, state, rows, reverse=reverse, unroll=_CURRENT.get().unroll)
