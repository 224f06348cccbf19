"""Delimited text. The head gives the separator and the schema; Arrow then reads only the columns that are needed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from mcbench.core.errors import InputError
from mcbench.io.readers.header import (
    HEAD_ROWS,
    MARK_WORDS,
    MISSING,
    NUMBER,
    Rows,
    Schema,
    cell,
    count_numbers,
    find_schema,
)
from mcbench.io.readers.slices import Arrays, gather
from mcbench.io.readers.spots import MARKS, Columns, Spots
from mcbench.io.readers.table import Column, table_spots, to_numbers
from mcbench.io.readers.text import Text

_SEPARATORS = "\t;,| "
_NULLS = [*{"NaN", *(form(word) for word in MISSING for form in (str.lower, str.upper, str.title))}, b"\xf8"]
"""The last is TrackMate's ø as Windows writes it."""


def read_delimited(text: Text, columns: Columns, find: Callable[[Rows, Columns], Schema] = find_schema) -> Spots:
    lines = list(islice(io.StringIO(text.head, newline=None), HEAD_ROWS))
    separator = find_separator(lines)
    rows = split_lines(lines, separator)
    schema = find(rows, columns)
    data = rows[schema.start :]
    ((width, _),) = Counter([len(row) for row in data if count_numbers(row) >= 2] or [len(data[0])]).most_common(1)
    if max(schema.indices.values()) >= width:
        raise InputError("The rows have fewer cells than the header. The file may be cut short: export it again.")
    body = _Body(text, separator, width, schema)
    types = {role: _type(role, data, index) for role, index in schema.indices.items()}
    try:
        table = body.read(types)
        if types["track"] == pa.float64() and (to_numbers(table["track"], "track") % 1 > 0).any():
            table = body.read(types | {"track": pa.string()})  # as numbers, 1.1 and 1.10 would be one track
    except (pa.ArrowInvalid, UnicodeError):
        table = body.read_as_text()
    if width - 1 in (index for role, index in schema.indices.items() if role not in ("movie", *MARKS)):
        _require_last_cell(text.unended_line(), separator, data)
    return table_spots(schema, table)


def _require_last_cell(line: str, separator: str, data: Rows) -> None:
    """A file that is cut within its last number still has the right count of cells."""
    last, usual = line.rpartition(separator)[2], [len(row[-1]) for row in data[:-1] if len(row) == len(data[0])]
    if line.strip(separator + " ") and len(usual) >= 20 and len(last) < min(usual) - 1 and line[-1] != " ":
        raise InputError(
            f"The file stops at {last!r}, in the middle of a number, so it seems to be cut short. Export it again, or "
            "end its last line with a line break if it is whole."
        )


def find_separator(lines: list[str]) -> str:
    last = [line for line in lines if line.strip()][-30:]
    return max(
        (mark for mark in _SEPARATORS if any(mark in line for line in last)), default="\t", key=partial(_fit, last)
    )


def _fit(lines: list[str], separator: str) -> float:
    """The right separator sets most numbers apart. Spaces must win clearly, since they also stand within cells."""
    return sum(map(count_numbers, split_lines(lines, separator))) * (0.7 if separator == " " else 1)


def split_lines(lines: list[str], separator: str) -> Rows:
    """A row for each line. A header may be written as a comment."""
    lines = [line[:100_000].rstrip("\n").removeprefix("#") for line in lines]
    if separator == " ":
        lines = [" ".join(_first_cell(line).split()) for line in lines]
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), []) for line in lines]


def _first_cell(line: str) -> str:
    """A spreadsheet takes a line with spaces for one cell. It may then save it in quotes, or with more cells after."""
    if line.count('"') == 2 and line[0] == line[-1] == '"':
        return line[1:-1]
    return line if '"' in line else re.split(r"[,;]" if "." in line else r",(?!\d)|;", line, maxsplit=1)[0]


