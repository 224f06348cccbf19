"""From each step's label to counts for each track, and on to metrics. The track is the independent unit."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from mcbench.numerics.fused import count_codes
from mcbench.numerics.runs import lifetimes
from mcbench.numerics.schedule import barrier
from mcbench.scoring.monte_carlo import UNDEFINED, Metric, Tally


def codes(states: int, spans: Any, truth: Any, labels: Any, common: Any) -> list[tuple[Any, int]]:
    """For each kind of count: each step's code, negative for none, and how many codes there are.

    `common` is negative where some method has no label. The arrays are NumPy's or JAX's.
    """
    xp = labels.__array_namespace__()
    following = xp.concatenate([labels[1:], xp.full_like(labels[:1], -1)])
    confusion = xp.where(labels >= 0, truth * states + labels, -1)
    transitions = xp.where((labels >= 0) & (following >= 0) & (spans == 1), labels * states + following, -1)
    shared = xp.where(common >= 0, 1 + (labels == truth).astype(np.int8), xp.where(spans > 0, 0, -1))
    return [(confusion, states**2), (transitions, states**2), (shared, 3)]


@cache
def counter(states: int) -> Callable[..., Int[Array, "count track"]]:
    """A kernel from the arrays that `codes` takes to each track's counts."""

    def count(arrays: tuple[Array, ...]) -> Array:
        coded, kinds = zip(*codes(states, *arrays), strict=True)
        return jnp.concatenate(list(map(count_codes, barrier([code.astype(jnp.int8) for code in coded]), kinds)))

    return count


def paired(ours: Float[np.ndarray, "track count"], theirs: Float[np.ndarray, "track count"]) -> np.ndarray:
    """From two methods' counts: how many more of each track's common steps ours has right, and those steps."""
    return np.column_stack([ours[:, -1] - theirs[:, -1], ours[:, -1] + ours[:, -2]])


def correctness(tally: Tally, states: int) -> float:
    confusion = tally.total[: states**2].reshape(states, -1)
    return float(confusion.trace() / confusion.sum())


def label_metrics(tallies: Sequence[Tally], states: int, dt: float, fitted: bool = False) -> dict[str, Metric]:
    """From the tally of each data set. `fitted` says that a data set's tracks share a fit."""

    def of(totals: Float[np.ndarray, "nudge count"]) -> dict[str, np.ndarray]:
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

    return _pooled(of, tallies, 2 * states**2 + 3, fitted)


def label_difference(tallies: Sequence[Tally], fitted: bool = False) -> dict[str, Metric]:
    """From tallies of `paired` counts."""
    return _pooled(lambda totals: {"correctness_difference": totals[:, 0] / totals[:, 1]}, tallies, 2, fitted)


def _pooled(function: Callable[..., Any], tallies: Sequence[Tally], size: int, fitted: bool) -> dict[str, Metric]:
    if not tallies:
        return dict.fromkeys(Tally.of(np.zeros((1, size))).metrics(function), UNDEFINED)
    by_track = sum(tallies, Tally()).metrics(function)
    if not fitted:
        return by_track
    # Tracks that share a fit are not independent. A few data sets can scatter too little by chance.
    by_data_set = Tally.of(np.array([tally.total for tally in tallies])).metrics(function)
    return {name: Metric(value, np.fmax(error, by_data_set[name].mcse)) for name, (value, error) in by_track.items()}
