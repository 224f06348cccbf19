"""MATLAB arrays whose columns have no names: a matrix for each track, one matrix of all spots, or a stack."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mcbench.core.errors import InputError
from mcbench.core.tracks import consecutive
from mcbench.io.readers.draft import run_starts
from mcbench.io.readers.spots import Columns, Spots, Stated
from mcbench.io.readers.timing import is_clock

_SAMPLE = 5000  # rows from which a cell array's columns are told


def owners(lengths: Iterable[int]) -> np.ndarray:
    """Each row's track. Tracks are numbered from 1, as MATLAB indexes them."""
    counts = np.fromiter(lengths, np.int64)
    return np.repeat(np.arange(1, len(counts) + 1), counts)


def _is_numeric(value: object, axes: int) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == axes and value.dtype.kind in "fiu"


def _indices(columns: Columns, width: int, kind: str) -> dict[str, int]:
    positions = [str(index + 1) for index in range(width)]
    if not set(columns.values()) <= set(positions) or len(set(columns.values())) < len(columns):
        raise InputError(f"For {kind}, --columns takes different positions from 1 to {width}, such as x=1,y=2.")
    if kind != "a matrix" and columns.keys() & {"track", "movie"}:
        raise InputError(f"In {kind} each matrix is a track. Take track= and movie= out of --columns.")
    if "x" not in columns and columns.keys() & {"y", "z", "track"}:
        raise InputError("--columns must give x too, such as x=1,y=2.")
    return {role: int(position) - 1 for role, position in columns.items()}


def _numbered(stated: Stated, track: np.ndarray, values: dict[str, np.ndarray]) -> Spots:
    """Without frames or times, each track's rows are its frames."""
    if values.keys() & {"frame", "t"}:
        return Spots(stated, track, values)
    if (track[1:] < track[:-1]).any():
        raise InputError("The tracks' rows are mixed, so they need frames or times. Add frame= or t= to --columns.")
    lengths = np.diff(run_starts(track), append=len(track))
    values["frame"] = consecutive(lengths, np.ones_like(lengths))
    return Spots(
        stated, track, values, notes=("The file has no frame numbers: each track's rows are frames 1, 2, 3….",)
    )


def is_spot_matrix(value: np.ndarray, columns: Columns) -> bool:
    last = max((int(position) for position in columns.values() if position.isdecimal()), default=0)
    return "track" in columns and _is_numeric(value, 2) and len(value) > 1 and value.shape[1] >= min(last, 3)


def read_spot_matrix(matrix: np.ndarray, columns: Columns) -> Spots:
    indices = _indices(columns, matrix.shape[1], "a matrix")
    values = {role: matrix[:, index].astype(float) for role, index in indices.items()}
    track, movies = np.nan_to_num(values.pop("track"), nan=-1), None
    if (track != np.rint(track)).any() or np.abs(track).max() > 2**53:
        raise InputError(f"Column {columns['track']} does not hold whole track numbers. Correct track= in --columns.")
    if "movie" in values:
        numbers, values["movie"] = np.unique(values["movie"], return_inverse=True)
        movies = np.array([f"{number:.15g}" for number in numbers], object)
    spots = _numbered(Stated("MATLAB matrix", named_clock="t" in columns), track.astype(np.int64), values)
    return replace(spots, movies=movies)


def is_stack(value: np.ndarray, _: Columns) -> bool:
    return _is_numeric(value, 3) and 2 <= value.shape[1] <= 6


def is_one_track(value: np.ndarray, _: Columns) -> bool:
    """MATLAB drops the last axis of a stack of one track."""
    return _is_numeric(value, 2) and value.shape[1] == 2 and len(value) > 2


def read_stack(stack: np.ndarray, columns: Columns) -> Spots:
    """Shuang et al.'s frames × 2 × tracks, with zeros for dark frames. Like their program, it ignores more columns."""
    stack = np.atleast_3d(stack)
    indices = _indices(columns, stack.shape[1], "an array of frames × columns × tracks")
    indices = indices if "x" in indices else {"x": 0, "y": 1} | indices
    track, frame = np.nonzero((stack[:, [indices[axis] for axis in "xy" if axis in indices]] != 0).any(axis=1).T)
    values = {role: stack[frame, index, track].astype(float) for role, index in indices.items()}
    clock = {} if "t" in values else {"frame": frame + 1}
    note = "Only the first two columns are read, as x and y. If the third is z, give --columns x=1,y=2,z=3."
    notes = (note,) if stack.shape[1] > 2 and not columns else ()
    return Spots(Stated("MATLAB stack", named_clock="t" in columns), track + 1, clock | values, notes=notes)