def _type(role: str, data: Rows, index: int) -> pa.DataType:
    if role == "movie":
        return pa.string()
    if role in MARKS and any(cell(row, index).strip().lower() in MARK_WORDS for row in data):
        return pa.string()
    if role not in ("track", "frame", "true_state"):
        return pa.float64()
    filled = [text for row in data if (text := cell(row, index).strip()).lower() not in MISSING]
    if all(re.fullmatch(r"-?\d+", text) for text in filled):
        return pa.int64()
    return pa.string() if role == "track" and not all(map(NUMBER.fullmatch, filled)) else pa.float64()


@dataclass(frozen=True)
class _Body:
    text: Text
    separator: str
    width: int
    schema: Schema

    def read(self, types: dict[str, pa.DataType]) -> dict[str, Column]:
        if pa.string() in types.values() or self.separator == " " or self.text.encoding.startswith("utf_16"):
            return self._read_whole(types)

        def parse(lines: pa.Buffer, first: bool) -> Arrays:
            skip = self.schema.start if first else 0
            table = self._parse(pa.BufferReader(lines), types, skip_rows=skip, use_threads=False)
            return {role: to_numbers(table[role], role) for role in types}

        with self.text.bytes() as stream:
            return gather(stream, parse, self.text.path.stat().st_size)

    def _read_whole(self, types: dict[str, pa.DataType], on_odd_row: Any = None) -> dict[str, pa.ChunkedArray]:
        aligned = self.separator == " "
        encoding = "utf8" if aligned or self.text.encoding == "utf_8" else self.text.encoding
        with self._single_spaced() if aligned else self.text.bytes() as stream:
            # Arrow numbers rows only on one thread.
            table = self._parse(
                stream, types, on_odd_row, skip_rows=self.schema.start, encoding=encoding, use_threads=not on_odd_row
            )
        return {role: table[role] for role in types}

    def _parse(self, stream: Any, types: dict[str, pa.DataType], on_odd_row: Any = None, **reading: Any) -> pa.Table:
        roles = {index: role for role, index in self.schema.indices.items()}
        names = [roles.get(index, str(index)) for index in range(self.width)]
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=bool(on_odd_row), invalid_row_handler=on_odd_row
        )
        mark = "," if self.schema.comma else "."
        converting = pyarrow.csv.ConvertOptions(
            column_types=types, include_columns=list(types), null_values=_NULLS, decimal_point=mark
        )
        return pyarrow.csv.read_csv(stream, pyarrow.csv.ReadOptions(column_names=names, **reading), parsing, converting)

    def read_as_text(self) -> dict[str, pa.ChunkedArray]:
        """The slow way, for untidy files: it passes over blank rows and comments, and finds the row that is wrong."""
        odd = []

        def on_odd_row(row: Any) -> str:
            if not row.text.strip(self.separator + ' \t"\x1a') or row.text.lstrip().startswith("#"):
                return "skip"
            odd.append(row)
            return "error"

        try:
            return self._read_whole(dict.fromkeys(self.schema.indices, pa.string()), on_odd_row)
        except (pa.ArrowInvalid, UnicodeError) as error:
            if not odd:
                raise InputError(f"Cannot read the table ({str(error)[:200]}). Save it again as UTF-8 CSV.") from None
        row = odd[0]
        cause = "The file may be cut short: export it again" if row.actual_columns < self.width else "Correct it"
        raise InputError(
            f"Row {row.number:,} ({row.text[:40]!r}) has {row.actual_columns} cells where the others have "
            f"{self.width}. {cause}, or delete that row."
        )

    def _single_spaced(self) -> pa.NativeFile:
        with self.text.characters() as file:
            content = file.read().replace("\t", " ")
        # Decimal commas alone leave every line as it is, and need no pass over the lines.
        if ";" in content or '"' in content or re.search("," if "." in content else r",(?!\d)", content):
            content = "\n".join(map(_first_cell, content.split("\n")))
        while "  " in content:
            content = content.replace("  ", " ")
        copy = pa.BufferOutputStream()  # Arrow's threads must not be left holding Python's memory at exit
        copy.write(content.replace(" \n", "\n").replace("\n ", "\n").strip(" ").encode())
        return pa.BufferReader(copy.getvalue())
