"""Beyond the two papers: their settings with `pooled`, `population`, `switching` and the limits."""

from mcbench.papers.beyond.figures import draw
from mcbench.papers.beyond.runs import compute

__all__ = ["TITLE", "TRACKS", "compute", "draw"]

TITLE = "Beyond the papers"
TRACKS = 5000
