"""The one table reader: Arrow columns, from any container, become spots."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from mcbench.core.errors import InputError
from mcbench.io.readers.header import Schema
from mcbench.io.readers.spots import MARKS, Spots
from mcbench.io.readers.units import LENGTHS, length_unit

Column = Any
"""An Arrow ChunkedArray, or what `to_numbers` has made of one."""
_NUMPY = {pa.int64(): np.int64, pa.float64(): np.float64}


def table_spots(schema: Schema, columns: dict[str, Column]) -> Spots:
    """Empties `columns` as it goes, so that a large table is never held twice."""
    track, names = _track_ids(columns.pop("track"))
    values, movies, stated = {}, None, schema.stated
    if "movie" in columns:
        from mcbench.io.readers.cells import parse_movies

        codes, movies = parse_movies(columns.pop("movie"))
        values["movie"] = _to_numpy(codes, np.int64, -1)
    if schema.time_suffix:
        from mcbench.io.readers.cells import without_suffix

        columns["t"] = without_suffix(columns["t"], "t", schema.time_suffix)
    values |= {role: to_numbers(columns.pop(role), role, schema.comma) for role in list(columns)}
    for role in (role for role in ("y", "z", "error") if role in values):
        unit = length_unit(schema.units[role])
        if role != "y" and unit in LENGTHS and stated.unit in ("px", None):
            stated = replace(stated, own_scales={**stated.own_scales, role: LENGTHS[unit or ""]})
        elif (scale := _scale(schema, role, values[role])) != 1:
            values[role] = values[role] * scale
    return Spots(stated, track, values, names, movies=movies, missing_y=schema.missing_y)


def _scale(schema: Schema, role: str, values: np.ndarray) -> float:
    """The factor that brings a column to the unit of x."""
    unit, wanted = length_unit(schema.units[role]), schema.stated.unit
    if unit in (None, wanted) or not np.nan_to_num(values).any():
        return 1
    sizes = LENGTHS | ({"px": schema.stated.pixel_size} if schema.stated.pixel_size else {})
    if unit not in sizes or wanted not in sizes:
        raise InputError(
            f"{role} is in {unit}, but x is in {wanted or 'no stated unit'}. Choose columns of one unit with "
            "--columns x=…,y=…."
        )
    return sizes[unit] / sizes[wanted]


def to_numbers(column: Column, role: str, comma: bool = False) -> np.ndarray:
    """An empty cell becomes NaN, or -1 among whole track ids."""
    if isinstance(column, np.ndarray):
        return column
    if column.type not in _NUMPY:
        from mcbench.io.readers.cells import parse_numbers

        column = parse_numbers(column, role, comma)
    counts = role == "track" or (not column.null_count and role not in ("x", "y", "z", "error"))
    whole = counts and column.type == pa.int64()
    return _to_numpy(column, np.int64, -1) if whole else _to_numpy(column, np.float64, np.nan)


def _track_ids(column: Column) -> tuple[np.ndarray, np.ndarray | None]:
    if isinstance(column, np.ndarray) or column.type in _NUMPY:
        ids = to_numbers(column, "track")
        if ids.dtype == np.int64:
            return ids, None
        ids[np.isnan(ids)] = -1
        if ((ids == np.rint(ids)) & (np.abs(ids) < 2**63)).all():
            return ids.astype(np.int64), None
        column = pa.chunked_array([ids])
    from mcbench.io.readers.cells import parse_ids

    codes, names = parse_ids(column)
    return _to_numpy(codes, np.int64, -1), names


def taken_over(column: pa.ChunkedArray, role: str) -> Column:
    """A column that nobody else holds, without a copy if it is one run of plain numbers."""
    plain = column.type == pa.float64() or (column.type == pa.int64() and role in ("track", "frame"))
    if not plain or role in ("movie", *MARKS) or column.num_chunks != 1 or column.null_count or not len(column):
        return column
    chunk = column.chunk(0)
    values = np.frombuffer(chunk.buffers()[1], _NUMPY[column.type], chunk.offset + len(chunk))[chunk.offset :]
    return values if values.flags.writeable else column


def _to_numpy(column: pa.ChunkedArray, dtype: type, empty: float) -> np.ndarray:
    # Arrow's own to_numpy imports pandas, which takes longer than reading most files.
    out: np.ndarray = np.empty(len(column), dtype)
    for part, chunk in _parts(out, column):
        valid, data = chunk.buffers()
        rows = slice(chunk.offset, chunk.offset + len(chunk))
        part[:] = np.frombuffer(data, _NUMPY[column.type], rows.stop)[rows]
        if chunk.null_count:
            part[np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[rows] == 0] = empty
    return out


def _parts(out: np.ndarray, column: pa.ChunkedArray) -> Iterator[tuple[np.ndarray, pa.Array]]:
    start = 0
    for chunk in filter(len, column.chunks):
        yield out[start : start + len(chunk)], chunk
        start += len(chunk)
