"""Tables whose cells have types: DataFrames, Parquet files and workbooks."""

from __future__ import annotations

import warnings
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from mcbench.core.errors import InputError
from mcbench.io.readers.blocks import is_icy_table, read_icy_table
from mcbench.io.readers.header import HEAD_ROWS, Schema, find_schema
from mcbench.io.readers.spots import Columns, Spots, listed
from mcbench.io.readers.table import table_spots, taken_over
from mcbench.io.readers.text import open_file

if TYPE_CHECKING:
    import pandas as pd

MAX_WORKBOOK_BYTES = 2 * 10**9  # unpacked
MAX_PARQUET_ROWS = 500_000_000


def read_data_frame(table: pd.DataFrame, columns: Columns) -> Spots:
    series = [table.iloc[:, index] for index in range(table.shape[1])]
    levels = [level for level, name in enumerate(table.index.names) if name is not None and name not in table.columns]
    series += [table.index.get_level_values(level).to_series() for level in levels]
    schema = _schema([values.name for values in series], [values.iloc[:HEAD_ROWS] for values in series], columns)
    return table_spots(schema, {role: _from_pandas(series[index]) for role, index in schema.indices.items()})


def read_arrays(table: dict[str, np.ndarray], columns: Columns) -> Spots:
    arrays = list(table.values())
    schema = _schema(list(table), [values[:HEAD_ROWS].tolist() for values in arrays], columns)
    return table_spots(schema, {role: pa.chunked_array([arrays[index]]) for role, index in schema.indices.items()})


def _from_pandas(values: pd.Series) -> pa.ChunkedArray:
    try:
        return pa.table({"values": pa.array(values, from_pandas=True)})["values"]
    except (pa.ArrowException, OverflowError, TypeError):
        return _as_text(values)


def _as_text(values: Any) -> pa.ChunkedArray:
    return pa.chunked_array([list(map(str, values))], pa.string())


def _schema(names: list[Any], heads: list[Any], columns: Columns) -> Schema:
    rows = [list(map(str, row)) for row in zip(*heads, strict=True)]
    numbered = not any(isinstance(name, str) for name in names)
    return find_schema(rows if numbered else [list(map(str, names)), *rows], columns)


def read_parquet(path: Path, columns: Columns) -> Spots:
    import pyarrow.parquet

    try:
        with open_file(path) as source, pyarrow.parquet.ParquetFile(source) as file:
            if file.metadata.num_rows > MAX_PARQUET_ROWS:
                raise InputError(f"The table is past the limit of {MAX_PARQUET_ROWS:,} rows. Split it by track.")
            names = file.schema_arrow.names
            heads = [
                values.to_pylist() for batch in islice(file.iter_batches(HEAD_ROWS), 1) for values in batch.columns
            ]
            schema = _schema(names, heads, columns)
            table = file.read([names[index] for index in schema.indices.values()])
            chosen = {role: table[table.column_names.index(names[index])] for role, index in schema.indices.items()}
    except (pa.ArrowException, UnicodeError, OverflowError) as error:
        raise InputError(f"The Parquet file is cut short or damaged ({error}). Export it again.") from None
    del table
    return table_spots(schema, {role: taken_over(chosen.pop(role), role) for role in list(chosen)})


def read_workbook(path: Path, columns: Columns) -> Spots:
    """The first sheet that holds spots."""
    sheets, usable, refusals = _sheets(path), [], []
    if icy := [name for name, rows in sheets.items() if is_icy_table(rows)]:
        return with_unread_note(read_icy_table(sheets[icy[0]], columns), "sheet", icy)
    for name, rows in sheets.items():
        try:
            usable.append((name, rows, find_schema([list(map(str, row)) for row in rows[:HEAD_ROWS]], columns)))
        except InputError as error:
            refusals.append((len(rows), f"Sheet {name!r}: {error}"))
    if not usable:
        raise InputError(max(refusals)[1] if refusals else "The workbook is empty. Export it again.")
    _, rows, schema = usable[0]
    body = rows[schema.start :]
    mark = "," if schema.comma else "."
    text = {role: _as_text([_written(row[index], mark) for row in body]) for role, index in schema.indices.items()}
    return with_unread_note(table_spots(schema, text), "sheet", [name for name, _, _ in usable])


def with_unread_note(spots: Spots, kind: str, names: list[str]) -> Spots:
    """The spots are from the first of these sheets or tables."""
    others = listed(names[1:])
    note = f"Only the {kind} {names[0]!r} was read. Save the others with tracks ({others}) as separate files."
    return replace(spots, notes=(note,)) if names[1:] else spots


def _written(value: object, mark: str) -> object:
    """Numbers take the decimal mark of the cells that are stored as text."""
    return repr(value).removesuffix(".0").replace(".", mark) if isinstance(value, float) else value


def _sheets(path: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise InputError(f"The workbook unpacks to over {MAX_WORKBOOK_BYTES // 10**9} GB. Save it as CSV.")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        # Newer versions warn of a changing default for merged cells, which older ones have no argument for.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return {name: rows for name in book.sheet_names if (rows := book.get_sheet_by_name(name).to_python())}
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(
            f"This is an archive, or a workbook that is cut short or locked ({error}). Unpack it, or save it as CSV."
        ) from None
