"""Where each step of a user's tracks stands in a batch: side by side, or end to end with a row for each frame."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcbench.blocks import Block
from mcbench.engine import buckets
from mcbench.engine.layout import Layout
from mcbench.tracks import Tracks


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

    def side_by_side(self, least: int, sizes: buckets.Sizes, platform: str) -> list[Placement]:
        found = buckets.batches(self.steps, least, sizes, self.tracks.dims, platform)
        return [Placement(layout, members, np.arange(len(members))) for layout, members in found]

    def end_to_end(self, sizes: buckets.Sizes, platform: str) -> Iterator[Placement]:
        rows = self.tracks.spans + 1
        for capacity, members in buckets.groups(rows, 2, sizes):
            layout = Layout.of_lanes(int(rows[members].sum()), capacity, self.tracks.dims, platform)
            lanes, offsets = buckets.fill_lanes(rows[members], capacity, layout.width)
            order = np.argsort(lanes, kind="stable")
            for part in np.split(order, np.flatnonzero(np.diff(lanes[order] // layout.batch)) + 1):
                yield Placement(layout, members[part], lanes[part] % layout.batch, offsets[part])

    def pack(self, placed: Placement, unit: Any = None, lost: np.ndarray | None = None) -> tuple[Block, Any]:
        """The batch, and its unit of length. By default each track gets its own, for steps of order one."""
        tracks, layout, counts = self.tracks, placed.layout, self.steps[placed.members]
        sources, cells = self._cells(placed, arriving=True)
        steps = tracks.positions.take(sources + 1, axis=0) - tracks.positions.take(sources, axis=0)
        if unit is None:
            unit = np.maximum.reduceat(np.abs(steps).ravel(), tracks.dims * (np.cumsum(counts) - counts))
            unit[unit == 0] = 1
        scale = np.repeat(unit, counts)[:, None] if np.ndim(unit) else unit
        variances, blur = None, np.full(layout.blocks, tracks.blur)
        if tracks.errors is not None:
            variances = _spread(layout, cells, (tracks.errors[sources[:, None] + [0, 1]] / scale) ** 2)
        lags = _spread(layout, cells, (tracks.frame[sources + 1] - tracks.frame[sources])[:, None])[:, :, 0]
        arrays: Any = _spread(layout, cells, steps / scale), lags, blur, variances
        block = Block(*arrays)
        return (block if placed.offsets is None else self._in_lanes(block, placed, unit, lost)), unit

    def unpack(self, placed: Placement, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From [block, row, …, column]: the rows of `tracks` that a step leaves, and each step's value."""
        sources, (blocks, rows, columns) = self._cells(placed, arriving=False)
        return sources, batch[blocks, rows, ..., columns]

    def _cells(self, placed: Placement, arriving: bool) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """For each step, its first row in `tracks` and its place. In lanes it may span several rows."""
        counts, starts = self.steps[placed.members], self.starts[placed.members]
        rows = _counted(counts)
        sources = np.repeat(starts, counts) + rows
        if placed.offsets is not None:
            frame = self.tracks.frame
            shift = np.repeat(placed.offsets - frame[starts], counts)
            rows = (shift + (frame[sources + 1] if arriving else frame[sources] + 1)).astype(int)
        blocks, columns = (np.repeat(part, counts) for part in np.divmod(placed.columns, placed.layout.width))
        return sources, (blocks, rows, columns)

    def _in_lanes(self, block: Any, placed: Placement, unit: float, lost: Any) -> Block:
        """The form that `mcbench.likelihood.frames` describes."""
        assert placed.offsets is not None
        starts, frame = self.starts[placed.members], self.tracks.frame
        spans = (frame[starts + self.steps[placed.members]] - frame[starts]).astype(int)
        blocks, columns = np.divmod(placed.columns, placed.layout.width)
        inside = np.repeat(blocks, spans), np.repeat(placed.offsets + 1, spans) + _counted(spans)
        kinds, ends = np.zeros((2, *block.lags.shape))
        kinds[*inside, np.repeat(columns, spans)] = -1
        ends[blocks, placed.offsets + spans, columns] = lost[placed.members]
        if self.tracks.errors is not None:
            block.variances[blocks, placed.offsets, 1, columns] = (self.tracks.errors[starts] / unit) ** 2
        return block._replace(lags=np.where(block.lags > 0, 1, kinds), lost=ends)


def _counted(counts: np.ndarray) -> np.ndarray:
    """0 to count - 1, for each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _spread(layout: Layout, cells: tuple[np.ndarray, ...], values: np.ndarray) -> np.ndarray:
    """[step, part] as [block, row, part, column]."""
    (blocks, rows, columns), parts = cells, values.shape[1]
    batch = np.zeros((layout.blocks, layout.rows, parts, layout.width))
    places = (blocks * layout.rows + rows) * (parts * layout.width) + columns
    for part in range(parts):
        batch.reshape(-1)[part * layout.width :][places] = values[:, part]
    return batch
