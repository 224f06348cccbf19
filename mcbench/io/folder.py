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
from mcbench.io.files import make_folder, replacing
from mcbench.version import __version__

FORMAT = 1
RECORD = "run.json"

_OUTPUT_SUFFIXES = (".csv", ".png", ".pdf", ".md", ".html", ".json", ".gif")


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
        if difference := _difference(read_record(folder), record):
            raise InputError(f"{folder} holds {difference}. {remedy}")
    elif strange := next((path for path in folder.iterdir() if path.suffix in _OUTPUT_SUFFIXES), None):
        raise InputError(f"{folder} holds {strange.name}, which is not from this run. {remedy}")


@contextmanager
def claimed(folder: Path, record: dict[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold the folder while a run computes, so that a different run cannot start there."""
    check_free(folder, record, overwrite)
    make_folder(folder)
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
    try:
        held = read_record(folder)
    except InputError:
        held = record
    if not _difference(held, record):
        names = sorted({*names, *held["files"]})
    for path in folder.iterdir():
        if path.name in held["files"] and path.name not in names and path.suffix in _OUTPUT_SUFFIXES:
            path.unlink()
    _write_record(folder, record | {"files": names})


def check_own(folder: Path, names: list[str]) -> None:
    """Refuse to replace a file that the run did not make."""
    for name in set(names) - set(read_record(folder)["files"]):
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not from this run. Move it, or pass --overwrite to replace it.")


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


def _difference(held: dict[str, Any], record: dict[str, Any]) -> str:
    """What a folder holds, in words, if it is not this run."""
    if held["versions"]["mcbench"] != __version__:
        return f"a run of mcbench {held['versions']['mcbench']}"
    changed = [key for key, value in record["spec"].items() if held["spec"].get(key) != value]
    changed += ["input files"] if held.get("inputs") != record["inputs"] else []
    state = "" if held["files"] else ", which is still running or was killed"
    return f"a different run (other {', '.join(changed)}){state}" if changed else ""


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    with replacing(folder / RECORD) as scratch:
        scratch.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
