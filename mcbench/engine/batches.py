"""A batch of simulated tracks on the device."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.core.blocks import Block, padded_length
from mcbench.engine import programs
from mcbench.engine.compiling import Program
from mcbench.engine.layout import Layout
from mcbench.simulation.noise import source_keys
from mcbench.simulation.setting import Setting
from mcbench.simulation.walk import Walk


class Batch(NamedTuple):
    """`size` tracks of one data set, from track `first` on."""

    layout: Layout
    seed: int
    replicate: int
    first: int
    size: int

    @property
    def used(self) -> np.int32:
        """Blocks that hold at least one of the tracks."""
        return self.layout.used(self.size)

    def walk(self, experiment: Experiment) -> Walk:
        return self._draw(programs.walk_program, experiment)

    def data(self, experiment: Experiment, scale: float) -> tuple[Block, jax.Array]:
        """The blocks where √(D·dt) of the fastest state is `scale`, and each step's true state."""
        sizes = np.array([scale, scale * math.sqrt(experiment.reduced_error)], self.layout.dtype)
        return self._draw(programs.data_program, experiment, sizes, np.uint32(self.first + self.size))

    def _draw(self, program: Callable[[Layout, int], Program], experiment: Experiment, *rest: Any) -> Any:
        layout, keys = self.layout, source_keys(self.seed, self.replicate)
        tracks = np.arange(self.first, self.first + layout.batch, dtype=np.uint32).reshape(layout.blocks, -1)
        span = padded_length(experiment.most_frames - 1) + 1 if experiment.states.switches else 0
        return program(layout, span)(self.used, tracks, keys, Setting.of(experiment).for_device(), *rest)


def by_track(batch: jax.Array, count: int) -> np.ndarray:
    """[block, …, track] as [track, …] on the host."""
    array = np.moveaxis(np.asarray(batch)[: -(-count // batch.shape[-1])], -1, 1)
    return array.reshape(-1, *array.shape[2:])[:count]
