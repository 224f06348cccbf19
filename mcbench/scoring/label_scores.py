"""From each track's counts of labels to metrics with Monte Carlo errors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from mcbench.io.work import Saved
from mcbench.numerics.fused import count_codes
from mcbench.numerics.runs import lifetimes
from mcbench.scoring.metrics import with_errors

_NUDGE = 1e-6


def codes(xp: Any, states: int, lags: Any, truth: Any, labels: Any, common: Any) -> list[tuple[Any, int]]:
    """For each kind of count in the order of `_metrics`: each step's code, negative for none, and how many there are.

    `common` is negative where some method has no label. `xp` is NumPy or JAX's.
    """
    following = xp.concatenate([labels[1:], xp.full_like(labels[:1], -1)])
    confusion = xp.where(labels >= 0, truth * states + labels, -1)
    transitions = xp.where((labels >= 0) & (following >= 0) & (lags == 1), labels * states + following, -1)
    shared = xp.where(common >= 0, 1 + (labels == truth).astype(np.int8), xp.where(lags > 0, 0, -1))
    return [(confusion, states**2), (transitions, states**2), (shared, 3)]


@cache
def counter(states: int) -> Callable[..., Int[Array, "count track"]]:
    """A function from the arrays that `codes` takes to each track's counts."""

    def count(arrays: tuple[Array, ...]) -> Array:
        found, kinds = zip(*codes(jnp, states, *arrays), strict=True)
        narrow = lax.optimization_barrier([code.astype(jnp.int8) for code in found])
        return jnp.concatenate(list(map(count_codes, narrow, kinds)))

    return count


@dataclass(frozen=True)
class Tally:
    """The sum and the sum of products of independent vectors of counts. Whole numbers add up in any order."""

    units: int = 0
    total: Any = 0.0
    products: Any = 0.0

    @classmethod
    def of(cls, counts: Float[np.ndarray, "unit count"]) -> Self:
        return cls(len(counts), counts.sum(axis=0), counts.T @ counts)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.units + other.units, self.total + other.total, self.products + other.products)

    def variances(self, slopes: Float[np.ndarray, "metric count"]) -> np.ndarray:
        """Of metrics with these slopes in the total, by the delta method."""
        if self.units < 2:
            return np.full(len(slopes), np.nan)
        scatter = self.products - np.outer(self.total, self.total) / self.units
        return np.maximum(((slopes @ scatter) * slopes).sum(axis=1), 0) * self.units / (self.units - 1)


class Trial(NamedTuple):
    """What one method made of one data set."""

    tally: Tally = Tally()  # of its tracks
    refusal: str = ""  # why it has no answer
    warnings: Sequence[str] = ()
    leaving: Sequence[float] = ()  # the rate of leaving each state, if the fit has rates
    share: float = 0.0  # of the steps that it labels
    scope: str = ""  # names the steps that were counted as common
    lasting: bool = True  # false after an exception, which may have been a passing fault

    def to_saved(self) -> Saved:
        return Saved(np.hstack([self.tally.units, self.tally.total, np.ravel(self.tally.products)]), self[1:], self[-1])

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        values, size = saved.values, math.isqrt(len(saved.values))
        return cls(Tally(int(values[0]), values[1 : size + 1], values[size + 1 :].reshape(size, size)), *saved.about)


