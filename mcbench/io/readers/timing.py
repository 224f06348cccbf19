"""What a file's times say: the frame interval, frames that were dropped, or that the steps are uneven."""

from dataclasses import replace

import numpy as np

from mcbench.core.tracks import consecutive
from mcbench.io.readers.draft import SAMPLE, Draft
from mcbench.io.readers.spots import counted, listed

JITTER = 0.25  # of an interval: how far a camera's time stamps may stray from its steady rate


def settle_times(draft: Draft) -> None:
    """Gives the draft frames and an interval. It keeps `t` only if the steps are uneven."""
    if "frame" not in draft.values:
        even = _count_frames(draft)
    elif "t" in draft.values and not draft.stated.interval:
        even = _check_frames(draft)
    else:
        even = True
    if even:
        draft.values.pop("t", None)
        return
    _set_interval(draft, np.median(draft.rise("t", draft.steps())))
    draft.notes.append("The steps are unevenly timed, so each keeps its own duration. dt is their median.")


def is_clock(column: np.ndarray, rises: np.ndarray) -> bool:
    """Whether a column rises by whole multiples of one step, as exactly as its digits allow. No measurement does."""
    grid = _grid(rises) if (rises > 0).all() else None
    return grid is not None and _is_exact(column, rises, *grid)


def _set_interval(draft: Draft, interval: float) -> None:
    if 0 < interval < np.inf:
        draft.stated = replace(draft.stated, interval=float(f"{interval:.10g}"))


