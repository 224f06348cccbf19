"""What every kernel takes: a block of padded tracks.

Inside a block time is counted in frames, and the length unit is whichever makes steps of order
one. Callers convert on the way in and out, so no kernel sees µm or seconds.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jaxtyping import Array, Float

CHUNK = 20
"""Steps that a kernel unrolls. Longer blocks are a whole number of chunks."""


class Block(NamedTuple):
    """Tracks side by side. Each starts in row 0 and is padded at its end with zeros."""

    steps: Float[Array, "step dim track"]
    spans: Float[Array, "step track"]  # frames that each step spans, whole unless times are uneven; 0 in padding
    blur: Float[Array, ""]  # R = exposure / (6 dt)
    variances: Float[Array, "step 2 track"] | None = None  # σ² at each step's start and end, if the tracks say
    lost: Float[Array, "step track"] | None = None  # only where tracks lie end to end: see `likelihood.frames`
    shortest: Float[Array, " track"] | None = None  # only if times are uneven: the least span, or 1 if that is less


def padded_length(steps: int) -> int:
    """Rows of the block that holds tracks of this many steps. Each value costs one compilation."""
    longer = (rows * 10**power for power in itertools.count() for rows in (100, 160, 240, 360, 500, 700))
    return next(rows for rows in itertools.chain((5, 10, 20, 60), longer) if rows >= steps)
