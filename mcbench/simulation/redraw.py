"""Free diffusion through the frames of tracks that exist, which shows what a method would do if the model held."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from mcbench.core.blocks import Block
from mcbench.core.tracks import Tracks
from mcbench.simulation.noise import Stream, TrackNoise, stream_keys
from mcbench.simulation.paths import blurred_steps


def redraw_block(block: Block, diffusion: Array, variance: Array, run: Array) -> Block:
    """Each `run` has other random numbers. A track's first step serves as its name."""
    rows, dims, _ = block.steps.shape
    names = lax.bitcast_convert_type(block.steps[0, 0].astype(jnp.float32), jnp.uint32)
    keys = jnp.asarray(stream_keys(0, 2**31 + 1)) + run.astype(jnp.uint32)
    noise = TrackNoise(keys, names + lax.iota(jnp.uint32, len(names)))
    normals = [noise.normal(stream, rows + 1, dims) for stream in (Stream.MOTION, Stream.BLUR, Stream.ERROR)]
    stated = 0 if block.variances is None else jnp.concatenate([block.variances[:1, :1], block.variances[:, 1:]])
    steps = _observed_steps(normals, block.spans, block.blur, diffusion, jnp.sqrt(variance + stated))
    return block._replace(steps=jnp.where(block.spans[:, None] > 0, steps, 0))


def redraw_tracks(tracks: Tracks, diffusion: float, sigma: float, seed: int) -> Tracks:
    """In µm and seconds. The positions' own errors take the place of `sigma`."""
    normals = np.random.default_rng(seed).standard_normal((3, *tracks.positions.shape))
    errors = sigma if tracks.errors is None else tracks.errors[:, None]
    # As one long walk. The steps from one track to the next are not seen.
    steps = _observed_steps(normals, tracks.spans(), np.float64(tracks.blur), diffusion * tracks.dt, errors)
    return replace(tracks, positions=np.vstack([0 * steps[:1], steps]).cumsum(axis=0))


def _observed_steps(normals: Any, spans: Any, blur: Any, diffusion: Any, errors: Any) -> Any:
    xp, (free, shared, noise) = spans.__array_namespace__(), normals
    return xp.sqrt(2 * diffusion) * blurred_steps(free[1:], shared, spans, blur) + xp.diff(errors * noise, axis=0)
