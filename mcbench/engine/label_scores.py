"""From each track's counts of labels to metrics with Monte Carlo errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from mcbench.fitting import Fit
from mcbench.likelihood.fused import count_codes
from mcbench.likelihood.runs import lifetimes

_NUDGE = 1e-6


@cache
def counter(states: int) -> Callable[..., Int[Array, "count track"]]:
    """A function that gives each track's counts, in the order of `_metrics`.

    It takes lags, true states, labels, and an array that is negative where some method has no label.
    """

    def count(arrays: tuple[Float[Array, "step track"], Array, Array, Array]) -> Array:
        lags, truth, labels, common = arrays
        following = jnp.concatenate([labels[1:], jnp.full_like(labels[:1], -1)])
        confusion = jnp.where(labels >= 0, truth * states + labels, -1)
        transitions = jnp.where((labels >= 0) & (following >= 0) & (lags == 1), labels * states + following, -1)
        shared = jnp.where(common >= 0, 1 + (labels == truth).astype(jnp.int8), jnp.where(lags > 0, 0, -1))
        codes = lax.optimization_barrier([code.astype(jnp.int8) for code in (confusion, transitions, shared)])
        return jnp.concatenate([count_codes(*pair) for pair in zip(codes, (states**2, states**2, 3), strict=True)])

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


@dataclass(frozen=True)
class Score:
    """One method's record over the data sets of a cell."""

    by_track: Tally = Tally()
    by_data_set: Tally = Tally()
    correctness: tuple[float, ...] = ()  # of each data set that was answered
    refusals: tuple[str, ...] = ()  # the reason, for each that was not
    warnings: frozenset[str] = frozenset()
    leaving: tuple[np.ndarray, ...] = ()  # the rate of leaving each state, from each fit that has rates

    @classmethod
    def of(cls, by_track: Tally, states: int, fit: Fit) -> Self:
        confusion = by_track.total[: states**2].reshape(states, states)
        correctness = float(confusion.trace() / confusion.sum())
        leaving = () if fit.model.rates is None else (-fit.model.rates.diagonal(),)
        return cls(by_track, Tally.of(by_track.total[None]), (correctness,), (), frozenset(fit.warnings), leaving)

    def __add__(self, other: "Score") -> "Score":
        tallies = self.by_track + other.by_track, self.by_data_set + other.by_data_set
        return Score(
            *tallies,
            self.correctness + other.correctness,
            self.refusals + other.refusals,
            self.warnings | other.warnings,
            self.leaving + other.leaving,
        )

    def row(self, states: int, dt: float, fitted: bool) -> dict[str, Any]:
        """Every metric with its error, and a note. A method that mostly had no answer gets no numbers."""
        answered, sets = len(self.correctness), len(self.correctness) + len(self.refusals)
        stands = answered > sets / 2
        total = self.by_track.total if stands else np.zeros(2 * states**2 + 3)
        steps = _NUDGE * np.maximum(total, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            found = _metrics(total + np.vstack([0 * steps, np.diag(steps)]), states, dt)
        values = np.array(list(found.values())) if stands else np.full((len(found), len(total) + 1), np.nan)
        slopes = (values[:, 1:] - values[:, :1]) / steps
        variances = self.by_track.variances(slopes) if stands else values[:, 0]
        if fitted and stands:
            # Tracks that share a fit are not independent. A few data sets can scatter too little by chance.
            variances = np.fmax(variances, self.by_data_set.variances(slopes))
        pairs = dict(zip(found, zip(values[:, 0], np.sqrt(variances), strict=True), strict=True))

        for state, rates in enumerate(np.transpose(self.leaving) if stands and fitted else ()):
            rate = rates.mean() or np.nan
            error = rates.std(ddof=1) / np.sqrt(answered) if answered > 1 else np.nan
            pairs[f"lifetime_{state}"] = dt / rate, dt * error / rate**2
        alone = ["With one data set, the errors leave out the scatter of the fit."] * (fitted and answered == 1)
        spread = float(np.std(self.correctness, ddof=1)) if stands and answered > 1 else np.nan
        failed = len(self.refusals) / sets
        pairs["correctness_sd"] = spread, spread / np.sqrt(2 * max(answered - 1, 1))
        pairs["failed"] = failed, np.sqrt(failed * (1 - failed) / sets)
        numbers = {
            name + end: value for name, pair in pairs.items() for end, value in zip(("", "_mcse"), pair, strict=True)
        }
        return numbers | {"note": " ".join(sorted({*self.refusals, *self.warnings, *alone}))}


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
