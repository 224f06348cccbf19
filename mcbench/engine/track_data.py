"""Ragged `Tracks` on the host as a data set on the device, and values for their steps on the way back."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from mcbench.core.errors import InputError, Undetermined
from mcbench.core.quantities import Units
from mcbench.core.tracks import Tracks
from mcbench.engine import buckets
from mcbench.engine.backend import BACKENDS
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.dataset import Batches, DataSet
from mcbench.engine.devices import Place
from mcbench.engine.packing import Packer, Placement
from mcbench.engine.simulated_data import single_state_like


class TrackData(DataSet):
    """Tracks as one data set in float64, with their root mean square step as the unit of length.

    Tracks that are `like` others take their unit and their layouts, and so their parameters and programs.
    """

    def __init__(self, tracks: Tracks, device: Any, like: "TrackData | None" = None, is_sample: bool = False) -> None:
        if not np.isfinite(tracks.positions).all():
            raise InputError("Some positions are not finite numbers. Leave those rows out.")
        self.tracks, self.device, self._packer, self._like = tracks, device, Packer(tracks), like
        steps, self._durations, self._backend = self._packer.steps, tracks.durations, BACKENDS[device.platform]
        if not steps.any():
            raise Undetermined("No track has a step.")
        units = Units(like.units.length if like else _typical_step(tracks), tracks.dt)
        knows_blur, has_variances = tracks.exposure is not None, tracks.errors is not None
        super().__init__(tracks.dims, tracks.blur, units, Place.whole(device), knows_blur, has_variances)
        self._sizes: buckets.Sizes = like._sizes if like else buckets.choose_sizes(steps)
        self._reach: tuple[int, int] = like._reach if like and is_sample else (self._durations.max(), steps.max())
        self._placements = self._packer.side_by_side(1, self._sizes, self._backend)

    @property
    def shortest_span(self) -> float:
        return self.tracks.shortest_span

    @cached_property
    def batches(self) -> Batches:
        return self._packed(self._packer, self._placements)

    @cached_property
    def batches_by_frame(self) -> Batches:
        """A cut loses one step. A track's last piece ends as the track does, and the others as if the movie did."""
        tracks, sizes = self.tracks, self._lane_sizes
        if sizes == (self._piece,) and self._durations.max() < self._piece:
            return self._lanes[1]
        owners = tracks.owners
        pieces = (tracks.frame - tracks.frame[self._packer.starts[owners]]) // self._piece
        lasts = np.flatnonzero(np.r_[(np.diff(owners) > 0) | (np.diff(pieces) > 0), True])
        lost = self._lost[owners[lasts]] & np.r_[np.diff(owners[lasts]) > 0, True]
        packer = Packer(replace(tracks, lengths=np.diff(lasts, prepend=-1), ids=None))
        if not packer.steps.any():
            return self._lanes[1]
        return self._packed(packer, list(packer.end_to_end((self._piece,), self._backend)), lost)

    def thinned(self, share: float) -> "TrackData":
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(self.tracks.lengths > 1))
        return self._selected(np.sort(chosen[: math.ceil(share * len(chosen))]))

    def repeated(self, copies: int) -> "TrackData":
        return self if copies == 1 else self._selected(np.tile(np.arange(len(self.tracks)), copies))

    def _selected(self, indices: np.ndarray) -> "TrackData":
        tracks = replace(self.tracks.select(indices), exposure=self.tracks.assumed_exposure)
        return TrackData(tracks, self.device, self, is_sample=True)

    def single_state(self, diffusion: float, variance: float) -> DataSet:
        return self.cached(single_state_like, float(diffusion), float(variance))

    def by_row(self, function: Callable[[DeviceBatch], Any], missing: float, by_frame: bool = False) -> Any:
        """A value for each step, put in the row of the position that it leaves. Other rows get `missing`.

        The result is None if the function's is.
        """
        placements, batches = self._lanes if by_frame else (self._placements, self.batches)
        values = None
        for placed, result in zip(placements, batches.map(lambda batch: jax.device_get(function(batch))), strict=True):
            if result is not None:
                rows, steps = self._packer.unpack(placed, result)
                values = np.full((len(self.tracks.frame), *steps.shape[1:]), missing) if values is None else values
                values[rows] = steps
        return values

    @cached_property
    def _lane_sizes(self) -> buckets.Sizes:
        if self._durations.max() >= buckets.MOST_FRAMES:
            limit = f"{buckets.MOST_FRAMES:,} frames, dark ones included"
            raise Undetermined(f"A track spans over {limit}. Split it at its gaps.")
        return self._like._lane_sizes if self._like else buckets.choose_lane_sizes(self._lane_rows)

    @cached_property
    def _piece(self) -> int:
        return self._like._piece if self._like else buckets.choose_piece(self._lane_rows)

    @property
    def _lane_rows(self) -> np.ndarray:
        return self._durations[self._durations > 0] + 1

    @cached_property
    def _lost(self) -> np.ndarray:
        return (self._durations < self._reach[0]) & (self._packer.steps < self._reach[1])

    @cached_property
    def _lanes(self) -> tuple[list[Placement], Batches]:
        placements = list(self._packer.end_to_end(self._lane_sizes, self._backend))
        return placements, self._packed(self._packer, placements, self._lost)

    def _packed(self, packer: Packer, placements: list[Placement], lost: np.ndarray | None = None) -> Batches:
        units = self.units

        def load(index: int) -> DeviceBatch:
            placed = placements[index]
            with jax.enable_x64():
                block = jax.device_put(packer.pack(placed, units.length, lost))
            return DeviceBatch(placed.layout, placed.size, units, block)

        return Batches(load, len(placements), len(placements), self.place)


def _typical_step(tracks: Tracks) -> float:
    steps = np.diff(tracks.positions, axis=0)
    firsts = tracks.starts[tracks.lengths > 0]
    steps[firsts[1:] - 1] = 0
    return float(np.sqrt(np.einsum("ij,ij", steps, steps) / tracks.dims / (len(tracks.frame) - len(firsts)))) or 1.0
