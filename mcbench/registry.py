"""The names of methods and papers. Their modules load on first use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from mcbench.errors import InputError, require_known


@dataclass(frozen=True)
class Method:
    """A function from a `Block` to an `Estimate`.

    A limit is no estimator: it also takes the block's `Truth`, and gives the least standard
    deviation of D, over the true D, that an unbiased estimator can have on each track.
    """

    name: str
    function: str  # module:attribute
    summary: str
    min_steps: int = 2
    is_limit: bool = False
    approximates: bool = False  # takes a `tolerance`, which the engine can tighten

    def load(self) -> Callable[..., Any]:
        module, attribute = self.function.split(":")
        return getattr(import_module(module), attribute)


METHODS = {
    method.name: method
    for method in (
        Method("mle1", "mcbench.estimators.mle1:estimate", "ignores localisation error and blur"),
        Method("mle2", "mcbench.estimators.mle2:estimate", "fits D and σ by the exact likelihood", approximates=True),
        Method("olsf", "mcbench.estimators.olsf:estimate", "fits a line to the first MSD points", min_steps=4),
        Method("cve", "mcbench.estimators.cve:estimate", "is unbiased, and may give a negative D"),
        Method("bound", "mcbench.estimators.bound:relative_deviation", "is the Cramér-Rao bound", is_limit=True),
    )
}

PAPERS = {"shuang": "mcbench.papers.shuang"}


def find_methods(names: str | Iterable[str]) -> tuple[Method, ...]:
    """The methods named in a list or in comma-separated text, each once."""
    if isinstance(names, str):
        names = [name for name in names.split(",") if name.strip()]
    if not isinstance(names, Iterable) or not (names := list(names)):
        raise InputError(f"methods must list at least one of: {', '.join(METHODS)}.")
    return tuple(dict.fromkeys(METHODS[require_known(name, METHODS, "method")] for name in names))


def load_paper(name: str) -> ModuleType:
    """A module with `TITLE`, `TRACKS`, `compute` and `draw`."""
    return import_module(PAPERS[require_known(name, PAPERS, "paper")])
