"""MATLAB files: which variable holds the tracks, and the structs of Spot-On, u-track and DiaTrack."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.readers.branches import follow_links
from mcbench.io.readers.mat5 import load_mat5
from mcbench.io.readers.matrices import (
    is_cell_array,
    is_one_track,
    is_spot_matrix,
    is_stack,
    owners,
    read_cell_array,
    read_spot_matrix,
    read_stack,
)
from mcbench.io.readers.spots import Columns, Spots, Stated, listed, refuse_columns


def read_matlab(path: Path, columns: Columns) -> Spots:
    variables = _load(path)
    try:
        for usual, fits, reader in _KINDS:
            if names := [name for name, value in variables.items() if value.size and fits(value, columns)]:
                name = _choose(names, usual)
                with np.errstate(all="ignore"):  # a damaged file may hold any number
                    spots = reader(variables[name], columns)
                note = f"Only the variable {name} was read, and not {listed(n for n in names if n != name)}."
                return _with_true_states(
                    replace(spots, notes=(note,) * (len(names) > 1) + spots.notes), name, variables
                )
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"The tracks' arrays do not fit together ({error}). Export them again.") from None
    raise InputError(
        "Expected tracks from Spot-On, u-track or DiaTrack, a cell array with a matrix for each track, or an array of "
        f"frames × 2 × tracks (found: {listed(variables) or 'nothing'}). For a matrix with a row for each spot, give "
        "its columns' positions, such as --columns x=1,y=2,frame=3,track=4."
    )


def _choose(names: list[str], usual: str) -> str:
    if len(names) > 1 and usual not in names:
        raise InputError(f"Several variables could be the tracks: {listed(names)}. Save one to a file of its own.")
    return usual if usual in names else names[0]


def _load(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        version = file.read(128)[124:]
    if version not in (b"\0\2IM", b"\2\0MI"):
        return load_mat5(path)
    from mcbench.io.readers.hdf5 import load_mat73

    return load_mat73(path)


def _has_fields(value: object, *fields: str) -> bool:
    return isinstance(value, np.ndarray) and set(fields) <= set(value.dtype.names or ())


def _spot_on(tracks: np.ndarray, columns: Columns) -> Spots:
    refuse_columns(columns, "Spot-On MAT")
    tracks = tracks.ravel()
    frames = [frame.ravel() for frame in tracks["Frame"]]
    places = [xy.T if len(xy) != len(frame) else xy for xy, frame in zip(tracks["xy"], frames, strict=True)]
    values = dict(zip("xyz", np.concatenate([xy for xy in places if xy.size], dtype=float).T, strict=False))
    values["frame"] = np.concatenate(frames, dtype=float)
    if "TimeStamp" in (tracks.dtype.names or ()):
        values["t"] = np.concatenate([time.ravel() for time in tracks["TimeStamp"]], dtype=float)
    if len({len(column) for column in values.values()}) > 1:
        raise ValueError("xy, Frame and TimeStamp differ in length")
    return Spots(Stated("Spot-On MAT", "um", by_convention=True, time_unit="s"), owners(map(len, frames)), values)


def _u_track(tracks: np.ndarray, columns: Columns) -> Spots:
    refuse_columns(columns, "u-track MAT")
    tracks = tracks.ravel()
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
    return follow_links(Stated("u-track MAT"), values, pairs, owners(map(len, parts)))


def _joins(events: np.ndarray, segment: np.ndarray, frame: np.ndarray) -> Iterator[tuple[Any, Any]]:
    """The links between segments. An event is: frame, 1 for a start or 2 for an end, segment, partner or NaN."""
    for time, kind, own, partner in events[~np.isnan(events[:, 3])]:
        earlier, later = (partner, own) if kind == 1 else (own, partner)
        before = np.flatnonzero((segment == earlier - 1) & (frame < time))
        after = np.flatnonzero((segment == later - 1) & (frame >= time))
        yield from zip(before[-1:], after[:1], strict=False)


def _is_diatrack(value: np.ndarray, _: Columns) -> bool:
    first = next((frame for frame in value.flat if np.size(frame)), None) if value.dtype == object else value
    return _has_fields(first, "RefinedCooX", "Successor")


def _diatrack(session: np.ndarray, columns: Columns) -> Spots:
    """A struct for each frame, in which a spot's Successor is its number in the next frame, or 0."""
    refuse_columns(columns, "DiaTrack")
    frames = [np.ravel(each) for each in session.flat]
    parts, arriving, count = [], (np.zeros(0, int), np.zeros(0, int)), 0
    for number, frame in enumerate(frames, 1):
        fields = {name: np.ravel(frame[0][name]) for name in frame.dtype.names or ()} if frame.size else {}
        x = fields.get("RefinedCooX", np.zeros(0))
        track, (places, ids) = np.zeros(len(x), np.int64), arriving
        track[places] = ids
        new = np.flatnonzero(track == 0)
        track[new], count = count + 1 + np.arange(len(new)), count + len(new)
        successors = fields.get("Successor", np.zeros(0)).astype(np.int64)
        arriving = successors[successors > 0] - 1, track[np.flatnonzero(successors > 0)]
        if len(x):
            z = fields["RefinedCooZ"] if len(fields.get("RefinedCooZ", ())) else 0 * x
            parts.append(np.column_stack([track, np.full(len(x), number), x, fields.get("RefinedCooY", ()), z]))
    track, *values = np.concatenate(parts, dtype=float).T
    stated = Stated("DiaTrack session", "px", by_convention=True)
    return Spots(stated, track.astype(np.int64), dict(zip(("frame", "x", "y", "z"), values, strict=True)))


def _with_true_states(spots: Spots, name: str, variables: dict[str, np.ndarray]) -> Spots:
    """vbSPT's simulator appends each point's state, from 1, and saves the states' D."""
    if spots.stated.format == "vbSPT MAT" and {"D", "transMat"} <= set(variables):
        states = np.concatenate([cell[:, -1] for cell in variables[name].ravel("F") if cell.size])
        if np.isin(states, np.arange(variables["D"].size) + 1).all():
            ranks = np.argsort(np.argsort(-variables["D"].ravel().astype(float)))
            spots.values["true_state"] = ranks[states.astype(int) - 1]
    return spots


# In order of preference: the name that settles a tie, whether a variable is of the kind, and its reader.
_KINDS: tuple[tuple[str, Callable[[np.ndarray, Columns], bool], Callable[[np.ndarray, Columns], Spots]], ...] = (
    ("trackedPar", lambda value, _: _has_fields(value, "xy", "Frame"), _spot_on),
    ("tracksFinal", lambda value, _: _has_fields(value, "tracksCoordAmpCG", "seqOfEvents"), _u_track),
    ("tracks", _is_diatrack, _diatrack),
    ("", is_spot_matrix, read_spot_matrix),
    ("", is_cell_array, read_cell_array),
    ("R", is_stack, read_stack),
    ("R", is_one_track, read_stack),
)
