"""To µm and seconds, from what the file states and the flags. Nothing is guessed."""

import math
from dataclasses import dataclass

import numpy as np

from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks
from mcbench.io.readers.draft import Draft
from mcbench.io.readers.spots import Stated
from mcbench.io.readers.units import LENGTHS, TIMES

_BLOCK = 2**14


@dataclass(frozen=True)
class Flags:
    dt: float | None = None
    exposure: float | None = None
    pixel_size: float | None = None
    unit: str | None = None


def stated_dt(stated: Stated) -> float | None:
    if stated.interval is None or stated.time_unit is None or stated.doubt or _uncalibrated(stated):
        return None
    return float(f"{stated.interval * TIMES[stated.time_unit]:.12g}")


def _uncalibrated(stated: Stated) -> bool:
    return stated.default_clock and stated.interval == 1 and stated.time_unit == "s"


def why_no_dt(stated: Stated, uneven: bool = False) -> str:
    if stated.doubt:
        return stated.doubt
    if uneven:
        return f"the median step takes {stated.interval:.6g} in the file's times, which have no stated unit"
    if _uncalibrated(stated):
        return "the file's 1 s a frame is what trackers write for an uncalibrated movie"
    if stated.interval not in (None, 1):
        return f"the file's times rise by {stated.interval:.6g} a frame, in no stated unit"
    return "the file does not state the frame interval"


def unit_doubts(stated: Stated) -> tuple[str, ...]:
    """The one unit that is taken from a table's column names alone, without a flag, is said aloud."""
    note = (
        "Read as a Spot-On table, in µm and seconds, which the file does not state. quot and saSPT use the same "
        "column names for pixels: for those, give --unit px with --pixel-size."
    )
    return (note,) if stated.by_convention and stated.format == "Spot-On CSV" else ()


def calibrate(draft: Draft, flags: Flags, name: str) -> Tracks:
    stated, notes, values = draft.stated, list(draft.notes), draft.values
    unit = _unit(stated, flags, notes)
    scale = _override("--pixel-size", flags.pixel_size, stated.pixel_size, "µm", notes) if unit == "px" else None
    scale = LENGTHS.get(unit or "", scale)
    dt = flags.dt or stated_dt(stated)
    if scale is None or dt is None:
        raise InputError(_missing(stated, unit, scale, dt, "t" in values))
    frame, times = values["frame"], None
    if "t" in values:
        dt, times = _uneven_times(values["t"], stated, dt, notes)
    else:
        frame = _even_frames(frame, stated, dt, notes)
    exposure = _override("--exposure", flags.exposure, stated.exposure, "s", notes)
    if exposure is not None and exposure > dt * 1.001:
        raise InputError(f"The exposure ({exposure:g} s) is longer than dt ({dt:g} s). Correct --exposure or --dt.")
    if unit == "px" and "z" in values and "z" not in stated.own_scales:
        notes.append("z is scaled by --pixel-size, like x and y. If slices are spaced otherwise, use --dims 2.")
    positions = _interleaved([(values[axis], stated.own_scales.get(axis, scale)) for axis in draft.axes])
    truth = {key: _truth(key, column) for key, column in values.items() if key.startswith("true_")}
    errors = values["error"] * stated.own_scales.get("error", scale) if "error" in values else None
    if errors is not None and not (np.isfinite(errors) & (errors >= 0)).all():
        raise InputError("The error column has empty or negative cells. Correct them, or take error= out of --columns.")
    exposure = None if exposure is None else min(exposure, dt)
    return Tracks(draft.lengths, frame, positions, dt, exposure, truth, errors, draft.ids, name, tuple(notes), times)


