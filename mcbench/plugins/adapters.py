"""Users' functions behind the interfaces of built-in methods, so that nothing else need tell them apart."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mcbench.config.parameters import OPTIONS
from mcbench.core.blocks import Block
from mcbench.core.data import Batch, Data, StoredBatch
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.estimates import Estimate
from mcbench.core.methods import UNLABELLED, Answers, Classifier, Estimator, Fit, Fitting, Method
from mcbench.core.model import Model
from mcbench.core.quantities import DIFFUSION, Units
from mcbench.plugins.function import UserFunction


@dataclass(frozen=True, kw_only=True)
class Plugin(Method):
    user: UserFunction

    summary, needs_even_times = "is your own method", True

    @property
    def name(self) -> str:
        return self.user.name

    @property
    def digest(self) -> str:
        return self.user.digest

    @property
    def fitting(self) -> Fitting:
        return Fitting.ALWAYS if "tracks" in self.user.arguments else Fitting.NEVER

    @property
    def options(self) -> dict[str, Any]:
        return {}


def adapt(user: UserFunction) -> Plugin:
    """What the function asks for says what it is."""
    if "states" in user.arguments:
        return JaxClassifier(user=user) if "mask" in user.arguments else NumpyClassifier(user=user)
    return JaxEstimator(user=user) if "mask" in user.arguments else NumpyEstimator(user=user)


@dataclass(frozen=True, kw_only=True)
class JaxEstimator(Plugin, Estimator[Any]):
    def estimate(self, block: Block, parameters: Units) -> Estimate:
        return _in_blocks(self.user.trace(block, parameters, _checked_estimate), parameters)

    def apply(self, batch: Batch, parameters: None) -> Answers:
        return super().apply(batch, batch.units)


@dataclass(frozen=True, kw_only=True)
class NumpyEstimator(Plugin, Estimator[UserFunction | None]):
    def fit(self, data: Data) -> UserFunction:
        return self.user.fitted(data)

    def estimate(self, block: Block, parameters: UserFunction | None) -> Estimate:
        raise MethodError(f"{self.name} does not take mask, so JAX cannot trace it.")

    def apply(self, batch: Batch, parameters: UserFunction | None) -> Answers:
        block, user = batch.block, parameters or self.user
        answers, fault = user.each(block, batch.size, batch.units, self.min_steps, _checked_estimate)
        values = np.full((2, len(block.spans), block.spans.shape[-1]), np.nan)
        for position, answer in answers.items():
            values[:, *position] = answer
        estimate = _in_blocks(values, batch.units)
        for name, each in estimate.values.items():
            # A wild answer must not overflow float32, and so pass for a failure.
            estimate.values[name] = np.where(np.isinf(each), each, each.clip(-1e30, 1e30)).astype(block.spans.dtype)
        return Answers(estimate, fault)


@dataclass(frozen=True, eq=False)
class Labels:
    """A user's classifier on one data set. It is called once for a batch, however often its labels are needed."""

    user: UserFunction
    states: int
    by_batch: WeakKeyDictionary[StoredBatch, tuple[np.ndarray, str]] = field(default_factory=WeakKeyDictionary)


