"""The checks that every method passes, built in or a user's own."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import jax
import numpy as np

from mcbench.core.blocks import Block, padded_length
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.fitting import UNLABELLED, Options
from mcbench.core.registry import Method
from mcbench.engine import programs
from mcbench.engine.batches import by_track
from mcbench.engine.datasets import DataSet, Source
from mcbench.engine.devices import choose_device
from mcbench.engine.layout import Layout
from mcbench.engine.parts import Part
from mcbench.engine.variants import Variant
from mcbench.sweeps.spec import Spec

_UNITS = 0.125, 0.02  # the sample's length in µm, and a frame in s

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

    def __init__(self, method: Method, dims: int = 2, states: int = 2, segment: int = 7, tracks: int = 60) -> None:
        self.method, self.states, self.options = method, states, Options(segment=segment)
        self.errors: list[str] = []
        rng, length = np.random.default_rng(0), max(50, 2 * segment) if method.is_classifier else 14
        tracks = min(tracks, Layout.holding(tracks, 3 * length, dims, "float64", "cpu").batch)
        self.lags = rng.geometric(0.7, (tracks, length)).astype(float)
        sizes = 4.0 ** -(np.arange(tracks) % states if method.is_classifier else np.zeros(tracks))
        motion = np.sqrt(2 * self.lags)[..., None] * rng.normal(size=(tracks, length, dims))
        self.steps = sizes[:, None, None] * (motion + np.diff(rng.normal(size=(tracks, length + 1, dims)), axis=1))

    @property
    def checks(self) -> dict[str, Callable[[], bool]]:
        """Those that apply. A NumPy function sees no padding or float32; a threshold or a fit may have a scale."""
        method = self.method
        skipped = ["padding", "float32"] if method.on_host else ["still"]
        skipped += ["units"] * (method.is_classifier or method.has_fit)
        return {name: getattr(self, name) for name in FAULTS if name not in skipped}

    def answers(self) -> bool:
        return bool(np.mean(np.isfinite(self._plain[0])) >= 0.5)

    def still(self) -> bool:
        before = len(self.errors)
        self._apply(np.concatenate([0 * self.steps[:1], self.steps[:1]]), self.lags[:2])
        return len(self.errors) == before

    def neighbours(self) -> bool:
        some = slice(-len(self.steps) // 3, None)
        alone, fewer = (self._apply(self.steps[part], self.lags[part]) for part in (slice(1), some))
        return self._agree(alone, self._plain[:, :1], 0) and self._agree(fewer, self._plain[:, some], 0)

    def padding(self) -> bool:
        padded = self._apply(self.steps, self.lags, rows=padded_length(self.lags.shape[1]) + 1)
        return self._agree(self._plain, padded, 5e-3 if self.method.approximates else 1e-12, 1e-7)

    def float32(self) -> bool:
        narrow = self._apply(self.steps, self.lags, dtype="float32")
        if self.method.is_classifier:
            return bool(np.isclose(narrow, self._plain, equal_nan=True).mean() > 0.99)
        return self._agree(narrow[0], self._plain[0], 1e-3, 1e-7)

    def units(self) -> bool:
        scaled = self._apply(8 * self.steps, self.lags, units=(_UNITS[0], 4 * _UNITS[1]))
        return self._agree(scaled[0] / 64, self._plain[0], 5e-3)

    def _agree(self, ours: np.ndarray, theirs: np.ndarray, atol: float, rtol: float = 0) -> bool:
        # A user's optimiser need not repeat itself to the last digit.
        return bool(np.allclose(ours, theirs, rtol, max(atol, 1e-6 * self.method.is_own), equal_nan=True))

    @cached_property
    def _plain(self) -> np.ndarray:
        return self._apply(self.steps, self.lags)

    @cached_property
    def _fit(self) -> Any:
        part = _as_part(self.steps, self.lags, 0, "float64")
        data = DataSet(Source(lambda _: part, 1, 1, lambda _: data), part.layout.dims, 0.0, choose_device("cpu"), 1)
        data.units = _UNITS
        if self.method.is_classifier:
            return Variant(self.method, self.options).fit(data, self.states)
        return self.method.load().fit(data)

    def _apply(
        self, steps: np.ndarray, lags: np.ndarray, rows: int = 0, dtype: str = "float64", units: Any = _UNITS
    ) -> np.ndarray:
        """[D or σ², track] for an estimator, and [0, track, step] for a classifier. NaN is no answer."""
        part = _as_part(steps, lags, rows, dtype)
        with jax.default_device(choose_device("cpu")):
            return self._label(part)[..., : lags.shape[1]] if self.method.is_classifier else self._estimate(part, units)

    def _label(self, part: Part) -> np.ndarray:
        labels = by_track(Variant(self.method, self.options).label(part, self._fit), part.size)
        self.errors += self._fit.parameters.errors_in(part) if self.method.is_own else []
        return np.where(labels == UNLABELLED, np.nan, labels)[None]

    def _estimate(self, part: Part, units: Any) -> np.ndarray:
        method = self.method
        given = [self._fit] if method.has_fit else []
        given += [np.array(units)] * method.is_own
        report = {"report": self.errors.append} if method.on_host else {}
        found, _ = programs.estimate_program(part.layout, method)(
            part.layout.used(part.size), part.block, *given, **report
        )
        return np.array([by_track(values, part.size) for values in found[:2]], float)


def _as_part(steps: np.ndarray, lags: np.ndarray, rows: int, dtype: str) -> Part:
    """Steps [track, step, dim] and lags [track, step] as one batch of at least this many rows."""
    tracks, length, dims = steps.shape
    layout = Layout.holding(tracks, max(rows, length), dims, dtype, "cpu")
    missing = [(0, layout.batch - tracks), (0, layout.rows - length), (0, 0)]
    padded = (np.pad(array, missing[: array.ndim]).astype(dtype) for array in (steps, lags))
    arrays: Any = [np.moveaxis(each.reshape(layout.blocks, layout.width, *each.shape[1:]), 1, -1) for each in padded]
    return Part(layout, tracks, Block(arrays[0], arrays[1], np.zeros(layout.blocks, dtype)))  # type: ignore[arg-type]


def broken_promises(spec: Spec, method: Method) -> str:
    """The faults of a user's method that would make a sweep's numbers wrong without showing in them."""
    cell = spec.cells[0]
    shape = cell.experiment.dims, len(cell.experiment.diffusions), cell.options.segment
    return _silent_faults(method, *shape) if method.is_own else ""


@cache
def _silent_faults(method: Method, *shape: int) -> str:
    with suppress(MethodError, Undetermined):  # the sweep reports these itself
        checks = Contract(method, *shape).checks
        failed = [name for name, holds in checks.items() if name not in ("answers", "still") and not holds()]
        return " ".join(f"{method.name} fails the {name} check. {FAULTS[name]}" for name in failed)
    return ""
