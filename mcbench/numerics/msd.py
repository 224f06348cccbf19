"""The time-averaged mean squared displacement of tracks with gaps: one lag at a time, or all by Fourier transform."""

from functools import partial
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from mcbench.core.blocks import Block
from mcbench.numerics.fused import count_above, running_sum, sum_axes, sum_rows
from mcbench.numerics.schedule import barrier

_NEVER = 2**30
_LONG = 10_000  # rows, beyond which a pass for each lag is too slow. Such blocks are always float64


class Positions(NamedTuple):
    """Each track's frames and positions, from 0. Past its end the frame is `_NEVER`."""

    frames: Int[Array, "position track"]
    positions: Float[Array, "position dim track"]

    @classmethod
    def of(cls, block: Block) -> Self:
        frames = jnp.where(block.spans > 0, running_sum(block.spans.astype(jnp.int32)), _NEVER)
        frames = jnp.pad(frames, ((1, 1), (0, 0)), constant_values=((0, _NEVER), (0, 0)))
        return cls(*barrier((frames, jnp.pad(running_sum(block.steps), ((1, 1), (0, 0), (0, 0))))))


class Curve(NamedTuple):
    """The MSD at each track's first lags that have a pair of positions."""

    lags: Float[Array, "point track"]
    msd: Float[Array, "point track"]
    points: Int[Array, ""]  # filled so far
    partners: Int[Array, "step track"]  # for each position, the first later one that it has not been paired with


def start_curve(path: Positions, capacity: int) -> Curve:
    """With no points. Long tracks get all of theirs at once, unless one of them is nearly all gaps."""
    rows, tracks = path.frames.shape
    blank = jnp.zeros((capacity, tracks), path.positions.dtype)
    partners = jnp.broadcast_to(jnp.arange(1, rows - 1, dtype=jnp.int32)[:, None], (rows - 2, tracks))
    if rows <= _LONG:
        return Curve(blank, blank, jnp.int32(0), partners)

    # A transform of over twice a track's duration keeps its two ends from being paired the wrong way round.
    sizes = [2 ** (rows.bit_length() + power) for power in (-2, 1, 3)]
    durations = jnp.where(path.frames < _NEVER, path.frames, 0).max(axis=0)
    choices = count_above(durations, [size // 2 - 1 for size in sizes])
    transforms = [partial(_all_points, size, capacity) for size in sizes]
    by_track = choices, path.frames.T, jnp.moveaxis(path.positions, -1, 0)
    lags, msd = lax.map(lambda track: lax.switch(track[0], transforms, *track[1:]), by_track)
    return Curve(lags.T, msd.T, jnp.where(choices.max() < len(sizes), capacity, 0).astype(jnp.int32), partners)


def _all_points(
    size: int, capacity: int, frames: Int[Array, " position"], positions: Float[Array, "position dim"]
) -> tuple[Float[Array, " point"], Float[Array, " point"]]:
    """One track's lags and MSD. Each term of |a - b|² = |a|² + |b|² - 2 a·b is a correlation along the frames."""
    centred = (positions - positions.mean(axis=0, keepdims=True, where=frames[:, None] < _NEVER)).T
    series = jnp.vstack([jnp.ones_like(centred[0]), (centred**2).sum(axis=0), centred])
    seen, squares, *axes = jnp.fft.rfft(
        jnp.zeros((len(series), size), series.dtype).at[:, frames].set(series, mode="drop")
    )
    pairs = jnp.fft.irfft(abs(seen) ** 2).round()
    sums = 2 * jnp.fft.irfft((seen.conj() * squares).real - sum(abs(axis) ** 2 for axis in axes))
    lags = jnp.flatnonzero(pairs[: size // 2] > 0, size=capacity + 1)[1:]
    return lags.astype(sums.dtype), sums[lags] / jnp.maximum(pairs[lags], 1)


def extend_curve(curve: Curve, path: Positions, points: Int[Array, ""]) -> Curve:
    """Fill the curve up to this many points. Each costs one pass along the track, however long its gaps."""

    def add_point(curve: Curve) -> Curve:
        ends = jnp.take_along_axis(path.frames, curve.partners, axis=0, mode="promise_in_bounds")
        spans = barrier(jnp.where(ends < _NEVER, ends - path.frames[:-2], _NEVER))
        lag = spans.min(axis=0)
        paired = (spans == lag[None]) & (spans < _NEVER)
        partners = jnp.broadcast_to(curve.partners[:, None], path.positions[:-2].shape)
        targets = jnp.take_along_axis(path.positions, partners, axis=0, mode="promise_in_bounds")
        squares = sum_axes((barrier(targets) - path.positions[:-2]) ** 2)
        msd = sum_rows(jnp.where(paired, squares, 0)) / jnp.maximum(sum_rows(paired.astype(squares.dtype)), 1)
        lags = curve.lags.at[curve.points].set(lag.astype(msd.dtype))
        return Curve(lags, curve.msd.at[curve.points].set(msd), curve.points + 1, curve.partners + paired)

    return lax.while_loop(lambda curve: curve.points < points, add_point, curve)
