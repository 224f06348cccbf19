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
    """It changes a result only by rounding, and by the tolerance of `mcbench.numerics.pieces`."""

    barriers: bool = True  # whether `barrier` ends a fused loop
    unroll: int = 1  # rows that one turn of a `scan` takes
    sequential: bool = True  # whether loops along a track are cheap, so that they may skip padding or add row by row
    piece: int = 0  # the most rows in a piece of a filter's scan, if it is cut
    lead: int = 0  # rows before a piece from which its start is guessed


_CURRENT = ContextVar("schedule", default=Schedule())  # noqa: B039 (it is frozen)


@contextmanager
def following(schedule: Schedule) -> Iterator[None]:
    """Trace kernels inside this."""
    token = _CURRENT.set(schedule)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def current() -> Schedule:
    return _CURRENT.get()


def barrier(arrays: Arrays) -> Arrays:
    """Marks values that are worth storing: several loops read them, or they come from a dynamic slice."""
    return lax.optimization_barrier(arrays) if current().barriers else arrays


def scan(
    advance: Callable[[State, Any], tuple[State, Any]], state: State, rows: Any, reverse: bool = False
) -> tuple[State, Any]:
    """As `lax.scan`."""
    return lax.scan(advance, state, rows, reverse=reverse, unroll=current().unroll)
