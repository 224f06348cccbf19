"""Bosch, Kanger and Subramaniam, Biophys. J. 2014: classifying two diffusion states."""

import pandas as pd

from mcbench.engine.devices import Progress
from mcbench.papers.bosch import claims, runs
from mcbench.papers.bosch.figures import draw
from mcbench.papers.claims import claims_table

__all__ = ["TITLE", "TRACKS", "compute", "draw"]

TITLE = "Bosch et al. 2014"
TRACKS = 1000


def compute(tracks: int, seed: int, device: str, progress: Progress | None) -> dict[str, pd.DataFrame]:
    """The numbers of each figure, and the claims."""
    tables = runs.Runs(tracks, seed, device, progress).tables()
    return tables | {"claims": claims_table(claims.judge(tables))}
