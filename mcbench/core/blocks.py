"""What every method takes and returns: a block of padded tracks, and an answer for each track.

Inside a block time is counted in frames, and the length unit is whichever makes steps of order
one. Callers convert on the way in and out, so no kernel sees µm or seconds.
"""

from __future__ import annotations

import itertools
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jaxtyping import Array, Float

CHUNK = 20
"""Steps that a kernel unrolls. Longer blocks are a whole number of chunks."""

INTERVAL_DROP = 3.841458820694124
"""Twice the fall in log-likelihood at the ends of a 95% interval: that point of χ² with one degree of freedom."""


class Block(NamedTuple):
    """Tracks side by side. Each starts in row 0 and is padded at its end with zeros."""

    steps: Float[Array, "step dim track"]
    lags: Float[Array, "step track"]  # frames that each step spans; 0 marks padding
    blur: Float[Array, ""]  # R = exposure / (6 dt)
    variances: Float[Array, "step 2 track"] | None = None  # σ² at each step's start and end, if the tracks say
    lost: Float[Array, "step track"] | None = None  # only where tracks lie end to end: see `likelihood.frames`


class Truth(NamedTuple):
    """The parameters that each track of a simulated block was drawn with; means over time if they switch."""

    diffusion: Float[Array, " track"]
    variance: Float[Array, " track"]  # σ²


class Estimate(NamedTuple):
    """An estimator's answer for each track. Negative values stay: clipping them would bias the mean."""

    diffusion: Float[Array, " track"]  # NaN if the fit failed
    variance: Float[Array, " track"]  # σ²; NaN if the method does not estimate it
    low: Float[Array, " track"] | None = None  # the 95% interval of D
    high: Float[Array, " track"] | None = None


class Status(IntEnum):
    """How a track's fit ended. The first three come with a number."""

    OK = 0
    ZERO_DIFFUSION = 1  # D ≤ 0
    ZERO_SIGMA = 2  # σ² ≤ 0
    TOO_SHORT = 3
    FAILED = 4


def padded_length(steps: int) -> int:
    """Rows of the block that holds tracks of this many steps. Each value costs one compilation."""
    longer = (rows * 10**power for power in itertools.count() for rows in (100, 160, 240, 360, 500, 700))
    return next(rows for rows in itertools.chain((5, 10, 20, 60), longer) if rows >= steps)
