"""Errors from the units that were repeated: files, cells and days. Tracks of one cell are not independent of it.

The spread of a mean over all resamplings of its units has a closed form, so nothing here is drawn at random.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

Days = dict[str, np.ndarray]
"""One condition: the values of its cells on each day."""


class Interval(NamedTuple):
    value: float = np.nan
    se: float = np.nan
    low: float = np.nan  # 95%
    high: float = np.nan
    basis: str = "none"  # the units whose scatter gave it


class _Spread(NamedTuple):
    variance: float  # of a mean
    freedom: float

    @classmethod
    def of(cls, values: np.ndarray) -> "_Spread":
        return cls(values.var(ddof=1) / len(values) if len(values) > 1 else np.nan, len(values) - 1)


def error_between_files(values: np.ndarray, weights: np.ndarray) -> float:
    """The standard error of the files' weighted mean. NaN without two files that have a value."""
    usable = np.isfinite(values)
    values, shares, count = values[usable], weights[usable] / max(weights[usable].sum(), 1), int(usable.sum())
    return (
        float(np.linalg.norm(shares * (values - shares @ values)) * np.sqrt(count / (count - 1)))
        if count > 1
        else np.nan
    )


def mean_of(days: Days) -> Interval:
    """The mean of a condition's days."""
    return _interval(_means(days).mean(), [_Spread.of(_means(days))], [_of_cells(days)], "days")


def difference(first: Days, second: Days) -> Interval:
    """The second condition less the first. Days that hold both are paired, which cancels what a day does to both."""
    shared, fewest = sorted(first.keys() & second.keys()), min(len(first), len(second))
    if len(shared) >= max(fewest / 2, min(fewest, 2)):
        first, second = ({day: days[day] for day in shared} for days in (first, second))
        changes = _means(second) - _means(first)
        return _interval(changes.mean(), [_Spread.of(changes)], [_of_cells(first), _of_cells(second)], "paired days")
    value, spreads = (
        _means(second).mean() - _means(first).mean(),
        [_Spread.of(_means(each)) for each in (first, second)],
    )
    if len(first) == len(second) == 1:
        return Interval(value)  # the day and the condition cannot be told apart
    if fewest == 1:
        # The single day is taken to scatter as the other condition's days do.
        variance, freedom = max(spreads, key=lambda spread: spread.freedom)
        spreads = [_Spread(variance * (freedom + 2), freedom)]
    return _interval(value, spreads, [_of_cells(first), _of_cells(second)], "days")


def _means(days: Days) -> np.ndarray:
    return np.array([cells.mean() for cells in days.values()])


def _of_cells(days: Days) -> _Spread:
    """What the scatter of cells within their days alone does to the mean of the days."""
    counts = np.array([len(cells) for cells in days.values()])
    freedom, squares = (counts - 1).sum(), sum(len(cells) * cells.var() for cells in days.values())
    return _Spread(squares / freedom * (1 / counts).sum() / len(days) ** 2 if freedom else np.nan, freedom)


def _interval(value: float, days: list[_Spread], cells: list[_Spread], basis: str) -> Interval:
    """Student's, with Welch's degrees of freedom. A few days can agree by chance, so the cells set the least width."""
    widths = []
    for spreads, name in ((days, basis), (cells, "cells")):
        variances, freedoms = np.array(spreads, float).T
        if np.isfinite(total := variances.sum()):
            freedom = total**2 / (variances**2 / freedoms).sum() if total > 0 else 1
            widths.append((float(np.sqrt(total) * special.stdtrit(freedom, 0.975)), float(np.sqrt(total)), name))
    if not widths:
        return Interval(value)
    reach, se, _ = max(widths)
    return Interval(value, se, value - reach, value + reach, widths[0][2])
