"""Spots in any order become tracks, still in the file's units, and are checked to be physically possible."""

import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.readers.axes import check_axes
from mcbench.io.readers.draft import Draft, Values, run_starts, take
from mcbench.io.readers.jumps import mend_jumps
from mcbench.io.readers.movies import part_reused_ids
from mcbench.io.readers.spots import Spots, counted, listed
from mcbench.io.readers.timing import settle_times

MAX_FRAME = 2**31 - 1


def assemble(spots: Spots, dims: int | None, frame_range: tuple[int, int] | None = None) -> Draft:
    """Takes over the arrays of `spots`. Every format passes through here, so every format gets every check."""
    if spots.missing_y and dims != 1:
        raise InputError(spots.missing_y)
    with np.errstate(all="ignore"):  # a damaged file may hold any number
        draft = _ordered(spots, dims)
        settle_times(draft)
        if draft.values["frame"].dtype.kind == "f":  # counted from times
            draft.values["frame"] = _whole_frames(draft.values["frame"])
        check_axes(draft, dims)
        mend_jumps(draft)
    own_frames = draft.values.pop("own_frame", draft.values["frame"])
    if frame_range is not None:
        if draft.stated.counted_frames and "t" in draft.values:
            raise InputError("The file has uneven times and no frames to select. Leave out --frame-range.")
        _keep_frames(draft, own_frames, *frame_range)
    return draft


def _ordered(spots: Spots, dims: int | None) -> Draft:
    values, names, notes = spots.values, spots.names, list(spots.notes)
    values["track"] = spots.track
    untracked = _keep_tracked(values, _choose_axes(values, dims), notes)
    clock = "frame" if "frame" in values else "t"
    if clock == "frame":
        values["frame"] = _whole_frames(values["frame"])
    elif not np.isfinite(values["t"]).all():
        raise InputError("A spot has a position but no time. Fill it in, or delete that row.")
    if "t" in values:
        values["t"] = values["t"].astype(float, copy=False)
    if (starts := _starts_if_in_order(values["track"], values[clock])) is None:
        names = part_reused_ids(values, names, notes)
        take(values, _order(values["track"], values[clock]))
        if (starts := _starts_if_in_order(values["track"], values[clock])) is None:
            _drop_doubled(values, values[clock], names, notes)
            starts = run_starts(values["track"])
    ids = values.pop("track")[starts]
    return Draft(spots.stated, values, ids if names is None else names[ids], starts, untracked, notes)


def _choose_axes(values: Values, dims: int | None) -> list[str]:
    present = [axis for axis in "xyz" if axis in values]
    axes = present.copy()
    if "z" in axes and not _varies(values["z"]):
        axes.remove("z")
    if dims is not None and dims > len(axes):
        raise InputError(f"--dims is {dims}, but the positions vary in {listed(axes)} only. Leave it out or lower it.")
    for axis in set(present) - set(axes[:dims]):
        del values[axis]
    return axes[:dims]


def _varies(column: np.ndarray) -> bool:
    return bool(column.any() and np.fmin.reduce(column) < np.fmax.reduce(column))


def _keep_tracked(values: Values, axes: list[str], notes: list[str]) -> int:
    """Drops dark rows, positions that were not measured and untracked spots, and counts the last."""
    seen = np.isfinite(values[axes[0]])
    for axis in axes[1:]:
        seen &= np.isfinite(values[axis])
    if not seen.all() and any(np.isinf(values[axis]).any() for axis in axes):
        raise InputError("A position is infinite. Delete that row, or leave its cells empty.")
    for role, mark, kind in ("filled", 1, "that the tracker filled in"), ("valid", 0, "marked as not valid"):
        if role in values and 0 < (marked := seen & (values.pop(role) == mark)).sum() < seen.sum():
            notes.append(f"Left out {counted(int(marked.sum()), 'position')} {kind}.")
            seen &= ~marked
    kept = seen & (values["track"] >= 0)
    if "visible" in values and (hidden := kept & (values.pop("visible") == 0)).any():
        kept &= ~hidden
        if not kept.any():
            raise InputError("TrackMate's filters rejected every track. Relax them, and export the spots again.")
        rejected = counted(len(np.unique(values["track"][hidden])), "track")
        notes.append(f"Left out {rejected} that TrackMate's filters rejected.")
    if kept.all() and len(kept):
        return 0
    untracked = int(np.count_nonzero(seen) - np.count_nonzero(kept))
    if untracked and not kept.any():
        raise InputError(f"None of the {untracked:,} spots is in a track. Link them with a tracker first.")
    if not kept.any():
        raise InputError(f"No row has a value for {' and '.join(axes)}. Export it again, with its tracks.")
    if untracked:
        notes.append(f"Left out {counted(untracked, 'spot')} with no track.")
    take(values, kept)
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


def _starts_if_in_order(track: np.ndarray, frame: np.ndarray) -> np.ndarray | None:
    if (track[1:1000] < track[:999][: len(track) - 1]).any():
        return None
    starts = run_starts(track)
    ids = track[starts]
    if (ids[1:] < ids[:-1]).any():
        return None
    rises = frame[1:] > frame[:-1]
    rises[starts[1:] - 1] = True
    return starts if rises.all() else None


def _order(track: np.ndarray, frame: np.ndarray) -> np.ndarray:
    if frame.dtype.kind == "f":
        return np.lexsort((frame, track))
    first, bits = int(frame.min()), len(frame).bit_length()
    span = int(frame.max()) - first + 1
    key = track - track.min()
    if (int(key.max()) + 1) * span >= 2**62:
        key = np.unique(track, return_inverse=True)[1]
    key *= span
    key += frame
    key -= first
    if int(key.max()).bit_length() + bits > 63:
        return np.argsort(key)
    # With the row number in the key's low bits a plain sort does, which is several times as fast.
    key <<= bits
    key |= np.arange(len(key))
    key.sort()
    key &= (1 << bits) - 1
    return key


def _drop_doubled(values: Values, frame: np.ndarray, names: np.ndarray | None, notes: list[str]) -> None:
    track = values["track"]
    doubled = np.unique(track[1:][(frame[1:] == frame[:-1]) & (track[1:] == track[:-1])])
    kept = ~np.isin(track, doubled)
    advice = "Tracks that split or merge need TrackMate's model XML, and several movies need --columns movie=…."
    if not kept.any():
        raise InputError(f"Every track has two spots in one frame. {advice} Or correct --columns track=…,frame=….")
    named = listed(doubled if names is None else names[doubled], 20)
    notes.append(f"Left out {counted(len(doubled), 'track')} with two spots in one frame: {named}. {advice}")
    take(values, kept)


def _keep_frames(draft: Draft, frame: np.ndarray, first: int, last: int) -> None:
    kept = (frame >= first) & (frame <= last)
    if not kept.any():
        raise InputError(f"--frame-range leaves no spots: the frames run from {frame.min()} to {frame.max()}.")
    draft.keep(kept)
    draft.notes.append(f"Only frames {frame[kept].min()} to {frame[kept].max()} are used, by --frame-range.")
