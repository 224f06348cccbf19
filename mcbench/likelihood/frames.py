"""Blocks with a row for each frame, dark ones included, for methods whose states go on in the dark.

`spans` is then 1 in a row that arrives at a seen frame, -1 in one that arrives at a dark frame, and 0 in
padding. A step stands in the row that arrives at its end. A block without gaps is already in this form.

Users' tracks lie end to end in lanes, which need no padding however the lengths differ. Each track is then
led by a row of 0 that arrives at its first position, and `lost` is 1 in its last row unless the recording ended it.
"""

import jax.numpy as jnp
from jaxtyping import Array

from mcbench.core.blocks import Block
from mcbench.numerics.fused import running_sum


def by_frame(block: Block, rows: int) -> Block:
    ends = running_sum(block.spans.astype(jnp.int32))
    arrivals, tracks = jnp.where(block.spans > 0, ends - 1, rows), jnp.arange(block.spans.shape[1])[None]

    def spread(values: Array) -> Array:
        blank = jnp.zeros((rows, *values.shape[1:]), values.dtype)
        return blank.at[arrivals, :, tracks].set(values.swapaxes(1, 2), mode="drop")

    seen = spread(jnp.ones_like(block.spans)[:, None])[:, 0] > 0
    kinds = jnp.where(seen, 1, jnp.where(jnp.arange(rows)[:, None] < ends[-1:], -1, 0)).astype(block.spans.dtype)
    variances = None if block.variances is None else spread(block.variances).at[0, 0].set(block.variances[0, 0])
    return Block(spread(block.steps), kinds, block.blur, variances)


def by_step(values_and_spans: tuple[Array, Array]) -> Array:
    """From a value for each frame, that of the frame which each step leaves."""
    values, spans = values_and_spans
    leaves = running_sum(spans.astype(jnp.int32)) - spans.astype(jnp.int32)
    # Padding reads the row after the track's end, or the fill if there is none.
    return jnp.take_along_axis(values, leaves if values.ndim == 2 else leaves[:, None], 0, mode="fill", fill_value=-1)
