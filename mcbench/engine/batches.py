"""A batch of simulated tracks on the device."""

from typing import NamedTuple

import jax
import numpy as np

from mcbench.engine.layout import Layout
from mcbench.engine.programs import walk_program
from mcbench.simulation.noise import source_keys
from mcbench.simulation.walk import Setting, Walk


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

    def walk(self, setting: Setting) -> Walk:
        tracks = np.arange(self.first, self.first + self.layout.batch, dtype=np.uint32).reshape(self.layout.blocks, -1)
        keys = source_keys(self.seed, self.replicate)
        return walk_program(self.layout)(self.used, tracks, keys, jax.tree.map(np.float32, setting))
