"""Common random numbers.

Each number is a hash of the seed, the replicate, its stream, the track and its place in the track.
It depends on nothing else: not on a cell's values, the track's length, the block or the device.
"""

import math
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float32, UInt32

from mcbench.config.parameters import PROCESSES
from mcbench.numerics.schedule import barrier

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


class Stream(IntEnum):
    """The simulator's own; motions and effects name theirs. The numbers are part of what a seed means."""

    MOTION = 0
    ERROR = 1
    BLUR = 2
    DARK = 3
    START = 4  # the first state
    LENGTH = 6
    LIFE = 7
    SWITCH = 8
    PLACE = 9


STREAMS = (*Stream, *(stream for process in PROCESSES for stream in process.streams))


@lru_cache(256)
def stream_keys(seed: int, replicate: int) -> UInt32[np.ndarray, "stream 2"]:
    sequences = (np.random.SeedSequence(seed, spawn_key=(replicate, stream)) for stream in range(max(STREAMS) + 1))
    return np.stack([sequence.generate_state(2) for sequence in sequences])


class TrackNoise(NamedTuple):
    """The `Noise` of some tracks. More rows or dimensions extend fewer."""

    keys: UInt32[Array, "stream 2"]
    tracks: UInt32[Array, " track"]

    def uniform(self, stream: int, rows: int = 1) -> Float32[Array, "row track"]:
        """Numbers strictly between 0 and 1."""
        bits, _ = threefry(self.keys[stream], self.tracks[None], lax.iota(jnp.uint32, rows)[:, None])
        return barrier(_fraction(bits, 23))

    def normal(self, stream: int, rows: int = 1, dims: int = 1) -> Float32[Array, "row dim track"]:
        """Standard normal numbers, by the Box-Muller transform."""
        places = 3 * lax.iota(jnp.uint32, rows)[:, None, None] + lax.iota(jnp.uint32, dims)[None, :, None]
        for_radius, for_angle = threefry(self.keys[stream], self.tracks[None, None], places)
        radius = jnp.sqrt(-2 * jnp.log(_fraction(for_radius, 31)))
        return barrier(radius * _sine(math.pi * (_fraction(for_angle, 23) - 0.5)))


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


def _fraction(bits: UInt32[Array, "*shape"], digits: int) -> Float32[Array, "*shape"]:
    return ((bits >> (32 - digits)).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-digits


def _sine(angle: Float32[Array, "*shape"]) -> Float32[Array, "*shape"]:
    """The Taylor series, exact in float32 within a quarter turn of zero. Unlike `jnp.sin` it vectorises."""
    series = jnp.zeros_like(angle)
    for order in range(11, 0, -2):
        series = 1 / math.factorial(order) - angle**2 * series
    return angle * series
