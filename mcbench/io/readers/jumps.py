"""Steps that no molecule took: to a stray spot, between branches, or from one movie's track to another's.

A fast molecule makes long steps too, but it goes on making them, and does not come straight back. So a step is judged
against the longest that are sustained in that way, and not against the usual ones.
"""

import numpy as np

from mcbench.io.readers.draft import Draft, spread
from mcbench.io.readers.spots import counted, listed

FEWEST_STEPS = 30  # fewer do not show what is ordinary
FAR = 8  # times the longest ordinary step, or about 12 times the root mean square; mislinks below it are modelled
LONG_GAP = 5  # frames
_BLOCK = 2**15


def mend_jumps(draft: Draft) -> None:
    if len(draft) - len(draft.starts) < FEWEST_STEPS or not (ordinary := _ordinary_step(draft)) > 0:
        return
    long = _steps_over(draft, FAR / 2 * ordinary)
    if len(joints := np.union1d(_glued_over_gaps(draft, ordinary), _glued_at_seams(draft, long, ordinary))):
        named = _tracks_of(draft, joints)
        draft.notes.append(
            f"Cut {named} where they leap to an unrelated place, as when one id is used in several movies. The pieces "
            "of track 3 are named 3_1, 3_2 and so on."
        )
        draft.cut(joints)
        long = np.setdiff1d(long, joints)
    if len(long) and len(jumps := _jumps(draft, long, ordinary, glued=len(joints) > 0)):
        _remove(draft, jumps)


def _tracks_of(draft: Draft, steps: np.ndarray) -> str:
    ids = draft.ids[np.unique(draft.owners(steps))]
    return f"{counted(len(ids), 'track')} ({listed(ids)})"


def _ordinary_step(draft: Draft) -> float:
    """A length that nine steps in ten of plain diffusion stay under, and that jumps hardly change."""
    steps = draft.sample()
    if len(steps) < FEWEST_STEPS:
        steps = draft.steps()
    sizes, pairs = draft.distances(steps), np.flatnonzero(np.diff(steps) == 1)
    sustained = np.minimum(np.minimum(sizes[pairs], sizes[pairs + 1]), draft.distances(steps[pairs], 2))
    return max(1.8 * _quantile(sizes, 0.5), 1.25 * _quantile(sustained, 0.95))


def _field(draft: Draft) -> float:
    return spread([draft.values[axis] for axis in draft.axes])


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))]) if len(values) else 0.0


def _steps_over(draft: Draft, limit: float) -> np.ndarray:
    """The one pass over every row, in blocks that stay in the processor's cache."""
    over, (squares, move) = np.zeros(len(draft), bool), np.empty((2, _BLOCK))
    axes = [draft.values[axis] for axis in draft.axes]
    for start in range(0, len(draft) - 1, _BLOCK):
        size = min(_BLOCK, len(draft) - 1 - start)
        for index, axis in enumerate(axes):
            part = (move if index else squares)[:size]
            np.square(np.subtract(axis[start + 1 : start + size + 1], axis[start : start + size], part), part)
            if index:
                squares[:size] += part
        np.greater(squares[:size], limit * limit, over[start : start + size])
    return np.flatnonzero(over & draft.linked)


def _lags(draft: Draft, steps: np.ndarray) -> np.ndarray:
    """In usual steps, and at least one."""
    role = "t" if "t" in draft.values else "frame"
    return np.maximum(draft.rise(role, steps) / (_quantile(draft.rise(role, draft.sample()), 0.5) or 1), 1)


