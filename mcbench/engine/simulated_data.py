"""A simulated data set. Batches that do not fit in memory are drawn again for each pass."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.config.experiment import Experiment
from mcbench.config.parameters import MAX_X
from mcbench.core.model import Model
from mcbench.core.quantities import Units
from mcbench.engine.backend import BACKENDS
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.dataset import Batches, DataSet
from mcbench.engine.devices import Place, thread_count
from mcbench.engine.drawing import TrackRange
from mcbench.engine.layout import Layout
from mcbench.numerics.fused import count_codes
from mcbench.simulation.setting import true_model

STORED_BYTES = 800_000_000
"""Simulated blocks stay in memory up to this size, over all threads."""

_SINGLE_STATE_STEPS = 280_000


class SimulatedData(DataSet):
    """In units where √(D·dt) for the largest D is `scale`. With `known`, methods are given the true parameters."""

    def __init__(
        self,
        experiment: Experiment,
        tracks: int,
        seed: int,
        replicate: int,
        precision: str,
        place: Place,
        known: bool = False,
        scale: float = 1.0,
    ) -> None:
        units = Units(experiment.step_length / scale, experiment.interval)
        super().__init__(experiment.dims, experiment.blur, units, place)
        layout = Layout.holding(tracks, experiment.most_steps, self.dims, precision, BACKENDS[place.device.platform])
        self.experiment, self._known, self._scale = experiment, known, scale
        self._tracks = TrackRange(layout, seed, replicate, 0, tracks)

    @cached_property
    def batches(self) -> Batches:
        # The function must not hold this object, or only the cycle collector would free a data set.
        experiment, tracks, scale, units = self.experiment, self._tracks, self._scale, self.units
        layout = tracks.layout

        def load(index: int) -> DeviceBatch:
            first = index * layout.batch
            return tracks._replace(first=first, size=min(layout.batch, tracks.size - first)).batch(
                experiment, scale, units
            )

        batch_bytes = layout.batch * layout.rows * ((layout.dims + 1) * np.dtype(layout.dtype).itemsize + 1)
        copies = (
            2 + experiment.most_frames // layout.rows if experiment.blinking else 1
        )  # with a row for each frame too
        stored = STORED_BYTES * self.place.threads // thread_count(self.place.device) // (batch_bytes * copies)
        return Batches(load, math.ceil(tracks.size / layout.batch), stored, self.place)

    @cached_property
    def truth(self) -> Model:
        """Occupancy is counted, since place and track loss leave it no closed form."""
        counter = _state_counter(len(self.experiment.diffusions))
        counts = self.batches.total(lambda batch: batch.run_on((batch.block.spans, batch.states), counter))
        return true_model(self.experiment, counts / max(counts.sum(), 1))

    @property
    def known(self) -> Model | None:
        return self.truth if self._known else None

    def thinned(self, share: float) -> "SimulatedData":
        """Whole blocks, since a part of one costs as much."""
        layout, seed, replicate, _, tracks = self._tracks
        fewer = min(tracks, layout.width * max(1, round(share * tracks / layout.width)))
        return SimulatedData(self.experiment, fewer, seed, replicate, layout.precision, self.place, scale=self._scale)

    def single_state(self, diffusion: float, variance: float) -> DataSet:
        return self.cached(single_state_like, float(diffusion), float(variance))


def single_state_like(data: DataSet, diffusion: float, variance: float) -> SimulatedData:
    """A fitted σ² may be negative; the one-frame step then keeps its variance."""
    diffusion += min(variance, 0) / (1 - 2 * data.blur)
    diffusion = max(diffusion, variance / MAX_X, 1e-8 * data.census.mean_square)
    layout = data.cached(_longest_layout)
    experiment = Experiment(x=min(max(variance, 0) / diffusion, MAX_X), steps=layout.rows, dims=data.dims, dt=1)
    experiment = replace(experiment, exposure=min(6 * data.blur, 1), blinking=min(1 - 1 / data.census.mean_span, 0.99))
    tracks = max(layout.width, _SINGLE_STATE_STEPS // layout.rows)
    # A replicate of its own, so that these tracks share no noise with any data set.
    return SimulatedData(experiment, tracks, 0, 2**31, layout.dtype, data.place, scale=math.sqrt(diffusion))


def _longest_layout(data: DataSet) -> Layout:
    return max(data.map(lambda batch: batch.layout), key=lambda layout: layout.rows)


@cache
def _state_counter(states: int) -> Callable[..., Array]:
    return lambda arrays: count_codes(jnp.where(arrays[0] > 0, arrays[1], -1), states).sum(axis=1)
