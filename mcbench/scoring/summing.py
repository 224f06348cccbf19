"""Reduces a batch's outcomes to sums by block, one method at a time, so that its programs serve any list of them."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float64

from mcbench.engine.compiling import Program, compile_for, once
from mcbench.engine.layout import Layout
from mcbench.engine.programs import over_blocks
from mcbench.scoring.scores import Outcome, block_sums, pair_sums


def sum_each(outcomes: Sequence[Outcome], tracks: int, platform: str) -> Float64[np.ndarray, "method sum block"]:
    """The `Sums` of the batch's first tracks."""
    worst = reduce(_worst_program(platform), (outcome.status for outcome in outcomes))
    return np.stack([_run(block_sums, outcome, worst, tracks, platform) for outcome in outcomes])


def sum_pair(outcome: Outcome, reference: Outcome, tracks: int, platform: str) -> Float64[np.ndarray, "sum block"]:
    return _run(pair_sums, outcome, reference, tracks, platform)


def _run(sums: Callable[..., Array], outcome: Outcome, other: Any, tracks: int, platform: str) -> np.ndarray:
    blocks, width = outcome.error.shape
    layout = Layout(blocks, 0, 0, width, "float64", platform)
    left, used = tracks - width * np.arange(blocks, dtype=np.int32), layout.used(tracks)
    return np.asarray(sums_program(layout, sums)(used, (outcome, other, left)))[:used].T


@once
def sums_program(layout: Layout, sums: Callable[..., Array]) -> Program:
    """Each block comes with the number of tracks that are left at its start."""
    return over_blocks(layout, lambda block: sums(*block[:2], jnp.arange(layout.width, dtype=jnp.int32) < block[2]))


@once
def _worst_program(platform: str) -> Program:
    return compile_for(platform, "float32", lambda one, other: jnp.maximum(one, other))
