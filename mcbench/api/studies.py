"""What `estimate`, `classify` and `compare` share: their files become a `Study`, which gets an output folder."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mcbench.analysis.screening import screen
from mcbench.analysis.study import Failure, Study
from mcbench.api.read import movie_name, read, read_movies
from mcbench.config.arguments import READ
from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks, require_tracks, uneven_times
from mcbench.engine.devices import describe_device
from mcbench.io.files import printable
from mcbench.io.folder import OutputFolder, new_record
from mcbench.io.tables import plain

Source: TypeAlias = Tracks | str | PathLike[str] | pd.DataFrame
Sources: TypeAlias = Source | Sequence[Source]

MAX_FILES = 10_000


def split_reading(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that are arguments of `read`, and the others."""
    reading = {name: value for name, value in keywords.items() if name in READ.arguments}
    return reading, {name: value for name, value in keywords.items() if name not in reading}


def read_study(
    sources: Sources, reading: dict[str, Any], needs_exposure: str = "", needs_even_times: str = ""
) -> Study:
    """Read and screen one source or a list of them, all with the same arguments of `read`. Each movie is a file."""
    sources = list(sources) if isinstance(sources, list | tuple) else [sources]
    return read_each(sources, [reading] * len(sources), needs_exposure, needs_even_times, by_movie=True)


def read_each(
    sources: list[Source],
    readings: list[dict[str, Any]],
    needs_exposure: str = "",
    needs_even_times: str = "",
    by_movie: bool = False,
) -> Study:
    """A file that cannot be used is reported, unless none can.

    `needs_exposure` says why that must be known, and `needs_even_times` names what cannot do without them.
    """
    if not 1 <= len(sources) <= MAX_FILES:
        raise InputError(f"Give 1 to {MAX_FILES:,} track files, not {len(sources):,}.")
    files, failures, names = [], [], []
    for source, reading, file in zip(sources, readings, map(printable, _names(sources)), strict=True):
        for movie, tracks in _movies(source, reading, by_movie).items():
            names.append(name := movie_name(file, movie))
            if isinstance(tracks, InputError):
                failures.append(Failure(name, str(tracks)))
            elif error := _unmet_need(tracks, needs_exposure, needs_even_times):
                failures.append(Failure(name, f"{name}: {error}" if name else error))
            else:
                files.append(screen(replace(tracks, name=name) if name != tracks.name else tracks))
    if not files:
        more = f" ({len(failures) - 1} more could not be used either.)" if failures[1:] else ""
        raise InputError(failures[0].error + more)
    paths = [Path(source).expanduser() for source in sources if isinstance(source, str | PathLike)]
    return Study(files, failures, names, paths)


def claim_folder(
    out: str | PathLike[str] | None,
    study: Study,
    readings: list[dict[str, Any]],
    settings: dict[str, Any],
    device: Any,
    overwrite: bool,
) -> AbstractContextManager[OutputFolder | None]:
    """Hold the output folder, if there is one, while the run computes. `settings` are whatever changes its numbers."""
    if out is None:
        return nullcontext()
    record = new_record({"seed": None} | settings | {"precision": "float64"}, describe_device(device), study.digests())
    return OutputFolder(out, record | {"reading": _how_read(study, readings)}, overwrite, study.paths).claimed()


def _how_read(study: Study, readings: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """For each argument of `read` in force, its values in the order of the files."""
    given = {name: [READ.parse(name, each[name]) for each in readings if name in each] for name in READ.arguments}
    found = {name: [getattr(file, name) for file in study.files] for name in ("dt", "exposure")}
    return plain({name: values for name, values in (given | found).items() if values})


def _unmet_need(tracks: Tracks, needs_exposure: str, needs_even_times: str) -> str:
    if needs_even_times and tracks.times is not None:
        return uneven_times(needs_even_times)
    if needs_exposure and tracks.exposure is None:
        return (
            f"The exposure is not known, and {needs_exposure}. Give --exposure: the time for which the shutter is "
            "open, or the laser on, in each frame."
        )
    return ""


def _movies(source: Any, reading: dict[str, Any], by_movie: bool) -> dict[str, Tracks | InputError]:
    try:
        if by_movie and not isinstance(source, Tracks):
            return read_movies(source, **reading)
        return {"": _tracks(source, reading)}
    except InputError as error:
        return {"": error}


def _tracks(source: Any, reading: dict[str, Any]) -> Tracks:
    if not isinstance(source, Tracks):
        return read(source, **reading)
    require_tracks(source)
    if unusable := reading.keys() - {"exposure"}:
        raise InputError(f"{min(unusable)} applies to files and tables. Give it to mcbench.read.")
    return replace(source, exposure=READ.parse("exposure", reading["exposure"])) if reading else source


def _names(sources: Iterable[Any]) -> list[str]:
    """File names, or whole paths where two files have one name."""
    origins = [Path(s) if isinstance(s, str | PathLike) else s.name if isinstance(s, Tracks) else "" for s in sources]
    paths = Counter(path.expanduser().resolve() for path in origins if isinstance(path, Path))
    if twice := next((path for path, count in paths.items() if count > 1), None):
        raise InputError(f"{twice} is given twice, and would count twice. Give each file once.")
    short = [each.name if isinstance(each, Path) else each for each in origins]
    if len(origins) == 1 or (all(short) and len(set(short)) == len(short)):
        return short
    return [str(each) if isinstance(each, Path) else f"{each or 'tracks'} {n}" for n, each in enumerate(origins, 1)]
