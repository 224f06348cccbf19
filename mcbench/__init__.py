"""A Monte Carlo engine for single-molecule tracking.

Public names load on first use, so importing the package does not import JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcbench.errors import InputError
from mcbench.version import __version__

if TYPE_CHECKING:
    from mcbench.analysis.check import check
    from mcbench.analysis.classify import classify
    from mcbench.analysis.compare import compare
    from mcbench.analysis.correctness import correctness
    from mcbench.analysis.design import design
    from mcbench.analysis.estimate import estimate
    from mcbench.analysis.plot import plot
    from mcbench.analysis.precision import precision
    from mcbench.analysis.read import inspect, read
    from mcbench.analysis.reproduce import reproduce
    from mcbench.analysis.score import score
    from mcbench.analysis.simulate import simulate
    from mcbench.analysis.state_images import state_images
    from mcbench.analysis.study.one_state import fit_common, goodness_of_fit
    from mcbench.analysis.study.states import fit_cdf
    from mcbench.analysis.sweep import sweep
    from mcbench.experiment import Experiment
    from mcbench.fitting import Undetermined
    from mcbench.io.results import load
    from mcbench.spec import Spec
    from mcbench.tracks import Tracks

__all__ = [
    "Experiment",
    "InputError",
    "Spec",
    "Tracks",
    "Undetermined",
    "__version__",
    "check",
    "classify",
    "compare",
    "correctness",
    "design",
    "estimate",
    "fit_cdf",
    "fit_common",
    "goodness_of_fit",
    "inspect",
    "load",
    "plot",
    "precision",
    "read",
    "reproduce",
    "score",
    "simulate",
    "state_images",
    "sweep",
]

_MODULES = {
    "inspect": "analysis.read",
    "fit_common": "analysis.study.one_state",
    "goodness_of_fit": "analysis.study.one_state",
    "Experiment": "experiment",
    "Spec": "spec",
    "Tracks": "tracks",
    "load": "io.results",
    "Undetermined": "fitting",
    "fit_cdf": "analysis.study.states",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mcbench' has no attribute {name!r}")
    return getattr(import_module("mcbench." + _MODULES.get(name, f"analysis.{name}")), name)


def __dir__() -> list[str]:
    return __all__
