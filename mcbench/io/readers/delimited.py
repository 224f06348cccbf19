"""Delimited text. The head gives the separator and the layout; Arrow then reads only the columns that are needed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from mcbench.core.errors import InputError
from mcbench.io.readers.header import HEAD_ROWS, MISSING, NUMBER, Layout, Rows, cell, count_numbers, find_layout
from mcbench.io.readers.slices import Arrays, gather
from mcbench.io.readers.spots import Columns, Spots
from mcbench.io.readers.table import Column, table_spots, to_numbers
from mcbench.io.readers.text import Text

_SEPARATORS = "\t;,| "
_NULLS = sorted({"NaN", *(form(word) for word in MISSING for form in (str.lower, str.upper, str.title))})


def read_delimited(text: Text, columns: Columns, find: Callable[[Rows, Columns], Layout] = find_layout) -> Spots:
    lines = list(islice(io.StringIO(text.head, newline=None), HEAD_ROWS))
    separator = max(_SEPARATORS, key=lambda mark: _fit([line for line in lines if line.strip()][-30:], mark))
    rows = _split(lines, separator)
    layout = find(rows, columns)
    data = rows[layout.start :]
    ((width, _),) = Counter([len(row) for row in data if count_numbers(row) >= 2] or [len(data[0])]).most_common(1)
    if max(layout.indices.values()) >= width:
        raise InputError("The rows have fewer cells than the header. The file may be cut short: export it again.")
    body = _Body(text, separator, width, layout)
    try:
        table = body.read({role: _type(role, data, index) for role, index in layout.indices.items()})
    except (pa.ArrowInvalid, UnicodeError):
        table = body.read_as_text()
    if width - 1 in layout.indices.values():
        _require_last_cell(text.unended_line(), separator, data)
    return table_spots(layout, table)


def _require_last_cell(line: str, separator: str, data: Rows) -> None:
    """A file that is cut within its last number still has the right count of cells."""
    last, usual = line.rpartition(separator)[2], [len(row[-1]) for row in data[:-1] if len(row) == len(data[0])]
    if line.strip(separator + " ") and len(usual) >= 20 and len(last) < min(usual) - 1 and line[-1] != " ":
        raise InputError(
            f"The file stops at {last!r}, in the middle of a number, so it seems to be cut short. Export it again, or "
            "end its last line with a line break if it is whole."
        )


def _fit(lines: list[str], separator: str) -> tuple[float, bool]:
    """The right separator sets most numbers apart. Spaces must win clearly, since they also stand within cells."""
    numbers = sum(map(count_numbers, _split(lines, separator))) * (0.7 if separator == " " else 1)
    return numbers, any(separator in line for line in lines)


def _split(lines: list[str], separator: str) -> Rows:
    """A row for each line. A header may be written as a comment."""
    lines = [line[:100_000].rstrip("\n").removeprefix("#") for line in lines]
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), []) for line in lines]


def _type(role: str, data: Rows, index: int) -> pa.DataType:
    filled = [text for row in data if (text := cell(row, index).strip()).lower() not in MISSING]
    if role in ("track", "frame", "true_state") and all(re.fullmatch(r"-?\d+", text) for text in filled):
        return pa.int64()
    return pa.string() if role == "track" and not all(map(NUMBER.fullmatch, filled)) else pa.float64()


@dataclass(frozen=True)
class _Body:
    text: Text
    separator: str
    width: int
    layout: Layout

    def read(self, types: dict[str, pa.DataType]) -> dict[str, Column]:
        if types["track"] == pa.string() or self.separator == " " or self.text.encoding.startswith("utf_16"):
            return self._read_whole(types)

        def parse(lines: pa.Buffer, first: bool) -> Arrays:
            skip = self.layout.start if first else 0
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
                stream, types, on_odd_row, skip_rows=self.layout.start, encoding=encoding, use_threads=not on_odd_row
            )
        return {role: table[role] for role in types}

    def _parse(self, stream: Any, types: dict[str, pa.DataType], on_odd_row: Any = None, **reading: Any) -> pa.Table:
        roles = {index: role for role, index in self.layout.indices.items()}
        names = [roles.get(index, str(index)) for index in range(self.width)]
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=bool(on_odd_row), invalid_row_handler=on_odd_row
        )
        mark = "," if self.layout.comma else "."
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
            return self._read_whole(dict.fromkeys(self.layout.indices, pa.string()), on_odd_row)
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
        while "  " in content:
            content = content.replace("  ", " ")
        copy = pa.BufferOutputStream()  # Arrow's threads must not be left holding Python's memory at exit
        copy.write(content.replace(" \n", "\n").replace("\n ", "\n").strip(" ").encode())
        return pa.BufferReader(copy.getvalue())
