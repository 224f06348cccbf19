"""Whether one sweep only adds to another, so that it may take over the other's folder."""

import operator
from collections.abc import Callable
from typing import Any

from mcbench.config.experiment import Experiment
from mcbench.config.parameters import OPTIONS

_GROWS: dict[str, Callable[[Any, Any], bool]] = {
    "methods": lambda old, new: set(old) <= set(new),
    "target_mcse": operator.ge,
    **dict.fromkeys(("tracks", "replicates", "coverage", "max_tracks"), operator.le),
}


def adds_to(old: dict[str, Any], new: dict[str, Any], key: str) -> bool:
    """Whether the new spec's value of a key leaves it answering all that the old one did."""
    if "sweep" not in old or "sweep" not in new:
        return False
    if key in ("experiment", "sweep"):
        names = {*old["experiment"], *old["sweep"], *new["experiment"], *new["sweep"]}
        return all(_values(old, name) <= _values(new, name) for name in names if name in {*old[key], *new[key]})
    if key not in old or key not in new:
        return key not in old or key in new["sweep"]
    return key in _GROWS and _GROWS[key](old[key], new[key])


def _values(spec: dict[str, Any], name: str) -> set[str]:
    default = getattr(Experiment, name, OPTIONS[name].default if name in OPTIONS else spec.get(name))
    return set(map(repr, spec["sweep"].get(name) or [spec["experiment"].get(name, default)]))
