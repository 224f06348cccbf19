"""A switching Kalman filter and smoother for diffusion with localisation error, blur, gaps and track loss.

Given the states, a track is Gaussian. The filter keeps one Gaussian for each sequence of the last
`history` states, and merges older ones by their moments; with a history as long as the track it is
exact. Blocks have a row for each frame (see `mcbench.likelihood.frames`).
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.blocks import Block
from mcbench.likelihood.fused import log, sum_rows

# Added to every hypothesis, so that a wild step cannot underflow them all. Its square is still a float32.
_FLOOR = 1e-17


class Chain(NamedTuple):
    """The model. A frame's state holds from the start of its exposure to the start of the next."""

    motion: Float[Array, "state #track"]  # 2 D dt
    variance: Float[Array, "state #track"]  # σ², added to the block's own if it has them
    start: Float[Array, "state #track"]
    transition: Float[Array, "state state #track"]
    survival: Float[Array, "state #track"]  # chance to last another frame
    ending: Float[Array, "state #track"]  # chance never to be seen again


class Reach(NamedTuple):
    """A track this long was ended by the recording, not lost."""

    frames: Float[Array, ""]
    steps: Float[Array, ""]


class _Belief(NamedTuple):
    """For each history, oldest state first: its weight, and the true position at the end of the frame."""

    weight: Float[Array, "history track"]
    offset: Float[Array, "dim history track"]  # the last seen position less the mean
    spread: Float[Array, "history track"]


def log_likelihood(block: Block, chain: Chain, reach: Reach, history: int) -> Float[Array, " track"]:
    """Of each track's steps and its end, given that it has a first step."""
    evidence = _filter(block, chain, reach, history, keep_origins=False)[1][0]
    return sum_rows(log(evidence)) - block.steps.shape[1] / 2 * math.log(2 * math.pi) * sum_rows(
        jnp.maximum(block.lags, 0)
    )


def state_probabilities(block: Block, chain: Chain, reach: Reach, history: int) -> Float[Array, "frame state track"]:
    """For each frame but a track's last, given the whole track."""
    states = len(chain.motion)
    last, (_, origins) = _filter(block, chain, reach, history, keep_origins=True)

    def back(later: Array, origin: Array) -> tuple[Array, Array]:
        joint = lax.optimization_barrier(origin) * later[None]
        earlier = lax.optimization_barrier(sum_rows(jnp.moveaxis(joint.reshape(len(later), states, -1), 1, 0)))
        return earlier, sum_rows(earlier.reshape(-1, states, earlier.shape[-1]))

    return lax.scan(back, last.weight, origins, reverse=True)[1]


def is_lost(block: Block, reach: Reach) -> Array:
    frames, steps = sum_rows(jnp.abs(block.lags)), sum_rows(jnp.maximum(block.lags, 0))
    return (steps > 0) & (frames < reach.frames) & (steps < reach.steps)


def _filter(
    block: Block, chain: Chain, reach: Reach, history: int, keep_origins: bool
) -> tuple[_Belief, tuple[Array, Array]]:
    """The last belief; each frame's evidence; and the chance of the state that it forgot, given those that it kept."""
    states, dims, tracks = len(chain.motion), *block.steps.shape[1:]
    kept, older = states**history, states ** (history - 1)
    motion, blur = chain.motion, block.blur
    transition = jnp.tile(chain.transition, (older, 1, 1))
    ending = jnp.where(is_lost(block, reach)[None], chain.ending, 1)

    def advance(belief: _Belief, row: tuple[Array, ...]) -> tuple[_Belief, tuple[Array, Array | None]]:
        step, kind, following, own = lax.optimization_barrier(row)
        seen = (kind > 0)[None, None]
        variance = (chain.variance if own is None else chain.variance + own[None])[None]
        fate = jnp.where((following != 0)[None], chain.survival, jnp.where((kind != 0)[None], ending, 1))[None]

        # Arrays are [history, new state, track].
        spread, miss = belief.spread[:, None], (step[:, None] + belief.offset)[:, :, None]
        precision = lax.optimization_barrier(1 / (spread + variance + 2 * blur * motion[None]))
        height = precision if dims == 2 else jnp.sqrt(precision) * precision ** (dims // 2)
        density = jnp.where(seen, height * jnp.exp(-0.5 * sum_rows(miss**2) * precision), 1)
        joint = lax.optimization_barrier(belief.weight[:, None] * transition * fate * density + _FLOOR)
        offset = miss * jnp.where(seen, (variance - blur * motion[None]) * precision, 1)[None]
        # The variance after the update, written without a difference of large terms.
        rest = motion[None] * (variance + motion[None] * blur * (2 - 9 * blur))
        updated = (spread * (variance + (1 - 4 * blur) * motion[None]) + rest) * precision
        spread = jnp.where(seen, updated, spread + motion[None])

        joint, spread = (array.reshape(states, kept, tracks) for array in (joint, spread))
        offset = offset.reshape(dims, states, kept, tracks).swapaxes(0, 1)
        weight = lax.optimization_barrier(sum_rows(joint))
        origin, evidence = lax.optimization_barrier((joint / weight[None], sum_rows(weight)))
        mean = lax.optimization_barrier(sum_rows(origin[:, None] * offset))
        scatter = sum_rows(((offset - mean[None]) ** 2).swapaxes(0, 1)) / dims
        merged = _Belief(weight / evidence[None], mean, sum_rows(origin * (spread + scatter)))
        return merged, (evidence, origin if keep_origins else None)

    first = chain.variance if block.variances is None else chain.variance + block.variances[0, :1]
    weight, spread = (
        jnp.broadcast_to(jnp.tile(values, (older, 1)), (kept, tracks))
        for values in (chain.start / older, first + (1 - 4 * blur) * motion)
    )
    following = jnp.concatenate([block.lags[1:], jnp.zeros_like(block.lags[:1])])
    rows = block.steps, block.lags, following, None if block.variances is None else block.variances[:, 1]
    start = _Belief(weight, jnp.zeros((dims, kept, tracks), weight.dtype), spread)
    return lax.scan(jax.checkpoint(advance, prevent_cse=False), start, rows)
