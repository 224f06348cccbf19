"""An output folder: it belongs to one run, which its `run.json` describes."""

import json
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from mcbench.core.errors import InputError
from mcbench.core.version import __version__
from mcbench.io.checkpoints import holds_work
from mcbench.io.files import make_folder, move_in, staging, writing
from mcbench.io.growth import adds_to
from mcbench.io.tables import write_table

FORMAT = 1
RECORD = "run.json"

_OUTPUT_SUFFIXES = (".csv", ".png", ".pdf", ".md", ".html", ".json", ".gif")

Content: TypeAlias = bytes | pd.DataFrame | Mapping[str, Any]
"""A file's bytes; a table of results; or the columns of a table of tracks, which may have millions of rows."""

Figures: TypeAlias = Callable[[Path], Mapping[str, bytes]]
"""Draws the results that a folder holds."""


def new_record(spec: dict[str, Any], device: str, inputs: dict[str, str] | None = None) -> dict[str, Any]:
    """What a run says about itself. Two runs are the same if their `spec`, `inputs` and mcbench version are.

    `inputs` has a digest of each file that the spec names.
    """
    libraries = {name: version(name) for name in ("jax", "jaxlib", "numpy")}
    return {
        "format": FORMAT,
        "spec": json.loads(json.dumps(spec)),
        "inputs": inputs or {},
        "seed": spec["seed"],
        "precision": spec["precision"],
        "device": device,
        "versions": {"mcbench": __version__, "python": platform.python_version(), **libraries},
        "files": [],
    }


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    try:
        record = json.loads(path.read_bytes())
        number, _, _, _ = record["format"] + 0, {**record["spec"]}, record["versions"]["mcbench"], [*record["files"]]
    except OSError as error:
        raise InputError(f"{folder} holds no mcbench run: cannot read {RECORD} ({error.strerror}).") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or was not written by mcbench. Choose another folder.") from None
    if number > FORMAT:
        raise InputError(f"{path} has format {number}, and this mcbench reads up to {FORMAT}. Upgrade mcbench.")
    return record


class OutputFolder:
    """Where one run writes. Every verb makes one, computes while it is `claimed`, and then calls `save`.

    `inputs` are files that must never be replaced or removed.
    """

    def __init__(
        self, path: str | PathLike[str], record: dict[str, Any], overwrite: bool, inputs: Iterable[Path] = ()
    ) -> None:
        self.path, self.record, self._overwrite = Path(path), record, overwrite
        self._inputs, self._is_saved = {source.resolve() for source in inputs}, False

    def check_free(self) -> None:
        """Refuse a folder in which this run could replace another's work. This changes nothing on the disk."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder as --out.")
        remedy = "Choose another --out, or pass --overwrite to replace it."
        if self._overwrite:
            self._spare_inputs(self._held()["files"])
        elif _is_claimed(self.path):
            if difference := _difference(read_record(self.path), self.record, may_grow=True):
                raise InputError(f"{self.path} holds {difference}. {remedy}")
        elif self.path.exists() and (strange := next(filter(_is_output, self.path.iterdir()), None)):
            raise InputError(f"{self.path} holds {strange.name}, which is not from this run. {remedy}")

    @contextmanager
    def claimed(self) -> Iterator[Self]:
        """Hold the folder while the run computes, so that a different run cannot start there."""
        self.check_free()
        make_folder(self.path)
        with staging(self.path), writing(self.path):  # a folder that cannot be written is refused before the work
            is_new = _create(self.path / RECORD)
        if not is_new:
            self.check_free()
            if _is_claimed(self.path):
                yield self
                return
        try:
            write_together(self.path, {RECORD: _encoded(self.record)})
            yield self
        except BaseException:
            if not (self._is_saved or holds_work(self.path)):
                (self.path / RECORD).unlink()
            raise

    def save(
        self, files: Mapping[str, Content], outcome: Mapping[str, Any] | None = None, figures: Figures | None = None
    ) -> None:
        """Store the run's files and its figures, and remove those of a run that it replaces.

        All are written aside first, so that a failure leaves an earlier run whole. `outcome` has the keys of the
        record that are known only now.
        """
        held, record = self._held(), {**self.record, **(outcome or {})}
        self._check_replaceable(files, held)
        replaces = self._overwrite or _difference(held, self.record)
        old = [path.name for path in self.path.iterdir() if path.name in held["files"] and _is_output(path)]
        with staging(self.path) as stage:
            _stage(stage, {**files, RECORD: _encoded(record)})
            drawn = figures(stage) if figures else {}
            self._check_replaceable(drawn, held)
            names = sorted({*files, *drawn, *(() if replaces else held["files"])})
            _stage(stage, {**drawn, RECORD: _encoded(record | {"files": names})})
            move_in(stage, [*files, *drawn, RECORD], removed=old if replaces else ())
        self._is_saved = True

    def add(self, files: Mapping[str, Content]) -> None:
        """Store more files of the run that the folder holds."""
        held = read_record(self.path)
        self._check_replaceable(files, held)
        write_together(self.path, {**files, RECORD: _encoded(held | {"files": sorted({*held["files"], *files})})})

    def _held(self) -> dict[str, Any]:
        """The record that the folder holds, or this run's if it has none that can be read."""
        try:
            return read_record(self.path)
        except InputError:
            return self.record

    def _check_replaceable(self, names: Iterable[str], held: dict[str, Any]) -> None:
        self._spare_inputs(names)
        for path in (self.path / name for name in names if name not in held["files"]):
            if path.exists() and not self._overwrite:
                raise InputError(f"{path} is not from this run. Move it, or pass --overwrite to replace it.")

    def _spare_inputs(self, names: Iterable[str]) -> None:
        for path in (self.path / name for name in names):
            if path.resolve() in self._inputs:
                raise InputError(f"{path} is an input, and would be replaced. Choose another --out.")


