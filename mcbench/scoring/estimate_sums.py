"""From each track's estimate to sums that add up, reduced on the device for each block, and on to metrics.

An error is relative: the estimate over the track's true value, less 1. Tracks whose true value is 0 have none.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Float64

from mcbench.core.estimates import Estimate, Status, Truth
from mcbench.engine.backend import Backend
from mcbench.engine.compiling import Program, once, over_blocks
from mcbench.engine.layout import Layout
from mcbench.numerics.fused import sum_rows
from mcbench.numerics.schedule import barrier
from mcbench.scoring.monte_carlo import UNDEFINED, Metric, Moments, error_of_mean, mean, root_mean_square, share
from mcbench.simulation.walk import truth_at

LONG = 4
"""Steps that are enough for every built-in estimator."""


class Counts(NamedTuple):
    """The sums that lead a method's record. The `long` ones are of D's errors on tracks of `LONG` steps or more."""

    tracks: Any
    failed: Any  # long enough, and not answered
    zero_diffusion: Any
    with_sigma: Any
    zero_sigma: Any
    long: Any
    long_second: Any
    long_fourth: Any


class Errors(NamedTuple):
    """The sums that follow for each of its quantities, in alphabetical order."""

    answered: Any
    first: Any
    second: Any
    third: Any
    fourth: Any
    with_interval: Any
    covered: Any


COMMON = 3
"""The last sums: the count, second and fourth powers of D's errors on the tracks that every method answered."""


class Pair(NamedTuple):
    """Sums over the tracks that a method and the reference both answered.

    `shift` is the difference of their errors in D, `excess` that of their squares, and `base` the reference's square.
    """

    tracks: Any
    shift: Any
    shift_square: Any
    excess: Any
    excess_square: Any
    base: Any
    base_square: Any
    excess_base: Any


class Answered(NamedTuple):
    """What one method made of a batch."""

    estimate: Estimate
    min_steps: int


class Reduction(NamedTuple):
    """Reduces answers for one batch to sums [block, sum] on the device, one method at a time."""

    truth: Truth  # in the walk's units
    sigma: Any  # that the walk was observed at
    lengths: Float[Array, "block track"]
    size: int
    backend: Backend

    def each(self, answers: Sequence[Answered]) -> list[Float64[Array, "block sum"]]:
        """Each method's `Counts`, `Errors` and common sums."""
        common = self.lengths
        for estimate, min_steps in answers if len(answers) > 1 else ():
            common = _narrowing_program(self.backend, str(common.dtype))(
                common, estimate.values["diffusion"], min_steps
            )
        return [self._run(_method_sums, estimate, common, min_steps) for estimate, min_steps in answers]

    def pair(self, ours: Answered, theirs: Answered) -> Float64[Array, "block sum"]:
        first, second = (Estimate.of(each.estimate.values["diffusion"]) for each in (ours, theirs))
        return self._run(_pair_sums, first, second, max(ours.min_steps, theirs.min_steps))

    def _run(self, sums: Callable[..., Array], estimate: Estimate, other: Any, min_steps: int) -> Array:
        blocks, width = self.lengths.shape
        layout = Layout(blocks, 0, 0, width, "float64", self.backend)
        left = self.size - width * np.arange(blocks, dtype=np.int32)
        arrays = estimate, other, self.truth, self.lengths, left
        return sums_program(layout, sums)(layout.used(self.size), arrays, self.sigma, np.int32(min_steps))


@once
def sums_program(layout: Layout, sums: Callable[..., Array]) -> Program:
    """Each block comes with the number of tracks that are left at its start."""

    def stage(arrays: Any, sigma: Array, min_steps: Array) -> Array:
        estimate, other, truth, lengths, left = arrays
        wanted = jnp.arange(layout.width, dtype=jnp.int32) < left
        return sums(estimate, other, truth_at(truth, sigma), lengths, wanted, min_steps)

    return over_blocks(layout, stage)


@once
def _narrowing_program(backend: Backend, dtype: str) -> Program:
    """Makes the lengths of tracks with no answer negative."""
    return Program(
        lambda lengths, values, least: jnp.where(_answered(values, lengths, least), lengths, -1), backend, dtype
    )


def _method_sums(
    estimate: Estimate, common: Array, truth: Truth, lengths: Array, wanted: Bool[Array, " track"], min_steps: Array
) -> Array:
    status = estimate.status(lengths, min_steps)
    answered, nothing = wanted & (status < Status.TOO_SHORT.value), jnp.zeros_like(wanted)
    terms: list[Array] = []
    for name, values in sorted(estimate.values.items()):
        true = truth.get(name, jnp.zeros_like(values))
        scored = answered & (true > 0) & jnp.isfinite(values)
        error = _error(values, true, scored)
        low, high = estimate.intervals.get(name, (None, None))
        coverage = (nothing, nothing) if low is None else (scored, scored & (low <= true) & (true <= high))
        terms += Errors(scored, error, error**2, error**3, error**4, *coverage)

    def squares(where: Array) -> tuple[Array, Array, Array]:
        square = _error(estimate.values["diffusion"], truth["diffusion"], where) ** 2
        return where, square, square**2

    counts = Counts(
        wanted,
        wanted & (status == Status.FAILED.value),
        wanted & (status == Status.ZERO_DIFFUSION.value),
        answered & ~jnp.isnan(estimate.values["sigma"]) if "sigma" in estimate.values else nothing,
        wanted & (status == Status.ZERO_SIGMA.value),
        *squares(answered & (lengths >= LONG)),
    )
    return _added([*counts, *terms, *squares(answered & (common >= 0))])


