"""A filter's scan along long tracks, in pieces side by side if the schedule says so.

A filter forgets how it started. So each piece starts from a guess, and runs again from where its neighbour ended until
those joins stop changing. That takes one round if the filter forgets quickly, and at worst one for each piece.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from mcbench.numerics.schedule import current, scan

State = TypeVar("State")
Round = Callable[..., tuple[Any, Any]]

TOLERANCES = {"float32": 1e-4, "float64": 1e-9}
"""How much a join may still change, as a share of its size."""


def filter_scan(
    advance: Callable[[State, Any], tuple[State, Any]], state: State, rows: Any, reverse: bool = False
) -> Any:
    """The outputs of `scan`, for a state of floats. It can be differentiated in reverse."""
    total, most = len(jax.tree.leaves(rows)[0]), current().piece
    length = next((size for size in range(most, most // 2, -1) if total % size == 0), total)
    if total < 3 * length:
        return scan(advance, state, rows, reverse)[1]
    count = total // length
    pieces = jax.tree.map(lambda array: array.reshape(count, length, *array.shape[1:]), rows)

    def joined(end: Array, first: Array) -> Array:
        return jnp.concatenate([end[1:], first[None]] if reverse else [first[None], end[:-1]])

    def run(starts: State, pieces: Any = pieces) -> tuple[State, Any]:
        ends, outputs = jax.vmap(partial(scan, advance, reverse=reverse))(starts, pieces)
        return jax.tree.map(joined, ends, state), outputs

    lead = slice(current().lead) if reverse else slice(-current().lead, None)
    alike = jax.tree.map(lambda array: jnp.broadcast_to(array, (count, *array.shape)), state)
    guess = lax.stop_gradient(run(alike, jax.tree.map(lambda array: array[:, lead], pieces))[0])
    converted, parameters = jax.closure_convert(run, guess)
    outputs = _outputs(converted, guess, parameters)
    return jax.tree.map(lambda array: array.reshape(total, *array.shape[2:]), outputs)


def _settle(run: Round, guess: Any, name: str) -> tuple[Any, Any]:
    """Repeat `joins, outputs = run(joins)` until the joins stay. Profiles show the loop under its `name`."""
    first = jax.tree.leaves(guess)[0]

    def again(carried: Any) -> Any:
        rounds, _, before, _ = carried
        after, outputs = run(before)
        return rounds + 1, reduce(jnp.logical_or, jax.tree.leaves(jax.tree.map(_moved, before, after))), after, outputs

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(run, guess)[1])
    with jax.named_scope(name):
        return lax.while_loop(lambda now: now[1] & (now[0] <= len(first)), again, (0, True, guess, blank))[2:]


def _moved(before: Array, after: Array) -> Array:
    """A weight, however small, may yet win, so it must hold its digits. What has a sign is of order one."""
    return (abs(after - before) > TOLERANCES[after.dtype.name] * (abs(after) + (after < 0).any())).any()


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _outputs(run: Round, guess: Any, parameters: list[Array]) -> Any:
    return _forward(run, guess, parameters)[0]


def _forward(run: Round, guess: Any, parameters: list[Array]) -> tuple[Any, Any]:
    joins, outputs = _settle(lambda starts: run(starts, *parameters), guess, "forward_joins")
    return outputs, (joins, parameters)


def _backward(run: Round, saved: Any, slopes: Any) -> tuple[None, list[Array]]:
    """The slopes at the joins pass from piece to piece the other way, and settle in the same manner."""
    joins, parameters = saved
    pull = jax.vjp(lambda starts, values: run(starts, *values), joins, parameters)[1]
    nothing = jax.tree.map(jnp.zeros_like, joins)
    return None, _settle(lambda at_joins: pull((at_joins, slopes)), nothing, "backward_joins")[1]


_outputs.defvjp(_forward, _backward)
