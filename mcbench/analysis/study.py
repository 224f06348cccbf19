"""The files of one command. Those that were filmed alike are pooled."""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from mcbench.core.errors import Undetermined
from mcbench.core.tracks import Tracks
from mcbench.io.readers.spots import listed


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
        arrays = {name: joined(name) for name in ("lengths", "frame", "positions", "errors", "labels", "times")}
        pooled = replace(first, ids=arrays.pop("labels"), **arrays, truth=truth, name="", notes=())
        if pooled.times is None:
            return pooled
        return replace(pooled, dt=float(np.median(np.diff(pooled.times)[np.diff(pooled.owners) == 0])))


@dataclass(frozen=True, eq=False)
class Study:
    """The files that could be used, as screened tracks, and why the others could not."""

    files: list[Tracks]
    failures: list[Failure]
    names: list[str]  # of every source, in the order given
    paths: list[Path]

    @property
    def pooled(self) -> Tracks:
        """The tracks of the largest group, which the leading results come from."""
        return self.groups[0].tracks

    def without(self, group: Group, reason: Undetermined) -> "Study":
        """The study with a group that cannot be fitted among its failures. For the pooled group, raises `reason`."""
        if group.files[0] in self.groups[0].files:
            raise reason
        failures = [
            Failure(file.name, f"{file.name} was filmed otherwise, and fitted apart. {reason}") for file in group.files
        ]
        files = [file for file in self.files if file not in group.files]
        return replace(self, files=files, failures=self.failures + failures)

    @property
    def is_several(self) -> bool:
        return len(self.files) + len(self.failures) > 1

    @cached_property
    def groups(self) -> list[Group]:
        """The one with the most localisations first."""
        groups: list[list[Tracks]] = []
        for file in self.files:
            alike = next((files for files in groups if _are_alike(files[0], file)), None)
            groups.append([file]) if alike is None else alike.append(file)
        return sorted(map(Group, groups), key=lambda group: -sum(len(file.frame) for file in group.files))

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
        lines = [f"{listed(names)}: " * (len(names) < len(self.files)) + note for note, names in notes.items()]
        return [f"Left out: {failure.error}" for failure in self.failures] + lines

    @property
    def warnings(self) -> list[str]:
        apart = listed(file.name for group in self.groups[1:] for file in group.files)
        return self.notes + [f"Not pooled with the rest, for another dt, exposure or dims: {apart}."] * bool(apart)

    def facts(self) -> dict[str, Any]:
        """The counts and settings of the pooled files."""
        failed = [failure._asdict() for failure in self.failures]
        return facts(self.pooled) | {"pooled_files": len(self.groups[0].files), "failed_files": failed}

    def digests(self) -> dict[str, str]:
        """Of the tracks as they were read, which tells one run's input from another's."""

        def digest(file: Tracks) -> str:
            ids = file.labels.astype(str) if file.labels.dtype == object else file.labels
            arrays = file.lengths, file.frame, file.positions, ids, file.errors, file.dt, file.exposure
            timed = arrays if file.times is None else (*arrays, file.times)
            numbers = (np.ascontiguousarray(np.nan if each is None else each).view(np.uint8) for each in timed)
            return "".join(f"{zlib.crc32(each.data):08x}" for each in numbers)

        return {file.name: digest(file) for file in self.files}

    def stacked(self, tables: Sequence[dict[str, Any]], per: Literal["track", "position"]) -> dict[str, Any]:
        """A table for each group as one table, with a `file` column if there are several."""
        if not self.is_several:
            return tables[0]
        files = [file for group in self.groups for file in group.files]
        rows = [len(file if per == "track" else file.frame) for file in files]
        names = pd.Categorical.from_codes(np.repeat(np.arange(len(files)), rows), [file.name for file in files])
        table = pd.concat(map(pd.DataFrame, tables), ignore_index=True)
        if table["track"].dtype == object:
            table["track"] = table["track"].astype(str)
        return {"file": names, **table}


def facts(tracks: Tracks) -> dict[str, Any]:
    counts = {"tracks": len(tracks), "localisations": len(tracks.frame)}
    counts["steps"] = len(tracks.frame) - int(np.count_nonzero(tracks.lengths))
    return counts | {"dt": tracks.dt, "exposure": tracks.exposure, "dims": tracks.dims}


def _are_alike(first: Tracks, second: Tracks) -> bool:
    """Time stamps give intervals that differ in their last digits. Unevenly timed files need no common interval."""
    exposures = [-1 if tracks.exposure is None else tracks.exposure for tracks in (first, second)]
    same_kind = first.dims == second.dims and (first.errors is None) == (second.errors is None)
    uneven = [tracks.times is not None for tracks in (first, second)]
    same_times = all(uneven) or (not any(uneven) and math.isclose(first.dt, second.dt, rel_tol=1e-3))
    return same_kind and same_times and math.isclose(*exposures, rel_tol=1e-3)
