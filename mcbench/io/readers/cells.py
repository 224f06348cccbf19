"""Columns that did not arrive as plain numbers: padded cells, words for no value, and ids that are text."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcbench.core.errors import InputError
from mcbench.io.readers.header import MARK_WORDS, MISSING
from mcbench.io.readers.spots import MARKS

_SUMMARIES = ("total", "sum", "mean", "average")  # a spreadsheet's last row
_NUMBER = r"^[-+]?((\d+{0}?\d*|{0}\d+)(e[-+]?\d+)?|inf|infinity)$"


def parse_numbers(column: pa.ChunkedArray, role: str, comma: bool) -> pa.ChunkedArray:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.float64() if pa.types.is_floating(column.type) else pa.int64(), safe=False)
    text = _text(column, role)
    if role in MARKS:
        text = pc.utf8_lower(text)
        for word, digit in MARK_WORDS.items():
            text = pc.replace_substring(text, word, digit)
    good = pc.match_substring_regex(text, _NUMBER.format("," if comma else r"\."), ignore_case=True)
    if (row := pc.index(good, False).as_py()) >= 0:
        raise InputError(
            f"{role} is {text[row].as_py()[:40]!r} in row {row + 1:,} of the data, which is not a number with a "
            f"decimal {'comma' if comma else 'point'} and no thousands separator. Correct it, or choose another "
            "column with --columns."
        )
    return pc.replace_substring(text, ",", ".").cast(pa.float64())


def without_suffix(column: pa.ChunkedArray, role: str, suffix: str) -> pa.ChunkedArray:
    return pc.replace_substring_regex(_text(column, role), rf"\s*{suffix}$", "")


def parse_ids(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, np.ndarray | None]:
    """Whole numbers if all ids are; otherwise indices into the sorted names."""
    if pa.types.is_integer(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64()), None
    text = _text(column, "track")
    with suppress(pa.ArrowInvalid):
        return pc.replace_substring_regex(text, r"^\+|[.,]0*$", "").cast(pa.int64()), None
    with suppress(pa.ArrowInvalid):
        if pc.any(pc.match_substring(text, "e+", ignore_case=True)).as_py():
            return pc.replace_substring(text, ",", ".").cast(pa.float64()).cast(pa.int64()), None
    names = pc.unique(text).drop_null().sort()
    names = names.filter(pc.invert(pc.match_substring_regex(names, r"^-\d+([.,]\d*)?$")))
    if (pc.max(pc.utf8_length(names)).as_py() or 0) > 200:
        raise InputError("A track id is longer than 200 characters. Choose another column with --columns track=….")
    return pc.index_in(text, names).cast(pa.int64()), np.array(names.to_pylist(), dtype=str)


def parse_movies(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Indices into the names, which are in the order of the table."""
    text = pc.fill_null(_text(column, "movie"), "unnamed")
    names = pc.unique(text)
    return pc.index_in(text, names).cast(pa.int64()), np.array(names.to_pylist(), dtype=object)


def _text(column: pa.ChunkedArray, role: str) -> pa.ChunkedArray:
    """Trimmed text, null where there is no value."""
    try:
        text = pc.utf8_trim(column.cast(pa.string()), ' \t\xa0"')
    except pa.ArrowException:
        raise InputError(f"The {role} column holds neither numbers nor text. Choose another with --columns.") from None
    text = pc.replace_substring(text, "−", "-")
    empty = MISSING + _SUMMARIES * (role == "track")
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(empty)), None, text)
