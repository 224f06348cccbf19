"""Displacements as they are, with no model: MSD curves and the lengths of steps."""

from typing import Any

import numpy as np
from scipy import special

from mcbench.core.tracks import Tracks

_LAGS = 10
_DURATIONS = 200  # quantiles that stand for uneven steps
_MOST_ROWS = 500_000


def sample(tracks: Tracks, rows: int = _MOST_ROWS) -> Tracks:
    """Whole tracks, drawn at random, with about this many rows."""
    if len(tracks.frame) <= rows:
        return tracks
    count = 1 + rows * len(tracks) // len(tracks.frame)
    return tracks.select(np.sort(np.random.default_rng(0).permutation(len(tracks))[:count]))


def msd_curve(tracks: Tracks) -> dict[str, np.ndarray]:
    """The mean over all pairs at each of the first lags that has any. Errors take the track as the independent unit.

    Uneven lags are gathered by their nearest multiple of dt, and each point stands at their mean.
    """
    tracks = sample(tracks)
    owners, gaps = tracks.owners, tracks.spans(tracks.step_rows)
    spacing = max(int(np.gcd.reduce(gaps.astype(int))), 1) if tracks.times is None else 1
    (sums, counts), elapsed = np.zeros((2, len(tracks) * _LAGS)), np.zeros(_LAGS)
    for apart in range(1, _LAGS + 1):
        spans = tracks.spans(apart=apart)
        lags = np.rint(spans / spacing).clip(1, _LAGS + 1).astype(int)
        rows = np.flatnonzero((owners[apart:] == owners[:-apart]) & (lags <= _LAGS))
        cells, moves = owners[rows] * _LAGS + lags[rows] - 1, tracks.positions[rows + apart] - tracks.positions[rows]
        sums += np.bincount(cells, np.einsum("ij,ij->i", moves, moves), len(sums))
        counts += np.bincount(cells, minlength=len(sums))
        elapsed += np.bincount(lags[rows] - 1, spans[rows], _LAGS)
    seen = counts.reshape(-1, _LAGS).any(axis=0)
    sums, counts = (values.reshape(-1, _LAGS)[:, seen] for values in (sums, counts))
    pairs, units = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    msd = sums.sum(axis=0) / pairs
    scatter = ((sums - counts * msd) ** 2).sum(axis=0) * units / np.where(units > 1, units - 1, np.nan)
    lag = elapsed[seen] / pairs * tracks.dt
    return {"lag_s": lag, "msd": msd, "msd_se": np.sqrt(scatter) / pairs, "pairs": pairs.astype(int)}


def step_lengths(tracks: Tracks) -> dict[str, Any]:
    """A histogram of the one-frame steps, or of all if times are uneven, in µm. The longest thousandth is left off."""
    tracks = sample(tracks)
    rows = tracks.step_rows
    rows = rows[tracks.spans(rows) == 1] if tracks.times is None else rows
    lengths = np.linalg.norm(tracks.positions[rows + 1] - tracks.positions[rows], axis=1)
    counts, edges = np.histogram(lengths, 60, (0, 1.1 * np.quantile(lengths, 0.999) if lengths.any() else 1))
    return {"edges": edges, "share": counts / max(len(lengths), 1)}


def step_variance(diffusion: Any, sigma: Any, tracks: Tracks, lag: Any = None) -> Any:
    """Along one axis, over `lag` seconds or one frame. A σ of NaN stands for the positions' own errors."""
    stated = np.nan if tracks.errors is None else np.mean(tracks.errors**2)
    noise = np.nan_to_num(np.where(np.isnan(sigma), stated, np.square(sigma)))
    return 2 * diffusion * ((tracks.dt if lag is None else lag) - 2 * tracks.blur * tracks.dt) + 2 * noise


def length_shares(diffusion: Any, sigma: Any, tracks: Tracks, edges: Any) -> np.ndarray:
    """What `step_lengths` would give between each pair of edges, if the molecules diffused freely."""
    places = (np.arange(_DURATIONS) + 0.5) / _DURATIONS
    spans = np.ones(1) if tracks.times is None else np.quantile(tracks.spans(tracks.step_rows), places)
    variances = np.maximum(step_variance(diffusion, sigma, tracks, spans * tracks.dt), 1e-30)
    return np.diff(special.chdtr(tracks.dims, np.square(edges) / variances[:, None])).mean(axis=0)
