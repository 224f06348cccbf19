"""Displacements as they are, with no model: MSD curves and the lengths of steps."""

from typing import Any

import numpy as np
from scipy import special

from mcbench.core.tracks import Tracks

_LAGS = 10
_MOST_ROWS = 500_000


def sample(tracks: Tracks, rows: int = _MOST_ROWS) -> Tracks:
    """Whole tracks, drawn at random, with about this many rows."""
    if len(tracks.frame) <= rows:
        return tracks
    count = 1 + rows * len(tracks) // len(tracks.frame)
    return tracks.select(np.sort(np.random.default_rng(0).permutation(len(tracks))[:count]))


def msd_curve(tracks: Tracks) -> dict[str, np.ndarray]:
    """The mean over all pairs at each of the first lags that has any. Errors take the track as the independent unit."""
    tracks = sample(tracks)
    owners, gaps = tracks.owners, np.diff(tracks.frame)
    spacing = max(int(np.gcd.reduce(gaps[owners[1:] == owners[:-1]].astype(int))), 1)
    sums, counts = np.zeros((2, len(tracks) * _LAGS))
    for apart in range(1, _LAGS + 1):
        lags = ((tracks.frame[apart:] - tracks.frame[:-apart]) // spacing).astype(int)
        rows = np.flatnonzero((owners[apart:] == owners[:-apart]) & (lags <= _LAGS))
        cells, moves = owners[rows] * _LAGS + lags[rows] - 1, tracks.positions[rows + apart] - tracks.positions[rows]
        sums += np.bincount(cells, np.einsum("ij,ij->i", moves, moves), len(sums))
        counts += np.bincount(cells, minlength=len(sums))
    seen = counts.reshape(-1, _LAGS).any(axis=0)
    sums, counts = (values.reshape(-1, _LAGS)[:, seen] for values in (sums, counts))
    pairs, units = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    msd = sums.sum(axis=0) / pairs
    scatter = ((sums - counts * msd) ** 2).sum(axis=0) * units / np.where(units > 1, units - 1, np.nan)
    lag = (np.flatnonzero(seen) + 1) * spacing * tracks.dt
    return {"lag_s": lag, "msd": msd, "msd_se": np.sqrt(scatter) / pairs, "pairs": pairs.astype(int)}


def step_lengths(tracks: Tracks) -> dict[str, Any]:
    """A histogram of the one-frame steps, in µm. The longest thousandth is left off."""
    tracks = sample(tracks)
    owners, moves = tracks.owners, np.diff(tracks.positions, axis=0)
    lengths = np.linalg.norm(moves[(owners[1:] == owners[:-1]) & (np.diff(tracks.frame) == 1)], axis=1)
    counts, edges = np.histogram(lengths, 60, (0, 1.1 * np.quantile(lengths, 0.999) if lengths.any() else 1))
    return {"edges": edges, "share": counts / max(len(lengths), 1)}


def step_variance(diffusion: Any, sigma: Any, tracks: Tracks, lag: Any = None) -> Any:
    """Along one axis, over `lag` seconds or one frame. A σ of NaN stands for the positions' own errors."""
    stated = np.nan if tracks.errors is None else np.mean(tracks.errors**2)
    noise = np.nan_to_num(np.where(np.isnan(sigma), stated, np.square(sigma)))
    return 2 * diffusion * ((tracks.dt if lag is None else lag) - 2 * tracks.blur * tracks.dt) + 2 * noise


def length_shares(variance: Any, edges: Any, dims: int) -> np.ndarray:
    """The share of free steps whose length falls between each pair of edges, given their variance along one axis."""
    return np.diff(special.chdtr(dims, np.square(edges) / max(variance, 1e-30)))
