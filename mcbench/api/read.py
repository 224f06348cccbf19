"""`read` and `inspect`: a tracker's file, or a DataFrame, as tracks."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mcbench.analysis.screening import screen
from mcbench.config.parameters import EXPERIMENT, Parameter
from mcbench.core.errors import InputError, require_known
from mcbench.core.tracks import Tracks
from mcbench.io.readers import read_spots
from mcbench.io.readers.assembly import MAX_FRAME, assemble
from mcbench.io.readers.calibration import Flags, calibrate, stated_dt, unit_doubts, why_no_dt
from mcbench.io.readers.spots import parse_columns
from mcbench.io.readers.units import LENGTHS, length_unit

if TYPE_CHECKING:
    import pandas as pd

PIXEL_SIZE = Parameter("pixel_size", "Side of a pixel in the sample", 1e-6, 1e4, "µm")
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
    msd1: float | None  # mean of dx² + dy² over one-frame steps, in the file's unit; None if there are none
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
    """Tracks in µm and seconds, with the file's own track ids and frame numbers.

    Units and `dt` come from the file where it states them, else from the arguments, and are never guessed. `columns`
    maps track, frame, x, y, z, t and error to names or positions from 1. `dims` keeps the first coordinates; without
    it z counts only if it varies. `frame_range` includes both ends. The result's `notes` say what was left out.
    """
    flags = _flags(dt, exposure, pixel_size, unit)
    chosen, axes, frames = parse_columns(columns), _dims(dims), _frame_range(frame_range)
    with _named(source) as name:
        return calibrate(assemble(read_spots(source, chosen), axes, frames), flags, name)


def inspect(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    columns: str | Mapping[str, str | int] | None = None,
    dims: int | str | None = None,
) -> Inspection:
    """Count what is in a file, which needs no calibration. A track that was cut at its branches counts once."""
    chosen, axes = parse_columns(columns), _dims(dims)
    with _named(source) as name:
        spots = read_spots(source, chosen)
        rows = assemble(spots, axes)
    stated, dt = rows.stated, stated_dt(rows.stated)
    tracks = Tracks(rows.lengths, rows.frame, np.column_stack(rows.axes), 1, None, notes=rows.notes)
    lags = np.diff(rows.frame)
    lags[tracks.starts[1:] - 1] = 0
    squares = sum(np.diff(axis) ** 2 for axis in rows.axes[:2])
    doubt = (f"dt is not known: {why_no_dt(stated)}.",) if dt is None and stated.interval else ()
    return Inspection(
        name=name,
        format=stated.format,
        tracks=len(tracks) - spots.cut.get("tracks", 0),
        one_point_tracks=int((rows.lengths == 1).sum()),
        localisations=len(rows.frame) - spots.cut.get("rows", 0),
        untracked=rows.untracked,
        gaps=int((lags > 1).sum()),
        dims=tracks.dims,
        unit=stated.unit,
        dt=dt,
        exposure=stated.exposure,
        msd1=float(np.mean(squares, where=lags == 1)) if (lags == 1).any() else None,
        first_frame=int(rows.frame.min()),
        last_frame=int(rows.frame.max()),
        notes=screen(tracks).notes + unit_doubts(stated) + doubt,
    )


@contextmanager
def _named(source: object) -> Iterator[str]:
    """The file's name, which is also put before any message about it."""
    if not isinstance(source, str | PathLike):
        yield ""
        return
    name = Path(source).name
    try:
        yield name
    except InputError as error:
        raise InputError(f"{name or source}: {error}") from None


def _flags(dt: object, exposure: object, pixel_size: object, unit: object) -> Flags:
    given = (EXPERIMENT["dt"], dt), (EXPERIMENT["exposure"], exposure), (PIXEL_SIZE, pixel_size)
    dt, exposure, pixel_size = (None if value is None else parameter.parse_one(value) for parameter, value in given)
    if unit is not None:
        unit = length_unit(str(unit)) or require_known(unit, ("um", "nm", "px"), "--unit")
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
