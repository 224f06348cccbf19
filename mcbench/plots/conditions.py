"""Every cell of a comparison, by condition and day."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcbench.plots.style import COLOURS, panels

_MARKERS = "osD^v"


def draw_conditions(cells: pd.DataFrame, means: pd.DataFrame, labels: Mapping[str, str], columns: int) -> Figure:
    """A panel for each quantity: small marks for cells, large ones for days, and a bar for the mean's 95% interval."""
    conditions, days = (list(cells[key].unique()) for key in ("condition", "day"))
    width = min(max(2.3, 0.9 * len(conditions)), 12)
    figure, grid = panels(-(-len(labels) // columns), columns, width=width, height=2.4)
    styles = {day: {"color": COLOURS[n % 6], "marker": _MARKERS[n % 5], "linestyle": ""} for n, day in enumerate(days)}
    for axes, (name, label) in zip(grid.flat, labels.items(), strict=False):
        for (condition, day), values in cells.groupby(["condition", "day"], sort=False)[name]:
            middle = conditions.index(condition) - 0.3 + 0.5 * (days.index(day) + 0.5) / len(days)
            spread = 0.3 / len(days) * ((np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5)
            axes.plot(middle + spread, values, ms=2.5, alpha=0.6, **styles[day])
            axes.plot(middle, values.mean(), ms=6, mec="black", mew=0.6, **styles[day])
        for row in means[means["quantity"] == name].itertuples():
            place = conditions.index(row.condition) + 0.3
            axes.plot([place, place], [row.low, row.high], color="black", lw=1.2)
            axes.plot(place, row.value, "_", color="black", ms=9, mew=1.8)
        axes.set_xticks(
            range(len(conditions)), ["\n".join(textwrap.wrap(text, 12, max_lines=3)) for text in conditions]
        )
        axes.set(ylabel=label, xlim=(-0.55, len(conditions) - 0.45))
    for axes in grid.flat[len(labels) :]:
        axes.remove()
    if 1 < len(days) <= 12:
        marks = [Line2D([], [], **style) for style in styles.values()]  # type: ignore[arg-type]
        figure.legend(marks, [" " + day[:20] for day in days], title="day", loc="outside right upper")
    return figure
