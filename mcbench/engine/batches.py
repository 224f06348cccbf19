"""A batch of simulated tracks on the device."""

from typing import NamedTuple

import jax
import numpy as np

from mcbench.blocks import padded_length
from mcbench.engine.layout import Layout
from mcbench.engine.programs import walk_program
from mcbench.experiment import Experiment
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
        layout = self.layout
        tracks = np.arange(self.first, self.first + layout.batch, dtype=np.uint32).reshape(layout.blocks, -1)
        span = padded_length(experiment.most_frames - 1) + 1 if experiment.states.switches else 0
        keys = source_keys(self.seed, self.replicate)
        return walk_program(layout, span)(self.used, tracks, keys, Setting.of(experiment).for_device())


def by_track(batch: jax.Array, count: int) -> np.ndarray:
    """[block, …, track] as [track, …] on the host."""
    array = np.moveaxis(np.asarray(batch)[: -(-count // batch.shape[-1])], -1, 1)
    return array.reshape(-1, *array.shape[2:])[:count]
