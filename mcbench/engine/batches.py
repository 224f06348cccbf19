"""A batch of simulated tracks on the device: its random numbers, and the walks made from them."""

from functools import cached_property

import jax
import numpy as np

from mcbench.engine import programs
from mcbench.engine.layout import Layout
from mcbench.simulation.noise import Source, source_key
from mcbench.simulation.walk import Noise, Setting, Walk


class Batch:
    """Up to `layout.batch` tracks of one data set, from track `first` on.

    Use it inside `jax.enable_x64(layout.dtype == "float64")`.
    """

    def __init__(self, layout: Layout, seed: int, replicate: int, first: int, count: int) -> None:
        self.layout, self._seed, self._replicate = layout, seed, replicate
        self.used = np.int32(-(-count // layout.width))
        self._tracks = np.arange(first, first + layout.batch, dtype=np.uint32).reshape(layout.blocks, layout.width)

    def walk(self, setting: Setting) -> Walk:
        noise = self._noise._replace(blur=self._blur) if setting.blur else self._noise
        return programs.walk_program(self.layout)(self.used, noise, jax.tree.map(np.float32, setting))

    @cached_property
    def _noise(self) -> Noise:
        motion, error = (self._draw(programs.normal_program, source) for source in (Source.MOTION, Source.ERROR))
        # Without blur its numbers are multiplied by zero, so any will do.
        return Noise(motion, error, motion, self._draw(programs.uniform_program, Source.CHANCE))

    @cached_property
    def _blur(self) -> jax.Array:
        return self._draw(programs.normal_program, Source.BLUR)

    def _draw(self, program: programs.Program, source: Source) -> jax.Array:
        return program(self.layout)(self.used, self._tracks, source_key(self._seed, self._replicate, source))
