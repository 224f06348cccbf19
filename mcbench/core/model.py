"""States as a method describes them, in the blocks' units."""

from typing import Any, NamedTuple

import numpy as np


class Model(NamedTuple):
    """States, fastest first."""

    diffusion: np.ndarray
    variance: np.ndarray  # σ²
    occupancy: np.ndarray
    start: Any = None  # shares in a track's first frame
    rates: np.ndarray | None = None  # generator of the chain
    hazards: np.ndarray | None = None  # rate of loss
    mislinks: tuple[float, float] | None = None  # their share, and the variance of their offset
    exact: bool = False  # the data follow this model to the letter

    def reordered(self, order: np.ndarray) -> "Model":
        moved = {
            name: values[np.ix_(*[order] * values.ndim)]
            for name, values in self._asdict().items()
            if isinstance(values, np.ndarray)
        }
        return self._replace(**moved)

    def fastest_first(self) -> "Model":
        return self.reordered(np.argsort(-self.diffusion))

    def step_variance(self, blur: float) -> np.ndarray:
        """Of a one-frame step along one axis."""
        return 2 * self.diffusion * (1 - 2 * blur) + 2 * self.variance

    @property
    def lifetimes(self) -> np.ndarray:
        """Mean frames in each state; infinite for one that is never left."""
        assert self.rates is not None
        leaving = -self.rates.diagonal()
        return np.divide(1, leaving, out=np.full(len(leaving), np.inf), where=leaving > 1e-12)
