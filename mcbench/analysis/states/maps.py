"""The section with maps of where the states are, and the movies of the same."""

from collections.abc import Iterator

import pandas as pd

from mcbench.analysis.section import Rendered, Section
from mcbench.analysis.states.analysis import StateAnalysis
from mcbench.io.summaries import Summary

_MOST_SHOWN = 4


class Maps(Section[StateAnalysis]):
    """Every file gets a PNG, and the page shows the first few."""

    title = "Where the states are"

    def text(self, summary: Summary) -> str:
        return "Every labelled position. Brightness grows as the root of the number in a pixel."

    def render(self, summary: Summary, analysis: StateAnalysis) -> Rendered:
        from mcbench.io.report import PagePart
        from mcbench.plots.images import count_pixels, draw_states, fitting_pixel
        from mcbench.plots.page import encoded

        parts, files = [], {}
        for suffix, name, rows in _planes(analysis.table):
            pixel = analysis.settings.map_pixel or fitting_pixel(rows)
            image = files[f"map{suffix}.png"] = encoded(draw_states(count_pixels(rows, "state", pixel), pixel), "png")
            parts.append(PagePart(f"{self.title} in {name}" if name else self.title, self.text(summary), image))
        return Rendered(parts[:_MOST_SHOWN], files)


def movies(table: pd.DataFrame) -> dict[str, bytes]:
    """A GIF for each file that has a map, by file name."""
    from mcbench.plots.movie import draw_movie

    return {f"movie{suffix}.gif": draw_movie(rows) for suffix, _, rows in _planes(table)}


def _planes(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """For each file with labels in a plane: the end of its picture's name, its own name and its rows."""
    files = table.groupby("file", observed=False) if "file" in table else [("", table)]
    for number, (name, rows) in enumerate(files, 1):
        if "y_um" in rows and rows[["y_um", "state"]].notna().all(axis=1).any():
            yield f"_{number}" if name else "", name, rows
