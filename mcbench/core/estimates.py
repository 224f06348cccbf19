"""What an estimator answers for each track, by the names of the quantities."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

INTERVAL_DROP = 3.841458820694124
"""Twice the fall in log-likelihood at the ends of a 95% interval: that point of χ² with one degree of freedom."""

Truth = dict[str, Any]
"""What each simulated track was drawn with; means over time if it switches."""


class Estimate(NamedTuple):
    """Every estimator gives `diffusion`, which is NaN if the fit failed. The arrays are JAX's or NumPy's."""

    values: dict[str, Any]
    intervals: dict[str, tuple[Any, Any]]  # the 95% intervals of some of them

    @classmethod
    def of(cls, diffusion: Any, variance: Any = None, interval: Sequence[Any] = (), **more: Any) -> Estimate:
        """A negative D stays, since clipping it would bias the mean. A negative σ² gives a σ of 0."""
        values = {"diffusion": diffusion, **more}
        if variance is not None:
            xp = variance.__array_namespace__()
            values["sigma"] = xp.sqrt(xp.maximum(variance, 0))
        return cls(values, {"diffusion": (interval[0], interval[1])} if interval else {})

    def status(self, steps: Any, min_steps: Any) -> Any:
        """How the fit of each track ended, given its number of steps."""
        diffusion = self.values["diffusion"]
        xp = diffusion.__array_namespace__()
        status = xp.where(self.values.get("sigma", 1) <= 0, Status.ZERO_SIGMA.value, Status.OK.value)
        status = xp.where(diffusion <= 0, Status.ZERO_DIFFUSION.value, status)
        status = xp.where(xp.isfinite(diffusion), status, Status.FAILED.value)
        return xp.where(steps < min_steps, Status.TOO_SHORT.value, status).astype(np.int32)


class Status(IntEnum):
    """How a track's fit ended. The first three come with a number."""

    OK = 0
    ZERO_DIFFUSION = 1  # D ≤ 0
    ZERO_SIGMA = 2  # σ² ≤ 0
    TOO_SHORT = 3
    FAILED = 4
