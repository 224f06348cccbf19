"""Metrics with their Monte Carlo errors (Morris, White and Crowther 2019), from sums over independent units.

Each function works on arrays of any shape, and gives NaN where too few units define a value.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float

_NUDGE = 1e-6

_quietly = np.errstate(divide="ignore", invalid="ignore")


class Metric(NamedTuple):
    value: Any
    mcse: Any

    def where(self, chosen: Any, other: "Metric") -> "Metric":
        return Metric(np.where(chosen, self.value, other.value), np.where(chosen, self.mcse, other.mcse))


UNDEFINED = Metric(np.nan, np.nan)


def columns(metrics: Mapping[str, Metric]) -> dict[str, Any]:
    """Each metric as the columns `name` and `name_mcse`."""
    return {name + end: part for name, each in metrics.items() for end, part in zip(("", "_mcse"), each, strict=True)}


class Moments(NamedTuple):
    """The number of errors, and the sums of their first four powers."""

    number: Any
    first: Any
    second: Any
    third: Any
    fourth: Any

    @classmethod
    def of(cls, errors: np.ndarray) -> Self:
        """Along the first axis, leaving out those that are not finite."""
        known = np.isfinite(errors)
        errors = np.where(known, errors, 0)
        return cls(known.sum(axis=0), *((errors**power).sum(axis=0) for power in range(1, 5)))

    @property
    def bias(self) -> Metric:
        return mean(self.number, self.first, self.second)

    @property
    def rmse(self) -> Metric:
        return root_mean_square(self.number, self.second, self.fourth)

    @property
    @_quietly
    def deviation(self) -> Metric:
        """The standard deviation. Its error allows for skewed estimates."""
        count, (first, second, third, fourth) = self.number, (total / self.number for total in self[1:])
        variance = np.maximum(second - first**2, 0)
        kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2
        deviation = np.where(count > 1, np.sqrt(variance * count / (count - 1)), np.nan)
        # The variance of a sample variance; kurtosis - 1 for large counts, and above zero for small ones.
        return Metric(deviation, deviation * np.sqrt((kurtosis - (count - 3) / (count - 1)) / (4 * count)))


@_quietly
def error_of_mean(count: Any, scatter: Any) -> Any:
    """`scatter` is the mean square about the sample's own mean."""
    return np.sqrt(np.where(count > 1, np.divide(np.maximum(scatter, 0), count - 1), np.nan))


@_quietly
def mean(count: Any, total: Any, squares: Any) -> Metric:
    value = np.divide(total, count)
    return Metric(value, error_of_mean(count, np.divide(squares, count) - value**2))


def mean_of(values: np.ndarray) -> Metric:
    """Along the first axis. One missing value leaves it undefined."""
    return Metric(values.mean(axis=0), error_of_mean(len(values), values.var(axis=0)))


@_quietly
def root_mean_square(count: Any, second: Any, fourth: Any) -> Metric:
    square, error = mean(count, second, fourth)
    return Metric(np.sqrt(square), error / (2 * np.sqrt(square)))


@_quietly
def share(part: Any, whole: Any) -> Metric:
    value = np.divide(part, whole)
    return Metric(value, np.sqrt(value * (1 - value) / whole))


@dataclass(frozen=True)
class Tally:
    """The sum and the sum of products of independent vectors of counts. Whole numbers add up in any order."""

    units: int = 0
    total: Any = 0.0
    products: Any = 0.0

    @classmethod
    def of(cls, counts: Float[np.ndarray, "unit count"]) -> Self:
        return cls(len(counts), counts.sum(axis=0), counts.T @ counts)

    @classmethod
    def from_sums(cls, sums: np.ndarray) -> Self:
        size = int(len(sums) ** 0.5)
        return cls(int(sums[0]), sums[1 : size + 1], sums[size + 1 :].reshape(size, size))

    @property
    def sums(self) -> np.ndarray:
        return np.hstack([self.units, self.total, np.ravel(self.products)])

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.units + other.units, self.total + other.total, self.products + other.products)

    @_quietly
    def metrics(self, function: Callable[[Float[np.ndarray, "nudge count"]], dict[str, Any]]) -> dict[str, Metric]:
        """Functions of the total, with errors by the delta method."""
        nudges = _NUDGE * np.maximum(np.abs(self.total), 1)
        nudged = function(self.total + np.vstack([0 * nudges, np.diag(nudges)]))
        values = np.array(list(nudged.values()))
        slopes, scatter = (
            (values[:, 1:] - values[:, :1]) / nudges,
            self.products - np.outer(self.total, self.total / self.units),
        )
        errors = error_of_mean(self.units, ((slopes @ scatter) * slopes).sum(axis=1) * self.units)
        return dict(zip(nudged, map(Metric, values[:, 0], errors), strict=True))
