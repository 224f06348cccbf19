"""`read` and `inspect`: a tracker's file, or a DataFrame, as tracks."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcbench.analysis.screening import screen
from mcbench.config.arguments import PIXEL_SIZE
from mcbench.config.parameters import EXPERIMENT
from mcbench.core.errors import InputError, require_known
from mcbench.core.parameter import Parameter
from mcbench.core.tracks import Tracks
from mcbench.io.files import printable
from mcbench.io.readers import read_spots
from mcbench.io.readers.assembly import MAX_FRAME, assemble
from mcbench.io.readers.calibration import Flags, calibrate, stated_dt, unit_doubts, why_no_dt
from mcbench.io.readers.draft import Draft
from mcbench.io.readers.movies import as_one_movie, each_movie
from mcbench.io.readers.spots import Columns, Spots, parse_columns
from mcbench.io.readers.units import LENGTHS, length_unit

if TYPE_CHECKING:
    import pandas as pd

MAX_MOVIES = 10_000
_FRAME = Parameter("frame_range", "First and last frame", -MAX_FRAME, MAX_FRAME, whole=True)


@dataclass(frozen=True)
class Inspection:
    """What a file holds. Counts include one-point tracks; None is what the file does not say."""

    name: str
    format: str
    tracks: int
    one_point_tracks: int
    localisations: int  # in tracks
    untracked: int
    gaps: int  # pairs of successive spots of a track that are more than a frame apart
    dims: int
    unit: str | None  # um, nm, mm, m or px
    dt: float | None  # s
    exposure: float | None  # s
    msd1: float | None  # mean dx² + dy² of one-frame steps, in the file's unit; with uneven times, of all steps per dt
    first_frame: int
    last_frame: int
    notes: tuple[str, ...]


def read(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    dt: float | str | None = None,
    exposure: float | str | None = None,
    pixel_size: float | str | None = None,
    unit: str | None = None,
    columns: str | Mapping[str, str | int] | None = None,
    dims: int | str | None = None,
    frame_range: str | Sequence[int | None] | None = None,
) -> Tracks:
    """Read a tracker's export. Units and `dt` come from the file or from the arguments, and are never guessed.

    Args:
        source: A file, whose content says which format it has, or a DataFrame.
        dt: The frame interval in s, if the file does not state it. Text may carry a unit, as in `"30ms"`.
        exposure: The time in s that the shutter is open, or the laser on, in each frame.
        pixel_size: The side of a pixel in µm, for a file in pixels.
        unit: Of the positions, if the file does not state it: `um`, `nm`, `mm`, `m` or `px`.
        columns: Maps `track`, `frame`, `x`, `y`, `z`, `t`, `error` and `movie` to names, or to positions from 1.
        dims: Keep only the first so many coordinates. Without it, an axis counts only if it moves.
        frame_range: The first and the last frame to use, as the file numbers them. Both are included.

    Returns:
        Tracks in µm and seconds, with the file's own track ids and frame numbers. Their `notes` say what was left
        out or set right.
    """
    reading = _Reading.of(dt, exposure, pixel_size, unit, columns, dims, frame_range)
    name = source_name(source)
    with _named(name):
        return reading.tracks(as_one_movie(read_spots(source, reading.columns)), name)


def read_movies(source: str | PathLike[str] | pd.DataFrame, **options: Any) -> dict[str, Tracks | InputError]:
    """As `read`, but each movie of a table apart, by its name. A file of one movie has the name ""."""
    reading, name = _Reading.of(**options), source_name(source)
    with _named(name):
        spots = read_spots(source, reading.columns)
        if spots.movies is None:
            return {"": reading.tracks(spots, name)}
        if len(spots.movies) > MAX_MOVIES:
            raise InputError(f"The table names over {MAX_MOVIES:,} movies. Split it, or rename that column.")
    movies: dict[str, Tracks | InputError] = {}
    for movie, own in each_movie(spots):
        try:
            with _named(movie_name(name, movie)):
                movies[movie] = reading.tracks(own, movie_name(name, movie))
        except InputError as error:
            movies[movie] = error
    return movies


def source_name(source: object) -> str:
    """A file's name, with an escape for any byte that is not text. A DataFrame has none."""
    return printable(Path(source).name or str(source)) if isinstance(source, str | PathLike) else ""


def movie_name(file: str, movie: str) -> str:
    return ":".join(filter(None, (file, movie)))


