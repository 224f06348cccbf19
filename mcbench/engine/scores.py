"""From each track's error to sums that add up, and from those to metrics with Monte Carlo errors."""

from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Float64, Int

from mcbench.blocks import Status
from mcbench.engine.compiling import Program, compile_for, once
from mcbench.likelihood.fused import sum_rows


class Outcome(NamedTuple):
    """What one method made of each track of a batch."""

    error: Float[Array, "block track"]  # estimate / true D - 1; for a limit, its standard deviation
    status: Int[Array, "block track"]
    has_sigma: Bool[Array, "block track"]
    covered: Bool[Array, "block track"] | None = None  # whether the interval holds the true D


class Sums(NamedTuple):
    """Counts and power sums of the error. `common` tracks are those that every method answered."""

    tracks: Any
    answered: Any
    first: Any
    second: Any
    third: Any
    fourth: Any
    zero_diffusion: Any
    with_sigma: Any
    zero_sigma: Any
    common: Any
    common_second: Any
    common_fourth: Any
    with_interval: Any
    covered: Any


def block_sums(outcomes: tuple[Outcome, ...], tracks: Int[Array, ""]) -> Float64[Array, "method sum block"]:
    """Each block's `Sums` over the first `tracks` tracks of the batch."""
    blocks, width = outcomes[0].error.shape
    wanted = jnp.arange(blocks * width, dtype=jnp.int32).reshape(blocks, width) < tracks
    answers = [wanted & (outcome.status < Status.TOO_SHORT.value) for outcome in outcomes]
    common = reduce(jnp.logical_and, answers)

    def sums(outcome: Outcome, answered: Array) -> Sums:
        error = jnp.where(answered, outcome.error, 0).astype(jnp.float64)
        shared = jnp.where(common, error, 0)
        at = [answered & (outcome.status == end.value) for end in (Status.ZERO_DIFFUSION, Status.ZERO_SIGMA)]
        powers = error, error**2, error**3, error**4
        intervals = (jnp.zeros_like(wanted),) * 2 if outcome.covered is None else (answered, answered & outcome.covered)
        return Sums(
            wanted,
            answered,
            *powers,
            at[0],
            answered & outcome.has_sigma,
            at[1],
            common,
            shared**2,
            shared**4,
            *intervals,
        )

    def lanes(values: Array) -> Array:
        # Written out, because XLA's own sum adds in an order that depends on the batch's size.
        return reduce(jnp.add, jnp.moveaxis(values.astype(jnp.float64).reshape(blocks, -1, 16), 1, 0))

    partial = [jnp.stack([lanes(term) for term in sums(*pair)]) for pair in zip(outcomes, answers, strict=True)]
    return sum_rows(jnp.moveaxis(jax.lax.optimization_barrier(jnp.stack(partial)), -1, 0))


@once
def sums_program(platform: str) -> Program:
    return compile_for(platform, "float64", block_sums)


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
