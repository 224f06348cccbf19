"""Between ragged `Tracks` on the host and padded batches on the device, in both directions."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from mcbench.core.blocks import Estimate, Status
from mcbench.core.errors import InputError, Undetermined
from mcbench.core.registry import Method
from mcbench.core.tracks import Tracks
from mcbench.engine import buckets, programs
from mcbench.engine.batches import by_track
from mcbench.engine.datasets import DataSet, Source
from mcbench.engine.devices import map_in_order, thread_count
from mcbench.engine.packing import Packer, Placement
from mcbench.engine.parts import Part


def estimate_tracks(
    tracks: Tracks, method: Method, device: Any, intervals: bool = False, fitted: tuple[Any, float] | None = None
) -> tuple[Estimate, np.ndarray]:
    """Each track's estimate in µm and s, and its status, in float64.

    `fitted` is the result of the method's fit and its unit of length. Without it, no track's result
    depends on the others.
    """
    packer, (*parameters, unit) = Packer(tracks), fitted or (1.0,)
    if method.is_own:  # it works in µm and s
        parameters, unit = [*parameters, np.array([1.0, tracks.dt])], 1.0
    sizes = buckets.FIXED if method.approximates else buckets.choose_sizes(packer.steps)

    def fit(placed: Placement) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        block, layout, size = packer.pack(placed, unit), placed.layout, placed.size
        found, status = programs.estimate_program(layout, method, intervals)(layout.used(size), block, *parameters)
        squares = np.array([by_track(array, size) for array in found if array is not None]) * unit**2
        return placed.members, squares, by_track(status, size)

    values, status = np.full((4 if intervals else 2, len(tracks)), np.nan), np.full(len(tracks), Status.TOO_SHORT.value)
    for members, *found in map_in_order(fit, packer.side_by_side(method.min_steps, sizes, device.platform), device):
        values[:, members], status[members] = found
    values[:, status == Status.FAILED] = np.nan
    rows: Any = [row if index == 1 else row / tracks.dt for index, row in enumerate(values)]
    return Estimate(*rows), status


class GivenTracks:
    """Tracks as one data set in float64, with their root mean square step as the `unit` of length.

    Tracks that are `like` others take their unit and their layouts, and so their parameters and programs.
    """

    def __init__(self, tracks: Tracks, device: Any, like: "GivenTracks | None" = None, is_sample: bool = False) -> None:
        if not np.isfinite(tracks.positions).all():
            raise InputError("Some positions are not finite numbers. Leave those rows out.")
        self.tracks, self.device, self._packer, self._like = tracks, device, Packer(tracks), like
        steps, self._spans = self._packer.steps, tracks.durations
        if not steps.any():
            raise Undetermined("No track has a step.")
        self.unit: float = like.unit if like else _typical_step(tracks)
        self._sizes: buckets.Sizes = like._sizes if like else buckets.choose_sizes(steps)
        self._reach: tuple[int, int] = like._reach if like and is_sample else (self._spans.max(), steps.max())
        self._placements = self._packer.side_by_side(1, self._sizes, device.platform)
        self.data = self._data_set(self._packer, self._placements)

    def by_row(self, function: Callable[[Part], Any], missing: float, by_frame: bool = False) -> np.ndarray:
        """A value for each step, put in the row of the position that it leaves. Other rows get `missing`."""
        placements, data = self._lanes if by_frame else (self._placements, self.data)
        values = None
        for placed, batch in zip(placements, data.map(lambda part: np.asarray(function(part))), strict=True):
            rows, found = self._packer.unpack(placed, batch)
            values = np.full((len(self.tracks.frame), *found.shape[1:]), missing) if values is None else values
            values[rows] = found
        assert values is not None
        return values

    @cached_property
    def _lane_sizes(self) -> buckets.Sizes:
        if self._spans.max() >= buckets.MOST_FRAMES:
            limit = f"{buckets.MOST_FRAMES:,} frames, dark ones included"
            raise Undetermined(f"A track spans over {limit}. Split it at its gaps.")
        return self._like._lane_sizes if self._like else buckets.choose_lane_sizes(self._spans[self._spans > 0] + 1)

    @cached_property
    def _piece(self) -> int:
        return self._like._piece if self._like else buckets.choose_piece(self._spans[self._spans > 0] + 1)

    @cached_property
    def _lost(self) -> np.ndarray:
        return (self._spans < self._reach[0]) & (self._packer.steps < self._reach[1])

    @cached_property
    def _lanes(self) -> tuple[list[Placement], DataSet]:
        placements = list(self._packer.end_to_end(self._lane_sizes, self.device.platform))
        return placements, self._data_set(self._packer, placements, self._lost)

    @cached_property
    def _lanes_to_fit(self) -> DataSet:
        """A cut loses one step. A track's last piece ends as the track does, and the others as if the movie did."""
        tracks, sizes = self.tracks, self._lane_sizes
        if sizes == (self._piece,) and self._spans.max() < self._piece:
            return self._lanes[1]
        owners = tracks.owners
        pieces = (tracks.frame - tracks.frame[self._packer.starts[owners]]) // self._piece
        lasts = np.flatnonzero(np.r_[(np.diff(owners) > 0) | (np.diff(pieces) > 0), True])
        lost = self._lost[owners[lasts]] & np.r_[np.diff(owners[lasts]) > 0, True]
        packer = Packer(replace(tracks, lengths=np.diff(lasts, prepend=-1), ids=None))
        if not packer.steps.any():
            return self._lanes[1]
        return self._data_set(packer, list(packer.end_to_end((self._piece,), self.device.platform)), lost)

    def _data_set(self, packer: Packer, placements: list[Placement], lost: np.ndarray | None = None) -> DataSet:
        def load(index: int) -> Part:
            placed = placements[index]
            with jax.enable_x64():
                return Part(placed.layout, placed.size, jax.device_put(packer.pack(placed, self.unit, lost)))

        tracks, count = self.tracks, len(placements)
        source = Source(load, count, count, self._thinned, lanes=lambda: self._lanes_to_fit)
        data = DataSet(source, tracks.dims, tracks.blur, self.device, thread_count(self.device))
        data.has_variances, data.units = tracks.errors is not None, (self.unit, tracks.dt)
        data.knows_blur = tracks.exposure is not None
        return data

    def _thinned(self, share: float) -> DataSet:
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(self.tracks.lengths > 1))
        sample = self.tracks.select(np.sort(chosen[: math.ceil(share * len(chosen))]))
        return GivenTracks(sample, self.device, self, is_sample=True).data


def _typical_step(tracks: Tracks) -> float:
    steps = np.diff(tracks.positions, axis=0)
    firsts = tracks.starts[tracks.lengths > 0]
    steps[firsts[1:] - 1] = 0
    return float(np.sqrt(np.einsum("ij,ij", steps, steps) / tracks.dims / (len(tracks.frame) - len(firsts)))) or 1.0
