"""Tells whether a user's function has changed, so that work saved for it is reused only while it holds."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from mcbench.plugins.loading import is_library, is_users

_CLASS_NOISE = ("__dict__", "__weakref__", "__module__", "__slotnames__")


def digest(function: Any) -> str:
    """Changes with the function's code and attributes, the values and helpers it uses, and libraries' versions."""
    return hashlib.sha256(repr(list(_describe_value(function, {}))).encode()).hexdigest()


def modules_of(function: Any) -> set[ModuleType]:
    """The user's own imported modules that the function needs."""
    seen: dict[int, Any] = {}
    list(_describe_value(function, seen))
    names = (
        each.__name__ if inspect.ismodule(each) else getattr(each, "__module__", None) for _, each in seen.values()
    )
    found = (sys.modules.get(name) for name in names if isinstance(name, str) and name != "__main__")
    return {module for module in found if module and is_users(module)}


def _describe_value(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    if value is None or isinstance(value, str | bytes | int | float):
        yield value
    elif id(value) in seen:
        yield "again", seen[id(value)][0]
    else:
        # Equal tuples and code may or may not be one object, which must not show.
        if not isinstance(value, tuple | frozenset | CodeType):
            seen[id(value)] = len(seen), value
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
        if is_users(value):
            return [value.__name__, *(item for item in vars(value).items() if not item[0].startswith("__"))]
        return [value.__name__, str(getattr(sys.modules.get(value.__name__.partition(".")[0]), "__version__", ""))]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        members = (member for key, member in vars(value).items() if key not in _CLASS_NOISE)
        is_installed = value.__module__ == "builtins" or is_library(
            getattr(sys.modules.get(value.__module__), "__file__", None) or ""
        )
        return [value.__qualname__, *([sys.modules[value.__module__]] if is_installed else [value.__bases__, *members])]
    return _object_parts(value)


def _function_parts(function: FunctionType) -> list[Any]:
    def names(code: CodeType) -> list[str]:
        return [
            *code.co_names,
            *(name for each in code.co_consts if isinstance(each, CodeType) for name in names(each)),
        ]

    code, enclosed = function.__code__, []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet filled
            enclosed.append(cell.cell_contents)
    own = [code, function.__defaults__, function.__kwdefaults__, enclosed]
    if is_library(code.co_filename):
        return [*own, sys.modules.get(function.__module__), getattr(function, "__wrapped__", None)]
    # A module that is imported inside the function is a name in its code, and no global.
    beside = [Path(code.co_filename).with_name(f"{name}.py") for name in names(code) if name.isidentifier()]
    return [
        *own,
        vars(function),
        [function.__globals__.get(name) for name in names(code)],
        [path.read_bytes() for path in beside if path.is_file()],
    ]


def _object_parts(value: Any) -> list[Any]:
    if wrapped := getattr(value, "__wrapped__", None):
        return [wrapped]
    try:
        if hasattr(value, "__array__"):
            array = value.__array__()
            return [array.tolist() if array.dtype == object else array.tobytes(), str(array.dtype), array.shape]
        if not is_library(getattr(sys.modules.get(type(value).__module__), "__file__", None) or ""):
            return [type(value), vars(value)]
        return [pickle.dumps(value)]
    except Exception:
        # With an address in it this differs between runs, which costs time but never mixes two functions up.
        return [repr(value)]
