"""The names of methods and papers. Their modules load on first use."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mcbench.core.errors import InputError, require_known


@dataclass(frozen=True)
class Method:
    """A module's name, and what the engine must know about it.

    An estimator's module has `estimate(block)`, and a classifier's has `fit` and `label`. A limit is
    the best that any method can do, and is given the truth: a limit on D has `relative_deviation(block, truth)`.
    """

    name: str
    module: str
    summary: str
    is_classifier: bool = False
    is_limit: bool = False
    min_steps: int = 2  # that an estimator needs in a track
    approximates: bool = False  # `estimate` takes a `tolerance`, which the engine can tighten
    intervals: bool = False  # `estimate` gives them if it is called with `intervals=True`
    has_fit: bool = False  # an estimator with `fit(data)`, whose result `estimate` takes after the block
    options: tuple[str, ...] = ()  # the `Options` that a classifier reads
    by_frame: bool = False  # labels blocks that have a row for each frame
    always_fits: bool = False  # has no use for the true parameters
    function: Any = field(default=None, compare=False, repr=False)  # a user's own; `module` then says where it is from
    arguments: tuple[str, ...] = ()  # that the function asks for
    digest: str = ""  # of the function

    @property
    def is_own(self) -> bool:
        return self.function is not None

    @property
    def on_host(self) -> bool:
        """Whether it is plain Python, which JAX cannot trace."""
        return self.is_own and "mask" not in self.arguments

    def load(self) -> Any:
        """The method's module, or for a user's function an object that stands in for one."""
        return import_module("mcbench.plugins.adapter").Own(self) if self.is_own else import_module(self.module)


Named = str | Method | Callable[..., Any]
Methods = Named | Iterable[Named] | Mapping[str, Named]
"""Names, `file.py:function` or functions. A mapping gives each its name in tables."""


def _estimator(name: str, summary: str, **traits: Any) -> Method:
    return Method(name, f"mcbench.estimators.{name}", summary, **traits)


def _classifier(name: str, summary: str, *options: str, **traits: Any) -> Method:
    return Method(name, f"mcbench.classifiers.{name}", summary, True, options=(*options, "min_duration"), **traits)


_LIKELIHOOD: dict[str, Any] = {"approximates": True, "intervals": True}
_SWITCHING = ("sigma_model", "outliers", "history")

METHODS = {
    method.name: method
    for method in (
        _estimator("mle1", "ignores localisation error and blur"),
        _estimator("mle2", "fits D and σ by the exact likelihood", **_LIKELIHOOD),
        _estimator("olsf", "fits a line to the first MSD points", min_steps=4),
        _estimator("cve", "is unbiased, and may give a negative D"),
        _estimator("pooled", "fits one σ to all tracks, then each one's D", has_fit=True, **_LIKELIHOOD),
        _estimator(
            "population",
            "leans on the distribution of D over all tracks",
            has_fit=True,
            always_fits=True,
            min_steps=1,
            **_LIKELIHOOD,
        ),
        _estimator("bound", "is the Cramér-Rao bound", is_limit=True),
        _classifier("msd", "takes the slope of each window's MSD", "segment", "lags", "share"),
        _classifier("confinement", "takes the variance of distances to each window's middle", "segment", "share"),
        _classifier("gyration", "takes the spread of each window's positions", "segment", "share"),
        _classifier("mle", "takes the likeliest state for each window's steps", "segment"),
        _classifier("vbspt", "fits a hidden Markov model to the steps", always_fits=True),
        _classifier("switching", "models the states, error, blur, gaps and loss", *_SWITCHING, by_frame=True),
        Method("ceiling", "mcbench.classifiers.ceiling", "is the best possible", True, is_limit=True, by_frame=True),
    )
}
ESTIMATORS = {name: method for name, method in METHODS.items() if not method.is_classifier}
CLASSIFIERS = {name: method for name, method in METHODS.items() if method.is_classifier}

PAPERS = {name: f"mcbench.papers.{name}" for name in ("shuang", "bosch", "maps", "beyond")}


def find_methods(given: Methods, among: Mapping[str, Method] = METHODS) -> tuple[Method, ...]:
    """The methods in a list, a mapping or comma-separated text, each once. Users' own must be of a kind in `among`."""
    if isinstance(given, str):
        given = [name for name in given.split(",") if name.strip()]
    if isinstance(given, Mapping):
        found = [_find(each, among, str(name)) for name, each in given.items()]
    else:
        found = [_find(each, among) for each in (given if isinstance(given, Iterable) else [given])]
    if not found:
        raise InputError(f"methods must list at least one of: {', '.join(among)}.")
    methods = tuple(dict.fromkeys(found))
    names = [method.name for method in methods]
    for method in methods:
        if method.is_own and (method.name in METHODS or names.count(method.name) > 1):
            raise InputError(f"Two methods are called {method.name}. Rename one, or give methods as {{name: method}}.")
        if all(method.is_classifier != known.is_classifier for known in among.values()):
            kind = "a classifier, since it takes" if method.is_classifier else "an estimator, since it does not take"
            raise InputError(f"{method.name} is {kind} states, so it cannot be used here.")
    return methods


def find_method(name: Methods, among: Mapping[str, Method]) -> Method:
    """One method that can run on given tracks, which a limit cannot."""
    found = find_methods(name, {known: method for known, method in among.items() if not method.is_limit})
    if len(found) > 1:
        raise InputError(f"Give one method, not {len(found)}.")
    return found[0]


def _find(given: Any, among: Mapping[str, Method], name: str = "") -> Method:
    if isinstance(given, Method):
        return given
    text = str(given).strip()
    if text.lower() in METHODS:
        if name.lower() not in ("", text.lower()):
            raise InputError(f"{text} is built in, and cannot be called {name}.")
        return among[require_known(text, among, "method")]
    from mcbench.plugins import loading as plugins

    if callable(given):
        return _own(name or getattr(given, "__name__", type(given).__name__), "a Python session", given)
    if ".py" in text.lower():
        file, _, function = text.rpartition(":")
        if not file.lower().endswith(".py"):
            raise InputError(f"Say which function of {text} to run, as in my_file.py:function.")
        path = Path(file).expanduser().absolute()
        loaded = plugins.load(f"{path}:{function}", lambda: plugins.from_file(path, function))
        return _own(name or f"{path.name}:{function}", f"the file {path}", loaded)
    points = plugins.installed()
    point = points[require_known(given, [*among, *points], "method")]
    return _own(name or point.name.lower(), f"the entry point {point.value}", plugins.load(point.value, point.load))


def _own(name: str, source: str, function: Any) -> Method:
    """What the function asks for says what it is: see docs/own-methods.md."""
    from mcbench.plugins import fingerprint
    from mcbench.plugins import loading as plugins

    # Names go into tables and figures, where other characters would start a formula.
    if not re.fullmatch(r"[\w<][\w .:<>()+=-]{0,79}", name):
        raise InputError(f"{name!r} cannot be a method's name. Use up to 80 letters, digits and _ . : - ( ).")
    asked = plugins.arguments(function, name)
    classifies, fits = "states" in asked, "tracks" in asked
    return Method(
        name,
        source,
        "is your own method",
        classifies,
        has_fit=fits and not classifies,
        options=("segment",) * ("segment" in asked) + ("min_duration",) * classifies,
        always_fits=fits,
        function=function,
        arguments=asked,
        digest=fingerprint.digest(function),
    )


def load_paper(name: str) -> ModuleType:
    """A module with `TITLE`, `TRACKS`, `compute` and `draw`."""
    return import_module(PAPERS[require_known(name, PAPERS, "paper")])