def _pair_sums(
    ours: Estimate, theirs: Estimate, truth: Truth, lengths: Array, wanted: Array, min_steps: Array
) -> Array:
    values = [each.values["diffusion"] for each in (ours, theirs)]
    both = wanted & _answered(values[0], lengths, min_steps) & jnp.isfinite(values[1])
    error, other = (_error(each, truth["diffusion"], both) for each in values)
    shift, base = error - other, other**2
    excess = shift * (error + other)
    return _added(Pair(both, shift, shift**2, excess, excess**2, base, base**2, excess * base))


def _answered(diffusion: Array, lengths: Array, min_steps: Array) -> Array:
    return jnp.isfinite(diffusion) & (lengths >= min_steps)


def _error(values: Array, true: Array, where: Array) -> Array:
    return jnp.where(where, barrier(values / true - 1), 0).astype(jnp.float64)


def _added(terms: Iterable[Array]) -> Array:
    """Written out, because XLA's own sum adds in an order that depends on the batch's size."""

    def folded(values: Array) -> Array:
        """The widest block is first folded to an eleventh. More parts would compile slowly, and gain nothing."""
        parts = values.astype(jnp.int32 if values.dtype == bool else jnp.float64).reshape(math.gcd(len(values), 11), -1)
        return reduce(jnp.add, parts).astype(jnp.float64)

    rows = barrier(jnp.stack([folded(term) for term in terms]))
    return sum_rows(barrier(sum_rows(rows.reshape(len(rows), -1, 16).swapaxes(0, 1))).T)


class Totals(NamedTuple):
    """One method's sums by name. Each may be an array, as over cells."""

    counts: Counts
    errors: dict[str, Errors]

    @classmethod
    def of(cls, sums: Float64[np.ndarray, "*shape sum"], quantities: Iterable[str]) -> Self:
        terms, size = np.moveaxis(sums, -1, 0), len(Errors._fields)
        starts = {name: len(Counts._fields) + size * place for place, name in enumerate(sorted(quantities))}
        errors = {name: Errors(*terms[start : start + size]) for name, start in starts.items()}
        return cls(Counts(*terms[: len(Counts._fields)]), errors)

    @classmethod
    def size(cls, quantities: int) -> int:
        return len(Counts._fields) + quantities * len(Errors._fields)

    def metrics(self, common: Float64[np.ndarray, "*shape sum"], is_limit: bool = False) -> dict[str, Metric]:
        """Those of D have plain names, and the others' start with the quantity's."""
        counts, answered = self.counts, self.errors["diffusion"].answered
        accuracy = {name: _accuracy(errors, is_limit) for name, errors in self.errors.items()}
        diffusion = accuracy.pop("diffusion")
        coverage = diffusion.pop("coverage")
        return diffusion | {
            "rmse_common": root_mean_square(*np.moveaxis(common, -1, 0)),
            "failed": share(counts.tracks - answered, counts.tracks),
            "zero_diffusion": share(counts.zero_diffusion, answered).where(not is_limit, UNDEFINED),
            "zero_sigma": share(counts.zero_sigma, counts.with_sigma),
            "coverage": coverage,
            **{f"{quantity}_{name}": metric for quantity, each in accuracy.items() for name, metric in each.items()},
        }


def _accuracy(errors: Errors, is_limit: bool) -> dict[str, Metric]:
    """A limit speaks for unbiased estimators, and its "error" is already a standard deviation."""
    moments, zero = Moments(*errors[:5]), np.where(errors.answered > 0, 0.0, np.nan)
    return {
        "bias": Metric(zero, zero) if is_limit else moments.bias,
        "rsd": moments.rmse if is_limit else moments.deviation,
        "rmse": moments.rmse,
        "coverage": share(errors.covered, errors.with_interval),
    }


@np.errstate(divide="ignore", invalid="ignore")
def differences(sums: Float64[np.ndarray, "*shape sum"], with_limit: bool = False) -> dict[str, Metric]:
    """A method's bias and rmse less the reference's, on the same tracks, with errors by the delta method."""
    pair = Pair(*np.moveaxis(sums, -1, 0))
    means = Pair(*(total / pair.tracks for total in pair))
    ours, theirs = np.sqrt(means.base + means.excess), np.sqrt(means.base)
    # The slopes of ours - theirs in the mean excess and the mean base.
    by_excess, by_base = 1 / (2 * ours), 1 / (2 * ours) - 1 / (2 * theirs)
    scatter = (
        by_excess**2 * (means.excess_square - means.excess**2)
        + by_base**2 * (means.base_square - means.base**2)
        + 2 * by_excess * by_base * (means.excess_base - means.excess * means.base)
    )
    return {
        "bias_difference": mean(pair.tracks, pair.shift, pair.shift_square).where(not with_limit, UNDEFINED),
        "rmse_difference": Metric(ours - theirs, error_of_mean(pair.tracks, scatter)),
    }
