"""The files of one command: each read and screened, and those that were filmed alike pooled."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcbench.analysis.screening import screen
from mcbench.api.read import read
from mcbench.config.parameters import EXPERIMENT
from mcbench.core.errors import InputError, Undetermined, require_known
from mcbench.core.tracks import Tracks, require_tracks
from mcbench.io.readers.spots import listed

Sources = Any
"""`Tracks`, a path or a DataFrame, or a list of them."""

READING = ("dt", "exposure", "pixel_size", "unit", "columns", "dims", "frame_range")
MAX_FILES = 10_000


class Failure(NamedTuple):
    file: str
    error: str


@dataclass(frozen=True, eq=False)
class Group:
    """Files with the same frame interval, exposure and dimensions."""

    files: list[Tracks]

    @cached_property
    def tracks(self) -> Tracks:
        """All of them, one file after another. Tracks with the same id stay apart."""
        first = self.files[0]
        if len(self.files) == 1:
            return first

        def joined(name: str) -> Any:
            return None if getattr(first, name) is None else np.concatenate([getattr(f, name) for f in self.files])

        shared = [name for name in first.truth if all(name in file.truth for file in self.files)]
        truth = {name: np.concatenate([file.truth[name] for file in self.files]) for name in shared}
        arrays = {name: joined(name) for name in ("lengths", "frame", "positions", "errors", "labels")}
        return replace(first, ids=arrays.pop("labels"), **arrays, truth=truth, name="", notes=())


@dataclass(frozen=True, eq=False)
class Study:
    files: list[Tracks]
    failures: list[Failure]
    names: list[str]  # of every source, in the order given
    paths: list[Path]

    @classmethod
    def of(cls, sources: Sources, reading: dict[str, Any], needs_exposure: str = "") -> "Study":
        """A file that cannot be used is reported, unless none can. `needs_exposure` says why it must be known."""
        sources = list(sources) if isinstance(sources, list | tuple) else [sources]
        return cls.of_each(sources, [checked_reading(reading)] * len(sources), needs_exposure)

    @classmethod
    def of_each(cls, sources: list[Any], readings: list[dict[str, Any]], needs_exposure: str = "") -> "Study":
        if not 1 <= len(sources) <= MAX_FILES:
            raise InputError(f"Give 1 to {MAX_FILES:,} track files, not {len(sources):,}.")
        files, failures, names = [], [], _names(sources)
        for source, reading, name in zip(sources, readings, names, strict=True):
            try:
                tracks = screen(_tracks(source, reading))
                if needs_exposure and tracks.exposure is None:
                    raise InputError(
                        f"{f'{name}: ' if name else ''}The exposure is not known, and {needs_exposure}. Give "
                        "--exposure: the time for which the shutter is open, or the laser on, in each frame."
                    )
                files.append(replace(tracks, name=name) if name != tracks.name else tracks)
            except InputError as error:
                failures.append(Failure(name, str(error)))
        if not files:
            more = f" ({len(failures) - 1} more could not be used either.)" if failures[1:] else ""
            raise InputError(failures[0].error + more)
        return cls(files, failures, names, [Path(s).expanduser() for s in sources if isinstance(s, str | PathLike)])

    def each_group(self, function: Callable[[Group], Any]) -> tuple["Study", list[Any]]:
        """The function's result for each group. Files that were not pooled and are too few for it become failures."""
        found, files, failures = [function(self.groups[0])], set(self.files), list(self.failures)
        for group in self.groups[1:]:
            try:
                found.append(function(group))
            except Undetermined as reason:
                files -= set(group.files)
                failures += [
                    Failure(f.name, f"{f.name} was filmed otherwise, and fitted apart. {reason}") for f in group.files
                ]
        if len(found) == len(self.groups):
            return self, found
        return replace(self, files=[file for file in self.files if file in files], failures=failures), found

    @property
    def is_several(self) -> bool:
        return len(self.files) + len(self.failures) > 1

    @cached_property
    def groups(self) -> list[Group]:
        """The one with the most localisations first."""
        found: list[list[Tracks]] = []
        for file in self.files:
            alike = next((files for files in found if _are_alike(files[0], file)), None)
            found.append([file]) if alike is None else alike.append(file)
        return sorted(map(Group, found), key=lambda group: -sum(len(file.frame) for file in group.files))

    def of_pooled(self, rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        """Of a row for each file, those of the pooled files."""
        names = {file.name for file in self.groups[0].files}
        return [row for row in rows if row["file"] in names]

    @property
    def notes(self) -> list[str]:
        """What was left out on reading. A note on some of the files names them."""
        notes: dict[str, list[str]] = {}
        for file in self.files:
            for note in file.notes:
                notes.setdefault(note, []).append(file.name)
        found = [f"{listed(names)}: " * (len(names) < len(self.files)) + note for note, names in notes.items()]
        return [f"Left out: {failure.error}" for failure in self.failures] + found

    @property
    def warnings(self) -> list[str]:
        apart = listed(file.name for group in self.groups[1:] for file in group.files)
        return self.notes + [f"Not pooled with the rest, for another dt, exposure or dims: {apart}."] * bool(apart)

    def facts(self) -> dict[str, Any]:
        """The counts and settings of the pooled files."""
        failed = [failure._asdict() for failure in self.failures]
        return facts(self.groups[0].tracks) | {"pooled_files": len(self.groups[0].files), "failed_files": failed}

    def digests(self) -> dict[str, str]:
        """Of the tracks as they were read, which tells one run's input from another's."""

        def digest(file: Tracks) -> str:
            ids = file.labels.astype(str) if file.labels.dtype == object else file.labels
            arrays = file.lengths, file.frame, file.positions, ids, file.errors, file.dt, file.exposure
            numbers = (np.ascontiguousarray(np.nan if each is None else each).view(np.uint8) for each in arrays)
            return "".join(f"{zlib.crc32(each.data):08x}" for each in numbers)

        return {file.name: digest(file) for file in self.files}

    def stacked(self, tables: Sequence[dict[str, Any]], rows: Callable[[Tracks], int]) -> dict[str, Any]:
        """A table for each group as one table, with a `file` column if there are several. A file has `rows` in it."""
        if not self.is_several:
            return tables[0]
        import pandas as pd

        files = [file for group in self.groups for file in group.files]
        names = pd.Categorical.from_codes(
            np.repeat(np.arange(len(files)), [*map(rows, files)]), [f.name for f in files]
        )
        table = pd.concat(map(pd.DataFrame, tables), ignore_index=True)
        if table["track"].dtype == object:
            table["track"] = table["track"].astype(str)
        return {"file": names, **table}


def checked_reading(reading: dict[str, Any]) -> dict[str, Any]:
    return {require_known(key, READING, "option"): value for key, value in reading.items() if value is not None}


def facts(tracks: Tracks) -> dict[str, Any]:
    counts = {"tracks": len(tracks), "localisations": len(tracks.frame)}
    counts["steps"] = len(tracks.frame) - int(np.count_nonzero(tracks.lengths))
    return counts | {"dt": tracks.dt, "exposure": tracks.exposure, "dims": tracks.dims}


def _tracks(source: Any, reading: dict[str, Any]) -> Tracks:
    if not isinstance(source, Tracks):
        return read(source, **reading)
    require_tracks(source)
    if unusable := reading.keys() - {"exposure"}:
        raise InputError(f"{min(unusable)} applies to files and tables. Give it to mcbench.read.")
    return replace(source, exposure=EXPERIMENT["exposure"].parse_one(reading["exposure"])) if reading else source


def _names(sources: Iterable[Any]) -> list[str]:
    """File names, or whole paths where two files have one name."""
    given = [Path(s) if isinstance(s, str | PathLike) else s.name if isinstance(s, Tracks) else "" for s in sources]
    paths = Counter(path.expanduser().resolve() for path in given if isinstance(path, Path))
    if twice := next((path for path, count in paths.items() if count > 1), None):
        raise InputError(f"{twice} is given twice, and would count twice. Give each file once.")
    short = [each.name if isinstance(each, Path) else each for each in given]
    if len(given) == 1 or (all(short) and len(set(short)) == len(short)):
        return short
    return [str(each) if isinstance(each, Path) else f"{each or 'tracks'} {n}" for n, each in enumerate(given, 1)]


def _are_alike(first: Tracks, second: Tracks) -> bool:
    """Time stamps give intervals that differ in their last digits."""
    exposures = [-1 if tracks.exposure is None else tracks.exposure for tracks in (first, second)]
    same_kind = first.dims == second.dims and (first.errors is None) == (second.errors is None)
    return same_kind and math.isclose(first.dt, second.dt, rel_tol=1e-3) and math.isclose(*exposures, rel_tol=1e-3)