def inspect(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    columns: str | Mapping[str, str | int] | None = None,
    dims: int | str | None = None,
) -> Inspection:
    """Count what is in a file, which needs no calibration. A track that was cut at its branches counts once.

    Args:
        source: A file or a DataFrame.
        columns: Maps roles to the columns' names or positions, as in `read`.
        dims: Keep only the first so many coordinates.

    Returns:
        The counts, the unit and times that the file states, and notes on its faults.
    """
    chosen, axes, name = parse_columns(columns), _dims(dims), source_name(source)
    with _named(name):
        spots = as_one_movie(read_spots(source, chosen))
        draft = assemble(spots, axes)
    stated, dt, frame = draft.stated, stated_dt(draft.stated), draft.values["frame"]
    positions = np.column_stack([draft.values[axis] for axis in draft.axes])
    lags = np.diff(frame)
    lags[draft.starts[1:] - 1] = 0
    doubt = (f"dt is not known: {why_no_dt(stated, 't' in draft.values)}.",) if dt is None and stated.interval else ()
    with np.errstate(all="ignore"):  # a damaged file may hold any number
        notes = screen(Tracks(draft.lengths, frame, positions, 1, None, notes=tuple(draft.notes))).notes
        msd1 = _msd1(draft, lags)
    return Inspection(
        name=name,
        format=stated.format,
        tracks=len(draft.starts) - spots.cut.get("tracks", 0) - draft.pieces,
        one_point_tracks=int((draft.lengths == 1).sum()),
        localisations=len(frame) - spots.cut.get("rows", 0),
        untracked=draft.untracked,
        gaps=int((lags > 1).sum()),
        dims=len(draft.axes),
        unit=stated.unit,
        dt=dt,
        exposure=stated.exposure,
        msd1=msd1,
        first_frame=int(frame.min()),
        last_frame=int(frame.max()),
        notes=notes + unit_doubts(stated) + doubt,
    )


def _msd1(draft: Draft, lags: np.ndarray) -> float | None:
    squares = np.asarray(sum(np.diff(draft.values[axis]) ** 2 for axis in draft.axes[:2]))
    if "t" in draft.values:
        return float(squares[lags > 0].sum() / np.diff(draft.values["t"])[lags > 0].sum() * draft.stated.interval)
    return float(np.mean(squares, where=lags == 1)) if (lags == 1).any() else None


@dataclass(frozen=True)
class _Reading:
    """The arguments of `read`, checked."""

    flags: Flags
    columns: Columns
    dims: int | None
    frame_range: tuple[int, int] | None

    @classmethod
    def of(
        cls,
        dt: object = None,
        exposure: object = None,
        pixel_size: object = None,
        unit: object = None,
        columns: object = None,
        dims: object = None,
        frame_range: object = None,
    ) -> _Reading:
        return cls(
            _flags(dt, exposure, pixel_size, unit), parse_columns(columns), _dims(dims), _frame_range(frame_range)
        )

    def tracks(self, spots: Spots, name: str) -> Tracks:
        return calibrate(assemble(spots, self.dims, self.frame_range), self.flags, name)


@contextmanager
def _named(name: str) -> Iterator[None]:
    """Puts a file's name before any message about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from None


def _flags(dt: object, exposure: object, pixel_size: object, unit: object) -> Flags:
    values = (EXPERIMENT["dt"], dt), (EXPERIMENT["exposure"], exposure), (PIXEL_SIZE, pixel_size)
    dt, exposure, pixel_size = (None if value is None else parameter.parse_one(value) for parameter, value in values)
    if unit is not None:
        unit = length_unit(str(unit)) or require_known(unit, ("um", "nm", "mm", "m", "px"), "--unit")
    if unit in LENGTHS and pixel_size is not None:
        raise InputError(f"--unit {unit} says that positions are not pixels, so --pixel-size cannot apply. Give one.")
    return Flags(dt, exposure, pixel_size, unit)


def _dims(dims: object) -> int | None:
    return None if dims is None else int(EXPERIMENT["dims"].parse_one(dims))


def _frame_range(value: object) -> tuple[int, int] | None:
    if value is None:
        return None
    ends = re.split(r"\s*(?::|\.\.|,|–|(?<=\d)\s*-)\s*", value.strip()) if isinstance(value, str) else value
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise InputError(f"Cannot read --frame-range {reprlib.repr(value)}. Write the first and last frame, as 0:399.")
    limits = zip(ends, (-MAX_FRAME, MAX_FRAME), strict=True)
    first, last = (limit if end in ("", None) else int(_FRAME.parse_one(end)) for end, limit in limits)
    if first > last:
        raise InputError(f"--frame-range ends ({last}) before it starts ({first}). Write it as first:last.")
    return first, last
