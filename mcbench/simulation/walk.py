"""Tracks as a camera and a tracker deliver them: true motion, localisation error and mislinks."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike, DTypeLike
from jaxtyping import Array, Float, Float32, Int

from mcbench.core.blocks import Block, Truth
from mcbench.numerics.fused import pick, sum_rows
from mcbench.simulation.motion import Motion, steady_motion, switching_motion
from mcbench.simulation.noise import Noise, Source
from mcbench.simulation.setting import Setting


class Walk(NamedTuple):
    """A block of tracks with D·dt = 1 for the fastest state and a largest σ of 1, motion and error kept apart."""

    motion: Float[Array, "step dim track"]
    error: Float[Array, "step dim track"]
    lags: Float[Array, "step track"]
    blur: Float[Array, ""]
    truth: Truth
    states: Int[Array, "#position track"]
    first_frame: Float32[Array, " track"]  # -1 if the molecule was never seen
    start: Float32[Array, "dim track"]
    start_error: Float32[Array, "dim track"]


def walk(noise: Noise, setting: Setting, rows: int, span: int, dtype: DTypeLike) -> Walk:
    """Draw a block of tracks, in float32 whatever `dtype` is, so that both precisions see the same ones."""
    dims = len(setting.field)
    origin = jnp.stack(setting.field)[:, None] * noise.uniform(Source.PLACE, dims)
    if setting.switching is None:
        motion = steady_motion(noise, setting, rows, origin)
    else:
        motion = switching_motion(noise, setting, rows, origin, span)
    if setting.mislinks is not None:
        motion = _mislinked(motion, noise, *setting.mislinks)

    sigmas = pick(setting.sigmas, motion.states) * jnp.exp(setting.sigma_spread * noise.normal(Source.SIGMA)[0])
    errors = lax.optimization_barrier(sigmas[:, None] * noise.normal(Source.ERROR, rows + 1, dims))
    seen = motion.lags > 0

    def mean_over_steps(values: Array) -> Array:
        if len(values) == 1:
            return values[0].astype(dtype)
        return (sum_rows(values[:-1] * motion.lags) / jnp.maximum(sum_rows(motion.lags), 1)).astype(dtype)

    return Walk(
        jnp.where(seen[:, None], motion.steps, 0).astype(dtype),
        jnp.where(seen[:, None], errors[1:] - errors[:-1], 0).astype(dtype),
        motion.lags.astype(dtype),
        jnp.asarray(0 if setting.blur is None else setting.blur, dtype),
        Truth(mean_over_steps(pick(setting.diffusions, motion.states)), mean_over_steps(sigmas**2)),
        motion.states.astype(jnp.int8),
        motion.first_frame,
        motion.start,
        errors[0],
    )


def observe(walk: Walk, step_length: ArrayLike, sigma: ArrayLike) -> tuple[Block, Truth]:
    """The walk at this √(D·dt) and σ."""
    steps = lax.optimization_barrier(step_length * walk.motion + sigma * walk.error)
    truth = Truth(step_length**2 * walk.truth.diffusion, sigma**2 * walk.truth.variance)
    return Block(steps, walk.lags, walk.blur), truth


def _mislinked(motion: Motion, noise: Noise, share: float, distance: float) -> Motion:
    """Move single spots aside. The track goes on from the true molecule."""
    rows, dims, _ = motion.steps.shape
    wrong = noise.uniform(Source.MISLINK, rows + 1) < share
    offsets = jnp.where(wrong[:, None], distance * noise.normal(Source.OFFSET, rows + 1, dims), 0)
    return motion._replace(start=motion.start + offsets[0], steps=motion.steps + jnp.diff(offsets, axis=0))
