"""An output folder: it belongs to one run, which its `run.json` describes."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.core.errors import InputError
from mcbench.core.version import __version__
from mcbench.io.files import make_folder, replacing
from mcbench.io.growth import adds_to
from mcbench.io.work import holds_work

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
    if _is_claimed(folder):
        if difference := _difference(read_record(folder), record, may_grow=True):
            raise InputError(f"{folder} holds {difference}. {remedy}")
    elif strange := next(filter(_is_output, folder.iterdir()), None):
        raise InputError(f"{folder} holds {strange.name}, which is not from this run. {remedy}")


@contextmanager
def claimed(folder: Path, record: dict[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold the folder while a run computes, so that a different run cannot start there."""
    check_free(folder, record, overwrite)
    make_folder(folder)
    try:
        (folder / RECORD).touch(exist_ok=False)
    except FileExistsError:
        check_free(folder, record, overwrite)
        if _is_claimed(folder):
            yield
            return
    try:
        _write_record(folder, record)
        yield
    except BaseException:
        if not holds_work(folder):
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
    changed += ["input files"] if inputs != record["inputs"] and not more_inputs else []
    for name, method in held.get("own_methods", {}).items():
        # A method that had a fault, or no results yet, may be mended.
        mended = may_grow and ("fault" in method or not held["files"])
        if record.get("own_methods", {}).get(name, method)["digest"] != method["digest"] and not mended:
            changed.append(f"code of {name}")
    state = "" if held["files"] else ", which is still running or was stopped"
    return f"a different run (other {', '.join(changed)}){state}" if changed else ""


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    with replacing(folder / RECORD) as scratch:
        scratch.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
