"""Users' own functions: finding one, and reading what it asks for."""

import importlib
import inspect
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from mcbench.core.errors import InputError

GROUP = "mcbench.methods"
ARRAYS = ("positions", "frames", "steps", "spans", "mask")
ARGUMENTS = (*ARRAYS, "tracks", "dt", "exposure", "states", "segment")


def installed() -> dict[str, Any]:
    """The entry points of installed methods, by name."""
    from importlib.metadata import entry_points

    return {point.name.lower(): point for point in entry_points(group=GROUP)}


def load(source: str, loader: Callable[[], Any]) -> Any:
    """What the loader returns. It runs the user's code, which may fail in any way."""
    try:
        return loader()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load the method {source}: {describe(error, source.rpartition(':')[0])}") from error


def from_file(path: Path, name: str) -> Any:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name your own method as my_file.py:function.")
    module = ModuleType(f"_own_{path.stem}")
    module.__file__ = str(path)
    with _own_imports(path.parent):
        sys.modules[module.__name__] = module
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if not callable(getattr(module, name, None)):
        defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"{path.name} has no function {name!r}. It has: {', '.join(defined) or 'none'}.")
    return getattr(module, name)


def is_users(module: Any) -> bool:
    """Whether a module is the user's own code, which may change between runs, and not an installed library."""
    file = getattr(module, "__file__", None)
    return isinstance(file, str) and not is_library(file)


def is_library(file: str) -> bool:
    installed = "site-packages" in file or "dist-packages" in file
    return installed or file.startswith(
        (sysconfig.get_path("stdlib"), str(Path(__file__).parent.parent) + os.sep, "<frozen")
    )


@contextmanager
def _own_imports(folder: Path) -> Iterator[None]:
    """The modules in this folder are read afresh, and then left out of `sys.modules`.

    Two methods' helpers may then share a name, an edit always counts, and the code travels whole to workers.
    """

    def take() -> dict[str, ModuleType]:
        tops = {name: name.partition(".")[0] for name, module in list(sys.modules.items()) if is_users(module)}
        here = {top for top in tops.values() if (folder / f"{top}.py").is_file() or (folder / top).is_dir()}
        return {
            name: sys.modules.pop(name)
            for name, top in tops.items()
            if top in here - {"__main__"} or top.startswith("_own_")
        }

    earlier = take()
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        take()
        sys.modules.update(earlier)


def arguments(function: Any, name: str) -> tuple[str, ...]:
    """The arguments that the function asks for by name."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise InputError(f"The method {name} must be a Python function, not {type(function).__name__}.") from None
    choices = f"Name its arguments from: {', '.join(ARGUMENTS)}."
    for each in parameters:
        variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        if each.default is each.empty and not variadic and each.name not in ARGUMENTS:
            raise InputError(f"{name} has an argument {each.name!r}, which mcbench cannot fill. {choices}")
    bound = function.keywords if isinstance(function, partial) else ()
    asked = tuple(each.name for each in parameters if each.name in ARGUMENTS and each.name not in bound)
    if ("tracks" in asked) == any(array in asked for array in ARRAYS):
        raise InputError(f"{name} must take either one track's arrays, such as steps, or all the tracks. {choices}")
    if "segment" in asked and "states" not in asked:
        raise InputError(f"{name} takes segment, which is for classifiers. A classifier also takes states.")
    return asked


def describe(error: BaseException, file: str) -> str:
    """An exception on one line, with the last line of the user's file that it passed through."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    message = "".join(filter(str.isprintable, str(error).strip().partition("\n")[0]))[:200].rstrip(".")
    return f"{type(error).__name__}{f' at line {lines[-1]}' if lines else ''}{f': {message}' if message else ''}."