def _glued_over_gaps(draft: Draft, ordinary: float) -> np.ndarray:
    frame, ends = draft.values["frame"], draft.ends
    if "t" in draft.values:
        steps = draft.steps()
    elif (frame[ends] - frame[draft.starts] - (ends - draft.starts)).max() >= LONG_GAP - 1:
        steps = np.flatnonzero((np.diff(frame) >= LONG_GAP) & draft.linked[:-1])
    else:
        return ends[:0]
    lags = _lags(draft, steps)
    for shortest in LONG_GAP * 4 ** np.arange(4):  # molecules may also blink, for less long
        gaps, spans = steps[lags >= shortest], lags[lags >= shortest]
        if len(gaps) and (excess := _excess_if_unrelated(draft, gaps, ordinary, over_gaps=True)) is not None:
            return gaps[spans >= spans[excess >= np.median(excess)].min() / 2]
    return steps[:0]


def _glued_at_seams(draft: Draft, long: np.ndarray, ordinary: float) -> np.ndarray:
    """Where the next movie's frames simply count on, most tracks leap in one frame."""
    seams, frame = [long[:0]], draft.values["frame"]
    frames, counts = np.unique(frame[long + 1], return_counts=True)
    if len(frames) and (counts >= 3).any():
        ordered = np.sort(frame)
        present = np.searchsorted(ordered, frames, side="right") - np.searchsorted(ordered, frames)
        crowded = (counts >= 3) & (counts >= present / 2)
        for seam in frames[crowded] if counts[crowded].sum() >= len(long) / 2 and crowded.sum() <= 100 else ():
            steps = np.flatnonzero(frame == seam) - 1
            steps = steps[draft.is_step(steps)]
            steps = steps[_lags(draft, steps) < LONG_GAP]
            if len(steps) >= 3 and _excess_if_unrelated(draft, steps, ordinary, over_gaps=False) is not None:
                seams.append(steps)
    return np.concatenate(seams)