def _interleaved(axes: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Each axis times its scale, as the columns of one array. A block of rows is filled while it is in the cache."""
    positions = np.empty((len(axes[0][0]), len(axes)))
    for start in range(0, len(positions), _BLOCK):
        for column, (values, scale) in zip(positions[start : start + _BLOCK].T, axes, strict=True):
            np.multiply(values[start : start + _BLOCK], scale, out=column)
    return positions


def _tick(stated: Stated, dt: float) -> float | None:
    """The seconds in a unit of the file's times, if one of the usual units makes its interval `dt`."""
    units = [stated.time_unit] if stated.time_unit else TIMES
    return next((TIMES[u] for u in units if math.isclose((stated.interval or 0) * TIMES[u], dt, rel_tol=0.03)), None)


def _even_frames(frame: np.ndarray, stated: Stated, dt: float, notes: list[str]) -> np.ndarray:
    """Where frames were counted from times, the shortest step may be several of the frames that --dt means."""
    own = stated_dt(stated)
    if stated.counted_frames and own and 2 <= (lag := round(own / dt)) <= 100 and abs(own / dt - lag) < 0.01:
        notes.append(f"The shortest step takes {own:.7g} s, which is {lag} frames at --dt {dt:.7g} s.")
        return frame * lag
    unexplained = not own and stated.interval not in (None, 1) and not _tick(stated, dt)
    if stated.counted_frames and unexplained and not stated.named_clock:
        raise InputError(
            f"The time column rises by {stated.interval:.6g} a step, in no stated unit, so --dt may be the time of one "
            "step or of one unit. If it counts frames, name it with --columns frame=…. If --dt is the time of one "
            "step, name it with --columns t=…."
        )
    if stated.doubt:
        notes.append(f"Every frame is taken to last --dt, {dt:.7g} s, since {stated.doubt}.")
    _override("--dt", dt, own, "s", notes)
    return frame


def _uneven_times(times: np.ndarray, stated: Stated, dt: float, notes: list[str]) -> tuple[float, np.ndarray | None]:
    """The median step and each row's time, in seconds."""
    assert stated.interval
    if tick := _tick(stated, dt):
        return float(f"{stated.interval * tick:.12g}"), times * tick
    if stated_dt(stated) is None:
        notes.append(f"The times are scaled so that the median step takes --dt, {dt:.7g} s.")
        return dt, times * (dt / stated.interval)
    if stated.counted_frames:
        raise InputError("The file times each step itself, and unevenly, so no one interval applies. Leave out --dt.")
    notes.append(f"--dt {dt:.7g} s overrides the file's uneven times: every frame is taken to last that long.")
    return dt, None


def _truth(name: str, values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64, copy=False) if name == "true_state" and np.isfinite(values).all() else values


def _unit(stated: Stated, flags: Flags, notes: list[str]) -> str | None:
    if flags.pixel_size is not None and flags.unit is None and stated.unit in LENGTHS:
        raise InputError(
            f"The positions are already in {stated.unit}, so --pixel-size would scale them twice. Leave it out, or add "
            "--unit px if they really are pixels."
        )
    if flags.unit in LENGTHS and stated.unit in LENGTHS and flags.unit != stated.unit and not stated.by_convention:
        raise InputError(f"The file states its positions in {stated.unit}, not {flags.unit}. Leave out --unit.")
    if flags.unit and stated.unit and flags.unit != stated.unit:
        whose = f"the {stated.unit} usual for {stated.format}" if stated.by_convention else f"the file's {stated.unit}"
        notes.append(f"--unit {flags.unit} overrides {whose}.")
    if flags.unit is None:
        notes += unit_doubts(stated)
    return flags.unit or stated.unit or ("px" if flags.pixel_size else None)


def _override(flag: str, value: float | None, stated: float | None, unit: str, notes: list[str]) -> float | None:
    if value is not None and stated is not None and not math.isclose(value, stated, rel_tol=1e-5):
        notes.append(f"{flag} {value:.7g} {unit} overrides the file's {stated:.7g} {unit}.")
    return stated if value is None else value


def _missing(stated: Stated, unit: str | None, scale: float | None, dt: float | None, uneven: bool) -> str:
    needs = []
    if unit is None:
        needs.append("--unit um or nm, or --pixel-size for pixels (the file does not state the unit of its positions)")
    elif scale is None:
        other = "; --unit um or nm if you have scaled them" if stated.by_convention else ""
        needs.append(f"--pixel-size (the positions are in pixels{other})")
    if dt is None:
        needs.append(f"--dt ({why_no_dt(stated, uneven)})")
    return f"Give {', and '.join(needs)}."