def is_cell_array(value: np.ndarray, _: Columns) -> bool:
    if value.dtype != object:
        return False
    filled = [cell for cell in value.flat if getattr(cell, "size", 1)]
    if {type(cell) for cell in filled} != {np.ndarray} or len({cell.shape[1:] for cell in filled}) > 1:
        return False
    numeric = filled[0].ndim == 2 and all(dtype.kind in "fiu" for dtype in {cell.dtype for cell in filled})
    return numeric and any(len(cell) > 1 for cell in filled)


def read_cell_array(cells: np.ndarray, columns: Columns) -> Spots:
    matrices = list(cells.ravel(order="F"))
    table = np.concatenate([matrix for matrix in matrices if matrix.size], dtype=float).T
    track = owners(len(matrix) if matrix.size else 0 for matrix in matrices)
    indices = _indices(columns, len(table), "a cell array")
    rows = np.flatnonzero(np.isfinite(table[:, :_SAMPLE]).all(axis=0))
    steps = np.diff(table[:, rows])[:, np.diff(track[rows]) == 0]
    if not indices.keys() & {"frame", "t"}:
        indices |= _clocks(table[:, rows], steps, indices)
    if "x" not in indices:
        indices |= _coordinates(table, steps, indices)
    format = "MATLAB cell array" if indices.keys() & {"frame", "t"} else "vbSPT MAT"
    values = {role: table[index] for role, index in indices.items()}
    return _numbered(Stated(format, named_clock="t" in columns), track, values)


def _clocks(sample: np.ndarray, steps: np.ndarray, chosen: dict[str, int]) -> dict[str, int]:
    """The columns that count frames or time in every track."""
    if steps.shape[1] < 4:
        return {}
    rising = [index for index, step in enumerate(steps) if index not in chosen.values() and (step > 0).all()]
    clocks = [index for index in rising if is_clock(sample[index], steps[index])]
    measured = [index for index, column in enumerate(sample) if (column % 1).any() or index in rising]
    if not clocks and rising and len(measured) > 2 and steps.shape[1] >= 12:
        x, y, *_ = (index + 1 for index in measured if index != rising[0])
        raise InputError(
            f"Column {rising[0] + 1} only ever rises, so it may hold times or a coordinate. Say which, such as "
            f"--columns t={rising[0] + 1},x={x},y={y} or --columns x=1,y=2,z=3."
        )
    if len(clocks) == len(sample):
        return {}
    frames = [index for index in clocks if (sample[index] % 1 == 0).all() and steps[index].min() == 1]
    times = [index for index in clocks if index not in frames]
    # A count of the rows may stand beside the frames, and lacks their gaps.
    frames.sort(key=lambda index: -steps[index].sum())
    return dict(zip(["frame"], frames, strict=False)) | dict(zip(["t"], times, strict=False))


def _coordinates(table: np.ndarray, steps: np.ndarray, chosen: dict[str, int]) -> dict[str, int]:
    """The first run of measured columns. Whole numbers after it are states; before it they may only count or name."""
    whole = [
        not any((np.abs(part - np.rint(part)) > 0).any() for part in (column[:_SAMPLE], column)) for column in table
    ]
    free = [index for index in range(len(table)) if index not in chosen.values()]
    if not free:
        raise InputError("--columns leaves no column for the positions. Give them too, such as x=1,y=2.")
    if all(whole[index] for index in free):
        return dict(zip("xy", free, strict=False))
    first = next(index for index in free if not whole[index])
    if any(steps[index].any() or steps.shape[1] < 4 for index in free if index < first and not _counts(steps[index])):
        raise InputError(
            "A column of whole numbers comes first, and may not be x. Say which is which, such as "
            "--columns frame=1,x=2,y=3."
        )
    end = next((index for index in range(first, len(table)) if index not in free or whole[index]), len(table))
    return dict(zip("xyz", range(first, end), strict=False))


def _counts(steps: np.ndarray) -> bool:
    return len(steps) >= 4 and bool((steps == 1).all())
