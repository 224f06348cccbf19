"""Runs an estimator on ragged `Tracks`."""

import logging
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Self

import jax
import numpy as np

from mcbench.core.estimates import Estimate, Status
from mcbench.core.methods import EXACT_TOLERANCE, Estimator, Fitting, Parameters
from mcbench.core.quantities import Units
from mcbench.core.tracks import Tracks
from mcbench.engine import buckets
from mcbench.engine.backend import BACKENDS
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.devices import map_in_order
from mcbench.engine.packing import Packer, Placement
from mcbench.engine.track_data import TrackData


@dataclass(frozen=True, eq=False)
class FittedEstimator(Generic[Parameters]):
    """An estimator with whatever it has fitted to a data set. It works in float64."""

    method: Estimator[Parameters]
    parameters: Any
    units: Units
    device: Any

    @classmethod
    def of(cls, method: Estimator[Parameters], tracks: Tracks, device: Any, intervals: bool = False) -> Self:
        # Spans of very different sizes stretch a search, which a tighter tolerance makes up for.
        tolerance = EXACT_TOLERANCE if tracks.times is None else EXACT_TOLERANCE**2
        method = method.with_options(intervals=intervals, tolerance=tolerance)
        if method.fitting is Fitting.NEVER:
            return cls(method, None, Units(1.0, tracks.dt), device)
        data = TrackData(tracks, device)
        return cls(method, method.fit(data), data.units, device)

    @property
    def shared(self) -> dict[str, Any]:
        """What it fitted, in µm and seconds."""
        return self.method.shared(self.parameters, self.units)

    def estimate(self, tracks: Tracks) -> tuple[Estimate, np.ndarray]:
        """Each track's estimate in µm and seconds, and its status. Given the fit, none depends on the other tracks."""
        method, packer, units = self.method, Packer(tracks), self.units
        sizes = buckets.FIXED if method.searches else buckets.choose_sizes(packer.steps)

        def run(placed: Placement) -> tuple[np.ndarray, Estimate]:
            batch = DeviceBatch(placed.layout, placed.size, units, packer.pack(placed, units.length))
            answers = method.apply(batch, self.parameters)
            if answers.fault:
                _warn(answers.fault)
            return placed.members, jax.tree.map(batch.by_track, answers.estimate)

        def blank() -> np.ndarray:
            return np.full(len(tracks), np.nan)

        values = {quantity.name: blank() for quantity in method.quantities}
        intervals = {name: (blank(), blank()) for name in method.interval_names}
        placements = packer.side_by_side(method.min_steps, sizes, BACKENDS[self.device.platform])
        for members, estimate in map_in_order(run, placements, self.device):
            for whole, part in zip(*map(jax.tree.leaves, ((values, intervals), estimate)), strict=True):
                whole[members] = part
        status = Estimate(values, intervals).status(packer.steps, method.min_steps)
        failed = np.flatnonzero(status == Status.FAILED)
        for quantity in method.quantities:
            for array in (values[quantity.name], *intervals.get(quantity.name, ())):
                array *= units.of(quantity.unit)
                array[failed] = np.nan
        return Estimate(values, intervals), status


@cache
def _warn(fault: str) -> None:
    logging.getLogger("mcbench").warning("%s Such tracks count as failed.", fault)
