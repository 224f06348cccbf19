"""A row for each track: its D and σ by one estimator."""

from typing import Any

import numpy as np
import pandas as pd

from mcbench.core.blocks import Status
from mcbench.core.registry import ESTIMATORS, Method
from mcbench.core.tracks import Tracks
from mcbench.engine.ragged import GivenTracks, estimate_tracks

STATUSES = [status.name.lower() for status in Status]


class TrackFitter:
    """An estimator, with whatever it fits to all of `tracks` together."""

    def __init__(self, tracks: Tracks, method: Method, device: Any, intervals: bool) -> None:
        self.method, self.device, self.intervals = method, device, intervals and method.intervals
        self.fitted, self.shared = None, dict[str, Any]()
        if method.has_fit:
            packed, module = GivenTracks(tracks, device), method.load()
            self.fitted = module.fit(packed.data), packed.unit
            self.shared = module.summary(*self.fitted, tracks.dt)

    @property
    def further_quantities(self) -> list[Any]:
        """What the method gives beside D and σ. Each has a `name`, which is its column, a `symbol` and a `unit`."""
        return [each for each in getattr(self.method, "quantities", ()) if each.name not in ("diffusion", "sigma")]

    def columns(self, tracks: Tracks) -> dict[str, Any]:
        """The columns of tracks.csv for these tracks, in µm and seconds."""
        estimate, status = estimate_tracks(tracks, self.method, self.device, self.intervals, self.fitted)
        return {
            "track": tracks.labels,
            "steps": np.maximum(tracks.lengths - 1, 0),
            "diffusion": estimate.diffusion,
            **({} if estimate.low is None else {"diffusion_low": estimate.low, "diffusion_high": estimate.high}),
            "sigma": np.sqrt(np.maximum(estimate.variance, 0)),
            "status": pd.Categorical.from_codes(status, STATUSES),
        }


def estimate_table(tracks: Tracks, method: Method, device: Any, intervals: bool = False) -> pd.DataFrame:
    """A row for each track, as in `estimate`'s table. The tracks are taken as they are, without screening."""
    return pd.DataFrame(TrackFitter(tracks, method, device, intervals).columns(tracks), copy=False)


def pooled_sigma(tracks: Tracks, device: Any) -> float:
    """The one σ in µm that fits all tracks best, when each has its own D."""
    return TrackFitter(tracks, ESTIMATORS["pooled"], device, intervals=False).shared["sigma"]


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
