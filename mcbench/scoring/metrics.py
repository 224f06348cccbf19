"""From an estimator's sums to metrics with Monte Carlo errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool

from mcbench.scoring.scores import Pair, Sums


def metrics(sums: Sums, is_limit: Bool[np.ndarray, "..."]) -> dict[str, np.ndarray]:
    """Every metric and its Monte Carlo error (Morris, White and Crowther 2019). NaN where too few tracks define it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        rmse = _root_mean_square(sums.answered, sums.second, sums.fourth)
        bias, rsd = _bias_and_spread(sums)
        # A limit speaks for unbiased estimators, and its "error" is already a standard deviation.
        unbiased = np.where(sums.answered > 0, 0.0, np.nan)
        pairs = {
            "bias": [np.where(is_limit, unbiased, value) for value in bias],
            "rsd": [np.where(is_limit, *values) for values in zip(rmse, rsd, strict=True)],
            "rmse": rmse,
            "rmse_common": _root_mean_square(sums.common, sums.common_second, sums.common_fourth),
            "failed": _share(sums.tracks - sums.answered, sums.tracks),
            "zero_diffusion": _share(np.where(is_limit, np.nan, sums.zero_diffusion), sums.answered),
            "zero_sigma": _share(sums.zero_sigma, sums.with_sigma),
            "coverage": _share(sums.covered, sums.with_interval),
        }
    return with_errors(pairs)


def differences(pair: Pair, with_limit: Bool[np.ndarray, "..."]) -> dict[str, np.ndarray]:
    """A method's bias and rmse less the reference's, on the same tracks, with errors by the delta method."""
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = Pair(*(total / pair.tracks for total in pair))
        ours, theirs = np.sqrt(mean.base + mean.excess), np.sqrt(mean.base)
        # The slopes of ours - theirs in the mean excess and the mean base.
        by_excess, by_base = 1 / (2 * ours), 1 / (2 * ours) - 1 / (2 * theirs)
        scatter = (
            by_excess**2 * (mean.excess_square - mean.excess**2)
            + by_base**2 * (mean.base_square - mean.base**2)
            + 2 * by_excess * by_base * (mean.excess_base - mean.excess * mean.base)
        )

        def error(variance: np.ndarray) -> np.ndarray:
            return np.sqrt(np.where(pair.tracks > 1, np.maximum(variance, 0) / (pair.tracks - 1), np.nan))

        bias = [np.where(with_limit, np.nan, each) for each in (mean.shift, error(mean.shift_square - mean.shift**2))]
        return with_errors({"bias_difference": bias, "rmse_difference": [ours - theirs, error(scatter)]})


def with_errors(pairs: Mapping[str, Any]) -> dict[str, Any]:
    """`{name: (value, error)}` as the columns `name` and `name_mcse`."""
    return {name + end: value for name, pair in pairs.items() for end, value in zip(("", "_mcse"), pair, strict=True)}


def _bias_and_spread(sums: Sums) -> tuple[list[np.ndarray], list[np.ndarray]]:
    count = sums.answered
    mean, second, third, fourth = (total / count for total in (sums.first, sums.second, sums.third, sums.fourth))
    variance = np.maximum(second - mean**2, 0)
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
    deviation = np.where(count > 1, np.sqrt(variance * count / (count - 1)), np.nan)
    # The variance of a sample variance; kurtosis - 1 for large counts, and above zero for small ones.
    excess = kurtosis - (count - 3) / (count - 1)
    return [mean, deviation / np.sqrt(count)], [deviation, deviation * np.sqrt(excess / (4 * count))]


def _root_mean_square(count: np.ndarray, second: np.ndarray, fourth: np.ndarray) -> list[np.ndarray]:
    mean = second / count
    scatter = np.where(count > 1, np.maximum(fourth / count - mean**2, 0) / (count - 1), np.nan)
    return [np.sqrt(mean), np.sqrt(scatter / (4 * mean))]


def _share(part: np.ndarray, whole: np.ndarray) -> list[np.ndarray]:
    share = part / whole
    return [share, np.sqrt(share * (1 - share) / whole)]
