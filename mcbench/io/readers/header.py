"""From a table's first rows: its header, its format, which column is which, and their units."""

import re
from dataclasses import dataclass, replace

from mcbench.core.errors import InputError
from mcbench.io.readers.formats import FORMATS, MARK_NAMES, NOT_SPOTS, OTHER, USUAL_NAMES, Format, recognise
from mcbench.io.readers.spots import Columns, Stated, listed
from mcbench.io.readers.units import LENGTHS, TIMES, length_unit, split_name, time_unit, unit_of

Rows = list[list[str]]
HEAD_ROWS = 300
MISSING = ("", "nan", "-nan", "none", "null", "na", "n/a", "#n/a", "<na>", "-", "ø")
MARK_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MARK_CELLS = {*MISSING, *MARK_WORDS, *(digit + end for digit in "01" for end in ("", ".0", ",0"))}
NUMBER = re.compile(r"[-+]?(\d+([.,]\d+|\.)?|[.,]\d+)([eE][-+]?\d+)?")
_KNOWN = {*" ".join(USUAL_NAMES[role] for role in ("track", "frame", *"xyzt")).split(), *NOT_SPOTS}
_KNOWN |= {name for format in FORMATS for name in format.columns.split()} - {"id", "parent"}


@dataclass(frozen=True)
class Schema:
    """How a table is to be read."""

    stated: Stated
    start: int  # the first row of data
    indices: dict[str, int]  # the column of each role, from 0
    units: dict[str, str]  # as written for each role; empty if there is none
    comma: bool  # the decimal mark
    missing_y: str = ""
    time_suffix: str = ""  # the unit that follows each time in its cell


