"""The names of methods and papers. Their modules load on first use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from mcbench.errors import InputError, require_known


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

    def load(self) -> ModuleType:
        return import_module(self.module)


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


def find_methods(names: str | Iterable[str], among: Mapping[str, Method] = METHODS) -> tuple[Method, ...]:
    """The methods named in a list or in comma-separated text, each once."""
    if isinstance(names, str):
        names = [name for name in names.split(",") if name.strip()]
    if not isinstance(names, Iterable) or not (names := list(names)):
        raise InputError(f"methods must list at least one of: {', '.join(among)}.")
    return tuple(dict.fromkeys(among[require_known(name, among, "method")] for name in names))


def find_method(name: Any, among: Mapping[str, Method]) -> Method:
    """One method that can run on given tracks, which a limit cannot."""
    found = find_methods(name if isinstance(name, str) else [name], {n: m for n, m in among.items() if not m.is_limit})
    if len(found) > 1:
        raise InputError(f"Give one method, not {len(found)}.")
    return found[0]


def load_paper(name: str) -> ModuleType:
    """A module with `TITLE`, `TRACKS`, `compute` and `draw`."""
    return import_module(PAPERS[require_known(name, PAPERS, "paper")])
