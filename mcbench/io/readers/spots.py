"""What every reader returns, and the `--columns` that it is given."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from mcbench.core.errors import InputError, require_known

ROLES = ("track", "frame", "x", "y", "z", "t", "error", "movie")
MARKS = ("filled", "valid", "visible")
"""Columns of 0 and 1: the tracker made the position up; the microscope accepted it; its track passed the filters."""
Columns = dict[str, str]
"""For each role, a column's name or its position from 1."""


@dataclass(frozen=True)
class Stated:
    """What a file says of itself. None is what it does not say."""

    format: str
    unit: str | None = None  # a key of units.LENGTHS, or "px"
    by_convention: bool = False  # the unit is the format's habit, and is not written in the file
    pixel_size: float | None = None  # µm
    interval: float | None = None  # in time_unit
    time_unit: str | None = None  # a key of units.TIMES
    default_clock: bool = True  # the program writes 1 s a frame when it does not know the interval
    exposure: float | None = None  # s
    own_scales: Mapping[str, float] = field(default_factory=dict)  # µm per unit of z or error, if x is in pixels
    doubt: str = ""  # why the file's interval cannot be believed
    named_clock: bool = False  # --columns says which column holds times
    counted_frames: bool = False  # the file has only times, and frames are counted from them
    hides_branches: bool = False  # the exporter strings the branches of a track together


@dataclass(frozen=True)
class Spots:
    """A file's rows in its own order and units. NaN is an empty cell."""

    stated: Stated
    track: np.ndarray  # int64; negative where a spot is in no track
    values: dict[str, np.ndarray]  # x, frame or t or both, and any of y, z, error, true_… and the MARKS
    names: np.ndarray | None = None  # if ids are text, `track` is an index into these
    notes: tuple[str, ...] = ()
    cut: dict[str, int] = field(default_factory=dict)  # the `tracks` and `rows` that cutting at branches added
    movies: np.ndarray | None = None  # the names that `values["movie"]` indexes
    missing_y: str = ""  # the refusal, unless one axis is asked for


def parse_columns(columns: object, roles: tuple[str, ...] = ROLES) -> Columns:
    if columns is None:
        return {}
    example = f"Write --columns {'=…,'.join(roles[:4])}=… with names, or positions from 1."
    if isinstance(columns, str):
        pairs = [item.partition("=")[::2] for item in columns.split(",") if item.strip()]
    elif isinstance(columns, Mapping):
        pairs = [(role, str(name)) for role, name in columns.items()]
    else:
        pairs = [("", "")]
    if not all(name.strip() for _, name in pairs):
        raise InputError(f"Cannot read --columns {reprlib.repr(columns)}. {example}")
    parsed = {require_known(role, roles, "role in --columns"): name.strip() for role, name in pairs}
    if len(parsed) < len(pairs):
        raise InputError(f"--columns gives a role twice. {example}")
    return parsed


def refuse_columns(columns: Columns, format: str) -> None:
    if columns:
        raise InputError(f"A {format} file has no columns to choose from. Leave out --columns.")


def listed(items: Iterable[object], most: int = 10) -> str:
    first = [str(item)[:60] for item in islice(items, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