def _last_digit(times: np.ndarray) -> float:
    """The power of ten to which times are rounded, or the precision of the floats that hold them."""
    times = times[:: max(len(times) // SAMPLE, 1)]
    times = times[np.isfinite(times)]
    for digits in range(10):
        if (np.abs(times - times.round(digits)) <= 1e-15 * np.abs(times)).all():
            return 10.0**-digits
    return float(np.abs(times).max()) * (2.4e-7 if (times.astype(np.float32) == times).all() else 1e-15)


def _grid(rises: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The shortest usual step and each rise in such steps, if all are near whole numbers."""
    step = rises[rises < 1.5 * rises.min()].mean()
    lags = np.rint(rises / step)
    step = rises.sum() / lags.sum()
    fits = (np.abs(rises - lags * step) <= JITTER * step).all() and np.mean(lags == 1) >= 0.05
    return (float(step), lags) if fits else None


def _is_exact(times: np.ndarray, rises: np.ndarray, step: float, lags: np.ndarray) -> bool:
    return bool((np.abs(rises - lags * step) <= _last_digit(times) * 1.001 + 1e-4 * rises).all())


def _frames_on_grid(draft: Draft, steps: np.ndarray, rises: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The interval and each row's frame, if the times are those of a camera."""
    time = draft.values["t"]
    if (grid := _grid(rises)) is None:
        return None
    step, lags = grid
    # Each distinct time is counted from the one before it, so that rounded times do not drift off the grid.
    times, which = np.unique(time, return_inverse=True)
    counts = np.diff(times, prepend=times[0]) / step
    in_phase = (np.abs(counts - np.rint(counts)) <= JITTER).all()
    shared = in_phase and len(times) <= 0.75 * len(time)
    regular = np.mean(np.abs(rises / step - 1) < 0.1) >= 0.9
    if not (_is_exact(time, rises, step, lags) or ((shared or regular) and draft.stated.format != "mcbench")):
        return None
    frame = np.cumsum(np.rint(counts))[which]
    if not (in_phase and np.array_equal(frame[steps + 1] - frame[steps], lags)):
        frame = np.zeros(len(time))
        frame[steps + 1] = lags
        frame = frame.cumsum()
        frame += np.repeat(np.rint((time[draft.starts] - times[0]) / step) - frame[draft.starts], draft.lengths)
    return step, frame


def _count_frames(draft: Draft) -> bool:
    """For a file with times alone. Whether they are even."""
    time, steps = draft.values["t"], draft.steps()
    rises = draft.rise("t", steps)
    draft.stated = replace(draft.stated, counted_frames=True)
    if not len(steps) or (rises.min() == 1 and not (time % 1).any() and np.abs(time).max() < 2**31):
        draft.values["frame"] = time if len(steps) else np.unique(time, return_inverse=True)[1]
        _set_interval(draft, bool(len(steps)))
        return True
    if (camera := _frames_on_grid(draft, steps, rises)) is None:
        draft.values["frame"] = consecutive(draft.lengths, np.zeros_like(draft.starts))
        return False
    step, frame = camera
    first = np.rint(time.min() / step)
    draft.values["frame"] = frame + (first if abs(first) < 10**9 else 0)  # a clock may count from 1970
    _set_interval(draft, step)
    if step != 1:
        draft.notes.append(f"There is no frame column: a frame is taken to be the shortest step in time, {step:.6g}.")
    return True


def _check_frames(draft: Draft) -> bool:
    """For a file with frames and times. Whether the steps are even, once dropped frames are counted."""
    jitter = 1e-4 if draft.stated.format == "mcbench" else JITTER
    if (interval := _plain_interval(draft, jitter)) is not None:
        _set_interval(draft, interval)
        return True
    steps = draft.steps()
    timed = steps[np.isfinite(draft.rise("t", steps))]
    rises, lags = draft.rise("t", timed), draft.rise("frame", timed)
    if not (rises > 0).any():
        return True
    typical, mean = np.median(rises / lags), rises.sum() / lags.sum()
    odd = np.abs(rises - lags * typical) > (JITTER + 0.02 * lags) * typical
    if _is_even_clock(draft, timed, rises / lags) or (
        not odd.any() and _is_steady(draft, mean, 2 * jitter, jitter / 12)
    ):
        _set_interval(draft, mean)
    elif typical > 0 and _are_slips(draft, timed, odd, typical):
        named = listed(dict.fromkeys(draft.ids[draft.owners(timed[odd])]))
        draft.notes.append(f"A few times contradict their frames, and are ignored. They are in the tracks: {named}.")
        _set_interval(draft, rises[~odd].sum() / lags[~odd].sum())
    elif (rises <= 0).any() or len(timed) < len(steps) or not np.isfinite(draft.values["t"]).all():
        draft.stated = replace(draft.stated, doubt="the file's times do not rise evenly with its frames")
        _set_interval(draft, abs(mean) or 1)
    else:
        return _count_dropped(draft, steps, rises)
    return True


def _plain_interval(draft: Draft, jitter: float) -> float | None:
    """The time per frame, if the tracks' ends and a sample of steps agree. Some clocks restart with each track."""
    time, frame, ends, sample = draft.values["t"], draft.values["frame"], draft.ends, draft.sample()
    frames, elapsed = frame[ends] - frame[draft.starts], time[ends] - time[draft.starts]
    if not 0 < (interval := elapsed.sum() / max(frames.sum(), 1)) < np.inf:
        return None
    slips = draft.rise("t", sample) - draft.rise("frame", sample) * interval, elapsed - frames * interval
    return float(interval) if all((np.abs(slip) <= jitter * interval).all() for slip in slips) else None


def _since_start(draft: Draft, role: str) -> np.ndarray:
    return draft.values[role] - np.repeat(draft.values[role][draft.starts], draft.lengths)


def _is_steady(draft: Draft, interval: float, jitter: float, drift: float) -> bool:
    """A time stamp's error does not add up along a track, whereas an uneven step's does."""
    frames = _since_start(draft, "frame")
    return not (np.abs(_since_start(draft, "t") - frames * interval) > (jitter + drift * frames) * interval).any()


def _scatter(frame: np.ndarray, time: np.ndarray) -> float:
    """The range of the times about the straight line through them."""
    timed = np.isfinite(time)
    frame, time = frame[timed] - frame[timed].mean(), time[timed] - time[timed].mean()
    return float(np.ptp(time - frame * (frame @ time) / (frame @ frame)))


def _is_even_clock(draft: Draft, steps: np.ndarray, rates: np.ndarray) -> bool:
    """Whether the times are those of a steady camera, but written with too few digits or stamped carelessly."""
    digit, scatter = _last_digit(draft.values["t"]), _scatter(draft.values["frame"], draft.values["t"])
    rounded = min(scatter, _scatter(_since_start(draft, "frame"), _since_start(draft, "t"))) <= 1.2 * digit
    if rounded and not (np.isclose(rates.min(), digit) and rates.max() > 1.5 * digit):
        return True
    careless = scatter < rates.mean() and rates.min() > 0 and draft.stated.format != "mcbench" and not _grid(rates)
    if not (rounded or careless):
        return False
    # Steps of 10 and 20 ms may be 15 ms rounded, or dropped frames. Only over those do molecules move further.
    squares, longer = draft.distances(steps) ** 2 / draft.rise("frame", steps), rates > rates.mean()
    growth = [values[longer].mean() / values[~longer].mean() for values in (squares, rates)]
    return bool(growth[0] < growth[1] ** 0.4)


def _are_slips(draft: Draft, steps: np.ndarray, odd: np.ndarray, interval: float) -> bool:
    """Whether the odd steps come from a few wrong times. After a dropped frame, the track stays late instead."""
    rows = steps[odd]
    if not len(rows) or odd.mean() > 0.4:
        return False
    if odd.mean() <= 0.05 and (draft.rise("t", rows) <= 0).any():
        return True
    pairs = rows[np.isin(rows + 1, rows)]
    pairs = pairs[np.abs(draft.rise("t", pairs, 2) / interval - draft.rise("frame", pairs, 2)) < 2 * JITTER]
    rest = np.setdiff1d(rows, [pairs, pairs + 1])
    frame = draft.values["frame"]
    at_an_end = ~draft.is_step(rest - 1) | ~draft.is_step(rest + 1)
    if at_an_end.all() and len(np.unique(frame[rest])) == 1:
        # A whole frame may be stamped wrongly. Over so long a pause, molecules would have moved.
        paused = np.abs(draft.rise("t", rest)).min() > 10 * interval
        if paused and np.mean(draft.distances(rest) ** 2) < 2 * np.mean(draft.distances(steps[~odd]) ** 2):
            return True
    contradicted = np.isin(frame[rest], frame[steps[~odd]]) | (len(rest) == 1)
    return len(rest) <= max(3, 0.02 * len(steps)) and bool((at_an_end & contradicted).all())


def _count_dropped(draft: Draft, steps: np.ndarray, rises: np.ndarray) -> bool:
    """Renumbers the frames by their times, if those are a camera's."""
    if (camera := _frames_on_grid(draft, steps, rises)) is None:
        return False
    (step, frame), own = camera, draft.values["frame"]
    frame += own[frame.argmin()]
    _set_interval(draft, step)
    if changed := np.count_nonzero(frame[steps + 1] - frame[steps] != draft.rise("frame", steps)):
        draft.values |= {"frame": frame, "own_frame": own}
        draft.notes.append(
            f"The times show that {counted(int(changed), 'step')} took longer than the frame numbers say, as when a "
            "camera drops frames. Frames are renumbered by their times, which leaves gaps there."
        )
    return True