def read_table(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.csv"
    try:
        return pd.read_csv(path, engine="pyarrow")
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Run the command that makes it again.") from None
    except ValueError:
        raise InputError(f"{path} is not as mcbench wrote it. Run the command that makes it again.") from None


def write_together(folder: Path, files: Mapping[str, Content]) -> None:
    """Write all of the files, or leave the folder as it was."""
    with staging(folder) as stage:
        _stage(stage, files)
        move_in(stage, files)


def _stage(stage: Path, files: Mapping[str, Content]) -> None:
    for name, content in files.items():
        with writing(stage.parent / name):
            _write(content, stage / name)


def _write(content: Content, path: Path) -> None:
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif isinstance(content, Mapping):
        write_table(content, path)
    else:
        content.to_csv(path, index=False, lineterminator="\n")


def _create(path: Path) -> bool:
    """Whether the file is new. Of runs that start together, only one finds that it is."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _is_claimed(folder: Path) -> bool:
    """An empty record is left by a run that was killed as it began."""
    return (folder / RECORD).exists() and (folder / RECORD).stat().st_size > 0


def _is_output(path: Path) -> bool:
    return path.suffix in _OUTPUT_SUFFIXES and path.name != RECORD and not path.name.startswith(".")


def _difference(held: dict[str, Any], record: dict[str, Any], may_grow: bool = False) -> str:
    """What a folder holds, in words, if it is not this run or, with `may_grow`, a sweep that this one adds to."""
    if held["versions"]["mcbench"] != __version__:
        return f"a run of mcbench {held['versions']['mcbench']}"
    old, new, inputs = held["spec"], record["spec"], held.get("inputs", {})
    changed = [key for key in new | old if old.get(key) != new.get(key) and not (may_grow and adds_to(old, new, key))]
    more_inputs = may_grow and "sweep" in old and inputs.items() <= record["inputs"].items()
    changed += _other_input(held, record) if inputs != record["inputs"] and not more_inputs else []
    for name, method in held.get("own_methods", {}).items():
        # A method that had a fault, or no results yet, may be mended.
        mended = may_grow and ("fault" in method or not held["files"])
        if record.get("own_methods", {}).get(name, method)["digest"] != method["digest"] and not mended:
            changed.append(f"code of {name}")
    state = "" if held["files"] else ", which is still running or was stopped"
    return f"a different run (other {', '.join(changed)}){state}" if changed else ""


def _other_input(held: dict[str, Any], record: dict[str, Any]) -> list[str]:
    """Why the tracks differ: the same files may have been read with other settings."""
    if "reading" not in held or "reading" not in record or held["inputs"].keys() != record["inputs"].keys():
        return ["input files"]
    old, new = held["reading"], record["reading"]
    return [name.replace("_", " ") for name in new | old if old.get(name) != new.get(name)] or ["input files"]


def _encoded(record: dict[str, Any]) -> bytes:
    return (json.dumps(record, indent=1) + "\n").encode()