def _excess_if_unrelated(draft: Draft, joints: np.ndarray, ordinary: float, over_gaps: bool) -> np.ndarray | None:
    """Each squared step over what diffusion would give, if together they can only join different molecules.

    They must be as long as the way between strangers, far too long for diffusion, and not along their tracks' heading.
    Over gaps, a common direction or speed would be that of a slow drift.
    """
    if _quantile(draft.distances(joints[:: 1 + len(joints) // 1000]), 0.5) < max(0.4 * _field(draft), ordinary):
        return None
    others = np.setdiff1d(draft.steps(), joints, assume_unique=True)
    if len(others) < max(FEWEST_STEPS, len(joints)):
        return None
    owners, own, count = draft.owners(others), draft.owners(joints), len(draft.starts)
    steps = np.bincount(owners, minlength=count)
    if steps[own].mean() < 2:  # too short to show a heading
        return None
    squares = draft.distances(others) ** 2 / _lags(draft, others)
    usual = np.bincount(owners, squares, count) / np.maximum(steps, 1)
    sizes, lags = draft.distances(joints), _lags(draft, joints)
    expected = np.maximum(usual[own], np.minimum(squares, (FAR * ordinary) ** 2).mean()) * lags
    excess, number = sizes**2 / expected, len(joints)
    if not (np.median(excess) > 2 and np.minimum(excess, 25).sum() > number + 7 * np.sqrt(number) + 12):
        return None
    directions = _directions(draft.moves(joints))
    headings = _directions(np.array([np.bincount(owners, move, count)[own] for move in draft.moves(others)]))
    directed = np.mean(np.sum(directions * headings, axis=0)) > min(0.7, 2 / np.sqrt(number))
    speeds = sizes / lags
    alike = np.linalg.norm(directions.mean(axis=1)) > 0.85 or speeds.std() < 0.2 * speeds.mean()
    return None if directed or (over_gaps and number >= 4 and alike) else excess


def _directions(moves: np.ndarray) -> np.ndarray:
    return moves / np.maximum(np.linalg.norm(moves, axis=0), 1e-300)


def _jumps(draft: Draft, long: np.ndarray, ordinary: float, glued: bool) -> np.ndarray:
    """Of the long steps, those that are certainly false. Less proof is needed in a file that is known to have some."""
    # Over a gap a molecule may keep its heading, so the limit grows with the time and not with its root.
    sizes, far_factor = draft.distances(long) / _lags(draft, long), FAR / (2 if draft.stated.hides_branches else 1)
    long, sizes, every_size = long[sizes > far_factor * ordinary], sizes[sizes > far_factor * ordinary], sizes
    sustained, returns = _company(draft, long)
    field = _field(draft)
    crosses_field = (sizes > field) & (field > 2 * FAR * ordinary)
    alone = ~draft.is_step(long - 1) & ~draft.is_step(long + 1) & ~crosses_field
    while (far := sizes > far_factor * ordinary).any():
        # Several tracks of one long step each are a population of their own.
        real = far & ((sustained > sizes / 3) | (alone & (np.count_nonzero(far & alone) > 2)))
        if real.sum() < far.sum() / 4:
            break
        ordinary = np.where(alone, sizes, sustained)[real].max()
    else:
        return long[:0]
    suspects = far & (~real | (sizes > np.median(sizes[far & ~real]) / 2))
    if glued or draft.stated.hides_branches or np.mean(returns[far] < 2 * ordinary) >= 0.5:
        return long[suspects]
    # A step that is never undone may be a brief, real flight, unless nothing else comes near its length.
    ranked = np.sort(np.append(every_size, 2 * ordinary))
    breaks = ranked[1:][(ranked[1:] > 5 * ranked[:-1]) & (ranked[1:] > max(2 * FAR * ordinary, field / 4))]
    return long[suspects & (sizes >= breaks.min(initial=np.inf))]


def _company(draft: Draft, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each step, how much motion a neighbouring step keeps up with it, and how near to its start one returns."""
    sustained, returns = np.zeros(len(steps)), np.full(len(steps), np.inf)
    for shift in (-1, 0):
        paired = draft.is_step(steps + shift) & draft.is_step(steps + shift + 1)
        first = steps[paired] + shift
        across = draft.distances(first, 2)
        least = np.minimum(np.minimum(draft.distances(first), draft.distances(first + 1)), across)
        sustained[paired], returns[paired] = np.maximum(sustained[paired], least), np.minimum(returns[paired], across)
    return sustained, returns


def _remove(draft: Draft, jumps: np.ndarray) -> None:
    """A lone spot off its track's path is left out. At any other jump the track is cut."""

    def is_sound(steps: np.ndarray) -> np.ndarray:
        return draft.is_step(steps) & ~np.isin(steps, jumps)

    out = jumps[np.isin(jumps + 1, jumps) & ~np.isin(jumps - 1, jumps) & ~np.isin(jumps + 2, jumps)]
    out = out[draft.distances(out, 2) < draft.distances(out) / 3]
    first = jumps[~draft.is_step(jumps - 1) & is_sound(jumps + 1)]
    last = jumps[~draft.is_step(jumps + 1) & is_sound(jumps - 1)]
    strays = np.sort(np.concatenate([out + 1, first, last + 1]))[: 0 if draft.stated.hides_branches else None]
    if len(strays):
        places = zip(draft.ids[draft.owners(strays)], draft.values["frame"][strays], strict=True)
        draft.notes.append(
            f"Left out {counted(len(strays), 'stray spot')}, far beyond every other step: "
            f"{listed(f'track {id} in frame {frame}' for id, frame in places)}."
        )
    if len(cuts := np.setdiff1d(jumps, [strays, strays - 1])):
        cause = ", which this export makes between branches" if draft.stated.hides_branches else ""
        draft.notes.append(
            f"Cut {_tracks_of(draft, cuts)} at {counted(len(cuts), 'jump')} far beyond every other step{cause}. The "
            "pieces of track 3 are named 3_1, 3_2 and so on."
        )
        draft.pieces += len(cuts) * draft.stated.hides_branches
        draft.cut(cuts)
    if len(strays):
        kept = np.ones(len(draft), bool)
        kept[strays] = False
        draft.keep(kept)
