"""Exports with a block of rows under a heading for each track: MTrackJ's, MosaicSuite's report and Icy's table."""

import re
from array import array
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.readers.delimited import find_separator, split_lines
from mcbench.io.readers.header import HEAD_ROWS
from mcbench.io.readers.spots import Columns, Spots, Stated, refuse_columns
from mcbench.io.readers.text import Text

_ICY_ROLES = {"t": "frame", "x": "x", "y": "y", "z": "z", "virtual": "filled"}


def block_reader(head: str) -> Callable[[Text, Columns], Spots] | None:
    """The reader of a text that begins so, if it is one of these exports."""
    head = head[:20_000].lower()
    if re.match(r"\s*mtrackj \S+ data file", head):
        return _read_mtrackj
    if "%% trajector" in head or (head.lstrip().startswith("%") and "kernel radius" in head):
        return _read_mosaic_report
    if "track #" in head and re.search(r"track #\W+\d\S*\s+\W*t\W+x\W+y\W", head):
        return _read_icy_text
    return None


class _Blocks:
    """Gathers the rows under each heading."""

    def __init__(self, format: str, columns: Columns) -> None:
        refuse_columns(columns, format)
        self.format = format
        self.ids: list[str] = []
        self.owners, self.numbers = array("q"), array("d")

    def add(self, cells: Sequence[Any], width: int, line: int) -> None:
        try:
            numbers = [float(str(cell).replace(",", ".") or "nan") for cell in cells[:width]]
        except ValueError:
            numbers = []
        if len(numbers) < width or not self.ids:
            raise InputError(f"Line {line:,} is not a point of a track. The file may be cut short: export it again.")
        self.numbers.fromlist(numbers)
        self.owners.append(len(self.ids) - 1)

    def spots(self, roles: Sequence[str]) -> Spots:
        if not self.owners:
            raise InputError(f"The {self.format} file has no tracks. Link the spots, and export it again.")
        stated, track = Stated(self.format, "px", by_convention=True), np.array(self.owners)
        values = dict(zip(roles, np.frombuffer(self.numbers).reshape(len(track), -1).T, strict=True))
        if len(set(self.ids)) < len(self.ids):
            return Spots(stated, track, values)
        if all(id.isdecimal() and len(id) < 19 for id in self.ids):
            return Spots(stated, np.array(list(map(int, self.ids)))[track], values)
        return Spots(stated, track, values, np.array([id[:200] for id in self.ids]))


def _read_mtrackj(text: Text, columns: Columns) -> Spots:
    """A point is its number, x, y and z in pixels, its frame and its channel. Each cluster numbers its tracks anew."""
    blocks, clusters, cluster, ended = _Blocks("MTrackJ", columns), [], "1", False
    with text.characters() as file:
        for line, content in enumerate(file, 1):
            word, *cells = content.split() or [""]
            if word == "Point":
                blocks.add(cells[1:], 4, line)
            elif word == "Track" and cells:
                blocks.ids.append(cells[0])
                clusters.append(cluster)
            elif word == "Cluster" and cells:
                cluster = cells[0]
            ended |= word == "End"
    if not ended:
        raise InputError("The file lacks MTrackJ's last line, so it is cut short. Save it again.")
    if len(set(blocks.ids)) < len(blocks.ids):
        blocks.ids = [f"{cluster}:{id}" for cluster, id in zip(clusters, blocks.ids, strict=True)]
    return blocks.spots(("x", "y", "z", "frame"))


def _read_mosaic_report(text: Text, columns: Columns) -> Spots:
    """A point is its frame, x and y in pixels, and six measures of the spot. Later versions put z before those."""
    blocks, roles, has_z = _Blocks("MosaicSuite report", columns), ["frame", "x", "y"], False
    with text.characters() as file:
        for line, content in enumerate(file, 1):
            cells = content.split()
            if cells[:2] == ["%%", "Trajectory"] and cells[2:]:
                blocks.ids.append(cells[2])
            elif cells and cells[0].startswith("%"):
                has_z |= "z" in cells
            elif cells and blocks.ids:
                if not blocks.owners and (has_z or len(cells) == 10):
                    roles.append("z")
                blocks.add(cells, len(roles), line)
    return blocks.spots(roles)


def is_icy_table(rows: Sequence[Sequence[Any]]) -> bool:
    filled = [cells for row in rows[:HEAD_ROWS] if (cells := _words(row))]
    return any(first[0] == "track #" and second[:3] == ["t", "x", "y"] for first, second in pairwise(filled))


def read_icy_table(rows: Sequence[Sequence[Any]], columns: Columns) -> Spots:
    blocks = _Blocks("Icy table", columns)
    places: dict[str, int] = {}
    id = ""
    for line, row in enumerate(rows, 1):
        words = _words(row)
        if words[:1] == ["track #"]:
            id = "".join(words[1:2]).removesuffix(".0")
        elif words[:3] == ["t", "x", "y"]:
            blocks.ids.append(id)
            names = [str(cell).strip().lower() for cell in row]
            places = places or {role: names.index(name) for name, role in _ICY_ROLES.items() if name in names}
        elif words and places:
            blocks.add([row[at] for at in places.values() if at < len(row)], len(places), line)
    return blocks.spots(list(places))


def _read_icy_text(text: Text, columns: Columns) -> Spots:
    with text.characters() as file:
        lines = list(file)
    return read_icy_table(split_lines(lines, find_separator(lines[:HEAD_ROWS])), columns)


def _words(row: Sequence[Any]) -> list[str]:
    return [word for cell in row if (word := " ".join(str(cell).lower().split()))]
