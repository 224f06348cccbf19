"""To µm and seconds, from what the file states and the flags. Nothing is guessed."""

import math
from dataclasses import dataclass

import numpy as np

from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks
from mcbench.io.readers.assembly import Assembled
from mcbench.io.readers.spots import Stated
from mcbench.io.readers.units import LENGTHS, TIMES


@dataclass(frozen=True)
class Flags:
    dt: float | None = None
    exposure: float | None = None
    pixel_size: float | None = None
    unit: str | None = None


def stated_dt(stated: Stated) -> float | None:
    if stated.interval is None or stated.time_unit is None or _uncalibrated(stated):
        return None
    return float(f"{stated.interval * TIMES[stated.time_unit]:.12g}")


def _uncalibrated(stated: Stated) -> bool:
    return stated.default_clock and stated.interval == 1 and stated.time_unit == "s"


def why_no_dt(stated: Stated) -> str:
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


def calibrate(rows: Assembled, flags: Flags, name: str) -> Tracks:
    stated, notes = rows.stated, list(rows.notes)
    unit = _unit(stated, flags, notes)
    scale = _override("--pixel-size", flags.pixel_size, stated.pixel_size, "µm", notes) if unit == "px" else None
    scale = LENGTHS.get(unit or "", scale)
    dt = _override("--dt", flags.dt, stated_dt(stated), "s", notes)
    if scale is None or dt is None:
        raise InputError(_missing(stated, unit, scale, dt))
    exposure = _override("--exposure", flags.exposure, stated.exposure, "s", notes)
    if exposure is not None and exposure > dt * 1.001:
        raise InputError(f"The exposure ({exposure:g} s) is longer than dt ({dt:g} s). Correct --exposure or --dt.")
    if unit == "px" and len(rows.axes) == 3 and stated.pixel_size is None:
        notes.append("z is scaled by --pixel-size, like x and y. If slices are spaced otherwise, use --dims 2.")
    positions = np.empty((len(rows.frame), len(rows.axes)))
    for column, values in zip(positions.T, rows.axes, strict=True):
        np.multiply(values, scale, out=column)
    truth = {key: _truth(key, values) for key, values in rows.extras.items() if key.startswith("true_")}
    errors = rows.extras["error"] * scale if "error" in rows.extras else None
    if errors is not None and not (np.isfinite(errors) & (errors >= 0)).all():
        raise InputError("The error column has empty or negative cells. Correct them, or take error= out of --columns.")
    exposure = None if exposure is None else min(exposure, dt)
    return Tracks(rows.lengths, rows.frame, positions, dt, exposure, truth, errors, rows.ids, name, tuple(notes))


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


def _override(flag: str, given: float | None, stated: float | None, unit: str, notes: list[str]) -> float | None:
    if given is not None and stated is not None and not math.isclose(given, stated, rel_tol=1e-5):
        notes.append(f"{flag} {given:.7g} {unit} overrides the file's {stated:.7g} {unit}.")
    return stated if given is None else given


def _missing(stated: Stated, unit: str | None, scale: float | None, dt: float | None) -> str:
    needs = []
    if unit is None:
        needs.append("--unit um or nm, or --pixel-size for pixels (the file does not state the unit of its positions)")
    elif scale is None:
        other = "; --unit um or nm if you have scaled them" if stated.by_convention else ""
        needs.append(f"--pixel-size (the positions are in pixels{other})")
    if dt is None:
        needs.append(f"--dt ({why_no_dt(stated)})")
    return f"Give {', and '.join(needs)}."
