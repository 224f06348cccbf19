"""Tells whether a user's function has changed, so that work saved for it is reused only while it holds."""

import hashlib
import inspect
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_CLASS_NOISE = ("__dict__", "__weakref__", "__module__", "__slotnames__")


def digest(function: Any) -> str:
    """Changes with the function's code, the values and helpers that it uses, and its libraries' versions."""
    return hashlib.sha256(repr(list(_describe_value(function, {}))).encode()).hexdigest()


def _describe_value(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    if value is None or isinstance(value, str | bytes | int | float):
        yield value
    elif id(value) not in seen:
        seen[id(value)] = value
        for part in _parts(value):
            yield from _describe_value(part, seen)
        yield type(value).__name__


def _parts(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, ModuleType):
        package = sys.modules.get(value.__name__.partition(".")[0])
        file = Path(getattr(value, "__file__", None) or "")
        own = file.is_file() and not _is_library(str(file))
        return [value.__name__, file.read_bytes() if own else str(getattr(package, "__version__", ""))]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        return [value.__qualname__, *(member for key, member in vars(value).items() if key not in _CLASS_NOISE)]
    return _object_parts(value)


def _function_parts(function: FunctionType) -> list[Any]:
    def names(code: CodeType) -> list[str]:
        return [
            *code.co_names,
            *(name for each in code.co_consts if isinstance(each, CodeType) for name in names(each)),
        ]

    code = function.__code__
    if _is_library(code.co_filename):
        return [code, sys.modules.get(function.__module__), getattr(function, "__wrapped__", None)]
    used = [function.__globals__.get(name) for name in names(code)]
    # A module that is imported inside the function is a name in its code, and no global.
    beside = [Path(code.co_filename).with_name(f"{name}.py") for name in names(code) if name.isidentifier()]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    sources = [path.read_bytes() for path in beside if path.is_file()]
    return [code, function.__defaults__, function.__kwdefaults__, used, enclosed, sources]


def _object_parts(value: Any) -> list[Any]:
    if wrapped := getattr(value, "__wrapped__", None):
        return [wrapped]
    try:
        if hasattr(value, "__array__"):
            array = value.__array__()
            return [array.tolist() if array.dtype == object else array.tobytes(), str(array.dtype), array.shape]
        if not _is_library(getattr(sys.modules.get(type(value).__module__), "__file__", None) or ""):
            return [type(value), vars(value)]
        return [pickle.dumps(value)]
    except Exception:
        # With an address in it this differs between runs, which costs time but never mixes two functions up.
        return [repr(value)]


def _is_library(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file or file.startswith(sysconfig.get_path("stdlib"))
