"""A Monte Carlo engine for single-molecule tracking.

Public names load on first use, so importing the package does not import JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcbench.core.errors import InputError, Undetermined
from mcbench.core.version import __version__

if TYPE_CHECKING:
    from mcbench.analysis.one_state import CommonFit, GoodnessOfFit
    from mcbench.analysis.per_step import CdfFit
    from mcbench.api.check import Checked, check
    from mcbench.api.classify import Classification, classify
    from mcbench.api.compare import Comparison, compare
    from mcbench.api.correctness import Correctness, correctness
    from mcbench.api.design import Design, design
    from mcbench.api.estimate import Estimates, estimate
    from mcbench.api.fits import fit_cdf, fit_common, goodness_of_fit
    from mcbench.api.plot import plot
    from mcbench.api.precision import Precision, precision
    from mcbench.api.read import Inspection, inspect, read
    from mcbench.api.reproduce import reproduce
    from mcbench.api.score import Scored, score
    from mcbench.api.simulate import simulate
    from mcbench.api.state_images import state_images
    from mcbench.api.sweep import sweep
    from mcbench.config.experiment import Experiment
    from mcbench.core.tracks import Tracks
    from mcbench.io.results import Results, load
    from mcbench.sweeps.spec import Spec

__all__ = [
    "CdfFit",
    "Checked",
    "Classification",
    "CommonFit",
    "Comparison",
    "Correctness",
    "Design",
    "Estimates",
    "Experiment",
    "GoodnessOfFit",
    "InputError",
    "Inspection",
    "Precision",
    "Results",
    "Scored",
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

_NAMES_BY_MODULE = {
    "analysis.one_state": ("CommonFit", "GoodnessOfFit"),
    "analysis.per_step": ("CdfFit",),
    "api.check": ("Checked", "check"),
    "api.classify": ("Classification", "classify"),
    "api.compare": ("Comparison", "compare"),
    "api.correctness": ("Correctness", "correctness"),
    "api.design": ("Design", "design"),
    "api.estimate": ("Estimates", "estimate"),
    "api.fits": ("fit_cdf", "fit_common", "goodness_of_fit"),
    "api.plot": ("plot",),
    "api.precision": ("Precision", "precision"),
    "api.read": ("Inspection", "inspect", "read"),
    "api.reproduce": ("reproduce",),
    "api.score": ("Scored", "score"),
    "api.simulate": ("simulate",),
    "api.state_images": ("state_images",),
    "api.sweep": ("sweep",),
    "config.experiment": ("Experiment",),
    "core.tracks": ("Tracks",),
    "io.results": ("Results", "load"),
    "sweeps.spec": ("Spec",),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"mcbench.{module}"), name)
    raise AttributeError(f"module 'mcbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
