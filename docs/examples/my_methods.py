"""Methods of your own, as docs/own-methods.md describes them."""

import jax.numpy as jnp
import numpy as np


def two_lags(positions, frames, dt):
    """An estimator in NumPy: the slope of the MSD between its first two points."""
    one, two = (np.mean((positions[lag:] - positions[:-lag]) ** 2) for lag in (1, 2))
    near, far = (np.mean(frames[lag:] - frames[:-lag]) * dt for lag in (1, 2))
    return (two - one) / (2 * (far - near))


def mean_size(steps, spans, mask, dt):
    """An estimator in JAX: D from the mean size of the steps, which outliers move less than their square."""
    sizes = jnp.abs(steps) / jnp.sqrt(jnp.maximum(spans, 1) * dt)[:, None]
    return jnp.pi / 4 * jnp.mean(sizes, where=mask[:, None]) ** 2


def smoothed(steps, mask, dt, states, segment):
    """A classifier in JAX: slow wherever the running mean of D is under 0.04 µm²/s."""
    window = jnp.ones(segment - 1)
    total, count = (jnp.convolve(each, window, "same") for each in (jnp.mean(steps**2, axis=1), 1.0 * mask))
    return total / count / (2 * dt) < 0.04
