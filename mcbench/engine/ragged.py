"""Between ragged `Tracks` on the host and padded batches on the device, in both directions."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from mcbench.blocks import Block, Estimate, Status, padded_length
from mcbench.engine import programs
from mcbench.engine.batches import Batch
from mcbench.engine.devices import map_in_order
from mcbench.engine.layout import EXACT, Layout
from mcbench.experiment import Experiment
from mcbench.registry import Method
from mcbench.simulation.walk import Setting
from mcbench.tracks import Tracks


def simulate_tracks(experiment: Experiment, count: int, seed: int, device: Any) -> Tracks:
    """The tracks that a sweep with this seed puts through its methods. Each starts at the origin."""
    layout = Layout.holding(count, experiment.most_steps, experiment.dims, "float64", device.platform)

    def draw(first: int) -> list[np.ndarray]:
        batch = Batch(layout, seed, 0, first, min(layout.batch, count - first))
        walk = batch.walk(Setting.of(experiment))
        block, _ = programs.observe_program(layout)(batch.used, walk, experiment.step_length, experiment.error)
        arrays = block.steps, block.lags, walk.first_frame, walk.population
        steps, lags, start, population = (_by_track(array, batch.size) for array in arrays)
        seen = np.column_stack([start >= 0, lags > 0])
        frames = np.column_stack([start, lags]).cumsum(axis=1)
        positions = np.pad(steps, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
        return [seen.sum(axis=1), frames[seen].astype(np.int64), positions[seen], population]

    parts = map_in_order(draw, range(0, count, layout.batch), device)
    lengths, frames, positions, population = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    state = np.repeat(population, lengths)
    truth = {"true_state": state, "true_diffusion": np.array(experiment.diffusions)[state]}
    return Tracks(lengths, frames, positions, experiment.interval, experiment.exposure, truth)


def estimate_tracks(tracks: Tracks, method: Method, device: Any) -> tuple[Estimate, np.ndarray]:
    """Each track's D in µm²/s, σ² in µm² and status, in float64. No track's result depends on the others."""
    starts = tracks.starts

    def fit(task: tuple[Layout, np.ndarray]) -> tuple[np.ndarray, ...]:
        layout, members = task
        block, unit = _pack(tracks, starts[members], tracks.lengths[members], layout)
        found, status = programs.estimate_program(layout, method)(layout.used(len(members)), block)
        diffusion, variance, status = (_by_track(array, len(members)) for array in (*found, status))
        return members, diffusion * unit**2 / tracks.dt, variance * unit**2, status

    diffusion, variance = np.full((2, len(tracks)), np.nan)
    status = np.full(len(tracks), Status.TOO_SHORT.value)
    for members, *found in map_in_order(fit, _batches(tracks, method.min_steps, device.platform), device):
        diffusion[members], variance[members], status[members] = found
    diffusion[status == Status.FAILED] = variance[status == Status.FAILED] = np.nan
    return Estimate(diffusion, variance), status


def _batches(tracks: Tracks, min_steps: int, platform: str) -> Iterator[tuple[Layout, np.ndarray]]:
    """The indices of the tracks in each batch, shortest tracks first."""
    order = np.argsort(tracks.lengths, kind="stable")
    steps = tracks.lengths[order] - 1
    start = int(np.searchsorted(steps, min_steps))
    while start < len(order):
        rows = padded_length(int(steps[start]))
        alike = int(np.searchsorted(steps, rows, side="right")) - start
        layout = Layout.holding(alike, rows, tracks.dims, EXACT, platform)
        stop = start + min(layout.batch, alike)
        yield layout, order[start:stop]
        start = stop


def _pack(tracks: Tracks, starts: np.ndarray, lengths: np.ndarray, layout: Layout) -> tuple[Block, np.ndarray]:
    """A batch of blocks, and the length unit of each track, which makes its steps of order one."""
    # Repeating a track's last row pads its steps and lags with zeros.
    rows = starts + np.minimum(np.arange(layout.rows + 1)[:, None], lengths - 1)
    steps = np.diff(tracks.positions[rows], axis=0).transpose(0, 2, 1)
    unit = np.abs(steps).max(axis=(0, 1))
    unit[unit == 0] = 1

    def to_blocks(array: np.ndarray) -> np.ndarray:
        padded = np.zeros((*array.shape[:-1], layout.batch))
        padded[..., : len(starts)] = array
        return np.moveaxis(padded.reshape(*array.shape[:-1], layout.blocks, layout.width), -2, 0)

    blur = np.full(layout.blocks, tracks.exposure / (6 * tracks.dt))
    arrays: Any = to_blocks(steps / unit), to_blocks(np.diff(tracks.frame[rows], axis=0)), blur
    return Block(*arrays), unit


def _by_track(batch: jax.Array, count: int) -> np.ndarray:
    """[block, …, track] as [track, …] on the host."""
    array = np.moveaxis(np.asarray(batch)[: -(-count // batch.shape[-1])], -1, 1)
    return array.reshape(-1, *array.shape[2:])[:count]
