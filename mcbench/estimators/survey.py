"""A first look at a data set's single-track fits, which tells `pooled` and `population` where to put their grids."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array

from mcbench.core.blocks import Block, Estimate
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import Data
from mcbench.numerics import histogram
from mcbench.numerics.fused import count_steps

FIT_STEPS = 2_000_000
"""A distribution over tracks is fitted on a sample of at most about this many steps."""

_FEWEST_TRACKS = 10


class Survey(NamedTuple):
    """Histograms of the D and σ² of single tracks, where they are above zero."""

    diffusions: np.ndarray
    variances: np.ndarray

    def diffusion(self, shares: Any) -> np.ndarray:
        return histogram.quantiles(self.diffusions, shares)

    def variance(self, shares: Any) -> np.ndarray:
        return histogram.quantiles(self.variances, shares)

    @property
    def diffusion_range(self) -> tuple[float, float]:
        return float(self.diffusion(0.02)) / 3, 1.5 * float(self.diffusion(1 - 1e-9))


def survey(data: Data, estimate: Callable[[Block], Estimate]) -> Survey:
    if data.census.tracks < _FEWEST_TRACKS:
        raise Undetermined(f"The data are too few for a fit over tracks, which needs {_FEWEST_TRACKS} with a step.")
    diffusions, variances = data.total(_counter(estimate))
    if not (diffusions.any() or variances.any()):
        raise Undetermined("No track has two steps that move.")
    # If no fit left one of the boundaries, the other quantity sets a scale far above it.
    return Survey(
        *(
            own if own.any() else np.roll(other, -320)
            for own, other in ((diffusions, variances), (variances, diffusions))
        )
    )


@cache
def _counter(estimate: Callable[[Block], Estimate]) -> Callable[[Block], list[Array]]:
    def count(block: Block) -> list[Array]:
        found, usable = estimate(block._replace(variances=None)), count_steps(block) >= 2
        return [histogram.count(values, usable & (values > 0)) for values in (found.diffusion, found.variance)]

    return count
