"""The shapes that programs are compiled for. Everything else about a cell is a traced value."""

from typing import NamedTuple, Self

from mcbench.blocks import CHUNK, padded_length
from mcbench.experiment import Experiment

# Rows × tracks in one call: on a CPU, about a millisecond of work on data that stays in cache.
_BATCH_ELEMENTS = {"cpu": 350_000, "gpu": 22_000_000}

# Float32 holds a chunk's product of pivots up to mean lags of about 50 frames, and resolves 0.001
# in log-likelihood up to a few thousand steps.
_FLOAT32_DARK_RUN = 10.001
_FLOAT32_STEPS = 2_800


class Layout(NamedTuple):
    """A batch of blocks, each of `rows` × `dims` × `width` steps."""

    rows: int
    dims: int
    dtype: str
    platform: str

    @classmethod
    def of(cls, experiment: Experiment, precision: str, platform: str) -> Self:
        """Cells that float32 cannot hold get float64, whatever the precision asked for."""
        long_gaps = experiment.blinking > 0 and experiment.mean_dark_run > _FLOAT32_DARK_RUN
        dtype = "float64" if long_gaps or experiment.most_steps > _FLOAT32_STEPS else precision
        return cls(padded_length(experiment.most_steps), experiment.dims, dtype, platform)

    @property
    def width(self) -> int:
        """Tracks in a block. An odd multiple of 16 fills whole vectors and keeps rows apart in the cache."""
        return 16 * (17 if self.rows <= CHUNK else 9 if self.rows <= 3_000 else 1)

    @property
    def blocks(self) -> int:
        """Blocks in a batch."""
        return max(1, _BATCH_ELEMENTS[self.platform] // (max(self.rows, CHUNK) * self.width))

    @property
    def batch(self) -> int:
        """Tracks in a batch."""
        return self.blocks * self.width
