"""An output folder: it belongs to one run, which its `run.json` describes."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.errors import InputError
from mcbench.io.files import replacing
from mcbench.version import __version__

FORMAT = 1
RECORD = "run.json"

_OUTPUT_SUFFIXES = (".csv", ".png", ".pdf", ".md")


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


def check_free(folder: Path, record: dict[str, Any], overwrite: bool) -> None:
    """Refuse a folder in which this run could replace another's work."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder as --out.")
    if overwrite or not folder.exists():
        return
    remedy = "Choose another --out, or pass --overwrite to replace it."
    if (folder / RECORD).exists():
        held = read_record(folder)
        if held["versions"]["mcbench"] != __version__:
            raise InputError(f"{folder} holds a run of mcbench {held['versions']['mcbench']}. {remedy}")
        if changed := [key for key, value in record["spec"].items() if held["spec"].get(key) != value]:
            raise InputError(f"{folder} holds a different run (other {', '.join(changed)}). {remedy}")
        if held.get("inputs") != record["inputs"]:
            raise InputError(f"{folder} holds a run of a mask that has changed since. {remedy}")
    elif strange := next((path for path in folder.iterdir() if path.suffix in _OUTPUT_SUFFIXES), None):
        raise InputError(f"{folder} holds {strange.name}, which is not from this run. {remedy}")


@contextmanager
def claimed(folder: Path, record: dict[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold the folder while a run computes, so that a different run cannot start there."""
    check_free(folder, record, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (folder / RECORD).open("x", encoding="utf-8") as file:
            json.dump(record, file)
    except FileExistsError:
        check_free(folder, record, overwrite)
        yield
        return
    try:
        yield
    except BaseException:
        (folder / RECORD).unlink()
        raise


def save(folder: Path, record: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
    """Store a run's tables, and remove what the run that it replaces had made."""
    names = [f"{name}.csv" for name in tables]
    for name, table in zip(names, tables.values(), strict=True):
        with replacing(folder / name) as scratch:
            table.to_csv(scratch, index=False, lineterminator="\n")
    for path in _listed_files(folder):
        if path.name not in names:
            path.unlink()
    _write_record(folder, record | {"files": names})


def add_files(folder: Path, paths: list[Path]) -> None:
    """List more files as this run's."""
    record = read_record(folder)
    if not {path.name for path in paths} <= set(record["files"]):
        _write_record(folder, record | {"files": sorted({*record["files"], *(path.name for path in paths)})})


def read_table(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.csv"
    try:
        return pd.read_csv(path, engine="pyarrow")
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Run the command that makes it again.") from None
    except ValueError:
        raise InputError(f"{path} is not as mcbench wrote it. Run the command that makes it again.") from None


def _listed_files(folder: Path) -> list[Path]:
    try:
        listed = read_record(folder)["files"]
    except InputError:
        return []
    return [path for path in folder.iterdir() if path.name in listed and path.suffix in _OUTPUT_SUFFIXES]


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    with replacing(folder / RECORD) as scratch:
        scratch.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
