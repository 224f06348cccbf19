"""A first look at a data set's single-track fits, which tells `pooled` and `population` where to put their grids."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array

from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.core.methods import Estimator
from mcbench.numerics import histogram
from mcbench.numerics.fused import count_steps

FIT_STEPS = 2_000_000
"""A distribution over tracks is fitted on a sample of at most about this many steps."""

_FEWEST_TRACKS = 10


class PilotFits(NamedTuple):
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


def pilot_fits(data: Data, estimator: Estimator[None]) -> PilotFits:
    if data.census.tracks < _FEWEST_TRACKS:
        raise Undetermined(f"The data are too few for a fit over tracks, which needs {_FEWEST_TRACKS} with a step.")
    diffusions, variances = data.total(_counter(estimator))
    if not (diffusions.any() or variances.any()):
        raise Undetermined("No track has two steps that move.")
    # If no fit left one of the boundaries, the other quantity sets a scale far above it.
    pairs = (diffusions, variances), (variances, diffusions)
    return PilotFits(*(counts if counts.any() else np.roll(other, -320) for counts, other in pairs))


@cache
def _counter(estimator: Estimator[None]) -> Callable[[Block], list[Array]]:
    def count(block: Block) -> list[Array]:
        fits, usable = estimator.estimate(block._replace(variances=None), None).values, count_steps(block) >= 2
        return [histogram.count(values, usable & (values > 0)) for values in (fits["diffusion"], fits["sigma"] ** 2)]

    return count
