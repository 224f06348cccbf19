"""Simulated tracks as ragged `Tracks` on the host."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from mcbench.config.experiment import Experiment
from mcbench.core.tracks import Tracks
from mcbench.engine.batches import Batch
from mcbench.engine.compiling import Program, once
from mcbench.engine.devices import map_in_order
from mcbench.engine.layout import Layout
from mcbench.engine.programs import over_blocks
from mcbench.numerics.fused import running_sum
from mcbench.simulation.walk import Walk, observe


def simulate_tracks(experiment: Experiment, count: int, seed: int, device: Any) -> Tracks:
    """The tracks that a sweep with this seed puts through its methods."""
    layout = Layout.holding(count, experiment.most_steps, experiment.dims, "float64", device.platform)

    def draw(first: int) -> list[np.ndarray]:
        batch = Batch(layout, seed, 0, first, min(layout.batch, count - first))
        found = path_program(layout)(batch.used, batch.walk(experiment), experiment.step_length, experiment.error)
        seen, *columns = (np.asarray(array).reshape(-1, *array.shape[2:])[: batch.size] for array in found)
        rows = np.flatnonzero(seen)
        return [seen.sum(axis=1), *(each.reshape(-1, *each.shape[2:]).take(rows, axis=0) for each in columns)]

    parts = map_in_order(draw, range(0, count, layout.batch), device)
    lengths, frames, positions, state = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    truth = {"true_state": state, "true_diffusion": np.take(experiment.diffusions, state)}
    return Tracks(lengths, frames, positions, experiment.interval, experiment.exposure, truth)


@once
def path_program(layout: Layout) -> Program:
    """For each track and position: whether it is seen, its frame, its place and its state."""

    def path(walk: Walk, step_length: Array, sigma: Array) -> list[Array]:
        block, _ = observe(walk, step_length, sigma)
        start = step_length * walk.start.astype(float) + sigma * walk.start_error.astype(float)
        seen = jnp.concatenate([walk.first_frame[None] >= 0, block.lags > 0])
        frames = running_sum(jnp.concatenate([walk.first_frame[None], block.lags])).astype(int)
        positions = running_sum(jnp.concatenate([start[None], block.steps]))
        arrays = lax.optimization_barrier([seen, frames, positions, jnp.broadcast_to(walk.states, seen.shape)])
        return [jnp.moveaxis(array, -1, 0) for array in arrays]

    return over_blocks(layout, path)
