"""Whether each coordinate behaves like a position: not like a clock, and not standing still while the others move."""

import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.readers.draft import Draft
from mcbench.io.readers.timing import is_clock

FEWEST_STEPS = 12  # fewer can look like anything by chance
# Ratios of z's mean squared step to that of x or y.
FLAT, THIN, STEEP = 2e-3, 0.05, 400


def check_axes(draft: Draft, dims: int | None) -> None:
    """Leaves out an axis that is certainly none, unless `dims` asks for it."""
    steps = draft.sample()
    moves = dict(zip(draft.axes, draft.moves(steps), strict=True))
    still = [axis for axis, move in moves.items() if not move.any()]
    if len(steps) < FEWEST_STEPS:
        if len(steps) >= 4 and still == ["z"]:
            _leave_out(draft, "z", "z does not move within tracks", dims)
        return
    clocks = [axis for axis, move in moves.items() if is_clock(draft.values[axis], move)]
    measured = [axis for axis in moves if axis not in still + clocks]
    if not measured:
        return
    if wrong := [axis for axis in clocks if axis != "z" or dims]:
        raise InputError(
            f"{wrong[0]} counts up like a clock, so it holds frames or times and not positions. Say which column is "
            "which with --columns, as in --columns t=1,x=2,y=3, and leave out --dims."
        )
    for axis in reversed(still + clocks):
        fault = "counts up like a clock" if axis in clocks else "does not move within tracks"
        _leave_out(draft, axis, f"{axis} {fault}", dims)
    if "z" in measured and len(measured) > 1 and "z" not in draft.stated.own_scales:
        _check_depth(draft, {axis: _activity(moves[axis], steps) for axis in measured}, dims)


def _activity(moves: np.ndarray, steps: np.ndarray) -> float:
    """The mean squared step, less any steady velocity and the few longest steps."""
    changes = np.diff(moves)[np.diff(steps) == 1] / np.sqrt(2)
    squares = np.sort((changes if len(changes) >= FEWEST_STEPS else moves) ** 2)
    return float(squares[: -3 - len(squares) // 100].mean())


def _check_depth(draft: Draft, activity: dict[str, float], dims: int | None) -> None:
    depth = activity.pop("z")
    least, most = min(activity.values()), max(activity.values())
    if depth < FLAT * least:
        _leave_out(draft, "z", "z hardly moves beside x and y", dims)
    elif dims is None and 0 < STEEP * most < depth:
        raise InputError(
            f"The steps in z are {np.sqrt(depth / most):,.0f} times as long as in x and y, so z is in another unit or "
            "is no coordinate. Give --dims 2 to leave it out, or --dims 3 if it is right."
        )
    elif dims is None and depth < THIN * least:
        draft.notes.append(
            f"The steps in z are only {np.sqrt(depth / least):.0%} as long as in x and y, which lowers a D that is "
            "fitted to all three. For motion in a plane, give --dims 2."
        )


def _leave_out(draft: Draft, axis: str, fault: str, dims: int | None) -> None:
    if dims is None:
        draft.notes.append(f"{fault}, so it is left out. --dims {'xyz'.index(axis) + 1 + (axis == 'x')} keeps it.")
        del draft.values[axis]
    else:
        draft.notes.append(f"{fault}, which lowers D, but --dims {dims} keeps it.")
