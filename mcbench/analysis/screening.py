"""Faults of the movie or the tracker that would make a fit confidently wrong."""

from dataclasses import replace

import numpy as np

from mcbench.core.tracks import Tracks
from mcbench.io.readers.draft import sampled_rows
from mcbench.io.readers.spots import counted, listed

SAMPLE = 50_000  # steps that shares are measured on


def screen(tracks: Tracks) -> Tracks:
    """The tracks without the frames in which the movie froze, and with a note for each fault found."""
    notes = []
    steps, following = _sample(tracks)
    rounded = _rounded(steps)
    if not rounded and len(frozen := _frozen_frames(tracks)):
        kept = ~np.isin(tracks.frame, frozen)
        notes.append(
            f"Every position repeats exactly in frames {_stretches(frozen)}, as if the movie froze. Left out the "
            f"{counted(int((~kept).sum()), 'localisation')} in those frames."
        )
        tracks = tracks.keep(kept)
        steps, following = _sample(tracks)
    if len(steps):
        notes += filter(
            None, [_zero_steps(steps, rounded), None if rounded else _lines(steps, following), _drift(steps)]
        )
    new = [note for note in notes if note not in tracks.notes]
    return replace(tracks, notes=(*tracks.notes, *new)) if new else tracks


def linking_radius(tracks: Tracks) -> float | None:
    """The length in µm at which one-frame steps in x and y are cut off sharply, if they are.

    Squared steps of any mixture of diffusing states have a tail that is exponential or heavier. The gaps between the
    longest ones, each times its rank, are then on average no smaller than those further down (Rényi's representation).
    A search radius makes them much smaller.
    """
    squares = sum(np.diff(axis) ** 2 for axis in tracks.positions.T[:2])
    squares = np.asarray(squares)[_one_frame(tracks)]
    if len(squares) < 200 or _rounded(_sample(tracks)[0]):
        return None
    count = min(len(squares) // 2, 2000)
    longest = np.sort(np.partition(squares, -count - 1)[-count - 1 :])[::-1]
    gaps = -np.diff(longest) * np.arange(1, count + 1)
    # Without a cut, each of these ratios is reached by chance less than once in 2,000 data sets.
    for top, ratio in ((10, 0.26), (25, 0.42), (60, 0.58)):
        if 5 * top <= count and gaps[:top].mean() < ratio * gaps[top : 10 * top].mean():
            return float(np.sqrt(longest[0]))
    return None


def _one_frame(tracks: Tracks) -> np.ndarray:
    """Whether each row but the last is followed by its track's next frame."""
    linked = np.diff(tracks.frame) == 1
    starts = tracks.starts
    linked[starts[(starts > 0) & (starts < len(tracks.frame))] - 1] = False
    return linked


def _sample(tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
    """One-frame steps from all over the file, and the one-frame step after each (NaN if there is none)."""
    linked = np.append(_one_frame(tracks), False)
    rows = np.arange(len(linked)) if len(linked) <= SAMPLE else sampled_rows(len(linked), SAMPLE, 100)
    rows = rows[linked[rows]]
    here, after, later = (tracks.positions.take(rows + lag, axis=0, mode="clip") for lag in range(3))
    return after - here, np.where(linked[rows + 1, None], later - after, np.nan)


def _rounded(steps: np.ndarray) -> bool:
    """Whether positions lie on a grid so coarse that many steps are zero, and many one cell long."""
    sizes = np.abs(steps[:, :2]).ravel()
    moves = sizes[sizes > 0]
    if len(moves) in (0, len(sizes)):
        return False
    return bool(np.count_nonzero(moves < 1.1 * moves.min()) > max(0.05 * len(moves), 1))


def _frozen_frames(tracks: Tracks) -> np.ndarray:
    """The frames in which nothing moved, in a movie where things otherwise do."""
    x = tracks.positions[:, 0]
    rows = np.flatnonzero(x[1:] == x[:-1])
    if len(rows) < 5:
        return rows[:0]
    linked = _one_frame(tracks)
    rows = rows[linked[rows] & (tracks.positions[rows] == tracks.positions[rows + 1]).all(axis=1)]
    frames, still = np.unique(tracks.frame[rows + 1], return_counts=True)
    linked[rows] = False
    moving = tracks.frame[1:][linked]
    frozen = ~np.isin(frames, moving)
    # Repeats while others move are molecules that are exactly immobile, or held by the tracker: not the movie's fault.
    if not len(moving) or still[~frozen].sum() > 0.01 * len(moving):
        return rows[:0]
    frames, still = frames[frozen], still[frozen]
    stretch = np.cumsum(np.diff(frames, prepend=frames[:1]) > 1)
    return frames[np.bincount(stretch, still)[stretch] >= 5]


def _stretches(frames: np.ndarray) -> str:
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    return listed(f"{run[0]} to {run[-1]}" if len(run) > 1 else run[0] for run in runs)


def _zero_steps(steps: np.ndarray, rounded: bool) -> str | None:
    share = np.mean(np.einsum("ij,ij->i", steps, steps) == 0)
    if rounded:
        return (
            f"Positions are rounded to a coarse grid, such as whole pixels, and {share:.0%} of the steps are exactly "
            "zero. σ then includes the rounding, and a slow state may be false: localise to a fraction of a pixel."
        )
    if share > 0.01:
        return (
            f"{share:.0%} of the steps are exactly zero, which measured positions never are. Rounded or repeated "
            "positions lower D and σ, and look like an immobile state."
        )
    return None


def _lines(steps: np.ndarray, following: np.ndarray) -> str | None:
    change = following - steps
    same = np.count_nonzero(np.einsum("ij,ij->i", change, change) < 1e-4 * np.einsum("ij,ij->i", steps, steps))
    # Diffusion repeats a step to within 1% this often by chance.
    chance = len(steps) * (3.2e-3 if steps.shape[1] == 1 else 5e-5)
    if same < max(3, 1.5 * chance + 5 * np.sqrt(chance), 1e-3 * len(steps)):
        return None
    return (
        f"{same / len(steps):.1%} of the steps are identical to the next, as when a tracker fills gaps by "
        "interpolating straight lines. Such runs lower D: export the tracks without the filled-in positions."
    )


def _drift(steps: np.ndarray) -> str | None:
    mean, square = np.einsum("ij->j", steps) / len(steps), np.einsum("ij,ij->", steps, steps) / len(steps)
    if mean @ mean <= square * max(0.02, 25 / len(steps)):
        return None
    return (
        f"The tracks drift together: the mean step makes up {mean @ mean / square:.0%} of the mean squared step. "
        "Fits assume no drift, and it raises D: correct it first."
    )
