"""Shuang et al., Langmuir 2013: diffusion coefficients from short tracks with photoblinking."""

import pandas as pd

from mcbench.engine.devices import Progress
from mcbench.papers.claims import claims_table
from mcbench.papers.shuang import claims, runs
from mcbench.papers.shuang.figures import draw

__all__ = ["TITLE", "TRACKS", "compute", "draw"]

TITLE = "Shuang et al. 2013"
TRACKS = 10_000


def compute(tracks: int, seed: int, device: str, progress: Progress | None) -> dict[str, pd.DataFrame]:
    """The numbers of each figure, and the claims."""
    found = runs.run(tracks, seed, device, progress)
    return runs.figure_tables(found) | {"claims": claims_table(claims.judge(found))}
