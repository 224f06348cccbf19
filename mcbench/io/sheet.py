"""The sheet of a comparison: a row for each file, with its condition and day."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.core.errors import InputError
from mcbench.io.readers import WORKBOOKS
from mcbench.io.readers.text import Text

MAX_BYTES = 10_000_000
SETTINGS = ("dt", "exposure", "pixel_size", "unit")

_SYNONYMS = {"path": "file", "filename": "file", "file_name": "file", "group": "condition", "treatment": "condition"}
_DAYS = ("day", "date", "replicate", "experiment")
_LIKE_A_SETTING = re.compile(
    r"(?<![a-z])(dt|exposure|pixel|px|units?|interval|fps|frame_?(time|rate)|days?)(?![a-z])|pixelsize"
)


def read_sheet(source: Any) -> tuple[list[dict[str, Any]], list[str]]:
    """Its rows and its unused columns, from text, a workbook or a DataFrame. Paths start from the sheet's folder."""
    is_table = isinstance(source, pd.DataFrame)
    cells = [list(source.columns), *source.fillna("").to_numpy(object)] if is_table else _cells(Path(source))
    rows = [[str(cell).strip() for cell in row] for row in cells]
    top = next((number for number, row in enumerate(rows) if {"file", "condition"} <= set(_names(row))), None)
    if top is None:
        raise InputError("The sheet needs a header with the columns file and condition, and day if there were several.")
    names, folder = _names(rows[top]), Path() if is_table else Path(source).parent
    known = [name for name in names if name in ("file", "condition", *_DAYS, *SETTINGS)]
    days = [name for name in _DAYS if name in names]
    if len(set(known)) < len(known) or (len(days) > 1 and "day" not in days):
        raise InputError(f"The sheet has two columns for one thing, among: {', '.join(known)}. Rename or remove one.")
    unused = [name for name in names if name and name not in known]
    if near := next((name for name in unused if _LIKE_A_SETTING.search(name)), None):
        raise InputError(
            f"The sheet's column {near[:40]!r} looks like a setting. Name it {', '.join(SETTINGS)} or day, with any "
            "unit in the cells (20ms), or remove it."
        )
    entries = []
    for number, row in enumerate(rows[top + 1 :], top + 2):
        if not any(row):
            continue
        entry = dict(zip(names, row, strict=False))
        if empty := [name for name in ("file", "condition", *days[:1]) if not entry.get(name)]:
            raise InputError(f"Row {number} of the sheet has no {empty[0]}. Fill it in, or remove the row.")
        if any(row[len(names) :]):
            raise InputError(
                f"Row {number} of the sheet has more cells than its header. Quote a cell that has a comma."
            )
        settings = {name: entry[name].replace(",", ".") for name in SETTINGS if entry.get(name)}
        place = {"condition": entry["condition"], "day": entry[days[0]] if days else ""}
        entries.append({"file": folder / Path(entry["file"].replace("\\", "/")).expanduser(), **place, **settings})
    return _with_one_spelling(entries), unused


def _cells(path: Path) -> list[Any]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"The sheet {path} must be a file of up to {MAX_BYTES // 10**6} MB.")
    if path.read_bytes().startswith(WORKBOOKS):
        from python_calamine import CalamineError

        try:
            return list(pd.read_excel(path, header=None, dtype=str, engine="calamine").fillna("").to_numpy())
        except CalamineError as error:
            raise InputError(f"Cannot read the workbook {path} ({error}). Save it as CSV.") from None
    with Text.peek(path, gzipped=False).characters() as file:
        text = file.read()
    readings = (csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True) for mark in ",;\t|")
    try:
        return next(
            (rows for rows in map(list, readings) if any({"file", "condition"} <= {*_names(r)} for r in rows)), []
        )
    except csv.Error as error:
        raise InputError(f"Cannot read the sheet {path} ({error}). Look for an unclosed quote.") from None


def _names(row: list[str]) -> list[str]:
    names = ("_".join(cell.lower().replace("-", " ").split()) for cell in row)
    return [_SYNONYMS.get(name, name) for name in names]


def _with_one_spelling(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`Control` and `control` are one condition, under the first spelling."""
    for key in ("condition", "day"):
        spellings: dict[str, str] = {}
        for entry in entries:
            entry[key] = spellings.setdefault(entry[key].casefold(), entry[key])
    return entries
