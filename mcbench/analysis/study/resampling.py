"""Errors from the units that were repeated: files, cells and days. Tracks of one cell are not independent of it."""

from typing import NamedTuple

import numpy as np
from scipy import special

DRAWS = 4000


def error_between_files(values: np.ndarray, weights: np.ndarray, seed: int) -> float:
    """The standard error of the files' weighted mean, by the bootstrap. NaN without two files that have a value."""
    usable = np.isfinite(values)
    values, weights, count = values[usable], weights[usable], int(usable.sum())
    if count < 2:
        return np.nan
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), DRAWS // 4) * weights
    return float(np.std(drawn @ values / drawn.sum(axis=1)) * np.sqrt(count / (count - 1)))


class Interval(NamedTuple):
    value: float
    se: float
    low: float  # 95%
    high: float


Days = dict[str, np.ndarray]
"""One condition: the values of its cells on each day."""


def contrast(conditions: list[Days], seed: int) -> Interval:
    """The mean of one condition's days or, for two conditions, the second's less the first's.

    Each draw takes days with replacement, the same ones for both conditions, and then cells within each day.
    With so few days the draws' own percentiles are too narrow, so their spread goes into Student's interval.
    """
    signs, rng = (-1, 1)[-len(conditions) :], np.random.default_rng(seed)
    names = sorted({day for days in conditions for day in days})
    fewest = min(map(len, conditions))
    if fewest > 1:
        weights = rng.multinomial(len(names), np.full(len(names), 1 / len(names)), DRAWS)
    else:
        weights, fewest = np.ones((DRAWS, len(names)), int), min(sum(map(len, days.values())) for days in conditions)

    def drawn(days: Days) -> np.ndarray:
        counts = weights[:, [names.index(day) for day in days]]
        means = np.column_stack([rng.choice(cells, (DRAWS, len(cells))).mean(axis=1) for cells in days.values()])
        return (counts * means).sum(axis=1) / np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)

    pairs = list(zip(signs, conditions, strict=True))
    value = float(sum(sign * np.mean([cells.mean() for cells in days.values()]) for sign, days in pairs))
    if fewest < 2:
        return Interval(value, np.nan, np.nan, np.nan)
    se = float(np.nanstd(sum(sign * drawn(days) for sign, days in pairs)) * np.sqrt(fewest / (fewest - 1)))
    reach = se * float(special.stdtrit(fewest - 1, 0.975))
    return Interval(value, se, value - reach, value + reach)
