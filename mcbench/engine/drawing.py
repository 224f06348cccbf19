"""Draws a range of simulated tracks: for estimators to meet at once, or as `Tracks` on the host."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.core.blocks import Block, padded_length
from mcbench.core.estimates import Truth
from mcbench.core.quantities import Units
from mcbench.core.tracks import Tracks
from mcbench.engine import programs
from mcbench.engine.backend import BACKENDS
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.compiling import Program
from mcbench.engine.devices import map_in_order
from mcbench.engine.layout import Layout
from mcbench.simulation.noise import stream_keys
from mcbench.simulation.setting import Setting
from mcbench.simulation.walk import Walk

Result = TypeVar("Result")


class TrackRange(NamedTuple):
    """A batch of `size` tracks of one data set, from track `first` on."""

    layout: Layout
    seed: int
    replicate: int
    first: int
    size: int

    @property
    def used(self) -> np.int32:
        return self.layout.used(self.size)

    def walk(self, experiment: Experiment) -> Walk:
        return self._draw(programs.walk_program, experiment)

    def batch(self, experiment: Experiment, scale: float, units: Units) -> DeviceBatch:
        """The blocks, where √(D·dt) for the largest D is `scale`."""
        sizes = np.array([scale, scale * math.sqrt(experiment.reduced_error)], self.layout.dtype)
        block, states = self._draw(programs.data_program, experiment, sizes, np.uint32(self.first + self.size))
        return DeviceBatch(self.layout, self.size, units, block, states)

    def _draw(self, program: Callable[[Layout, int], Program], experiment: Experiment, *rest: Any) -> Any:
        layout, keys = self.layout, stream_keys(self.seed, self.replicate)
        tracks = np.arange(self.first, self.first + layout.batch, dtype=np.uint32).reshape(layout.blocks, -1)
        frames = padded_length(experiment.most_frames - 1) + 1 if experiment.states.switches else 0
        return program(layout, frames)(self.used, tracks, keys, Setting.of(experiment).for_device(), *rest)


@dataclass(frozen=True, eq=False)
class ObservedWalk:
    """A `Batch` that is never stored: each kernel observes the walk, at the experiment's σ, in its own program."""

    tracks: TrackRange
    walk: Walk
    experiment: Experiment

    @property
    def size(self) -> int:
        return self.tracks.size

    @property
    def units(self) -> Units:
        return self.experiment.units

    @property
    def sigma(self) -> np.ndarray:
        return np.array(math.sqrt(self.experiment.reduced_error), self.tracks.layout.dtype)

    @property
    def block(self) -> Block:
        return self.run(_unchanged)

    def run(self, kernel: Callable[..., Result], *parameters: Any, unrolled: bool = False) -> Result:
        layout = self.tracks.layout
        program = programs.observed_program(layout, kernel, unrolled)
        return program(self.tracks.used, (self.walk.steps, None), self.sigma, *layout.narrowed(parameters))

    def run_with_truth(self, kernel: Callable[[Block, Truth], Result]) -> Result:
        program = programs.observed_program(self.tracks.layout, kernel)
        return program(self.tracks.used, (self.walk.steps, self.walk.truth), self.sigma)


def simulate_tracks(experiment: Experiment, count: int, seed: int, device: Any) -> Tracks:
    """The tracks that a sweep with this seed puts through its methods."""
    parts = _ragged_batches(experiment, count, seed, device)
    return _as_tracks(experiment, *(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def simulate_batches(experiment: Experiment, count: int, seed: int, device: Any) -> Iterator[Tracks]:
    """The same tracks, a batch at a time, so that memory does not grow with their number."""
    first = 0
    for lengths, *columns in _ragged_batches(experiment, count, seed, device):
        yield _as_tracks(experiment, lengths, *columns, ids=first + np.arange(len(lengths)))
        first += len(lengths)


def _ragged_batches(experiment: Experiment, count: int, seed: int, device: Any) -> Iterator[list[np.ndarray]]:
    """Each batch's lengths, frames, positions and states."""
    layout = Layout.holding(count, experiment.most_steps, experiment.dims, "float64", BACKENDS[device.platform])

    def draw(first: int) -> list[np.ndarray]:
        tracks = TrackRange(layout, seed, 0, first, min(layout.batch, count - first))
        program = programs.position_program(layout)
        arrays = program(tracks.used, tracks.walk(experiment), experiment.step_length, experiment.error)
        seen, *columns = (np.asarray(array).reshape(-1, *array.shape[2:])[: tracks.size] for array in arrays)
        rows = np.flatnonzero(seen)
        return [seen.sum(axis=1), *(each.reshape(-1, *each.shape[2:]).take(rows, axis=0) for each in columns)]

    return map_in_order(draw, range(0, count, layout.batch), device)


def _as_tracks(experiment: Experiment, *arrays: np.ndarray, ids: np.ndarray | None = None) -> Tracks:
    lengths, frames, positions, state = arrays
    truth = {"true_state": state, "true_diffusion": np.take(experiment.diffusions, state)}
    for quantity in (quantity for motion in experiment.motions for quantity in motion.quantities):
        truth[f"true_{quantity.name}"] = np.take(experiment.by_state(quantity.name), state)
    return Tracks(lengths, frames, positions, experiment.interval, experiment.exposure, truth, ids=ids)


def _unchanged(block: Block) -> Block:
    return block
