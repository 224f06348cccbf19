"""A classifier with its options: what is fitted to a data set and labels it."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from mcbench.core.errors import InputError
from mcbench.core.fitting import MAX_CLASSES, Fit, Options
from mcbench.core.registry import Method
from mcbench.engine.datasets import DataSet
from mcbench.engine.parts import Part
from mcbench.numerics.runs import enforce_duration


class Variant(NamedTuple):
    """A method with the options that it reads."""

    method: Method
    options: Options

    @classmethod
    def of(cls, method: Method, options: Options) -> "Variant":
        return cls(method, Options(**{name: getattr(options, name) for name in method.options}))

    @property
    def name(self) -> str:
        """Tells it from every other variant, in any run."""
        return repr((self.method.name, self.method.digest, *self.options))

    def fit(self, data: DataSet, states: int) -> Fit:
        data.require_motion()
        return self.method.load().fit(data, states, self.options)

    def evidence(self, data: DataSet) -> dict[int, float]:
        """A score for one state, two and so on, until it falls. The highest is the method's choice."""
        if not hasattr(self.method.load(), "evidence"):
            raise InputError(f"{self.method.name} cannot choose the number of states. Give a number.")
        data.require_motion()
        scores: dict[int, float] = {}
        for states in range(1, MAX_CLASSES + 1):
            scores[states] = self.method.load().evidence(data, states, self.options)
            if scores[states] < max(scores.values()):
                break
        return scores

    def run(self, part: Part, function: Callable[..., Array], fit: Fit) -> Array:
        return (part.run_by_frame if self.method.by_frame else part.run)(function, fit.parameters)

    def label(self, part: Part, fit: Fit) -> Array:
        own = self.method.is_own
        labels = fit.parameters(part) if own else self.run(part, _narrowed(self.method.load().label), fit)
        least = self.options.min_duration
        return labels if least == 1 else part.run(enforce_duration, least, on=labels)


@functools.cache
def _narrowed(label: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *arguments: label(*arguments).astype(jnp.int8)
