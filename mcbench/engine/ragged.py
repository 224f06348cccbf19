"""Between ragged `Tracks` on the host and padded batches on the device, in both directions."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from mcbench.blocks import Block, Estimate, Status, padded_length
from mcbench.engine import programs
from mcbench.engine.batches import Batch, by_track
from mcbench.engine.datasets import DataSet, Part, Source
from mcbench.engine.devices import map_in_order, thread_count
from mcbench.engine.layout import EXACT, Layout
from mcbench.errors import InputError
from mcbench.experiment import Experiment
from mcbench.fitting import Undetermined
from mcbench.registry import Method
from mcbench.tracks import Tracks, require_tracks


def simulate_tracks(experiment: Experiment, count: int, seed: int, device: Any) -> Tracks:
    """The tracks that a sweep with this seed puts through its methods."""
    layout = Layout.holding(count, experiment.most_steps, experiment.dims, "float64", device.platform)

    def draw(first: int) -> list[np.ndarray]:
        batch = Batch(layout, seed, 0, first, min(layout.batch, count - first))
        walk = batch.walk(experiment)
        block, _ = programs.observe_program(layout)(batch.used, walk, experiment.step_length, experiment.error)
        arrays = block.steps, block.lags, walk.first_frame, walk.states, walk.start, walk.start_error
        steps, lags, first_frame, states, start, error = (by_track(array, batch.size) for array in arrays)
        seen = np.column_stack([first_frame >= 0, lags > 0])
        frames = np.column_stack([first_frame, lags]).cumsum(axis=1)
        start = experiment.step_length * start.astype(float) + experiment.error * error.astype(float)
        positions = np.concatenate([start[:, None], steps], axis=1).cumsum(axis=1)
        return [
            seen.sum(axis=1),
            frames[seen].astype(np.int64),
            positions[seen],
            np.broadcast_to(states, seen.shape)[seen],
        ]

    parts = map_in_order(draw, range(0, count, layout.batch), device)
    lengths, frames, positions, state = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    truth = {"true_state": state, "true_diffusion": np.array(experiment.diffusions)[state]}
    return Tracks(lengths, frames, positions, experiment.interval, experiment.exposure, truth)


def estimate_tracks(
    tracks: Tracks, method: Method, device: Any, intervals: bool = False, fitted: tuple[Any, float] | None = None
) -> tuple[Estimate, np.ndarray]:
    """Each track's estimate in µm and s, and its status, in float64.

    `fitted` is the result of the method's fit and its unit of length. Without it, no track's result
    depends on the others.
    """
    starts, (*parameters, shared_unit) = tracks.starts, fitted or (None,)

    def fit(task: tuple[Layout, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        layout, members = task
        block, unit = _pack(tracks, starts[members], tracks.lengths[members], layout, shared_unit)
        found, status = programs.estimate_program(layout, method, intervals)(
            layout.used(len(members)), block, *parameters
        )
        squares = np.array([by_track(array, len(members)) for array in found if array is not None]) * unit**2
        return members, squares, by_track(status, len(members))

    values, status = np.full((4 if intervals else 2, len(tracks)), np.nan), np.full(len(tracks), Status.TOO_SHORT.value)
    for members, *found in map_in_order(fit, _batches(tracks, method.min_steps, device.platform), device):
        values[:, members], status[members] = found
    values[:, status == Status.FAILED] = np.nan
    rows: Any = [row if index == 1 else row / tracks.dt for index, row in enumerate(values)]
    return Estimate(*rows), status


class GivenTracks:
    """Tracks as one data set in float64, with their root mean square step as the `unit` of length."""

    def __init__(self, tracks: Tracks, device: Any, unit: float | None = None) -> None:
        require_tracks(tracks)
        if not np.isfinite(tracks.positions).all():
            raise InputError("Some positions are not finite numbers. Leave those rows out.")
        self.tracks, self._starts = tracks, tracks.starts
        self._batches = list(_batches(tracks, 1, device.platform))
        if not self._batches:
            raise Undetermined("No track has a step.")
        steps = np.delete(np.diff(tracks.positions, axis=0, prepend=0), self._starts[tracks.lengths > 0], axis=0)
        self.unit = unit or float(np.sqrt(np.mean(steps**2))) or 1.0
        count, blur = len(self._batches), (tracks.exposure or 0) / (6 * tracks.dt)

        def thin(share: float) -> DataSet:
            chosen = np.random.default_rng(0).permutation(np.flatnonzero(tracks.lengths > 1))
            return GivenTracks(tracks.select(np.sort(chosen[: math.ceil(share * len(chosen))])), device, self.unit).data

        self.data = DataSet(Source(self._load, count, count, thin), tracks.dims, blur, device, thread_count(device))
        self.data.has_variances = tracks.errors is not None

    def by_row(self, function: Callable[[Part], Any], missing: float) -> np.ndarray:
        """A value for each step, put in the row of the position that it leaves. Other rows get `missing`."""
        found = list(self.data.map(lambda part: by_track(function(part), part.size)))
        values = np.full((len(self.tracks.frame), *found[0].shape[2:]), missing)
        for (layout, members), batch in zip(self._batches, found, strict=True):
            real = np.arange(layout.rows) < self.tracks.lengths[members, None] - 1
            values[(self._starts[members, None] + np.arange(layout.rows))[real]] = batch[real]
        return values

    def _load(self, index: int) -> Part:
        layout, members = self._batches[index]
        block, _ = _pack(self.tracks, self._starts[members], self.tracks.lengths[members], layout, self.unit)
        with jax.enable_x64():
            return Part(layout, len(members), jax.device_put(block))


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


def _pack(
    tracks: Tracks, starts: np.ndarray, lengths: np.ndarray, layout: Layout, unit: Any = None
) -> tuple[Block, Any]:
    """A batch of blocks, and its unit of length. By default each track gets its own, for steps of order one."""
    # Repeating a track's last row pads its steps and lags with zeros.
    rows = starts + np.minimum(np.arange(layout.rows + 1)[:, None], lengths - 1)
    steps = np.diff(tracks.positions[rows], axis=0).transpose(0, 2, 1)
    if unit is None:
        unit = np.abs(steps).max(axis=(0, 1))
        unit[unit == 0] = 1

    def to_blocks(array: np.ndarray) -> np.ndarray:
        padded = np.zeros((*array.shape[:-1], layout.batch))
        padded[..., : len(starts)] = array
        return np.moveaxis(padded.reshape(*array.shape[:-1], layout.blocks, layout.width), -2, 0)

    blur = np.full(layout.blocks, (tracks.exposure or 0) / (6 * tracks.dt))
    arrays: Any = to_blocks(steps / unit), to_blocks(np.diff(tracks.frame[rows], axis=0)), blur
    if tracks.errors is not None:
        variances = (tracks.errors[rows] / unit) ** 2
        arrays = (*arrays, to_blocks(np.stack([variances[:-1], variances[1:]], axis=1)))
    return Block(*arrays), unit
