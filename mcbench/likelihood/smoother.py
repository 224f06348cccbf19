"""A switching Kalman filter and smoother for diffusion with localisation error, blur, gaps and track loss.

Given the states, a track is Gaussian. A filter keeps one Gaussian for each sequence of the last
`history` states, and merges older ones by their moments. One filter runs from each end of the track,
and a frame's probabilities come from how well their Gaussians agree there. With a history as long
as the track that is exact. Blocks have a row for each frame (see `mcbench.likelihood.frames`).
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.numerics.fused import log, sum_axes, sum_rows
from mcbench.numerics.pieces import filter_scan
from mcbench.numerics.schedule import barrier, current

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
    """For each history, oldest state first: its weight, and the true position at the far side of the frame."""

    weight: Float[Array, "history track"]
    offset: Float[Array, "dim history track"]  # the last seen position less the mean
    spread: Float[Array, "history track"]


class _Frame(NamedTuple):
    """The frame that a row arrives at."""

    step: Float[Array, "dim track"]
    kind: Float[Array, " track"]  # 1 if seen, -1 if dark, 0 past the end
    following: Float[Array, " track"]  # the next frame's kind
    variance: Float[Array, " track"] | None
    lost: Float[Array, " track"] | None  # only in lanes


class _Filter:
    """Takes in one frame after another. The exposure opens a frame, so the two directions meet blur differently."""

    def __init__(self, block: Block, chain: Chain, reach: Reach, history: int, backward: bool = False) -> None:
        self.chain, self.blur, self.older = chain, block.blur, len(chain.motion) ** (history - 1)
        self.shape = block.steps.shape[1], self.older * len(chain.motion), block.steps.shape[2]
        self.transition = self.tiled(chain.transition.swapaxes(0, 1) if backward else chain.transition)
        self.lost = _is_lost(block, reach)
        # Shares of a frame's motion between its blurred position and the side that the filter enters and leaves by.
        self.entering, self.leaving = (2 * block.blur, 1 - 4 * block.blur)[:: -1 if backward else 1]

    def tiled(self, values: Array) -> Array:
        """From a value for each state, that of each history's latest."""
        return jnp.tile(values, (self.older, *[1] * (values.ndim - 1)))

    def begin(self, weight: Array, stated: Array | None) -> _Belief:
        """After a first position, with nothing known of it before."""
        spread = self.chain.variance + self.leaving * self.chain.motion + (0 if stated is None else stated[None])
        weight, spread = (
            jnp.broadcast_to(self.tiled(values), self.shape[1:]) for values in (weight / self.older, spread)
        )
        return _Belief(weight, jnp.zeros(self.shape, spread.dtype), spread)

    def ending(self, frame: _Frame) -> Float[Array, "state track"]:
        return jnp.where((self.lost if frame.lost is None else frame.lost > 0)[None], self.chain.ending, 1)

    def fate(self, frame: _Frame) -> Float[Array, "state track"]:
        """The chance of what came after the frame: another one, or the end."""
        chance = jnp.where((frame.following != 0)[None], self.chain.survival, self.ending(frame))
        return jnp.where((frame.kind != 0)[None], chance, 1)

    def onward(self, belief: _Belief, frame: _Frame) -> tuple[_Belief, Float[Array, " track"]]:
        """As `advance`, but in a lane the row before a track starts afresh. Pieces need padding to do so too."""
        belief, evidence = self.advance(belief, barrier(frame))
        if frame.lost is not None or current().piece:
            belief = _either(frame.kind == 0, self.begin(self.chain.start, frame.variance), belief)
        return belief, evidence

    def advance(self, belief: _Belief, frame: _Frame) -> tuple[_Belief, Float[Array, " track"]]:
        """The next belief, and the frame's evidence. Until they are merged, arrays are [history, new state, track]."""
        seen, motion = (frame.kind > 0)[None, None], self.chain.motion[None]
        variance = self.chain.variance[None] + (0 if frame.variance is None else frame.variance[None, None])
        fate = self.fate(frame)[None]

        spread, miss = belief.spread[:, None], (frame.step[:, None] + belief.offset)[:, :, None]
        precision = barrier(1 / (spread + variance + self.entering * motion))
        density = jnp.where(seen, _density(miss, precision), 1)
        joint = barrier(belief.weight[:, None] * self.transition * fate * density + _FLOOR)
        offset = miss * jnp.where(seen, (variance - self.blur * motion) * precision, 1)[None]
        # The variance after the update, written without a difference of large terms.
        rest = motion * (variance + motion * self.blur * (2 - 9 * self.blur))
        spread = jnp.where(seen, (spread * (variance + self.leaving * motion) + rest) * precision, spread + motion)
        return self._merge(joint, offset, spread)

    def _merge(self, joint: Array, offset: Array, spread: Array) -> tuple[_Belief, Array]:
        """Forget the oldest state."""
        dims, *kept = self.shape
        joint, spread = (array.reshape(-1, *kept) for array in (joint, spread))
        offset = offset.reshape(dims, -1, *kept).swapaxes(0, 1)
        weight = barrier(sum_rows(joint))
        origin, evidence = barrier((joint / weight[None], sum_rows(weight)))
        mean = barrier(sum_rows(origin[:, None] * offset))
        scatter = sum_rows(((offset - mean[None]) ** 2).swapaxes(0, 1)) / dims
        return _Belief(weight / evidence[None], mean, sum_rows(origin * (spread + scatter))), evidence


