"""Which of a user's tracks share a layout. Each layout costs a compilation, and each padded row a little time."""

from collections.abc import Iterable, Iterator

import numpy as np

from mcbench.core.blocks import padded_length
from mcbench.engine.backend import Backend
from mcbench.engine.layout import EXACT, Layout

Sizes = tuple[int, ...]
"""The rows of the layouts in use, rising."""

FIXED = (20, 320, 4_000, 32_000, 256_000)
"""For a method whose rounding follows the layout: a track's result must not depend on the other tracks."""

_LADDER = (5, *(20 * 4**power for power in range(12)))
_FREE_ROWS = 3_000_000  # padding that takes less time than a compilation
_MOST_PADDING = 2.5

_LANE_LADDER = tuple(256 * 2**power for power in range(11))
MOST_FRAMES = _LANE_LADDER[-1]
_FREE_LANE_ROWS = 100_000
FEWEST_LANES = 96
"""Standard errors come from the scatter between lanes, so tracks spread over at least this many."""


def choose_sizes(steps: np.ndarray) -> Sizes:
    """As few sizes as keep the padding in bounds, for tracks side by side."""
    needed = np.bincount(np.searchsorted(_LADDER, steps[steps > 0]), minlength=len(_LADDER))

    def padded(sizes: Sizes) -> int:
        return sum(int(count) * _holder(sizes, size) for size, count in zip(_LADDER, needed, strict=True) if count)

    chosen: Sizes = (max(_LADDER[int(np.searchsorted(_LADDER, steps.max(initial=0)))], 20),)
    while padded(chosen) > _FREE_ROWS + _MOST_PADDING * steps.sum():
        better = min((tuple(sorted({*chosen, size})) for size in _LADDER), key=padded)
        if padded(better) > 0.8 * padded(chosen) - _FREE_ROWS / 2:
            break
        chosen = better
    return chosen


def choose_lane_sizes(rows: np.ndarray) -> Sizes:
    """For tracks end to end. One size serves, unless a few long tracks would leave most of the lanes empty."""
    tallest, *_ = (size for size in _LANE_LADDER if size >= rows.max())
    if tallest * FEWEST_LANES <= _FREE_LANE_ROWS + rows.sum() or rows.min() > tallest // 8:
        return (tallest,)
    return *choose_lane_sizes(rows[rows <= max(tallest // 8, _LANE_LADDER[0])]), tallest


def choose_piece(rows: np.ndarray) -> int:
    """The rows of the one layout in which a fit makes its many passes. Longer tracks are cut, to fill its lanes."""
    tallest = choose_lane_sizes(rows)[-1]
    if tallest * FEWEST_LANES <= _FREE_LANE_ROWS + rows.sum():
        return tallest
    return max(size for size in _LANE_LADDER if size == _LANE_LADDER[0] or size * FEWEST_LANES <= rows.sum())


def groups(rows: np.ndarray, least: int, sizes: Sizes) -> Iterator[tuple[int, np.ndarray]]:
    """Each size with the indices of its tracks, shortest first. Tracks past the last size get sizes of their own."""
    order = np.argsort(rows, kind="stable")
    ordered = rows[order]
    start = int(np.searchsorted(ordered, least))
    while start < len(order):
        size = _holder(sizes, int(ordered[start]))
        stop = int(np.searchsorted(ordered, size, side="right"))
        yield size, order[start:stop]
        start = stop


def batches(
    steps: np.ndarray, least: int, sizes: Sizes, dims: int, backend: Backend
) -> list[tuple[Layout, np.ndarray]]:
    """The layout and the tracks of each batch. Layouts take turns, so that threads compile different ones."""
    numbered = []
    for rows, members in groups(steps, least, sizes):
        layout = Layout.holding(len(members), rows, dims, EXACT, backend, padded=False)
        numbered += [(first // layout.batch, layout, part) for first, part in _pieces(members, layout.batch)]
    return [(layout, members) for _, layout, members in sorted(numbered, key=lambda batch: batch[0])]


def fill_lanes(rows: np.ndarray, capacity: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each track's lane and first row there. `rows` is in rising order; the longest go first, to the emptiest lanes."""
    count = width * -(-max(min(len(rows), FEWEST_LANES), int(rows.sum()) // capacity + 1) // width)
    lane, offset, used = np.empty(len(rows), int), np.empty(len(rows), int), np.zeros(count, int)
    left = len(rows)
    while left:
        emptiest = np.argsort(used, kind="stable")[:left]
        fits = used[emptiest] + rows[left - len(emptiest) : left][::-1] <= capacity
        taken = len(fits) if fits.all() else int(fits.argmin())
        if not taken:
            used = np.r_[used, np.zeros(width * (1 + len(used) // (50 * width)), int)]
        tracks, lanes = left - 1 - np.arange(taken), emptiest[:taken]
        lane[tracks], offset[tracks] = lanes, used[lanes]
        used[lanes] += rows[tracks]
        left -= taken
    return lane, offset


def _holder(sizes: Iterable[int], rows: int) -> int:
    return next((size for size in sizes if size >= rows), 0) or padded_length(rows)


def _pieces(members: np.ndarray, size: int) -> Iterator[tuple[int, np.ndarray]]:
    return ((first, members[first : first + size]) for first in range(0, len(members), size))
