"""Loops, sums and a logarithm in the forms that XLA compiles into one vectorised pass over the tracks."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from mcbench.core.blocks import CHUNK, Block
from mcbench.numerics.schedule import barrier, current, scan

State = TypeVar("State")


def fold_chunks(advance: Callable[[State, Block], State], state: State, block: Block) -> State:
    """Pass `state` through `advance` for each chunk of rows, in order.

    A chunk is short enough for `advance` to unroll in Python. Chunks of nothing but padding may be skipped.
    """
    if len(block.spans) <= CHUNK:
        return advance(state, block)

    by_row = block._replace(blur=None, shortest=None)  # type: ignore[arg-type]
    chunks = jax.tree.map(lambda array: array.reshape(-1, CHUNK, *array.shape[1:]), by_row)

    if not current().sequential:
        return lax.scan(lambda now, chunk: (advance(now, chunk._replace(blur=block.blur)), None), state, chunks)[0]

    def visit(index: Array, state: State) -> State:
        # JAX 0.10 does not vectorise a loop that a dynamic slice has been fused into.
        return advance(state, barrier(jax.tree.map(lambda array: array[index], chunks))._replace(blur=block.blur))

    return lax.fori_loop(0, (chunks.spans[:, 0] > 0).any(axis=-1).sum(), visit, state)


def sum_rows(values: Float[Array, "row *rest"]) -> Float[Array, " *rest"]:
    """Sum over the leading axis. Written out when short, it fuses with its neighbours."""
    return sum(values[1:], values[0]) if len(values) <= CHUNK + 1 else values.sum(axis=0)


def count_steps(block: Block) -> Float[Array, " track"]:
    """Measured steps of each track."""
    return sum_rows(jnp.sign(block.spans))


def nonzero_spans(block: Block) -> Float[Array, "step track"]:
    """With 1 in padding."""
    return jnp.where(block.spans > 0, block.spans, 1)


@jax.custom_jvp
def log(values: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Natural logarithm.

    In float64 XLA calls the C library one element at a time, which would take half of a fit's time.
    This series in (m - 1) / (m + 1), for a mantissa m within √2 of one, vectorises and keeps every digit.
    """
    if values.dtype != jnp.float64:
        return jnp.log(values)
    values = barrier(values)
    bits = lax.bitcast_convert_type(values, jnp.int64)
    exponent = (bits - np.float64(0.5**0.5).view(np.int64)) >> 52
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = reduce(lambda total, odd: total * ratio**2 + 2 / odd, range(17, 0, -2), jnp.full_like(ratio, 2 / 19))
    return jnp.where((values > 0) & (values < math.inf), exponent * math.log(2) + ratio * series, math.nan)


log.defjvps(lambda tangent, _, values: tangent / values)


def sum_axes(values: Float[Array, "row dim track"]) -> Float[Array, "row track"]:
    """Sum over x, y and z."""
    return sum((values[:, axis] for axis in range(1, values.shape[1])), values[:, 0])


def running_sum(values: Array, dtype: DTypeLike | None = None) -> Array:
    """Cumulative sum over the leading axis. `jnp.cumsum` does not vectorise across tracks on a CPU."""
    if not current().sequential:
        return jnp.cumsum(values, axis=0, dtype=dtype or values.dtype)
    if len(values) > 4 * CHUNK:
        zero = jnp.zeros_like(values[0], dtype)
        return scan(lambda total, row: (total + row,) * 2, zero, barrier(values))[1]
    values = values.astype(dtype or values.dtype)
    for power in range((len(values) - 1).bit_length()):
        padding = [(2**power, -(2**power), 0)] + [(0, 0, 0)] * (values.ndim - 1)
        values = barrier(values + lax.pad(values, jnp.zeros((), values.dtype), padding))
    return values


def pick(values: Sequence[Any], index: Int[Array, "*shape"]) -> Array:
    """`values[index]` for a handful of values, by comparisons, which vectorise where a gather does not."""
    chosen = jnp.broadcast_to(values[0], index.shape)
    for position in range(1, len(values)):
        chosen = jnp.where(index == position, values[position], chosen)
    return chosen


def count_above(values: Float[Array, "*shape"], thresholds: Iterable[Any]) -> Int[Array, "*shape"]:
    """How many of the thresholds each value exceeds."""
    return sum((values > threshold for threshold in thresholds), jnp.zeros(values.shape, jnp.int32))


def best_state(values: Float[Array, "row state track"]) -> Int[Array, "row track"]:
    """The first state with the highest value."""
    highest, best = values[:, 0], jnp.zeros(values[:, 0].shape, jnp.int32)
    for state in range(1, values.shape[1]):
        highest, best = jnp.maximum(highest, values[:, state]), jnp.where(values[:, state] > highest, state, best)
    return best


def count_codes(codes: Int[Array, "row track"], kinds: int) -> Int[Array, "kind track"]:
    """How often each of the codes from 0 occurs in each track."""
    chunks = codes.reshape(-1, min(len(codes), CHUNK), 1, codes.shape[1])
    wanted = jnp.arange(kinds, dtype=codes.dtype)[None, :, None]
    matches = [(chunks[:, row] == wanted).astype(jnp.int8) for row in range(chunks.shape[1])]
    return barrier(sum(matches[1:], matches[0]).astype(jnp.float32)).sum(axis=0).astype(jnp.int32)


def newton_sums(values: Float[Array, " track"], slopes: Float[Array, "parameter track"]) -> tuple[Array, Array, Array]:
    """A block's part of `mcbench.numerics.newton.ScoreSums`."""
    slopes = slopes.astype(jnp.float64)
    return values.astype(jnp.float64).sum(), slopes.sum(axis=1), slopes @ slopes.T
