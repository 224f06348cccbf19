"""MATLAB files: Spot-On's `trackedPar`, u-track's `tracksFinal` and vbSPT's cell array."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from mcbench.core.errors import InputError
from mcbench.io.readers.branches import follow_links
from mcbench.io.readers.spots import Columns, Spots, Stated, listed, refuse_columns


def read_matlab(path: Path, columns: Columns) -> Spots:
    variables = _load(path)
    try:
        for value in variables.values():
            fields = set(value.dtype.names or ())
            if value.size and fields >= {"xy", "Frame"}:
                refuse_columns(columns, "Spot-On MAT")
                return _spot_on(value.ravel())
            if value.size and fields >= {"tracksCoordAmpCG", "seqOfEvents"}:
                refuse_columns(columns, "u-track MAT")
                return _u_track(value.ravel())
        return _vbspt(variables, columns)
    except InputError:
        raise
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(f"The tracks' arrays do not fit together ({error}). Export them again.") from None


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            variables = scipy.io.loadmat(file)
    except NotImplementedError:
        raise InputError(
            "MATLAB v7.3 files cannot be read. In MATLAB, load it and save it with save('tracks.mat', '-v7')."
        ) from None
    except Exception as error:  # SciPy has no one class for a damaged file
        raise InputError(f"The MATLAB file is cut short or damaged ({error}). Save it again.") from None
    return {name: value for name, value in variables.items() if isinstance(value, np.ndarray) and name[0] != "_"}


def _owners(parts: list[np.ndarray]) -> np.ndarray:
    """Tracks are numbered from 1, as MATLAB indexes them."""
    return np.repeat(np.arange(1, len(parts) + 1), list(map(len, parts)))


def _spot_on(tracks: np.ndarray) -> Spots:
    frames = [frame.ravel() for frame in tracks["Frame"]]
    places = [xy.T if len(xy) != len(frame) else xy for xy, frame in zip(tracks["xy"], frames, strict=True)]
    values = dict(zip("xyz", np.concatenate([xy for xy in places if xy.size], dtype=float).T, strict=False))
    values["frame"] = np.concatenate(frames, dtype=float)
    if "TimeStamp" in (tracks.dtype.names or ()):
        values["t"] = np.concatenate([time.ravel() for time in tracks["TimeStamp"]], dtype=float)
    if len({len(column) for column in values.values()}) > 1:
        raise ValueError("xy, Frame and TimeStamp differ in length")
    return Spots(Stated("Spot-On MAT", "um", by_convention=True, time_unit="s"), _owners(frames), values)


def _u_track(tracks: np.ndarray) -> Spots:
    parts, links, count = [], [], 0
    for coordinates, events in zip(tracks["tracksCoordAmpCG"], tracks["seqOfEvents"], strict=True):
        events = events.astype(float)
        places = np.asarray(coordinates, float).reshape(len(coordinates), -1, 8)
        segment, column = np.nonzero(~np.isnan(places[..., 0]))
        frame = events[:, 0].min() + column
        following = np.flatnonzero(np.diff(segment) == 0)
        links.append(count + np.array([*zip(following, following + 1, strict=True), *_joins(events, segment, frame)]))
        parts.append(np.column_stack([frame, places[segment, column, :3]]))
        count += len(frame)
    values = dict(zip(("frame", "x", "y", "z"), np.concatenate(parts).T, strict=True))
    pairs = np.concatenate([pair.reshape(-1, 2) for pair in links]).astype(np.int64)
    return follow_links(Stated("u-track MAT"), values, pairs, _owners(parts))


def _joins(events: np.ndarray, segment: np.ndarray, frame: np.ndarray) -> Iterator[tuple[Any, Any]]:
    """The links between segments. An event is: frame, 1 for a start or 2 for an end, segment, partner or NaN."""
    for time, kind, own, partner in events[~np.isnan(events[:, 3])]:
        earlier, later = (partner, own) if kind == 1 else (own, partner)
        before = np.flatnonzero((segment == earlier - 1) & (frame < time))
        after = np.flatnonzero((segment == later - 1) & (frame >= time))
        yield from zip(before[-1:], after[:1], strict=False)


def _is_tracks(value: np.ndarray) -> bool:
    if value.dtype != object:
        return False
    filled = [cell for cell in value.flat if np.size(cell)]
    numeric = all(isinstance(cell, np.ndarray) and cell.ndim == 2 and cell.dtype.kind in "fiu" for cell in filled)
    return numeric and len({cell.shape[1] for cell in filled}) == 1 and any(len(cell) > 1 for cell in filled)


def _vbspt(variables: dict[str, np.ndarray], columns: Columns) -> Spots:
    names = [name for name, value in variables.items() if _is_tracks(value)]
    if len(names) != 1:
        raise InputError(
            "Expected Spot-On's trackedPar, u-track's tracksFinal, or one cell array with a matrix for each track "
            f"(found: {listed(names or variables)}). Save that variable to a file of its own."
        )
    cells = list(variables[names[0]].flat)
    table = np.concatenate([cell for cell in cells if cell.size], dtype=float).T
    track = _owners([cell if cell.size else cell.ravel() for cell in cells])
    values = {"frame": np.arange(len(track)) - np.searchsorted(track, track) + 1}
    values |= {role: table[index] for role, index in _vbspt_columns(table, columns).items()}
    # vbSPT's simulator appends each point's state, from 1, and saves the states' D.
    if {"D", "transMat"} <= set(variables) and np.isin(table[-1], np.arange(variables["D"].size) + 1).all():
        ranks = np.argsort(np.argsort(-variables["D"].ravel().astype(float)))
        values["true_state"] = ranks[table[-1].astype(int) - 1]
    notes = () if "frame" in columns else ("The file has no frame numbers: each track's rows are frames 1, 2, 3….",)
    return Spots(Stated("vbSPT MAT"), track, values, notes=notes)


def _vbspt_columns(table: np.ndarray, columns: Columns) -> dict[str, int]:
    if columns:
        positions = [str(index + 1) for index in range(len(table))]
        if "x" not in columns or "track" in columns or not set(columns.values()) <= set(positions):
            raise InputError(f"For a cell array, --columns takes positions from 1 to {len(table)}, such as x=1,y=2.")
        return {role: int(position) - 1 for role, position in columns.items()}
    whole = (table == np.rint(table)).all(axis=1)
    if whole[0] and not whole.all():
        raise InputError(
            "The tracks' first column holds whole numbers, which may not be x. Say which is which, such as "
            "--columns frame=1,x=2,y=3."
        )
    # Whole numbers after the coordinates are states or frames.
    dims = min(len(table), 2) if whole.all() else int(np.append(whole, True).argmax())
    return dict(zip("xyz", range(dims), strict=False))
