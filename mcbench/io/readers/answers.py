"""An outside tool's answers: a D for each track, or a state for each localisation."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mcbench.config.parameters import EXPERIMENT
from mcbench.core.errors import InputError
from mcbench.io.readers.delimited import read_delimited
from mcbench.io.readers.formats import USUAL_NAMES
from mcbench.io.readers.header import Rows, Schema, cell, count_numbers, locate
from mcbench.io.readers.spots import Columns, Spots, Stated, listed
from mcbench.io.readers.text import Text
from mcbench.io.readers.units import split_name

_NAMES = {
    "track": [*USUAL_NAMES["track"].split(), "id"],
    "frame": USUAL_NAMES["frame"].split(),
    "diffusion": ["diffusion", "d", "diffusioncoefficient", "diffusionum2", "dum2"],
    "state": ["state", "label"],
}
ROLES = tuple(_NAMES)


def read_answers(source: Any, columns: Columns) -> Spots:
    """`values` holds `frame` and `state`, or else `diffusion` in µm²/s. The source is a text file or a DataFrame."""
    schemas: list[Schema] = []

    def find(rows: Rows, columns: Columns) -> Schema:
        schemas.append(_find_schema([[text.strip() for text in row] for row in rows], columns))
        return schemas[0]

    if hasattr(source, "iloc"):
        table = source.reset_index() if source.index.name else source
        indices = find([list(map(str, table.columns)), ["0"]], columns).indices
        track, *values = (_numbers(table.iloc[:, index]) for index in indices.values())
        by_role = dict(zip([*indices][1:], values, strict=True))
        answers = Spots(schemas[0].stated, np.nan_to_num(track, nan=-1), by_role)
    elif isinstance(source, str | PathLike) and Path(source).is_file():
        answers = read_delimited(Text.peek(Path(source), str(source).endswith(".gz")), columns, find)
    else:
        raise InputError("There is no such file. Give the path of a CSV file, or a DataFrame.")
    if (unit := schemas[0].units.get("diffusion", "")) not in ("", "s"):
        answers.values["diffusion"] = answers.values["diffusion"] * _in_um2_per_s(unit)
    return answers


def _find_schema(rows: Rows, columns: Columns) -> Schema:
    known = {*(name for names in _NAMES.values() for name in names), *(split_name(n)[0] for n in columns.values())}
    named = [sum(split_name(text)[0] in known for text in row) * (not count_numbers(row)) for row in rows]
    top = named.index(max(named)) if max(named) else -1
    start = next((at for at in range(top + 1, len(rows)) if count_numbers(rows[at])), None)
    if start is None:
        raise InputError("The table has no rows of numbers. Export it again.")
    header, data = rows[top] if top >= 0 else rows[start - 1] * bool(start), rows[start:]
    indices = _choose(header, max(map(len, data)), columns)
    if top >= 0 and any(data[0][len(header) :]):
        raise InputError("A row has more cells than the header. With decimal commas, use another separator.")
    texts = [cell(row, index) for row in data for index in indices.values()]
    comma = sum("," in text for text in texts) > sum("." in text for text in texts)
    units = {role: split_name(cell(header, index))[1] for role, index in indices.items()}
    return Schema(Stated("answers"), start, indices, units, comma)


def _choose(header: list[str], width: int, columns: Columns) -> dict[str, int]:
    names, indices = [split_name(name)[0] for name in header], {}
    for role, usual in _NAMES.items():
        if role in columns:
            indices[role] = locate(header, max(width, len(header)), role, columns[role])
        elif fitting := next(([at for at, name in enumerate(names) if name == n] for n in usual if n in names), []):
            if len(fitting) > 1:
                raise InputError(f"Several columns could be {role}. Choose one with --columns {role}={fitting[0] + 1}.")
            indices[role] = fitting[0]
    labels = "state" in columns or ({"state", "frame"} <= indices.keys() and "diffusion" not in columns)
    roles = ("track", "frame", "state") if labels or "diffusion" not in indices else ("track", "diffusion")
    if not indices.keys() >= set(roles) or len({indices[role] for role in roles}) < len(roles):
        raise InputError(
            f"Answers need track and diffusion, or track, frame and state (found: {listed(header) or 'no header'}). "
            "Name the columns, or give their positions from 1, as in --columns track=1,diffusion=2."
        )
    return {role: indices[role] for role in roles}


def _numbers(column: Any) -> np.ndarray:
    try:
        return column.astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"The column {column.name} must hold numbers.") from None


def _in_um2_per_s(unit: str) -> float:
    try:
        return EXPERIMENT["diffusion"].parse_one(f"1 {unit}")
    except InputError:
        raise InputError(f"diffusion is in {unit}. Give it in µm²/s or nm²/s.") from None
