"""A row for each track: its D, σ and any further quantities by one estimator."""

from typing import Any

import numpy as np
import pandas as pd

from mcbench.core.estimates import Status
from mcbench.core.methods import Estimator
from mcbench.core.quantities import DIFFUSION, SIGMA, Quantity
from mcbench.core.tracks import Tracks
from mcbench.engine.estimating import FittedEstimator
from mcbench.estimators.pooled import Pooled

STATUSES = [status.name.lower() for status in Status]


def further_quantities(method: Estimator) -> list[Quantity]:
    """What the method gives beside D and σ, which every table has."""
    return [quantity for quantity in method.quantities if quantity not in (DIFFUSION, SIGMA)]


def track_columns(fitter: FittedEstimator, tracks: Tracks) -> dict[str, Any]:
    """The columns of tracks.csv for these tracks, in µm and seconds."""
    (values, intervals), status = fitter.estimate(tracks)
    columns = {"track": tracks.labels, "steps": np.maximum(tracks.lengths - 1, 0)}
    for name, _, _ in (DIFFUSION, SIGMA, *further_quantities(fitter.method)):
        columns[name] = values[name] if name in values else np.full(len(tracks), np.nan)
        columns |= zip((f"{name}_low", f"{name}_high"), intervals.get(name, ()), strict=False)
    return columns | {"status": pd.Categorical.from_codes(status, STATUSES)}


def estimate_table(tracks: Tracks, method: Estimator, device: Any) -> pd.DataFrame:
    """A row for each track, as in `estimate`'s table. The tracks are taken as they are, without screening."""
    return pd.DataFrame(track_columns(FittedEstimator.of(method, tracks, device), tracks), copy=False)


def pooled_sigma(tracks: Tracks, device: Any) -> float:
    """The one σ in µm that fits all tracks best, when each has its own D."""
    return FittedEstimator.of(Pooled(), tracks, device).shared["sigma"]


def passes_filter(fits: Any, dt: float) -> Any:
    """The filter of Shuang et al. 2013: 1e-4 < D dt / σ² < 1e4. It drops every fit that ends on a boundary."""
    motion, variance = fits["diffusion"] * dt, fits["sigma"] ** 2
    return (motion > 1e-4 * variance) & (motion < 1e4 * variance)


def log_histograms(fits: dict[str, Any], kept: Any) -> dict[str, Any]:
    """Of log₁₀ D in µm²/s and log₁₀ σ² in nm², each with the number of fitted tracks that a logarithm cannot show."""
    fitted = np.isfinite(fits["diffusion"])
    histograms: dict[str, Any] = {"filtered": int((fitted & ~kept).sum())}
    for name, values in (("diffusion", fits["diffusion"]), ("variance", 1e6 * fits["sigma"] ** 2)):
        values = values[fitted & kept]
        logs = np.log10(values[values > 0])
        counts, edges = np.histogram(logs, 40, (logs.min() - 0.05, logs.max() + 0.05) if len(logs) else None)
        histograms[name] = {"log10_edges": edges, "tracks": counts, "not_shown": int((values <= 0).sum())}
    return histograms
