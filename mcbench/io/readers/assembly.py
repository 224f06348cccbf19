"""Spots in any order become tracks, still in the file's units."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.readers.spots import Spots, Stated, counted, listed

MAX_FRAME = 2**31 - 1
Values = dict[str, np.ndarray]


@dataclass(frozen=True)
class Assembled:
    """Rows in order of track, then frame."""

    stated: Stated
    ids: np.ndarray
    lengths: np.ndarray
    frame: np.ndarray
    axes: list[np.ndarray]
    extras: Values  # error and true_…
    untracked: int
    notes: tuple[str, ...]


def assemble(spots: Spots, dims: int | None, frame_range: tuple[int, int] | None = None) -> Assembled:
    """Takes over the arrays of `spots`, replacing one at a time to spare memory."""
    values, stated, notes = spots.values, spots.stated, list(spots.notes)
    values["track"] = spots.track
    axes = _choose_axes(values, dims)
    untracked = _keep_tracked(values, axes, notes)
    if "frame" not in values:
        values["frame"] = _frames_from_times(values, notes)
    values["frame"] = _whole_frames(values["frame"])
    if not _in_order(values["track"], values["frame"]):
        _take(values, _order(values["track"], values["frame"]))
        _drop_doubled(values, spots.names, notes)
    starts = _starts(values["track"])
    if "t" in values:
        stated = _time_interval(values.pop("t"), values["frame"], starts, stated, notes)
    if frame_range is not None:
        _keep_frames(values, *frame_range, notes)
        starts = _starts(values["track"])
    track, frame, places = values.pop("track"), values.pop("frame"), [values.pop(axis) for axis in axes]
    ids = track[starts] if spots.names is None else spots.names[track[starts]]
    return Assembled(stated, ids, np.diff(starts, append=len(track)), frame, places, values, untracked, tuple(notes))


def _take(values: Values, rows: np.ndarray) -> None:
    for role in values:
        values[role] = values[role][rows]


def _starts(track: np.ndarray) -> np.ndarray:
    return np.append(0, np.flatnonzero(track[1:] != track[:-1]) + 1)


def _choose_axes(values: Values, dims: int | None) -> list[str]:
    present = [axis for axis in "xyz" if axis in values]
    axes = present.copy()
    if "z" in axes and not np.fmin.reduce(values["z"], initial=np.inf) < np.fmax.reduce(values["z"], initial=-np.inf):
        axes.remove("z")
    if dims is not None and dims > len(axes):
        raise InputError(f"--dims is {dims}, but the positions vary in {listed(axes)} only. Leave it out or lower it.")
    for axis in set(present) - set(axes[:dims]):
        del values[axis]
    return axes[:dims]


def _keep_tracked(values: Values, axes: list[str], notes: list[str]) -> int:
    """Drops dark rows and untracked spots, and counts the latter."""
    seen = np.logical_and.reduce([np.isfinite(values[axis]) for axis in axes])
    if not seen.all() and any(np.isinf(values[axis]).any() for axis in axes):
        raise InputError("A position is infinite. Delete that row, or leave its cells empty.")
    kept = seen & (values["track"] >= 0)
    untracked = int(np.count_nonzero(seen) - np.count_nonzero(kept))
    if untracked and not kept.any():
        raise InputError(f"None of the {untracked:,} spots is in a track. Link them with a tracker first.")
    if not kept.any():
        raise InputError(f"No row has a value for {' and '.join(axes)}. Export it again, with its tracks.")
    if untracked:
        notes.append(f"Left out {counted(untracked, 'spot')} with no track.")
    if not kept.all():
        _take(values, kept)
    return untracked


def _whole_frames(frame: np.ndarray) -> np.ndarray:
    if frame.dtype.kind == "f":
        if np.isnan(frame).any():
            raise InputError("A spot has a position but no frame. Fill it in, or delete that row.")
        if (wrong := frame != np.rint(frame)).any():
            raise InputError(
                f"Frames must be whole numbers, not {frame[wrong.argmax()]:g}. If this column holds times, give it as "
                "--columns t=…."
            )
    if frame.min() < -MAX_FRAME or frame.max() > MAX_FRAME:
        raise InputError(f"Frames are past the limit of {MAX_FRAME:,}. Choose another column with --columns frame=….")
    return frame.astype(np.int64, copy=False)


def _frames_from_times(values: Values, notes: list[str]) -> np.ndarray:
    """Frames for a table that has only times, which must lie on a grid."""
    time = values["t"]
    if not np.isfinite(time).all():
        raise InputError("A spot has a position but no time. Fill it in, or delete that row.")
    order = np.lexsort((time, values["track"]))
    rises = np.diff(time[order])[np.diff(values["track"][order]) == 0]
    rises = rises[rises > 0] if (rises > 0).any() else np.ones(1)
    step = rises[rises < 1.5 * rises.min()].mean()
    # Each distinct time is counted from the one before it, so that rounded times do not drift off the grid.
    times, which = np.unique(time, return_inverse=True)
    counts = np.diff(times, prepend=0) / step
    if (np.abs(counts - np.rint(counts))[1:] > 0.25).any():
        raise InputError(
            "There is no frame column, and the times are not evenly spaced. Add one, or name it with --columns frame=…."
        )
    if step != 1:
        notes.append(f"There is no frame column: a frame is taken to be the shortest step in time, {step:.6g}.")
    return np.cumsum(np.rint(counts))[which]


def _in_order(track: np.ndarray, frame: np.ndarray) -> bool:
    return bool((track[1:] >= track[:-1]).all() and ((frame[1:] > frame[:-1]) | (track[1:] != track[:-1])).all())


def _order(track: np.ndarray, frame: np.ndarray) -> np.ndarray:
    span, bits = int(frame.max() - frame.min()) + 1, len(frame).bit_length()
    if (int(track.max() - track.min()) + 1) * span >= 2**63:
        track = np.unique(track, return_inverse=True)[1]
    key = (track - track.min()) * span + (frame - frame.min())
    if int(key.max()).bit_length() + bits > 63:
        return np.argsort(key)
    # With the row number in the key's low bits a plain sort does, which is several times as fast.
    key <<= bits
    key |= np.arange(len(key))
    key.sort()
    key &= (1 << bits) - 1
    return key


def _drop_doubled(values: Values, names: np.ndarray | None, notes: list[str]) -> None:
    track, frame = values["track"], values["frame"]
    doubled = np.unique(track[1:][(frame[1:] == frame[:-1]) & (track[1:] == track[:-1])])
    if not len(doubled):
        return
    kept = ~np.isin(track, doubled)
    advice = "Tracks that split or merge need TrackMate's model XML, and each movie needs a file of its own."
    if not kept.any():
        raise InputError(f"Every track has two spots in one frame. {advice} Or correct --columns track=…,frame=….")
    named = listed(doubled if names is None else names[doubled], 20)
    notes.append(f"Left out {counted(len(doubled), 'track')} with two spots in one frame: {named}. {advice}")
    _take(values, kept)


def _time_interval(time: np.ndarray, frame: np.ndarray, starts: np.ndarray, stated: Stated, notes: list[str]) -> Stated:
    """The time per frame, within tracks, since some clocks restart with each track."""
    ends = np.append(starts[1:], len(frame)) - 1
    frames, elapsed = frame[ends] - frame[starts], time[ends] - time[starts]
    timed = (frames > 0) & np.isfinite(elapsed)
    if stated.interval or not timed.any() or (interval := elapsed[timed].sum() / frames[timed].sum()) <= 0:
        return stated
    if (np.abs(elapsed - frames * interval) > (0.5 + 0.02 * frames) * interval)[timed].any():
        notes.append("The times are not evenly spaced over the frames, but fits assume one frame interval.")
    return replace(stated, interval=float(f"{interval:.10g}"))


def _keep_frames(values: Values, first: int, last: int, notes: list[str]) -> None:
    frame = values["frame"]
    kept = (frame >= first) & (frame <= last)
    if not kept.any():
        raise InputError(f"--frame-range leaves no spots: the frames run from {frame.min()} to {frame.max()}.")
    _take(values, kept)
    notes.append(f"Only frames {values['frame'].min()} to {values['frame'].max()} are used, by --frame-range.")
