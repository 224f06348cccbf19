"""A fixed histogram for any finite value, with bins of 2 to 3% from 1e-7 to 1e12 on each side of zero.

A bin's number is the leading bits of the value as a float, so binning takes no logarithm.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from mcbench.numerics.schedule import barrier

_DROPPED_BITS = 18
_FIRST = (127 - 24) << (23 - _DROPPED_BITS)
_SIDE = 2048

_SIZES = ((_FIRST + np.arange(1, _SIDE + 1, dtype=np.int32)) << _DROPPED_BITS).view(np.float32).astype(float)
EDGES = np.r_[-_SIZES[::-1], 0, _SIZES]


def count(values: Float[Array, "*shape"], counted: Bool[Array, "*shape"]) -> Int[Array, " bin"]:
    bits = lax.bitcast_convert_type(jnp.abs(values).astype(jnp.float32), jnp.int32)
    size = jnp.clip((bits >> _DROPPED_BITS) - _FIRST, 0, _SIDE - 1)
    index = jnp.where(counted, jnp.where(values < 0, _SIDE - 1 - size, _SIDE + size), 2 * _SIDE)
    index = barrier(index.ravel())
    return jnp.zeros(2 * _SIDE + 1, jnp.int32).at[index].add(1, mode="promise_in_bounds")[:-1]


def cumulative(counts: Float[np.ndarray, " bin"]) -> Float[np.ndarray, " edge"]:
    """The share of values below each of `EDGES`."""
    return np.r_[0, np.cumsum(counts)] / counts.sum()


def quantiles(counts: Float[np.ndarray, " bin"], shares: np.ndarray) -> np.ndarray:
    return np.interp(shares, cumulative(counts), EDGES)


def even_quantiles(counts: Float[np.ndarray, " bin"], number: int) -> np.ndarray:
    """Values that each stand for an equal part of the data."""
    return quantiles(counts, (np.arange(number) + 0.5) / number)
