"""Tables and summaries as files that other programs open."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv


def write_table(columns: Mapping[str, Any], path: Path) -> None:
    write_parts([columns], path)


def write_parts(parts: Iterable[Mapping[str, Any]], path: Path) -> None:
    """One table from successive parts of its rows, as CSV, with an empty cell for NaN."""
    with path.open("wb") as file:
        for number, columns in enumerate(parts):
            table = pa.table({name: _inert(pa.array(values, from_pandas=True)) for name, values in columns.items()})
            options = pyarrow.csv.WriteOptions(include_header=not number, quoting_header="none", batch_size=65_536)
            pyarrow.csv.write_csv(table, file, options)


def plain(value: Any) -> Any:
    """In JSON's own types. A number that is not finite becomes None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(content: Mapping[str, Any]) -> str:
    return json.dumps(plain(content), indent=1, ensure_ascii=False) + "\n"


def _inert(column: pa.Array) -> pa.Array:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, _inert(column.dictionary))
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    from pyarrow import compute

    return compute.replace_substring_regex(column, r"^(\s*[=+\-@]|[\t\r])", r"'\1")
