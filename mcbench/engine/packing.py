"""Where each step of a user's tracks stands in a batch: side by side, or end to end with a row for each frame."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcbench.core.blocks import Block
from mcbench.core.tracks import Tracks, consecutive
from mcbench.engine import buckets
from mcbench.engine.backend import Backend
from mcbench.engine.layout import Layout

Cells = tuple[np.ndarray, np.ndarray]
"""Rows, counted through all the blocks of a batch, and columns within a block."""


class Placement(NamedTuple):
    """Some tracks in one batch. A column holds one track or, if there are `offsets`, several in a row."""

    layout: Layout
    members: np.ndarray  # indices of the tracks
    columns: np.ndarray
    offsets: np.ndarray | None = None  # the row that arrives at each track's first position

    @property
    def size(self) -> int:
        """Columns in use."""
        return int(self.columns.max()) + 1


class Packer:
    """Moves values between the rows of `tracks` and batches, in time that follows the real steps, not the padding."""

    def __init__(self, tracks: Tracks) -> None:
        self.tracks, self.starts, self.steps = tracks, tracks.starts, np.maximum(tracks.lengths - 1, 0)

    def side_by_side(self, least: int, sizes: buckets.Sizes, backend: Backend) -> list[Placement]:
        batches = buckets.batches(self.steps, least, sizes, self.tracks.dims, backend)
        return [Placement(layout, members, np.arange(len(members))) for layout, members in batches]

    def end_to_end(self, sizes: buckets.Sizes, backend: Backend) -> Iterator[Placement]:
        rows = self.tracks.durations + 1
        for capacity, members in buckets.groups(rows, 2, sizes):
            layout = Layout.of_lanes(int(rows[members].sum()), capacity, self.tracks.dims, backend)
            lanes, offsets = buckets.fill_lanes(rows[members], capacity, layout.width)
            order = np.argsort(lanes, kind="stable")
            for part in np.split(order, np.flatnonzero(np.diff(lanes[order] // layout.batch)) + 1):
                yield Placement(layout, members[part], lanes[part] % layout.batch, offsets[part])

    def pack(self, placed: Placement, unit: float, lost: np.ndarray | None = None) -> Block:
        """The batch, with `unit` µm as its unit of length."""
        tracks, layout = self.tracks, placed.layout
        sources, cells = self._cells(placed, arriving=True)
        steps = tracks.positions[1:].take(sources, axis=0)
        steps -= tracks.positions.take(sources, axis=0)
        variances, blur = None, np.full(layout.blocks, tracks.blur)
        if tracks.errors is not None:
            variances = _spread(layout, cells, (tracks.errors[sources[:, None] + [0, 1]] / unit) ** 2)
        spans = _spread(layout, cells, tracks.spans(sources)[:, None])[:, :, 0]
        arrays: Any = _spread(layout, cells, steps if unit == 1 else steps / unit), spans, blur, variances
        shortest = None if tracks.times is None else spans.min(axis=1, initial=1, where=spans > 0)
        block = Block(*arrays)._replace(shortest=shortest)
        return block if placed.offsets is None else self._in_lanes(block, placed, unit, lost)

    def unpack(self, placed: Placement, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From [block, row, …, column]: the rows of `tracks` that a step leaves, and each step's value."""
        sources, (rows, columns) = self._cells(placed, arriving=False)
        return sources, batch.reshape(-1, *batch.shape[2:])[rows, ..., columns]

    def _cells(self, placed: Placement, arriving: bool) -> tuple[np.ndarray, Cells]:
        """For each step, its first row in `tracks` and its place. In lanes it may span several rows."""
        counts, starts = self.steps[placed.members], self.starts[placed.members]
        blocks, columns = np.divmod(placed.columns, placed.layout.width)
        sources, tops = consecutive(counts, starts), blocks * placed.layout.rows
        if placed.offsets is None:
            rows = sources + np.repeat(tops - starts, counts)
        else:
            frame = self.tracks.frame
            shift = np.repeat(tops + placed.offsets - frame[starts], counts)
            rows = (shift + (frame[sources + 1] if arriving else frame[sources] + 1)).astype(int)
        return sources, (rows, np.repeat(columns, counts))

    def _in_lanes(self, block: Any, placed: Placement, unit: float, lost: Any) -> Block:
        """The form that `mcbench.likelihood.frames` describes."""
        assert placed.offsets is not None
        starts, frame = self.starts[placed.members], self.tracks.frame
        durations = (frame[starts + self.steps[placed.members]] - frame[starts]).astype(int)
        blocks, columns = np.divmod(placed.columns, placed.layout.width)
        inside = np.repeat(blocks, durations), consecutive(durations, placed.offsets + 1)
        kinds, ends = np.zeros((2, *block.spans.shape))
        kinds[*inside, np.repeat(columns, durations)] = -1
        ends[blocks, placed.offsets + durations, columns] = lost[placed.members]
        if self.tracks.errors is not None:
            block.variances[blocks, placed.offsets, 1, columns] = (self.tracks.errors[starts] / unit) ** 2
        return block._replace(spans=np.where(block.spans > 0, 1, kinds), lost=ends)


def _spread(layout: Layout, cells: Cells, values: np.ndarray) -> np.ndarray:
    """[step, part] as [block, row, part, column]. On a 64-byte boundary a CPU device uses it without a copy."""
    parts = values.shape[1]
    size = layout.batch * layout.rows * parts
    memory = np.zeros(size + 8)
    batch, places = memory[-memory.ctypes.data // 8 % 8 :][:size], cells[0] * (parts * layout.width) + cells[1]
    for part in range(parts):
        batch[part * layout.width :][places] = values[:, part]
    return batch.reshape(layout.blocks, layout.rows, parts, layout.width)
