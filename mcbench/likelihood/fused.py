"""Loops, sums and a logarithm in the forms that XLA compiles into one vectorised pass over the tracks."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.blocks import CHUNK, Block

State = TypeVar("State")


def fold_chunks(advance: Callable[[State, Block], State], state: State, block: Block) -> State:
    """Pass `state` through `advance` for each chunk of rows, in order.

    A chunk is short enough for `advance` to unroll in Python. Chunks of nothing but padding are skipped.
    """
    if len(block.lags) <= CHUNK:
        return advance(state, block)

    def visit(state: State, rows: tuple[Array, Array]) -> tuple[State, None]:
        # Besides skipping padding, the branch keeps XLA from fusing the scan's dynamic slice
        # into the arithmetic, which stops JAX 0.10 from vectorising it.
        chunk = Block(*rows, block.blur)
        return lax.cond(jnp.any(chunk.lags[0] > 0), advance, lambda kept, _: kept, state, chunk), None

    steps, lags = (array.reshape(-1, CHUNK, *array.shape[1:]) for array in (block.steps, block.lags))
    return lax.scan(visit, state, (steps, lags))[0]


def sum_rows(values: Float[Array, "row *rest"]) -> Float[Array, " *rest"]:
    """Sum over the leading axis. Written out when short, it fuses with its neighbours."""
    return sum(values[1:], values[0]) if len(values) <= CHUNK + 1 else values.sum(axis=0)


def count_steps(block: Block) -> Float[Array, " track"]:
    """Measured steps of each track."""
    return sum_rows(jnp.minimum(block.lags, 1))


@jax.custom_jvp
def log(values: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Natural logarithm of numbers between 1e-75 and 1e75.

    In float64 XLA calls the C library one element at a time, which takes half of a fit's time.
    Its float32 logarithm and its exponential both vectorise, and one correction restores every digit.
    """
    if values.dtype != jnp.float64:
        return jnp.log(values)
    rough = 2 * jnp.log(jnp.sqrt(values).astype(jnp.float32)).astype(jnp.float64)
    excess = values * jnp.exp(-rough) - 1
    return rough + excess * (1 - excess / 2)


log.defjvps(lambda tangent, _, values: tangent / values)


def sum_axes(values: Float[Array, "row dim track"]) -> Float[Array, "row track"]:
    """Sum over x, y and z."""
    return sum((values[:, axis] for axis in range(1, values.shape[1])), values[:, 0])


def running_sum(values: Array) -> Array:
    """Cumulative sum over the leading axis, by doubling shifts. `jnp.cumsum` does not vectorise across tracks."""
    for power in range((len(values) - 1).bit_length()):
        padding = [(2**power, -(2**power), 0)] + [(0, 0, 0)] * (values.ndim - 1)
        values = lax.optimization_barrier(values + lax.pad(values, jnp.zeros((), values.dtype), padding))
    return values
