"""Tracks that split or merge, cut into plain chains."""

import numpy as np

from mcbench.io.readers.draft import piece_names
from mcbench.io.readers.spots import Spots, Stated, counted, listed


def follow_links(stated: Stated, values: dict[str, np.ndarray], links: np.ndarray, track: np.ndarray) -> Spots:
    """Spots from a graph: `links` are pairs of rows, and `track` is each row's track, or -1.

    Every link becomes a step of exactly one chain, so the spot at a split or merge is in each chain that meets there.
    """
    frames = values["frame"][links]
    links = np.where(frames[:, :1] < frames[:, 1:], links, links[:, ::-1])[frames[:, 0] != frames[:, 1]]
    source, target = links[np.argsort(values["frame"][links[:, 0]], kind="stable")].T
    first = _first_links(source, target, len(track))
    heads = np.flatnonzero(first == np.arange(len(first)))
    alone = np.flatnonzero(np.bincount(links.ravel(), minlength=len(track)) == 0)
    rows = np.concatenate([target, source[heads], alone])
    values, owner = {role: column[rows] for role, column in values.items()}, track[rows]
    chain = np.concatenate([first, heads, len(first) + np.arange(len(alone))])
    _, starts, chain = np.unique(chain, return_index=True, return_inverse=True)
    parents = owner[starts]
    ids, pieces = np.unique(parents[parents >= 0], return_counts=True)
    if not (pieces > 1).any():
        return Spots(stated, owner, values)
    order = np.argsort(parents, kind="stable")[(parents < 0).sum() :]
    rank = np.full(len(parents), -1)
    rank[order] = np.arange(len(order))
    names = piece_names(ids, np.repeat(np.arange(len(ids)), pieces))
    cut = ids[pieces > 1]
    note = (
        f"Cut {counted(len(cut), 'track')} ({listed(cut)}) at splits and merges into {pieces[pieces > 1].sum():,} "
        f"pieces, named {cut[0]}_1, {cut[0]}_2 and so on. A spot where pieces meet belongs to each of them."
    )
    added = {"tracks": len(names) - len(ids), "rows": len(rows) - len(track)}
    return Spots(stated, rank[chain], values, names, (note,), added)


def _first_links(source: np.ndarray, target: np.ndarray, spots: int) -> np.ndarray:
    """For each link, the first of its chain."""
    plain = (np.bincount(source, minlength=spots) == 1) & (np.bincount(target, minlength=spots) == 1)
    own, arriving = np.arange(len(source)), np.zeros(spots, np.int64)
    arriving[target] = own
    first = np.where(plain[source], arriving[source], own)
    while not np.array_equal(further := first[first], first):
        first = further
    return first
