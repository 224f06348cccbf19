"""`estimate`: D and σ for each track."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcbench.blocks import Status
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import estimate_tracks
from mcbench.errors import require_known
from mcbench.registry import ESTIMATORS
from mcbench.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Estimates:
    """`table` has a row for every track: `track`, `steps`, `diffusion` (µm²/s), `sigma` (µm) and `status`."""

    method: str
    table: pd.DataFrame


def estimate(tracks: Tracks, method: str = "mle2", *, device: str = "auto") -> Estimates:
    """Fit each track by itself, in float64. A negative D stays; a negative σ² gives a `sigma` of 0."""
    method = require_known(method, [name for name, known in ESTIMATORS.items() if not known.is_limit], "estimator")
    found, status = estimate_tracks(tracks, ESTIMATORS[method], choose_device(device))
    columns = {
        "track": np.arange(len(tracks)),
        "steps": np.maximum(tracks.lengths - 1, 0),
        "diffusion": found.diffusion,
        "sigma": np.sqrt(np.maximum(found.variance, 0)),
        "status": pd.Categorical.from_codes(status, [member.name.lower() for member in Status]),
    }
    return Estimates(method, pd.DataFrame(columns))
