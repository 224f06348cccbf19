"""Several movies in one table, each of which numbers its tracks anew."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcbench.io.readers.draft import Values, piece_names, run_starts, spread
from mcbench.io.readers.spots import Spots, counted, listed


def without_idle_movies(spots: Spots) -> Spots:
    """Drops movies that have no position, and a column that names only one, or each frame's own image file."""
    if spots.movies is None:
        return spots
    seen = ~np.isnan(spots.values["x"])
    movie, clock = spots.values["movie"][seen], _clock(spots.values)[seen]
    used, moment = np.bincount(movie, minlength=len(spots.movies)) > 0, np.zeros(len(spots.movies), clock.dtype)
    moment[movie] = clock
    if used.sum() > 1 and (clock != moment[movie]).any():
        numbers = np.maximum(used.cumsum() - 1, 0)[spots.values["movie"]]
        return replace(spots, values=spots.values | {"movie": numbers}, movies=spots.movies[used])
    return replace(spots, values=_without_movie(spots.values), movies=None)


def each_movie(spots: Spots) -> Iterator[tuple[str, Spots]]:
    assert spots.movies is not None
    order = np.argsort(spots.values["movie"], kind="stable")
    values = _without_movie(spots.values)
    for name, rows in zip(spots.movies, np.split(order, np.bincount(spots.values["movie"]).cumsum()), strict=False):
        own = {role: column[rows] for role, column in values.items()}
        yield name, replace(spots, track=spots.track[rows], values=own, movies=None)


def as_one_movie(spots: Spots) -> Spots:
    """Track 3 of movie a becomes track a:3."""
    if spots.movies is None:
        return spots
    tracked, track = spots.track >= 0, np.full(len(spots.track), -1)
    ids, codes = np.unique(spots.track[tracked], return_inverse=True)
    keys, track[tracked] = np.unique(spots.values["movie"][tracked] * len(ids) + codes, return_inverse=True)
    movies, own = np.divmod(keys, max(len(ids), 1))
    labels = ids[own] if spots.names is None else spots.names[ids[own]]
    names = np.array([f"{movie}:{id}" for movie, id in zip(spots.movies[movies], labels.tolist(), strict=True)])
    note = (
        f"The table holds {counted(len(spots.movies), 'movie')} ({listed(spots.movies)}), whose tracks are kept apart."
    )
    return Spots(
        spots.stated, track, _without_movie(spots.values), names, (*spots.notes, note), missing_y=spots.missing_y
    )


def _clock(values: Values) -> np.ndarray:
    return values["frame" if "frame" in values else "t"]


def _without_movie(values: Values) -> Values:
    return {role: column for role, column in values.items() if role != "movie"}


def part_reused_ids(values: Values, names: np.ndarray | None, notes: list[str]) -> np.ndarray | None:
    """Gives new ids, and returns their names, where the order of the rows shows that tables were strung together."""
    track, clock, axes = values["track"], _clock(values), [values[axis] for axis in "xyz" if axis in values]
    if (part := _parts(track, clock)) is None:
        return names
    joined, apart = np.lexsort((clock, track)), np.lexsort((clock, part, track))
    joints = np.flatnonzero((np.diff(track[joined]) == 0) & (np.diff(part[joined]) != 0))
    same_id, same_part = np.diff(track[apart]) == 0, np.diff(part[apart]) == 0
    steps, reused = np.flatnonzero(same_id & same_part), np.unique(track[joined[joints]])
    if len(reused) < 2 or len(steps) < max(2 * len(reused), int((same_id & ~same_part).sum())):
        return names
    leaps, usual = (
        np.linalg.norm([axis[order[rows + 1]] - axis[order[rows]] for axis in axes], axis=0)
        for order, rows in ((joined, joints), (apart, steps))
    )
    at_once = np.diff(clock[joined])[joints] == 0
    if at_once.any() and not leaps[at_once].any():  # the same rows twice
        return names
    in_two_places = len(np.unique(track[joined[joints[at_once]]])) >= len(reused) / 2
    # A table written in batches of frames also repeats its ids, but there some tracks go on where they stopped.
    unrelated = np.median(leaps) > 0.3 * spread(axes) and np.quantile(leaps, 0.1, method="lower") > 4 * np.median(usual)
    restarts = np.min([np.count_nonzero(np.diff(column) < 0) for column in (track, clock)])
    if not (in_two_places or (unrelated and len(leaps) >= max(5, 4 * int(restarts)))):
        return names
    new = np.append(True, ~(same_id & same_part))
    ids, parents = np.unique(track[apart[new]], return_inverse=True)
    values["track"] = np.empty_like(track)
    values["track"][apart] = new.cumsum() - 1
    notes.append(
        f"The rows are those of several movies, one after another, which reuse {counted(len(reused), 'track id')}. "
        "Their tracks are kept apart: those with id 3 are named 3_1, 3_2 and so on."
    )
    return piece_names(ids if names is None else names[ids], parents)


def _parts(track: np.ndarray, clock: np.ndarray) -> np.ndarray | None:
    """A number for each stretch of rows that is in order of time, or of one track; None if no id is in two."""
    descents = np.count_nonzero(track[1:] < track[:-1])
    resets = np.count_nonzero(clock[1:] < clock[:-1]) if descents else 0
    if not resets or 4 * min(descents, resets) >= len(track):
        return None
    ids = np.sort(track[run_starts(track)])
    if (ids[1:] != ids[:-1]).all():
        return None
    by_time = 4 * resets < len(ids)
    return np.append(0, np.cumsum(clock[1:] < clock[:-1] if by_time else track[1:] != track[:-1]))
