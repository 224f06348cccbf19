"""What `switching` and `ceiling` compute on each block."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int8

from mcbench.classifiers.switching.family import chain
from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.core.methods import UNLABELLED
from mcbench.core.model import Model
from mcbench.likelihood import smoother
from mcbench.likelihood.smoother import Chain, Reach
from mcbench.numerics.fused import best_state, newton_sums

MOST_HISTORIES = 64


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Smoothing:
    """What the smoother takes beside a block."""

    chain: Chain
    reach: Reach
    states: int = field(metadata={"static": True})  # without those of mislinked spots
    history: int = field(metadata={"static": True})

    @classmethod
    def of(cls, model: Model, data: Data, history: int | None) -> "Smoothing":
        """One state of history is enough, unless some state moves so little that noise hides it for many frames."""
        size = len(model.diffusion) * (1 if model.mislinks is None else 2)
        history = history or (2 if size <= 4 and (model.variance > 10 * model.diffusion).any() else 1)
        if excess := too_many_histories(size, history):
            raise Undetermined(excess)
        return cls(chain(model, data), reach(data), len(model.diffusion), history)


def too_many_histories(size: int, history: int) -> str:
    """Why a chain of this many states cannot keep this history; empty if it can."""
    if history == 1 or size**history <= MOST_HISTORIES:
        return ""
    return f"A history of {history} makes over {MOST_HISTORIES} sequences of these states. Lower it."


def reach(data: Data) -> Reach:
    ends: Any = float(data.census.longest_frames), float(data.census.longest)
    return Reach(*ends)


def probabilities(block: Block, parameters: Smoothing) -> Float[Array, "frame state track"]:
    chances = smoother.state_probabilities(block, parameters.chain, parameters.reach, parameters.history)
    states = parameters.states
    return chances if chances.shape[1] == states else chances[:, :states] + chances[:, states:]


def label(block: Block, parameters: Smoothing) -> Int8[Array, "frame track"]:
    return jnp.where(block.spans != 0, best_state(probabilities(block, parameters)), UNLABELLED).astype(jnp.int8)


@cache
def gradients(history: int, ragged: bool) -> Callable[[Block, Chain, Reach], tuple[Array, Array, Array]]:
    """The log-likelihood, its gradient in the chain's arrays laid end to end, and the tracks' outer products of it.

    It is conditional on each track's length. Lengths are also set by filters, the movie's end and
    blinking, and a fit that had to explain them would use its states as a clock.
    """

    def log_likelihood(block: Block, chain: Chain, reach: Reach) -> Array:
        whole = smoother.log_likelihood(block, chain, reach, history)
        return whole - smoother.length_log_likelihood(block, chain, reach) if ragged else whole

    def statistics(block: Block, chain: Chain, reach: Reach) -> tuple[Array, Array, Array]:
        tracks = block.spans.shape[1]
        # With a copy of the parameters for each track, one backward pass gives every track's gradient.
        copies = jax.tree.map(lambda array: jnp.broadcast_to(array, (*array.shape[:-1], tracks)), chain)
        values, pull = jax.vjp(lambda each: log_likelihood(block, each, reach), copies)
        real = block.spans[0 if block.lost is None else 1] != 0
        (slopes,) = pull(real.astype(values.dtype))
        return newton_sums(jnp.where(real, values, 0), jnp.concatenate([array.reshape(-1, tracks) for array in slopes]))

    return statistics
