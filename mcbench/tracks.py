"""Ragged tracks in µm and seconds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from jaxtyping import Float, Int


@dataclass(frozen=True, eq=False)
class Tracks:
    """Localisations in order of track, then frame. A dark frame has no row, so a track may have none."""

    lengths: Int[np.ndarray, " track"]  # localisations in each track
    frame: Int[np.ndarray, " row"]
    positions: Float[np.ndarray, "row dim"]  # µm
    dt: float  # s
    exposure: float  # s
    truth: dict[str, np.ndarray] = field(default_factory=dict)  # `true_…` columns of simulated tracks, a value per row
    errors: Float[np.ndarray, " row"] | None = None  # each position's σ per axis in µm, if it is known

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f"<Tracks: {len(self)} tracks, {len(self.frame)} localisations, {self.dims}-D, dt {self.dt:g} s>"

    @property
    def dims(self) -> int:
        return self.positions.shape[1]

    @property
    def starts(self) -> Int[np.ndarray, " track"]:
        """Each track's first row."""
        return np.cumsum(self.lengths) - self.lengths

    def select(self, indices: Int[np.ndarray, " chosen"]) -> Tracks:
        """Some of the tracks."""
        lengths = self.lengths[indices]
        rows = np.arange(lengths.sum()) + np.repeat(self.starts[indices] - (np.cumsum(lengths) - lengths), lengths)
        truth, errors = {name: values[rows] for name, values in self.truth.items()}, self.errors
        errors = None if errors is None else errors[rows]
        return Tracks(lengths, self.frame[rows], self.positions[rows], self.dt, self.exposure, truth, errors)

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of a track file."""
        return {
            "track": np.repeat(np.arange(len(self)), self.lengths),
            "frame": self.frame,
            "t_s": np.round(self.frame * self.dt, 12),
            **{f"{axis}_um": values for axis, values in zip("xyz", self.positions.T, strict=False)},
            "exposure_s": np.full(len(self.frame), self.exposure),
            **self.truth,
        }

    @property
    def table(self) -> pd.DataFrame:
        """A row per localisation."""
        import pandas as pd

        return pd.DataFrame(self.columns())
