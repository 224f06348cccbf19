"""A user's classifier on one data set."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.fitting import UNLABELLED, Model
from mcbench.engine import programs
from mcbench.engine.datasets import DataSet
from mcbench.engine.parts import Part

if TYPE_CHECKING:
    from mcbench.plugins.adapter import Own


class Labeller:
    """Labels every track at once, since the states' `model` and the `share` of steps labelled follow from that."""

    def __init__(self, own: "Own", function: Any, data: DataSet, states: int, segment: int) -> None:
        self._own, self._function, self._units = own, function, data.units
        self._states, self._segment = states, segment
        self._found: WeakKeyDictionary[Part, tuple[np.ndarray, list[str]]] = WeakKeyDictionary()
        moments, errors = zip(*data.map(self._moments), strict=True)
        self.errors = [error for found in errors for error in found]
        steps, spans, squares, pairs, products = np.sum(moments, axis=0)
        if not steps.any():
            raise MethodError(self.errors[0]) if self.errors else Undetermined(f"{own.method.name} labelled no step.")
        self.share = float(steps.sum() / data.census.steps)
        # The covariance-based estimate from the steps with each label.
        with np.errstate(divide="ignore", invalid="ignore"):
            product = products / (pairs * data.dims)
            diffusion = (squares / (2 * data.dims) + product * steps) / spans
        self.model = Model(diffusion, 2 * data.blur * diffusion - product, steps / steps.sum())

    def __call__(self, part: Part) -> np.ndarray:
        return self._label(part)[0]

    def errors_in(self, part: Part) -> list[str]:
        return self._label(part)[1]

    def _label(self, part: Part) -> tuple[np.ndarray, list[str]]:
        if part in self._found:
            return self._found[part]
        method, used, errors = self._own.method, part.layout.used(part.size), list[str]()
        if method.on_host:
            labels, scalars = np.full(part.block.lags.shape, np.nan), {"states": self._states, "segment": self._segment}
            answers = self._own.each(self._function, int(used), part.block, self._units, 1, errors.append, **scalars)
            for (block, track), answer in answers:
                labels[block, : len(answer), track] = answer
        else:
            program = programs.label_program(part.layout, method, self._states, self._segment)
            labels = np.asarray(program(used, part.block, np.array(self._units, part.layout.dtype)))
        labels = np.where((np.asarray(part.block.lags) > 0) & ~np.isnan(labels), labels, UNLABELLED)
        if (wrong := ~np.isin(labels, np.arange(UNLABELLED, self._states))).any():
            raise MethodError(
                f"{method.name} gave the label {labels[wrong][0]:g}. "
                f"Labels run from 0 for the fastest state to {self._states - 1}, and -1 means none."
            )
        self._found[part] = labels.astype(np.int8), errors[:1]
        return self._found[part]

    def _moments(self, part: Part) -> tuple[np.ndarray, list[str]]:
        """For each label: steps, their frames and squares, pairs of neighbours and their products."""
        (labels, errors), used = self._label(part), part.layout.used(part.size)
        labels, steps, lags = (np.asarray(array)[:used] for array in (labels, part.block.steps, part.block.lags))
        paired = np.where(labels[:, 1:] == labels[:, :-1], labels[:, 1:], UNLABELLED)

        def total(codes: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
            return np.bincount(codes.ravel() + 1, None if values is None else values.ravel(), self._states + 1)[1:]

        squares, products = (steps**2).sum(axis=2), (steps[:, 1:] * steps[:, :-1]).sum(axis=2)
        sums = total(labels), total(labels, lags), total(labels, squares), total(paired), total(paired, products)
        return np.array(sums, float), errors
