"""The distribution of D over a data set's tracks, with the scatter of their own fits taken out."""

from typing import Any

import numpy as np

from mcbench.analysis.corrections import molecule_shares
from mcbench.engine.track_data import TrackData
from mcbench.estimators.population import Population

_QUARTILES = (0.25, 0.5, 0.75)


def diffusion_distribution(data: TrackData, focal_depth: float | None = None) -> dict[str, Any]:
    """A grid of D in µm²/s, with shares and quartiles by track, by step and, given a depth in µm, by molecule."""
    dt, census = data.tracks.dt, data.census
    fit = Population().shared(Population().fit(data), data.units)
    grid, shares = fit["diffusion"], {"track": fit["diffusion_share"], "step": fit["step_share"]}
    if focal_depth:
        shares["molecule"] = molecule_shares(shares["step"], grid, dt, focal_depth)
    sigma = _quantiles(fit["sigma"], fit["sigma_share"], 0.5) if len(fit["sigma"]) > 1 else 0
    # Below this D, motion adds under a hundredth to the variance of a typical track's move from end to end.
    floor = 0.01 * sigma**2 * census.tracks / (census.mean_span * census.steps * dt)
    return {
        "diffusion": grid,
        "resolution": max(floor, grid[1]),
        **{f"{unit}_share": share for unit, share in shares.items()},
        **{f"{unit}_quartiles": _quantiles(grid, share, _QUARTILES) for unit, share in shares.items()},
    }


def _quantiles(grid: np.ndarray, shares: np.ndarray, levels: Any) -> np.ndarray:
    """Each point of the grid stands for the stretch around it."""
    edges = np.log(grid[0]) + np.log(grid[1] / grid[0]) * (np.arange(len(grid) + 1) - 0.5)
    return np.exp(np.interp(levels, np.r_[0, np.cumsum(shares)], edges))
