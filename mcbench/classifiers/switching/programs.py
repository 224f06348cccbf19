"""What `switching` and `ceiling` compute on each block."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from mcbench.classifiers.switching.family import chain
from mcbench.core.blocks import Block
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import UNLABELLED, Data, Model
from mcbench.likelihood import smoother
from mcbench.likelihood.smoother import Chain, Reach
from mcbench.numerics.fused import best_state, newton_sums

MOST_HISTORIES = 64


class Parameters(NamedTuple):
    """The lengths of the last two tuples are their values, which a compiled program must know beforehand."""

    chain: Chain
    reach: Reach
    states: tuple[None, ...]
    history: tuple[None, ...]

    @classmethod
    def of(cls, model: Model, data: Data, history: int | None) -> "Parameters":
        """One state of history is enough, unless some state moves so little that noise hides it for many frames."""
        size = len(model.diffusion) * (1 if model.mislinks is None else 2)
        history = history or (2 if size <= 4 and (model.variance > 10 * model.diffusion).any() else 1)
        if size**history > MOST_HISTORIES and history > 1:
            raise Undetermined(
                f"A history of {history} makes over {MOST_HISTORIES} sequences of these states. Lower it."
            )
        return cls(chain(model, data), reach(data), (None,) * len(model.diffusion), (None,) * history)


def reach(data: Data) -> Reach:
    ends: Any = float(data.census.longest_frames), float(data.census.longest)
    return Reach(*ends)


def probabilities(block: Block, parameters: Parameters) -> Float[Array, "frame state track"]:
    found = smoother.state_probabilities(block, parameters.chain, parameters.reach, len(parameters.history))
    states = len(parameters.states)
    return found if found.shape[1] == states else found[:, :states] + found[:, states:]


def label(block: Block, parameters: Parameters) -> Int[Array, "frame track"]:
    return jnp.where(block.lags != 0, best_state(probabilities(block, parameters)), UNLABELLED)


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
        tracks = block.lags.shape[1]
        # With a copy of the parameters for each track, one backward pass gives every track's gradient.
        copies = jax.tree.map(lambda array: jnp.broadcast_to(array, (*array.shape[:-1], tracks)), chain)
        values, pull = jax.vjp(lambda each: log_likelihood(block, each, reach), copies)
        real = block.lags[0 if block.lost is None else 1] != 0
        (slopes,) = pull(real.astype(values.dtype))
        return newton_sums(jnp.where(real, values, 0), jnp.concatenate([array.reshape(-1, tracks) for array in slopes]))

    return statistics