@dataclass(frozen=True, kw_only=True)
class PluginClassifier(Plugin, Classifier[tuple[Labels, float]]):
    """Its fit labels every track, since the states' model and the share of steps labelled follow from that."""

    segment: int = OPTIONS["segment"].default

    @property
    def options(self) -> dict[str, Any]:
        return ({"segment": self.segment} if "segment" in self.user.arguments else {}) | {
            "min_duration": self.min_duration
        }

    def fit(self, data: Data, states: int) -> Fit[tuple[Labels, float]]:
        labels = Labels(self.user.fitted(data, states=states, segment=self.segment), states)
        moments, faults = zip(*data.map(partial(self._moments, labels)), strict=True)
        fault, (steps, frames, squares, pairs, products) = next(filter(None, faults), ""), np.sum(moments, axis=0)
        if not steps.any():
            raise MethodError(fault) if fault else Undetermined(f"{self.name} labelled no step.")
        # The covariance-based estimate from the steps with each label.
        with np.errstate(divide="ignore", invalid="ignore"):
            product = products / (pairs * data.dims)
            diffusion = (squares / (2 * data.dims) + product * steps) / frames
        model = Model(diffusion, 2 * data.blur * diffusion - product, steps / steps.sum())
        return Fit((labels, float(steps.sum() / data.census.steps)), model, (fault,) * bool(fault), fault=fault)

    def label(self, batch: StoredBatch, parameters: tuple[Labels, float]) -> Any:
        return self.labels_and_fault(parameters[0], batch)[0]

    def labelled_share(self, data: Data, parameters: tuple[Labels, float]) -> float:
        return parameters[1]

    def labels_and_fault(self, labels: Labels, batch: StoredBatch) -> tuple[np.ndarray, str]:
        if batch not in labels.by_batch:
            answers, fault = self._answers(labels, batch)
            answers = np.where((np.asarray(batch.block.spans) > 0) & ~np.isnan(answers), answers, UNLABELLED)
            if (wrong := ~np.isin(answers, np.arange(UNLABELLED, labels.states))).any():
                raise MethodError(
                    f"{self.name} gave the label {answers[wrong][0]:g}. "
                    f"Labels run from 0 for the fastest state to {labels.states - 1}, and -1 means none."
                )
            labels.by_batch[batch] = answers.astype(np.int8), fault
        return labels.by_batch[batch]

    @abstractmethod
    def _answers(self, labels: Labels, batch: StoredBatch) -> tuple[np.ndarray, str]:
        """What the function gave each step, as floats, and its first exception."""

    def _moments(self, labels: Labels, batch: StoredBatch) -> tuple[np.ndarray, str]:
        """For each label: steps, their frames and squares, pairs of neighbours and their products."""
        (states, fault), used = self.labels_and_fault(labels, batch), -(-batch.size // batch.block.spans.shape[-1])
        states, steps, spans = (np.asarray(array)[:used] for array in (states, batch.block.steps, batch.block.spans))
        paired = np.where(states[:, 1:] == states[:, :-1], states[:, 1:], UNLABELLED)

        def total(codes: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
            return np.bincount(codes.ravel() + 1, None if values is None else values.ravel(), labels.states + 1)[1:]

        squares, products = (steps**2).sum(axis=2), (steps[:, 1:] * steps[:, :-1]).sum(axis=2)
        sums = total(states), total(states, spans), total(states, squares), total(paired), total(paired, products)
        return np.array(sums, float), fault


class JaxClassifier(PluginClassifier):
    def _answers(self, labels: Labels, batch: StoredBatch) -> tuple[np.ndarray, str]:
        return np.asarray(batch.run(_label_kernel(labels.user, labels.states, self.segment), batch.units)), ""


class NumpyClassifier(PluginClassifier):
    def _answers(self, labels: Labels, batch: StoredBatch) -> tuple[np.ndarray, str]:
        block, scalars = batch.block, {"states": labels.states, "segment": self.segment}
        answers, fault = labels.user.each(block, batch.size, batch.units, 1, _checked_labels, **scalars)
        states = np.full(block.spans.shape, np.nan)
        for (index, track), answer in answers.items():
            states[index, : len(answer), track] = answer
        return states, fault


@cache
def _label_kernel(user: UserFunction, states: int, segment: int) -> Any:
    return partial(user.trace, check=_checked_labels, states=states, segment=segment)


def _checked_estimate(xp: Any, answer: Any, _steps: int, dtype: Any) -> list[Any]:
    values = [xp.asarray(each, dtype) for each in (answer if isinstance(answer, tuple) else (answer, np.nan))]
    if len(values) != 2 or any(value.size != 1 for value in values):
        raise TypeError("it must return D, or (D, sigma), as single numbers. A classifier takes states")
    return [value.reshape(()) for value in values]


def _checked_labels(xp: Any, answer: Any, steps: int, dtype: Any) -> Any:
    labels = xp.asarray(answer, dtype)
    if labels.shape not in ((steps,), (steps + 1,)):
        raise TypeError("it must return a label for each step, or for each position")
    return labels[:steps]


def _in_blocks(answers: Any, units: Units) -> Estimate:
    diffusion, sigma = answers
    return Estimate({"diffusion": diffusion / units.of(DIFFUSION.unit), "sigma": sigma.clip(0) / units.length}, {})
