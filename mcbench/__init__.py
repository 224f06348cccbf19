"""A Monte Carlo engine for single-molecule tracking.

Public names load on first use, so importing the package does not import JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcbench.core.errors import InputError
from mcbench.core.version import __version__

if TYPE_CHECKING:
    from mcbench.analysis.one_state import fit_common, goodness_of_fit
    from mcbench.analysis.states import fit_cdf
    from mcbench.api.check import check
    from mcbench.api.classify import classify
    from mcbench.api.compare import compare
    from mcbench.api.correctness import correctness
    from mcbench.api.design import design
    from mcbench.api.estimate import estimate
    from mcbench.api.plot import plot
    from mcbench.api.precision import precision
    from mcbench.api.read import inspect, read
    from mcbench.api.reproduce import reproduce
    from mcbench.api.score import score
    from mcbench.api.simulate import simulate
    from mcbench.api.state_images import state_images
    from mcbench.api.sweep import sweep
    from mcbench.config.experiment import Experiment
    from mcbench.core.errors import Undetermined
    from mcbench.core.tracks import Tracks
    from mcbench.io.results import load
    from mcbench.sweeps.spec import Spec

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
    "inspect": "api.read",
    "fit_common": "analysis.one_state",
    "goodness_of_fit": "analysis.one_state",
    "Experiment": "config.experiment",
    "Spec": "sweeps.spec",
    "Tracks": "core.tracks",
    "load": "io.results",
    "Undetermined": "core.errors",
    "fit_cdf": "analysis.states",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mcbench' has no attribute {name!r}")
    return getattr(import_module("mcbench." + _MODULES.get(name, f"api.{name}")), name)


def __dir__() -> list[str]:
    return __all__
