"""Tracks as a camera and a tracker deliver them: true motion, the microscope's effects and localisation error."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike, DTypeLike
from jaxtyping import Array, Float, Float32, Int

from mcbench.core.blocks import Block
from mcbench.core.estimates import Truth
from mcbench.core.processes import LinkedSpots, Noise
from mcbench.numerics.fused import pick, sum_rows
from mcbench.numerics.schedule import barrier
from mcbench.simulation.noise import Stream
from mcbench.simulation.paths import steady_molecules, switching_molecules
from mcbench.simulation.setting import Setting


class Steps(NamedTuple):
    """A block with a largest D·dt of 1 and a largest σ of 1, with motion and error kept apart."""

    motion: Float[Array, "step dim track"]
    error: Float[Array, "step dim track"]
    spans: Float[Array, "step track"]
    blur: Float[Array, ""]

    def observe(self, step_length: ArrayLike, sigma: ArrayLike) -> Block:
        """The block at this √(D·dt) and σ."""
        return Block(barrier(step_length * self.motion + sigma * self.error), self.spans, self.blur)


class Walk(NamedTuple):
    """Simulated tracks in the units of their `steps`. One walk serves every cell that differs only in those."""

    steps: Steps
    lengths: Float[Array, " track"]  # steps of each track
    truth: Truth
    states: Int[Array, "#position track"]
    first_frame: Float32[Array, " track"]  # -1 if the molecule was never seen
    start: Float32[Array, "dim track"]
    start_error: Float32[Array, "dim track"]


def walk(noise: Noise, setting: Setting, rows: int, frames: int, dtype: DTypeLike) -> Walk:
    """Draw a block of tracks, in float32 whatever `dtype` is, so that both precisions see the same ones.

    `frames` is how many to simulate if states switch.
    """
    dims = len(setting.field)
    origin = jnp.stack(setting.field)[:, None] * noise.uniform(Stream.PLACE, dims)
    if setting.switching is None:
        molecules = steady_molecules(noise, setting, rows, origin)
    else:
        molecules = switching_molecules(noise, setting, rows, origin, frames)
    spans, states = molecules.spans, molecules.states
    spots = LinkedSpots(molecules.start, molecules.steps, pick(setting.sigmas, states))
    for effect in setting.effects:
        spots = effect.process.distort(spots, noise, effect.values)
    errors = barrier(spots.sigmas[:, None] * noise.normal(Stream.ERROR, rows + 1, dims))

    def mean_over_time(values: Array) -> Array:
        if len(values) == 1:
            return values[0].astype(dtype)
        return (sum_rows(values[:-1] * spans) / jnp.maximum(sum_rows(spans), 1)).astype(dtype)

    truth = {name: mean_over_time(pick(values, states)) for name, values in setting.by_state.items()}
    motion, error = (jnp.where((spans > 0)[:, None], each, 0) for each in (spots.steps, errors[1:] - errors[:-1]))
    blur = jnp.asarray(0 if setting.blur is None else setting.blur)
    return Walk(
        Steps(*(array.astype(dtype) for array in (motion, error, spans, blur))),
        sum_rows(jnp.minimum(spans, 1)).astype(dtype),
        truth | {"sigma": jnp.sqrt(mean_over_time(spots.sigmas**2))},
        states.astype(jnp.int8),
        molecules.first_frame,
        spots.start,
        errors[0],
    )


def truth_at(truth: Truth, sigma: ArrayLike) -> Truth:
    """A walk's truth where its largest σ is `sigma`."""
    return truth | {"sigma": truth["sigma"] * sigma}
