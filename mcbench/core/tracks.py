"""Ragged tracks in µm and seconds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mcbench.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from jaxtyping import Bool, Float, Int


@dataclass(frozen=True, eq=False)
class Tracks:
    """Localisations in order of track, then frame. A dark frame has no row, so a track may have none."""

    lengths: Int[np.ndarray, " track"]  # localisations in each track
    frame: Int[np.ndarray, " row"]
    positions: Float[np.ndarray, "row dim"]  # µm
    dt: float  # s
    exposure: float | None  # s; None if it is not known
    truth: dict[str, np.ndarray] = field(default_factory=dict)  # `true_…` columns of simulated tracks, a value per row
    errors: Float[np.ndarray, " row"] | None = None  # each position's σ per axis in µm, if it is known
    ids: np.ndarray | None = None  # each track's number or name in its file; by default 0, 1, 2…
    name: str = ""  # of the file
    notes: tuple[str, ...] = ()  # what was left out on reading, and why
    times: Float[np.ndarray, " row"] | None = None  # s, if the steps are unevenly timed; `dt` is then their median

    def __post_init__(self) -> None:
        rows = int(self.lengths.sum())
        if self.positions.ndim != 2 or not 1 <= self.dims <= 3:
            raise InputError("positions must have a row for each localisation, and one to three columns.")
        columns = self.frame, self.positions, self.errors, self.times
        if any(len(column) != rows for column in columns if column is not None):
            raise InputError(
                f"lengths add up to {rows}, so frame, positions, errors and times must each have as many rows."
            )
        if self.ids is not None and len(self.ids) != len(self.lengths):
            raise InputError("ids must have a value for each track.")
        if not (0 < self.dt < np.inf and 0 <= (self.exposure or 0) <= self.dt):
            raise InputError(
                f"dt must be above 0, and exposure from 0 to dt, in seconds: not {self.dt} and {self.exposure}."
            )
        if self.errors is not None and not (np.isfinite(self.errors) & (self.errors >= 0)).all():
            raise InputError("errors must be finite and not negative.")
        fractions = self.frame != np.round(self.frame) if self.frame.dtype.kind == "f" else None
        self._require_rising(self.frame, fractions, "frames are not whole numbers")
        if self.times is not None:
            self._require_rising(self.times, ~np.isfinite(self.times), "times are not finite numbers")
            if (self.exposure or 0) > 1.001 * (shortest := self.shortest_span * self.dt):
                raise InputError(
                    f"The exposure ({self.exposure:g} s) is longer than the shortest step ({shortest:.4g} s), "
                    "so two exposures would overlap. Give an --exposure no longer than that step."
                )

    def _require_rising(self, column: np.ndarray, invalid: np.ndarray | None, fault: str) -> None:
        wrong = np.zeros(len(column) + 1, bool)
        np.less_equal(column[1:], column[:-1], out=wrong[1:-1])
        ends = np.cumsum(self.lengths)
        wrong[ends] = False
        if invalid is not None:
            wrong[:-1] |= invalid
        if wrong.any():
            track = np.searchsorted(ends, wrong.argmax(), side="right")
            raise InputError(f"In track {track} the {fault} that rise. Sort them, and remove repeats.")

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f"<Tracks: {len(self)} tracks, {len(self.frame)} localisations, {self.dims}-D, dt {self.dt:g} s>"

    @property
    def dims(self) -> int:
        return self.positions.shape[1]

    @property
    def assumed_exposure(self) -> float:
        """If the exposure is not known it is the longest, which leaves a track's D as it is and σ an upper limit."""
        return self.shortest_span * self.dt if self.exposure is None else self.exposure

    @property
    def blur(self) -> float:
        """R."""
        return self.assumed_exposure / (6 * self.dt)

    @cached_property
    def shortest_span(self) -> float:
        """1, or the shortest step in units of `dt` if that is less."""
        return 1.0 if self.times is None else float(self.spans(self.step_rows).min(initial=1))

    @property
    def starts(self) -> Int[np.ndarray, " track"]:
        """Each track's first row."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def durations(self) -> Int[np.ndarray, " track"]:
        """Frames from each track's first position to its last."""
        durations, seen = np.zeros(len(self), int), self.lengths > 0
        first = self.starts[seen]
        durations[seen] = self.frame[first + self.lengths[seen] - 1] - self.frame[first]
        return durations

    @property
    def labels(self) -> np.ndarray:
        """What each track is called in tables."""
        return np.arange(len(self)) if self.ids is None else self.ids

    @property
    def owners(self) -> Int[np.ndarray, " row"]:
        """The index of each row's track."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def step_rows(self) -> Int[np.ndarray, " step"]:
        """The rows that a step leaves."""
        return consecutive(np.maximum(self.lengths - 1, 0), self.starts)

    def spans(self, rows: np.ndarray | slice = slice(None), apart: int = 1) -> np.ndarray:
        """The time from each of these rows to a later one, in units of `dt`. Between tracks it means nothing."""
        clock = self.frame if self.times is None else self.times
        elapsed = clock[apart:][rows] - clock[:-apart][rows]
        return elapsed if self.times is None else elapsed / self.dt

    def keep(self, rows: Bool[np.ndarray, " row"]) -> Tracks:
        """The same tracks with only some of their rows."""
        return self._taken(rows, np.bincount(self.owners[rows], minlength=len(self)), self.ids)

    def select(self, indices: Int[np.ndarray, " chosen"]) -> Tracks:
        """Some of the tracks."""
        lengths = self.lengths[indices]
        rows = consecutive(lengths, self.starts[indices])
        return self._taken(rows, lengths, self.labels[indices])

    def _taken(self, rows: np.ndarray, lengths: np.ndarray, ids: np.ndarray | None) -> Tracks:
        truth = {name: values[rows] for name, values in self.truth.items()}
        errors, times = (None if column is None else column[rows] for column in (self.errors, self.times))
        frame, positions = self.frame[rows], self.positions[rows]
        return replace(
            self, lengths=lengths, frame=frame, positions=positions, truth=truth, errors=errors, ids=ids, times=times
        )

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of a track file."""
        return {
            "track": np.repeat(self.labels, self.lengths),
            "frame": self.frame,
            "t_s": np.round(self.frame * self.dt, 12) if self.times is None else self.times,
            **{f"{axis}_um": values for axis, values in zip("xyz", self.positions.T, strict=False)},
            "exposure_s": np.full(len(self.frame), np.nan if self.exposure is None else self.exposure),
            **self.truth,
        }

    @property
    def table(self) -> pd.DataFrame:
        """A row per localisation."""
        import pandas as pd

        return pd.DataFrame(self.columns())


def consecutive(counts: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """For each count in turn, that many numbers from its first."""
    return np.arange(counts.sum()) + np.repeat(firsts + counts - np.cumsum(counts), counts)


def uneven_times(what: str) -> str:
    """The refusal of a method or an option that counts whole frames."""
    return (
        f"The steps are unevenly timed, and {what} needs a steady frame rate. "
        "With their default settings, estimate and compare take each step's own duration."
    )


def require_tracks(tracks: object) -> None:
    if not isinstance(tracks, Tracks):
        raise InputError(f"Expected mcbench.Tracks, not {type(tracks).__name__}.")
