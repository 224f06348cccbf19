"""From what a user calls a method to the method: a built-in name, `file.py:function`, an entry point or a function."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.core.errors import InputError, require_known
from mcbench.core.methods import Classifier, Method
from mcbench.estimators.registry import ESTIMATORS
from mcbench.plugins import fingerprint, loading
from mcbench.plugins.adapters import Plugin, adapt
from mcbench.plugins.function import UserFunction

METHODS: dict[str, Method] = {**ESTIMATORS, **CLASSIFIERS}

Named = str | Method | Callable[..., Any]
Methods = Named | Iterable[Named] | Mapping[str, Named]
"""Names, `file.py:function` or functions. A mapping gives each its name in tables."""

Kind = TypeVar("Kind", bound=Method)


def find_methods(named: Methods, among: Mapping[str, Kind]) -> tuple[Kind, ...]:
    """The methods in a list, a mapping or comma-separated text, each once. Users' own must be of a kind in `among`."""
    if isinstance(named, str):
        named = [name for name in named.split(",") if name.strip()]
    if isinstance(named, Mapping):
        listed = [_find(each, among, str(name)) for name, each in named.items()]
    else:
        listed = [_find(each, among) for each in (named if isinstance(named, Iterable) else [named])]
    if not listed:
        raise InputError(f"methods must list at least one of: {', '.join(among)}.")
    methods = tuple(dict.fromkeys(listed))
    names = [method.name for method in methods]
    for method in methods:
        if names.count(method.name) > 1 or (isinstance(method, Plugin) and method.name in METHODS):
            raise InputError(f"Two methods are called {method.name}. Rename one, or give methods as {{name: method}}.")
        classifies = isinstance(method, Classifier)
        if all(classifies != isinstance(known, Classifier) for known in among.values()):
            kind = "a classifier, since it takes" if classifies else "an estimator, since it does not take"
            raise InputError(f"{method.name} is {kind} states, so it cannot be used here.")
    return methods


def find_method(named: Methods, among: Mapping[str, Kind]) -> Kind:
    """One method that can run on users' tracks, which a limit cannot."""
    methods = find_methods(named, {name: method for name, method in among.items() if not method.is_limit})
    if len(methods) > 1:
        raise InputError(f"Give one method, not {len(methods)}.")
    return methods[0]


def renewed(method: Kind, overwrite: bool) -> Kind:
    """To overwrite a run, a user's method is taken as it is now: it may have changed in ways that no digest shows."""
    if not (overwrite and isinstance(method, Plugin)):
        return method
    user = replace(method.user, digest=fingerprint.digest(method.user.function), renewal=uuid4().hex)
    return replace(method, user=user)


def _find(named: Any, among: Mapping[str, Method], name: str = "") -> Any:
    if isinstance(named, Method):
        return named
    text = str(named).strip()
    if text.lower() in METHODS:
        if name.lower() not in ("", text.lower()):
            raise InputError(f"{text} is built in, and cannot be called {name}.")
        return among[require_known(text, among, "method")]
    if callable(named):
        return _adapted(name or getattr(named, "__name__", type(named).__name__), "a Python session", named)
    if ".py" in text.lower():
        file, _, function = text.rpartition(":")
        if not file.lower().endswith(".py"):
            raise InputError(f"Say which function of {text} to run, as in my_file.py:function.")
        path = Path(file).expanduser().absolute()
        loaded = loading.load(f"{path}:{function}", lambda: loading.from_file(path, function))
        return _adapted(name or f"{path.name}:{function}", f"the file {path}", loaded)
    points = loading.installed()
    point = points[require_known(named, [*among, *points], "method")]
    return _adapted(name or point.name.lower(), f"the entry point {point.value}", loading.load(point.value, point.load))


def _adapted(name: str, source: str, function: Any) -> Plugin:
    # Names go into tables and figures, where other characters would start a formula.
    if not re.fullmatch(r"[\w<][\w .:<>()+=-]{0,79}", name):
        raise InputError(f"{name!r} cannot be a method's name. Use up to 80 letters, digits and _ . : - ( ).")
    arguments = loading.arguments(function, name)
    return adapt(UserFunction(name, source, fingerprint.digest(function), arguments, function))
