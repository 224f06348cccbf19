"""The checks that every method passes, built in or a user's own."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import jax
import numpy as np

from mcbench.core.blocks import Block, padded_length
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.methods import UNLABELLED, Classifier, Estimator, Fitting, Method
from mcbench.core.quantities import Units
from mcbench.engine.backend import BACKENDS
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.dataset import Batches, DataSet
from mcbench.engine.devices import Place, choose_device
from mcbench.engine.labelling import fit_classifier, label_batch
from mcbench.engine.layout import Layout
from mcbench.engine.simulated_data import single_state_like
from mcbench.plugins.adapters import NumpyClassifier, NumpyEstimator, Plugin

_UNITS = Units(0.125, 0.02)

FAULTS = {
    "answers": "It leaves most ordinary tracks unanswered.",
    "still": "A track that never moves makes it raise an exception.",
    "neighbours": "A track's answer changes with the other tracks, or from one call to the next.",
    "padding": "Its answers change with the padding, so it must leave out the steps where mask is false.",
    "float32": "Its answers in float32 are far from those in float64.",
    "units": "Its D does not scale as length² over time.",
}


class Contract:
    """Tries a method on a sample of tracks with gaps. Each check is true if it holds."""

    def __init__(self, method: Method, dims: int = 2, states: int = 2, tracks: int = 60) -> None:
        self.method, self.states, self._classifies = method, states, isinstance(method, Classifier)
        self.errors: list[str] = []
        rng, length = (
            np.random.default_rng(0),
            max(50, 2 * method.options.get("segment", 0)) if self._classifies else 14,
        )
        tracks = min(tracks, Layout.holding(tracks, 3 * length, dims, "float64", BACKENDS["cpu"]).batch)
        self.spans = rng.geometric(0.7, (tracks, length)).astype(float)
        sizes = 4.0 ** -(np.arange(tracks) % states if self._classifies else np.zeros(tracks))
        motion = np.sqrt(2 * self.spans)[..., None] * rng.normal(size=(tracks, length, dims))
        self.steps = sizes[:, None, None] * (motion + np.diff(rng.normal(size=(tracks, length + 1, dims)), axis=1))

    @property
    def checks(self) -> dict[str, Callable[[], bool]]:
        """Those that apply. A NumPy function sees no padding or float32; a threshold or a fit may have a scale."""
        skipped = ["padding", "float32"] if isinstance(self.method, NumpyEstimator | NumpyClassifier) else ["still"]
        skipped += ["units"] * (self._classifies or self.method.fitting is not Fitting.NEVER)
        return {name: getattr(self, name) for name in FAULTS if name not in skipped}

    def answers(self) -> bool:
        return bool(np.mean(np.isfinite(self._plain[0])) >= 0.5)

    def still(self) -> bool:
        before = len(self.errors)
        self._apply(np.concatenate([0 * self.steps[:1], self.steps[:1]]), self.spans[:2])
        return len(self.errors) == before

    def neighbours(self) -> bool:
        some = slice(-len(self.steps) // 3, None)
        alone, fewer = (self._apply(self.steps[part], self.spans[part]) for part in (slice(1), some))
        return self._agree(alone, self._plain[:, :1], 0) and self._agree(fewer, self._plain[:, some], 0)

    def padding(self) -> bool:
        padded = self._apply(self.steps, self.spans, rows=padded_length(self.spans.shape[1]) + 1)
        searches = isinstance(self.method, Estimator) and self.method.searches
        return self._agree(self._plain, padded, 5e-3 if searches else 1e-12, 1e-7)

    def float32(self) -> bool:
        narrow = self._apply(self.steps, self.spans, dtype="float32")
        if self._classifies:
            return bool(np.isclose(narrow, self._plain, equal_nan=True).mean() > 0.99)
        return self._agree(narrow[0], self._plain[0], 1e-3, 1e-7)

    def units(self) -> bool:
        scaled = self._apply(8 * self.steps, self.spans, units=Units(_UNITS.length, 4 * _UNITS.frame))
        return self._agree(scaled[0] / 64, self._plain[0], 5e-3)

    def _agree(self, ours: np.ndarray, theirs: np.ndarray, atol: float, rtol: float = 0) -> bool:
        # A user's optimiser need not repeat itself to the last digit.
        return bool(np.allclose(ours, theirs, rtol, max(atol, 1e-6 * isinstance(self.method, Plugin)), equal_nan=True))

    @cached_property
    def _plain(self) -> np.ndarray:
        return self._apply(self.steps, self.spans)

    @cached_property
    def _fit(self) -> Any:
        data = _Sample(_as_batch(self.steps, self.spans, 0, "float64", _UNITS))
        if isinstance(self.method, Classifier):
            return fit_classifier(self.method, data, self.states)
        assert isinstance(self.method, Estimator)
        return self.method.fit(data)

    def _apply(
        self, steps: np.ndarray, spans: np.ndarray, rows: int = 0, dtype: str = "float64", units: Units = _UNITS
    ) -> np.ndarray:
        """[quantity, track] for an estimator, and [0, track, step] for a classifier. NaN is no answer."""
        batch = _as_batch(steps, spans, rows, dtype, units)
        with jax.default_device(choose_device("cpu")):
            if isinstance(self.method, Classifier):
                return self._label(self.method, batch)[..., : spans.shape[1]]
            assert isinstance(self.method, Estimator)
            return self._estimate(self.method, batch)

    def _label(self, method: Classifier, batch: DeviceBatch) -> np.ndarray:
        labels = batch.by_track(label_batch(method, batch, self._fit))
        if isinstance(method, NumpyClassifier):
            self.errors += filter(None, method.labels_and_fault(self._fit.parameters[0], batch)[1:])
        return np.where(labels == UNLABELLED, np.nan, labels)[None]

    def _estimate(self, method: Estimator, batch: DeviceBatch) -> np.ndarray:
        """All but D are compared as squares: near 0, a root would magnify the error of a search."""
        estimate, fault = method.apply(batch, self._fit)
        self.errors += [fault] * bool(fault)
        diffusion, *others = (batch.by_track(estimate.values[quantity.name]) for quantity in method.quantities)
        return np.array([diffusion, *map(np.square, others)], float)


class _Sample(DataSet):
    """A data set of one batch."""

    def __init__(self, batch: DeviceBatch) -> None:
        super().__init__(batch.layout.dims, 0.0, batch.units, Place(choose_device("cpu"), 1))
        self._batches = Batches(lambda _: batch, 1, 1, self.place)

    @property
    def batches(self) -> Batches:
        return self._batches

    def thinned(self, share: float) -> DataSet:
        return self

    def single_state(self, diffusion: float, variance: float) -> DataSet:
        return single_state_like(self, diffusion, variance)


def _as_batch(steps: np.ndarray, spans: np.ndarray, rows: int, dtype: str, units: Units) -> DeviceBatch:
    """Steps [track, step, dim] and spans [track, step] as one batch of at least this many rows."""
    tracks, length, dims = steps.shape
    layout = Layout.holding(tracks, max(rows, length), dims, dtype, BACKENDS["cpu"])
    missing = [(0, layout.batch - tracks), (0, layout.rows - length), (0, 0)]
    padded = (np.pad(array, missing[: array.ndim]).astype(dtype) for array in (steps, spans))
    arrays: Any = [np.moveaxis(each.reshape(layout.blocks, layout.width, *each.shape[1:]), 1, -1) for each in padded]
    arrays.append(np.zeros(layout.blocks, dtype))
    return DeviceBatch(layout, tracks, units, Block(*arrays))


@cache
def silent_faults(method: Method, dims: int, states: int) -> str:
    """The failed checks that would make a sweep's numbers wrong without showing in them."""
    with suppress(MethodError, Undetermined):  # the sweep reports these itself
        checks = Contract(method, dims, states).checks
        failed = [name for name, holds in checks.items() if name not in ("answers", "still") and not holds()]
        return " ".join(f"{method.name} fails the {name} check. {FAULTS[name]}" for name in failed)
    return ""