def log_likelihood(block: Block, chain: Chain, reach: Reach, history: int) -> Float[Array, " track"]:
    """Of each track's steps and its end, given that it has a first step."""
    forward = _Filter(block, chain, reach, history)
    advance = jax.checkpoint(forward.onward, prevent_cse=False)
    evidence = filter_scan(advance, _first_belief(forward, block), _frames(block))
    constant = block.steps.shape[1] / 2 * math.log(2 * math.pi) * sum_rows(jnp.maximum(block.spans, 0))
    return sum_rows(log(evidence)) - constant


def length_log_likelihood(block: Block, chain: Chain, reach: Reach) -> Float[Array, " track"]:
    """The part of `log_likelihood` that a track's length alone accounts for."""
    forward = _Filter(block, chain, reach, 1)

    def advance(shares: Array, frame: _Frame) -> tuple[Array, Array]:
        weights = sum_rows(shares[:, None] * chain.transition) * forward.fate(barrier(frame)) + _FLOOR
        shares = weights / sum_rows(weights)[None]
        shares = shares if frame.lost is None else jnp.where(frame.kind[None] == 0, chain.start, shares)
        return shares, sum_rows(weights)

    return sum_rows(log(filter_scan(advance, _first_belief(forward, block).weight, _frames(block))))


def state_probabilities(block: Block, chain: Chain, reach: Reach, history: int) -> Float[Array, "frame state track"]:
    """For each frame but a track's last, given the whole track."""
    forward, backward = (_Filter(block, chain, reach, history, direction) for direction in (False, True))
    frames, crossing = _frames(block), backward.tiled(forward.transition.swapaxes(0, 1))

    def ahead(belief: _Belief, frame: _Frame) -> tuple[_Belief, _Belief]:
        return forward.onward(belief, frame)[0], belief

    def back(later: _Belief, row: tuple[_Frame, Array, _Belief]) -> tuple[_Belief, Array]:
        frame, onward, earlier = barrier(row)
        fresh, went_on = (
            backward.begin(backward.ending(frame), frame.variance),
            backward.advance(later, frame._replace(step=-onward))[0],
        )
        later = barrier(_either(frame.following == 0, fresh, went_on))
        # [later history, earlier history, track]
        miss = (frame.step[:, None] + earlier.offset)[:, None] - later.offset[:, :, None]
        agreement = _density(miss, 1 / (later.spread[:, None] + earlier.spread[None])) + _FLOOR
        joint = sum_rows(later.weight[:, None] * crossing * agreement) * earlier.weight + _FLOOR**2
        return later, sum_rows(barrier(joint).reshape(forward.older, -1, joint.shape[-1]))

    beliefs = filter_scan(ahead, _first_belief(forward, block), frames)
    rows = frames, _next(block.steps), beliefs
    weights = filter_scan(back, backward.begin(chain.ending, None), rows, reverse=True)
    return weights / sum_axes(weights)[:, None]


def _either(first: Array, *beliefs: _Belief) -> _Belief:
    return jax.tree.map(lambda a, b: jnp.where(jnp.broadcast_to(first, a.shape), a, b), *beliefs)


def _density(miss: Float[Array, "dim *rest"], precision: Float[Array, " *rest"]) -> Array:
    """Of a normal law, without its powers of 2π."""
    height = precision if len(miss) == 2 else jnp.sqrt(precision) * precision ** (len(miss) // 2)
    return height * jnp.exp(-0.5 * sum_rows(miss**2) * precision)


def _first_belief(forward: _Filter, block: Block) -> _Belief:
    return forward.begin(forward.chain.start, None if block.variances is None else block.variances[0, 0])


def _frames(block: Block) -> _Frame:
    variances = None if block.variances is None else block.variances[:, 1]
    return _Frame(block.steps, block.spans, _next(block.spans), variances, block.lost)


def _next(rows: Array) -> Array:
    return jnp.concatenate([rows[1:], jnp.zeros_like(rows[:1])])


def _is_lost(block: Block, reach: Reach) -> Array:
    frames, steps = sum_rows(jnp.abs(block.spans)), sum_rows(jnp.maximum(block.spans, 0))
    return (steps > 0) & (frames < reach.frames) & (steps < reach.steps)
