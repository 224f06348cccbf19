"""Naming files, and writing them whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from mcbench.core.errors import InputError


def printable(path: str | os.PathLike[str]) -> str:
    """A path as text, with an escape for any byte that is not UTF-8."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A failure of the disk in this block is reported for `path`, with a remedy."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            remedy = "Make room on that disk, or choose an --out on another."
        else:
            remedy = "Choose an --out where you may write, or close the program that has the file open."
        raise InputError(f"Cannot write {path} ({error.strerror or error}). {remedy}") from None


def make_folder(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` once the block has finished writing it."""
    scratch = path.with_name(_scratch_name() + path.suffix)
    with writing(path):
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder inside `folder`, for files that are to take their places there together."""
    stage = folder / _scratch_name()
    try:
        with writing(folder):
            stage.mkdir()
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def move_in(stage: Path, names: Iterable[str], removed: Iterable[str] = ()) -> None:
    """Move staged files into place, in order, and take others away. If one cannot be moved, all go back."""
    *others, last = names
    with ExitStack() as undo:

        def move(name: str, source: Path, target: Path) -> None:
            with writing(stage.parent / name):
                source.replace(target)
            undo.callback(target.replace, source)

        for name in dict.fromkeys([*removed, *others]):
            if (stage.parent / name).is_file():
                move(name, stage.parent / name, stage / _scratch_name())
        # The last one replaces its old file in one step, so that a reader always finds it.
        for name in (*others, last):
            move(name, stage / name, stage.parent / name)
        undo.pop_all()


def _scratch_name() -> str:
    return f".{uuid4().hex[:12]}"