class Score:
    """One method's record over the data sets of a cell. `fitted` says that a data set's tracks share a fit."""

    def __init__(self, trials: Sequence[Trial], states: int, fitted: bool) -> None:
        self.trials, self.states, self.fitted = trials, states, fitted
        self.answers = [trial for trial in trials if not trial.refusal]
        # A method that mostly had no answer gets no numbers.
        self.stands = len(self.answers) > len(trials) / 2

    @property
    def correctness(self) -> list[float]:
        """Of each data set that was answered."""
        confusions = (trial.tally.total[: self.states**2].reshape(self.states, -1) for trial in self.answers)
        return [float(confusion.trace() / confusion.sum()) for confusion in confusions]

    def row(self, dt: float) -> dict[str, Any]:
        """Every metric with its error, and a note."""
        count = len(self.answers)
        pairs = self._estimate(lambda totals: _metrics(totals, self.states, dt), 2 * self.states**2 + 3)
        spread = float(np.std(self.correctness, ddof=1)) if self.stands and count > 1 else np.nan
        failed = (len(self.trials) - count) / len(self.trials)
        pairs |= self._fitted_lifetimes(dt)
        pairs["correctness_sd"] = spread, spread / np.sqrt(2 * max(count - 1, 1))
        pairs["failed"] = failed, np.sqrt(failed * (1 - failed) / len(self.trials))
        notes = {note for trial in self.trials for note in (trial.refusal, *trial.warnings) if note}
        alone = ["With one data set, the errors leave out the scatter of the fit."] * (self.fitted and count == 1)
        return with_errors(pairs) | {"note": " ".join(sorted({*notes, *alone}))}

    def difference(self) -> dict[str, Any]:
        """For trials that hold `paired` counts."""
        return with_errors(self._estimate(lambda totals: {"correctness_difference": totals[:, 0] / totals[:, 1]}, 2))

    def _estimate(self, metrics: Callable[[np.ndarray], dict[str, np.ndarray]], size: int) -> dict[str, Any]:
        """Each metric of the pooled counts, with its error."""
        by_track = sum((trial.tally for trial in self.answers), Tally())
        total = by_track.total if self.stands else np.zeros(size)
        nudges = _NUDGE * np.maximum(np.abs(total), 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            found = metrics(total + np.vstack([0 * nudges, np.diag(nudges)]))
        if not self.stands:
            return dict.fromkeys(found, (np.nan, np.nan))
        values = np.array(list(found.values()))
        slopes = (values[:, 1:] - values[:, :1]) / nudges
        variances = by_track.variances(slopes)
        if self.fitted:
            # Tracks that share a fit are not independent. A few data sets can scatter too little by chance.
            by_data_set = Tally.of(np.array([trial.tally.total for trial in self.answers]))
            variances = np.fmax(variances, by_data_set.variances(slopes))
        return dict(zip(found, zip(values[:, 0], np.sqrt(variances), strict=True), strict=True))

    def _fitted_lifetimes(self, dt: float) -> dict[str, tuple[float, float]]:
        leaving = [trial.leaving for trial in self.answers if trial.leaving and self.stands and self.fitted]
        found = {}
        for state, rates in enumerate(np.transpose(leaving)):
            rate = rates.mean() or np.nan
            error = rates.std(ddof=1) / np.sqrt(len(rates)) if len(rates) > 1 else np.nan
            found[f"lifetime_{state}"] = dt / rate, dt * error / rate**2
        return found


def paired(ours: Float[np.ndarray, "track count"], theirs: Float[np.ndarray, "track count"]) -> np.ndarray:
    """From two methods' counts: how many more of each track's common steps ours has right, and those steps."""
    return np.column_stack([ours[:, -1] - theirs[:, -1], ours[:, -1] + ours[:, -2]])


def _metrics(totals: Float[np.ndarray, "variant count"], states: int, dt: float) -> dict[str, np.ndarray]:
    confusion, transitions = totals[:, :-3].reshape(-1, 2, states, states).swapaxes(0, 1)
    apart, common_wrong, common_right = totals[:, -3:].T
    right, true = confusion.diagonal(axis1=1, axis2=2), confusion.sum(axis=2)
    labelled = true.sum(axis=1)
    return {
        "correctness": right.sum(axis=1) / labelled,
        "correctness_common": common_right / (common_right + common_wrong),
        "baseline": true.max(axis=1) / labelled,
        "labelled": labelled / (apart + common_wrong + common_right),
        **{f"recall_{state}": right[:, state] / true[:, state] for state in range(states)},
        **{f"occupancy_{state}": share for state, share in enumerate(confusion.sum(axis=1).T / labelled)},
        **{f"lifetime_{state}": dt * frames for state, frames in enumerate(lifetimes(transitions).T)},
    }
