"""The shapes that programs are compiled for. Everything else about a cell is a traced value."""

from typing import Any, NamedTuple, Self

import jax
import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.core.blocks import CHUNK, padded_length
from mcbench.engine.backend import Backend

# Within these limits float32 and a method's default tolerance resolve 0.001 in log-likelihood.
# Longer gaps stretch the search, and in the end overflow a chunk's product of pivots.
_MOST_BLINKING = 0.6
_LONGEST_DARK_RUN = 5
_MOST_STEPS = 2_400

EXACT = "exact"
"""The precision beyond those limits, and for a user's own tracks: float64, and searches to a tight tolerance."""


class Layout(NamedTuple):
    """A batch of `blocks` blocks, each of `rows` × `dims` × `width` steps."""

    blocks: int
    rows: int
    dims: int
    width: int
    precision: str  # float32, float64 or EXACT
    backend: Backend

    @classmethod
    def holding(cls, tracks: int, steps: int, dims: int, precision: str, backend: Backend, padded: bool = True) -> Self:
        rows = padded_length(steps) if padded else steps
        # An odd multiple of 16 fills whole vectors and keeps rows apart in the cache.
        width = 16 * (33 if rows <= CHUNK else 7 if rows <= 3_000 else 1)
        blocks = max(1, backend.batch_elements // (max(rows, CHUNK) * width))
        # A CPU skips a batch's empty blocks. A GPU computes them, so small jobs get smaller batches.
        while not backend.loops_over_blocks and blocks // 8 * width >= tracks:
            blocks //= 8
        return cls(blocks, rows, dims, width, precision, backend)

    @classmethod
    def of_lanes(cls, total: int, rows: int, dims: int, backend: Backend) -> Self:
        """For `total` rows of tracks end to end. A CPU's batches are small, so that a small file fills its cores."""
        width = 48 if rows <= 2_048 else 16
        if backend.loops_over_blocks:
            return cls(1, rows, dims, width, EXACT, backend)
        blocks = min(backend.batch_elements // 8, 2 * total) // (rows * width)
        return cls(2 ** blocks.bit_length(), rows, dims, width, EXACT, backend)

    @classmethod
    def of(cls, experiment: Experiment, tracks: int, precision: str, backend: Backend) -> Self:
        long_runs = experiment.blinking > 0 and experiment.mean_dark_run > _LONGEST_DARK_RUN
        if long_runs or experiment.blinking > _MOST_BLINKING or experiment.most_steps > _MOST_STEPS:
            precision = EXACT
        return cls.holding(tracks, experiment.most_steps, experiment.dims, precision, backend)

    @property
    def dtype(self) -> str:
        return "float64" if self.precision == EXACT else self.precision

    @property
    def batch(self) -> int:
        """Tracks in a batch."""
        return self.blocks * self.width

    def used(self, tracks: int) -> np.int32:
        """Blocks that this many tracks take up."""
        return np.int32(-(-tracks // self.width))

    def narrowed(self, parameters: Any) -> Any:
        """A kernel's parameters as arrays of this precision, so that no value costs a compilation."""

        def narrow(value: Any) -> np.ndarray:
            array = np.asarray(value)
            return array.astype(self.dtype if array.dtype.kind == "f" else np.int32, copy=False)

        return jax.tree.map(narrow, parameters)
