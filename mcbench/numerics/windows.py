"""Sliding windows of `segment` seen positions. Row k holds the window that labels position k, its middle.

Sums over windows are differences of running sums, so their cost does not depend on `segment`. The running
sums are in float64, which must be enabled: in float32 those differences would be rounding noise.
"""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float64, Int

from mcbench.core.blocks import Block
from mcbench.numerics.fused import count_steps, running_sum
from mcbench.numerics.schedule import barrier


def lead(segment: Int[Array, ""]) -> Int[Array, ""]:
    """Positions in a window before the one that it labels."""
    return (segment - 1) // 2


def complete(block: Block, segment: Int[Array, ""]) -> Bool[Array, "step track"]:
    """Whether the window lies within its track."""
    first = (jnp.arange(len(block.spans)) - lead(segment)).astype(block.spans.dtype)[:, None]
    return (first >= 0) & (first + (segment - 1).astype(first.dtype) <= count_steps(block)[None])


def shifted(values: Array, offset: Int[Array, ""] | int, rows: int) -> Array:
    """`values[k + offset]` for the first `rows` values of k, held at the ends."""
    return barrier(jnp.take(values, jnp.arange(rows) + offset, axis=0, mode="clip"))


def positions(block: Block) -> Float64[Array, "position dim track"]:
    """From each track's first."""
    return running_sum(jnp.concatenate([jnp.zeros_like(block.steps[:1]), block.steps]), jnp.float64)


def window_sums(values: Array, segment: Int[Array, ""], terms: Int[Array, ""], rows: int) -> Float64[Array, "..."]:
    """The sum of `terms` values from each window's first position on."""
    totals, before = running_sum(barrier(values), jnp.float64), -lead(segment) - 1
    starts = jnp.expand_dims(jnp.arange(rows) + before >= 0, range(1, values.ndim))
    return shifted(totals, before + terms, rows) - jnp.where(starts, shifted(totals, before, rows), 0)
