"""Common random numbers.

Each number is a hash of the seed, the replicate, its source, the track and its place in the track.
It depends on nothing else: not on a cell's values, the track's length, the block or the device.
"""

import math
from enum import IntEnum

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float32, UInt32

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


class Source(IntEnum):
    """Independent streams. The numbers are part of what a seed means, so they never change."""

    MOTION = 0
    ERROR = 1
    BLUR = 2
    CHANCE = 3  # the track's population, length and dark runs


def source_key(seed: int, replicate: int, source: Source) -> UInt32[np.ndarray, "2"]:
    return np.random.SeedSequence(seed, spawn_key=(replicate, source)).generate_state(2)


def uniform(key: UInt32[Array, "2"], tracks: UInt32[Array, " track"], rows: int) -> Float32[Array, "row track"]:
    """Numbers strictly between 0 and 1."""
    return _unit_interval(key, tracks[None], lax.iota(jnp.uint32, rows)[:, None])


def normal(
    key: UInt32[Array, "2"], tracks: UInt32[Array, " track"], rows: int, dims: int
) -> Float32[Array, "row dim track"]:
    """Standard normal numbers. More rows or dimensions extend fewer."""
    places = 3 * lax.iota(jnp.uint32, rows)[:, None, None] + lax.iota(jnp.uint32, dims)[None, :, None]
    return to_normal(lax.optimization_barrier(_unit_interval(key, tracks[None, None], places)))


def to_normal(uniforms: Float32[Array, "*shape"]) -> Float32[Array, "*shape"]:
    return math.sqrt(2) * lax.erf_inv(2 * uniforms - 1)


def threefry(key: UInt32[Array, "2"], left: Array, right: Array) -> tuple[Array, Array]:
    """Threefry-2x32 with 20 rounds (Salmon et al. 2011).

    This is JAX's own generator, bit for bit. On a CPU JAX runs it as a loop over whole arrays;
    written out, it stays in registers and is several times faster.
    """
    keys = key[0], key[1], key[0] ^ key[1] ^ np.uint32(0x1BD11BDA)
    left, right = left + keys[0], right + keys[1]
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            left = left + right
            right = left ^ ((right << bits) | (right >> (32 - bits)))
        left, right = left + keys[group % 3], right + (keys[(group + 1) % 3] + group)
    return left, right


def _unit_interval(key: Array, tracks: Array, places: Array) -> Array:
    bits = threefry(key, tracks, places)[0] >> 9
    return (bits.astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23