def cell(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""


def count_numbers(row: list[str]) -> int:
    return sum(NUMBER.fullmatch(text.strip()) is not None for text in row)


def find_schema(rows: Rows, columns: Columns) -> Schema:
    rows = [[text.strip() for text in row] for row in rows]
    top = _header_row(rows, columns)
    header = rows[top] if top >= 0 else []
    start = next((at for at in range(top + 1, len(rows)) if count_numbers(rows[at]) >= 2), len(rows))
    data = rows[start:]
    format = recognise({split_name(name)[0] for name in header})
    indices = _choose(header, data, format, columns)
    missing_y = _require_roles(header, indices, format, columns)
    _require_data(header, data, indices, columns)
    units = {role: _unit(cell(header, index), rows[top + 1 : start], index) for role, index in indices.items()}
    if suffix := _time_suffix(data, indices["t"]) if "t" in indices else "":
        units["t"] = suffix
    stated = replace(_stated(rows[: max(top, 0)], header, data, format, indices, units), named_clock="t" in columns)
    marks = [cell(row, indices[role]) for role in "xyzt" if role in indices for row in data]
    comma = sum("," in text for text in marks) > sum("." in text for text in marks)
    return Schema(stated, start, indices, units, comma, missing_y, suffix)


def _header_row(rows: Rows, columns: Columns) -> int:
    """The first row that names most columns; failing that, the words above the numbers; -1 if there are none."""
    known = {*_KNOWN, *(split_name(name)[0] for name in columns.values() if not name.isdecimal())}
    words = []
    for at, row in enumerate(rows):
        if 2 * count_numbers(row) < sum(map(bool, row)) and len(row) > 1:
            if len(known.intersection(split_name(name)[0] for name in row)) >= 3:
                return at
            words.append(at)
    first = next((at for at, row in enumerate(rows) if count_numbers(row) >= 2), len(rows))
    above = [at for at in words if at < first and sum(map(bool, rows[at])) >= 3]
    return max(above, key=lambda at: sum(map(bool, rows[at])), default=-1)


def _choose(header: list[str], data: Rows, format: Format, columns: Columns) -> dict[str, int]:
    width = max(map(len, [header, *data]))
    indices = {role: locate(header, width, role, name) for role, name in columns.items()}
    if len(set(indices.values())) < len(indices):
        raise InputError("--columns gives one column two roles. Choose a different column for each.")
    names = [split_name(name)[0] for name in header]
    for role, usual in USUAL_NAMES.items():
        if role in columns or (role == "z" and "x" in columns):
            continue
        wanted = [format.roles[role]] if role in format.roles and format is not OTHER else usual.split()
        fitting = [at for at, name in enumerate(names) if name and name in wanted and at not in indices.values()]
        fitting = [at for at in fitting if _can_be(header, role, header[at])]
        if fitting and (only := _only(header, data, role, fitting)) is not None:
            indices[role] = only
    if "frame" not in indices and "t" in indices and unit_of(split_name(cell(header, indices["t"]))[1]) == "frame":
        indices["frame"] = indices.pop("t")
    if "frame" in indices.keys() - columns and time_unit(split_name(header[indices["frame"]])[1]):
        indices.setdefault("t", indices.pop("frame"))  # Imaris's Time counts frames, but its Time [s] does not
    optional = "frame" in indices and "t" in indices and "t" not in columns
    if optional and not (_numeric(data, indices["t"]) or _time_suffix(data, indices["t"])):
        del indices["t"]  # empty, or dates and clock times: --dt is then asked for
    for role, usual in MARK_NAMES.items():
        marks = [at for at, name in enumerate(names) if name in usual.split() and at not in indices.values()]
        if marks and {cell(row, marks[0]).lower() for row in data} <= _MARK_CELLS:
            indices[role] = marks[0]
    plain = [name.lower().replace(" ", "_") for name in header]
    truth = {name: at for at, name in enumerate(plain) if name.startswith("true_")}
    return indices | {name: at for name, at in truth.items() if at not in indices.values() and _numeric(data, at)}


def _can_be(header: list[str], role: str, name: str) -> bool:
    """In `x_min` and `track_h` the last word is no unit, nor in `t_min` where other columns are bounds."""
    unit = unit_of(split_name(name)[1])
    if role in ("t", "frame"):
        bounds = any(re.fullmatch(r".+max|[xyz][\W_]*min", other.lower()) for other in header)
        return unit not in LENGTHS and not (bounds and name.lower().endswith("min"))
    return unit not in TIMES and (role in ("x", "y", "z") or unit is None)


def _time_suffix(data: Rows, index: int) -> str:
    """The unit after every time, as in `0.02 s`."""
    if _numeric(data, index):
        return ""
    suffixes = {NUMBER.sub("", text, count=1).strip() for row in data if (text := cell(row, index))}
    return suffix if len(suffixes) == 1 and (suffix := suffixes.pop()).isalpha() and time_unit(suffix) else ""


def _numeric(data: Rows, index: int) -> bool:
    return any(NUMBER.fullmatch(cell(row, index)) for row in data)


def locate(header: list[str], width: int, role: str, name: str) -> int:
    if name.isdecimal() and len(name) < 10:
        if not 1 <= int(name) <= width:
            raise InputError(f"--columns has {role}={name}, but positions run from 1 to {width} in this table.")
        return int(name) - 1
    for form in (str, split_name, lambda text: split_name(text)[0]):
        if named := [at for at, text in enumerate(header) if text and form(text) == form(name)]:
            return named[0]
    raise InputError(f"There is no column {name!r} ({_contents(header)}). Correct {role}= in --columns.")


def _only(header: list[str], data: Rows, role: str, fitting: list[int]) -> int | None:
    """Of several columns that could have a role: those with the best unit for it, which must then agree."""
    # Beside x, x_m may as well be a mean.
    preferred: dict[str, list[str | None]] = {"frame": [None, "frame"], "t": [*TIMES]}
    best = preferred.get(role, ["um", "nm", "mm"])
    units = {at: split_name(header[at])[1] for at in fitting}
    fitting = [at for at in fitting if unit_of(units[at]) in best or header[at].endswith(("(m)", "[m]"))] or fitting
    if len(fitting) == 1 or len({tuple(cell(row, at).removesuffix(".0") for row in data) for at in fitting}) == 1:
        return fitting[0]
    if role == "movie":  # movies within files, or a name beside a number: the finer of them keeps tracks apart
        return max(fitting, key=lambda at: len({cell(row, at) for row in data}))
    if role == "t":
        return None
    choices = " or ".join(f"{role}={at + 1} ({header[at]})" for at in fitting[:5])
    raise InputError(f"Several columns could be {role}, and they differ. Choose with --columns {choices}.")


def _contents(header: list[str]) -> str:
    return f"found: {listed(filter(None, header), 20)}" if header else "the table has no header"


def _require_roles(header: list[str], indices: dict[str, int], format: Format, columns: Columns) -> str:
    """A table that lacks only y may have one axis, so its refusal is returned."""
    optional = {"frame": "t" in indices, "y": "x" in columns or format.name == "mcbench"}
    missing = [role for role in ("track", "frame", "x", "y") if role not in indices and not optional.get(role)]
    if not missing:
        return ""
    if kinds := [NOT_SPOTS[key] for name in header if (key := split_name(name)[0]) in NOT_SPOTS]:
        raise InputError(f"This is {kinds[0]}, which has no row for each spot. Export the spots table instead.")
    flag = "--columns " + ",".join(f"{role}=…" for role in missing)
    if missing == ["track"] and header:
        raise InputError(
            f"No column names each spot's track ({_contents(header)}). If these are unlinked localisations, link them "
            f"with a tracker first. Otherwise name the column with {flag}."
        )
    refusal = f"Cannot tell which column is {listed(missing)} ({_contents(header)}). Give {flag}, by name or position"
    if missing == ["y"]:
        return f"{refusal} from 1, or --dims 1 if the tracks have one axis."
    raise InputError(f"{refusal} from 1.")


def _require_data(header: list[str], data: Rows, indices: dict[str, int], columns: Columns) -> None:
    if not data:
        raise InputError("The table has a header but no rows of numbers. Export it again, with its tracks.")
    by_name = not all(columns.get(role, "").isdecimal() for role in indices)
    if by_name and any(data[0][len(header) :]):
        raise InputError(
            f"The header has {len(header)} cells, but the first row has {len(data[0])}. If commas are both separator "
            "and decimal mark, export it with another separator. Otherwise give --columns by position from 1."
        )


def _unit(name: str, below: Rows, index: int) -> str:
    """The unit in a column's name, or in a row of units under the header."""
    cells = [cell(row, index) for row in below]
    return split_name(name)[1] or next((text for text in cells if text[:1] in ("(", "[") or unit_of(text)), "")


def _stated(
    above: Rows, header: list[str], data: Rows, format: Format, indices: dict[str, int], units: dict[str, str]
) -> Stated:
    names = [split_name(name) for name in header]
    # Columns that hold one value throughout, and PALMTracer's row of settings under a row of their names.
    settings = [(name, next(filter(None, (cell(row, at) for row in data)), "")) for at, name in enumerate(names)]
    filled = [row for row in above if any(row)]
    if format.name == "PALMTracer" and len(filled) >= 2:
        settings += zip(map(split_name, filled[-2]), filled[-1], strict=False)
    written = units["x"] or dict(settings).get(("unit", ""), "")
    usual = not written and indices["x"] < len(names) and names[indices["x"]][0] == format.roles.get("x")
    interval = _setting(settings, "frameduration", TIMES)
    clock = time_unit(units["t"]) if units.get("t") else format.time_unit
    named_unit = "t" in indices and split_name(cell(header, indices["t"]))[1]
    return Stated(
        format.name,
        unit=format.unit if usual else length_unit(written),
        by_convention=usual and format.unit is not None,
        pixel_size=_setting(settings, "pixelsize", LENGTHS) or None,
        interval=interval or None,
        time_unit="s" if interval else clock,
        default_clock=format.default_clock or not (interval or named_unit),
        exposure=_setting(settings, "exposure", TIMES),
    )


def _setting(settings: list[tuple[tuple[str, str], str]], wanted: str, scales: dict[str, float]) -> float | None:
    for (name, unit), text in settings:
        if name == wanted and (scale := scales.get(unit_of(unit) or "")) and NUMBER.fullmatch(text):
            return float(text.replace(",", ".")) * scale
    return None
