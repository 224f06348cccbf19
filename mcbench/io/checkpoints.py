"""Finished work, kept so that a later run need not repeat it. docs/results.md describes the files."""

import base64
import hashlib
import json
import logging
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.files import make_folder, replacing, writing

FOLDER = "work"
SAVE_SECONDS = 2.0

_MOST_PARTS = 32


class Saved(NamedTuple):
    values: np.ndarray
    about: Any = None  # anything that JSON can hold
    lasting: bool = True  # otherwise it serves this run only


class Checkpoints:
    """Records under a key and the count of tracks that they cover. Without a folder they stay in memory.

    `context` is all that the records depend on beside their keys. Parts from another context are never read.
    """

    def __init__(self, folder: Path | None = None, context: Any = None) -> None:
        self._folder = folder
        self._context = hashlib.sha256(json.dumps(context, sort_keys=True).encode()).hexdigest()[:16]
        self._records: dict[str, dict[int, Saved]] = {}
        self._unsaved: dict[tuple[str, int], Saved] = {}
        self._passing: dict[str, int] = {}
        self._used: set[tuple[str, int]] = set()
        self._parts = sorted(folder.glob(f"{self._context}-*.part")) if folder else []
        self._is_tidy = list(map(self._read, self._parts)) == [True]
        self._next_save = time.monotonic() + SAVE_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def get(self, key: str, count: int) -> Saved:
        return self._records[key][count]

    def require(self, key: str, count: int) -> Saved:
        """A record that the run's results rest on."""
        saved = self._records[key][count]
        if saved.lasting and self._folder:
            self._used.add((key, count))
        return saved

    def most(self, key: str, limit: int) -> int:
        """The most tracks that a record covers, up to a limit; 0 if there is none."""
        return max((count for count in self._records.get(key, ()) if count <= limit), default=0)

    def put(self, key: str, count: int, saved: Saved, passing: bool = False) -> None:
        """A `passing` record is on the way to a larger count, and goes when the key's next one comes."""
        records = self._records.setdefault(key, {})
        records.pop(self._passing.pop(key, 0), None)
        if passing and count not in records:
            self._passing[key] = count
        records[count], self._is_tidy = saved, False
        if saved.lasting and self._folder:
            self._unsaved[key, count] = saved

    def forget(self, is_stale: Callable[[str], bool]) -> None:
        """Drop the records of some keys, from the disk too, so that they cannot return after this run is stopped."""
        if stale := list(filter(is_stale, self._records)):
            for key in stale:
                del self._records[key]
            self._is_tidy = False
            self.tidy(only_used=False)

    @property
    def is_due(self) -> bool:
        return self._folder is not None and time.monotonic() >= self._next_save

    def save(self) -> None:
        """Write what is new as one more part."""
        start = time.monotonic()
        if self._unsaved and len(self._parts) < _MOST_PARTS:
            self._write(self._unsaved.items())
        elif self._unsaved:
            self._merge(((key, n), saved) for key, records in self._records.items() for n, saved in records.items())
        self._unsaved = {}
        # On a slow disk, save less often.
        self._next_save = time.monotonic() + SAVE_SECONDS * min(max(1, 50 * (time.monotonic() - start)), 30)

    def tidy(self, only_used: bool) -> None:
        """Leave one part. Unless it is only for this run's results, it keeps the work of a larger run that stopped."""
        if self._folder is None:
            return
        held = {(key, count) for key, records in self._records.items() for count in records}
        kept = self._used if only_used else held
        if not self._is_tidy or self._unsaved or len(self._parts) != 1 or kept != held:
            self._merge(((key, count), self._records[key][count]) for key, count in sorted(kept))
        self._unsaved = {}
        for path in set(self._folder.glob("*-*.part")) - set(self._parts):
            path.unlink()

    def _merge(self, records: Iterable[tuple[tuple[str, int], Saved]]) -> None:
        self._write(records)
        while len(self._parts) > 1:
            self._parts.pop(0).unlink(missing_ok=True)

    def _write(self, records: Iterable[tuple[tuple[str, int], Saved]]) -> None:
        assert self._folder is not None
        path = self._folder / f"{self._context}-{time.time_ns():x}.part"  # so that later records replace earlier
        try:
            with replacing(path) as scratch, scratch.open("wb") as file:
                file.writelines(self._line(*place, saved) for place, saved in records if saved.lasting)
                file.flush()
                os.fsync(file.fileno())
        except InputError as error:
            raise InputError(f"{error} What was saved before is kept, and the same command carries on.") from None
        self._parts.append(path)

    def _line(self, key: str, count: int, saved: Saved) -> bytes:
        about = "null" if saved.about is None else json.dumps(saved.about)
        values = base64.b64encode(saved.values.astype("<f8", copy=False).tobytes())
        body = b"%b\t%d\t%b\t%b\n" % (key.encode(), count, values, about.encode())
        return self._checksum(body) + body

    def _checksum(self, body: bytes) -> bytes:
        return b"%08x\t" % zlib.crc32(body, int(self._context[:8], 16))

    def _read(self, path: Path) -> bool:
        """Take up a part's records, and say whether all were sound. A damaged line costs only its own record."""
        sound = True
        with path.open("rb") as file:
            for line in file:
                if line[:9] != self._checksum(line[9:]) or line.count(b"\t") != 4:
                    sound = False
                    continue
                key, count, values, about = line[9:].split(b"\t")
                saved = Saved(np.frombuffer(base64.b64decode(values), "<f8"), json.loads(about))
                self._records.setdefault(key.decode(), {})[int(count)] = saved
        if not sound:
            logging.getLogger("mcbench").warning("%s is damaged. What it lost is computed again.", path)
        return sound


@contextmanager
def locked(out: Path) -> Iterator[Path]:
    """The folder for a sweep's work, held against other runs. Most file systems free it after a kill."""
    import filelock

    make_folder(out / FOLDER)
    lock = filelock.FileLock(out / FOLDER / "lock")
    with writing(out / FOLDER):
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"Another run is using {out}. Wait for it to end, or choose another --out. "
                f"If that run was killed, delete its lock, {lock.lock_file}."
            ) from None
        except NotImplementedError:
            raise InputError(f"The file system of {out} has no locks. Choose an --out on another one.") from None
    try:
        for scratch in (out / FOLDER).glob(".*.part"):
            scratch.unlink()
        yield out / FOLDER
    finally:
        lock.release()


def holds_work(out: Path) -> bool:
    return any((out / FOLDER).glob("*-*.part"))
