"""The cache of compiled programs on disk. JAX's own would spare a later process the compiling, but not the tracing.

The folder holds machine code that is run as it is, so it is private to one user, processor and release.
"""

import hashlib
import os
import pickle
import platform
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import jax
import jaxlib
import numpy as np
from jax.experimental import serialize_executable

from mcbench.core.version import source_digest

MOST_BYTES = 500_000_000

_DIGEST = "[0-9a-f]" * 32


class _Foreign(Exception):
    """Code or data from outside mcbench, which may differ in the next process."""


def name_of(value: Any) -> str | None:
    """Text that fixes what a program built from `value` computes, if mcbench's source is enough to say."""
    try:
        return repr(_described(value))
    except _Foreign:
        return None


def executable(name: str, device: Any, lower: Callable[[], Any]) -> Any:
    """The program kept under this name; failing that, `lower().compile()`, which is then kept."""
    folder = _folder(os.environ.get("MCBENCH_CACHE"))
    if folder is None:
        return lower().compile()
    path = folder / _digest(repr((name, device.device_kind)).encode())
    # A missing or damaged file, or a full disk, costs only a compilation.
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == _digest(stored[32:]).encode():
            code, takes, gives = pickle.loads(stored[32:])
            with suppress(OSError):
                os.utime(path)
            return serialize_executable.deserialize_and_load(code, takes, gives, device.client, [device])
    compiled = lower().compile()
    scratch = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    with suppress(OSError, NotImplementedError):
        content = pickle.dumps(serialize_executable.serialize(compiled))
        scratch.write_bytes(_digest(content).encode() + content)
        scratch.replace(path)
        _prune(folder.parent)
    return compiled


@cache
def _folder(chosen: str | None) -> Path | None:
    if chosen == "off":
        return None
    processor = platform.machine(), _instructions(), np.show_config(mode="dicts").get("SIMD Extensions")
    versions = platform.python_version(), jax.__version__, jaxlib.__version__, os.environ.get("XLA_FLAGS")
    try:
        root = Path(chosen or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mcbench").expanduser()
        folder = root / _digest(repr((source_digest(), processor, versions)).encode())
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    is_private = not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
    return folder if is_private else None


def _instructions() -> Any:
    """What the processor can run. Machines that agree in this share programs, whatever they are called."""
    try:
        with Path("/proc/cpuinfo").open("rb") as lines:
            return next(line for line in lines if line.startswith((b"flags", b"Features")))
    except (OSError, StopIteration):
        return platform.processor()


def _prune(root: Path) -> None:
    """Keep the programs that were used last, of any release or processor, as far as they fit."""
    room, files = MOST_BYTES, [(path.stat(), path) for path in root.glob(f"{_DIGEST}/{_DIGEST}*")]
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        if (room := room - status.st_size) < 0:
            path.unlink(missing_ok=True)
            with suppress(OSError):  # while the folder holds others
                path.parent.rmdir()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _described(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return tuple(map(_described, value))
    if isinstance(value, partial):
        return _described((value.func, value.args, tuple(value.keywords.items())))
    if isinstance(value, MethodType):
        return _described((value.__func__, value.__self__))
    home = getattr(value, "__module__", None)
    if not isinstance(home, str) or not home.startswith("mcbench."):
        raise _Foreign
    if isinstance(value, type):
        return home, value.__qualname__
    if isinstance(value, FunctionType):
        enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
        return home, value.__qualname__, value.__code__.co_firstlineno, _described((enclosed, value.__defaults__))
    return home, type(value).__name__, _described(tuple(vars(value).items()))
