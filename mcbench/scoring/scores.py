"""From each track's estimate to sums that add up."""

from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Float64, Int

from mcbench.core.blocks import Estimate, Status
from mcbench.core.registry import ESTIMATORS
from mcbench.numerics.fused import sum_rows

_LONG = max(method.min_steps for method in ESTIMATORS.values())


class Outcome(NamedTuple):
    """What one method made of each track of a batch."""

    error: Float[Array, "block track"]  # estimate / true D - 1; for a limit, its standard deviation
    status: Int[Array, "block track"]
    has_sigma: Bool[Array, "block track"]
    steps: Float[Array, "block track"]
    covered: Bool[Array, "block track"] | None = None  # whether the interval holds the true D


class Sums(NamedTuple):
    """Counts and power sums of the error.

    `long` tracks have enough steps for any estimator. `common` ones are those that every method of the
    batch answered, and are the only terms that depend on the other methods.
    """

    tracks: Any
    answered: Any
    second: Any
    fourth: Any
    first: Any
    third: Any
    failed: Any  # long enough, and not answered
    zero_diffusion: Any
    with_sigma: Any
    zero_sigma: Any
    with_interval: Any
    covered: Any
    long: Any
    long_second: Any
    long_fourth: Any
    common: Any
    common_second: Any
    common_fourth: Any


class Pair(NamedTuple):
    """Sums over the tracks that a method and the reference both answered.

    `shift` is the difference of their errors, `excess` that of their squared errors, and `base` the
    reference's squared error.
    """

    tracks: Any
    shift: Any
    shift_square: Any
    excess: Any
    excess_square: Any
    base: Any
    base_square: Any
    excess_base: Any


def status_of(found: Estimate, steps: Any, min_steps: int, xp: Any = jnp) -> Int[Array, "*track"]:
    """How each track's fit ended. `xp` is NumPy for estimates on the host."""
    status = xp.where(found.variance <= 0, Status.ZERO_SIGMA.value, Status.OK.value)
    status = xp.where(found.diffusion <= 0, Status.ZERO_DIFFUSION.value, status)
    status = xp.where(xp.isfinite(found.diffusion), status, Status.FAILED.value)
    return xp.where(steps < min_steps, Status.TOO_SHORT.value, status).astype(np.int32)


def block_sums(outcome: Outcome, worst: Int[Array, " track"], wanted: Bool[Array, " track"]) -> Float64[Array, " sum"]:
    """The `Sums` over a block's wanted tracks. `worst` is the highest status that any method gave each."""
    answered = wanted & _answered(outcome.status)
    error = jnp.where(answered, outcome.error, 0).astype(jnp.float64)

    def squares(where: Array) -> tuple[Array, Array, Array]:
        square = jnp.where(where, error, 0) ** 2
        return where, square, square**2

    def ended(status: Status) -> Array:
        return wanted & (outcome.status == status.value)

    intervals = (jnp.zeros_like(wanted),) * 2 if outcome.covered is None else (answered, answered & outcome.covered)
    return _added(
        Sums(
            wanted,
            *squares(answered),
            error,
            error**3,
            ended(Status.FAILED),
            ended(Status.ZERO_DIFFUSION),
            answered & outcome.has_sigma,
            ended(Status.ZERO_SIGMA),
            *intervals,
            *squares(answered & (outcome.steps >= _LONG)),
            *squares(wanted & _answered(worst)),
        )
    )


def pair_sums(outcome: Outcome, reference: Outcome, wanted: Bool[Array, " track"]) -> Float64[Array, " sum"]:
    """The `Pair` of a block's wanted tracks."""
    both = wanted & _answered(outcome.status) & _answered(reference.status)
    ours, theirs = (jnp.where(both, each.error, 0).astype(jnp.float64) for each in (outcome, reference))
    shift, base = ours - theirs, theirs**2
    excess = shift * (ours + theirs)
    return _added(Pair(both, shift, shift**2, excess, excess**2, base, base**2, excess * base))


def _answered(status: Array) -> Array:
    return status < Status.TOO_SHORT.value


def _added(terms: Sums | Pair) -> Array:
    def lanes(values: Array) -> Array:
        # Written out, because XLA's own sum adds in an order that depends on the batch's size.
        rows = values.astype(jnp.int32 if values.dtype == bool else jnp.float64).reshape(-1, 16)
        return reduce(jnp.add, rows).astype(jnp.float64)

    return sum_rows(jax.lax.optimization_barrier(jnp.stack([lanes(term) for term in terms])).T)
