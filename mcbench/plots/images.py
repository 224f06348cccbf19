"""Images of where molecules were in each state."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_rgb
from matplotlib.figure import Figure

from mcbench.core.errors import InputError
from mcbench.plots.style import panels

PIXEL = 0.03  # µm
MAX_SIDE = 4096  # pixels

# Sky blue and orange first: they differ for every kind of colour blindness, and add up to white.
STATE_COLOURS = ("#3FA9FF", "#FF9A1F", "#2BD9A0", "#F0E442", "#E58BC0")


def count_pixels(table: pd.DataFrame, column: str, pixel: float) -> pd.DataFrame:
    """A row for each pixel that holds a labelled position: `column`, `row`, and a count for each state."""
    table = table[["x_um", "y_um", column]].dropna()
    if table.empty:
        raise InputError("No position has a state, so there is nothing to draw.")
    keys = [
        np.floor(table[name] / pixel).astype(int).rename(key) for name, key in (("x_um", "column"), ("y_um", "row"))
    ]
    side = max(key.max() - key.min() + 1 for key in keys)
    if side > MAX_SIDE:
        raise InputError(
            f"The image would be {side:,} pixels wide, past the limit of {MAX_SIDE:,}. Use a larger pixel."
        )
    states = table[column].astype(int)
    counts = states.groupby([*keys, states]).size().unstack(fill_value=0)
    counts = counts.reindex(columns=range(max(2, states.max() + 1)), fill_value=0)
    return counts.add_prefix("state_").rename_axis(columns=None).reset_index()


def draw_states(counts: pd.DataFrame, pixel: float, colours: Sequence[str] | None = None) -> Figure:
    """From `count_pixels`. Brightness grows as the root of the count, on one scale for all states."""
    names = [name for name in counts if name.startswith("state_")]
    colours = colours or STATE_COLOURS
    if len(colours) < len(names) or not all(map(is_color_like, colours)):
        raise InputError(f"Give a Matplotlib colour for each of the {len(names)} states.")
    columns, rows = (counts[key] - counts[key].min() for key in ("column", "row"))
    values = counts[names].to_numpy()
    brightness = np.sqrt(np.minimum(values / max(np.percentile(values[values > 0], 98), 1), 1))
    layers = brightness[..., None] * np.array([to_rgb(colour) for colour in colours[: len(names)]])

    # Large enough, at the saved resolution, for every pixel to show.
    shape = rows.max() + 1, columns.max() + 1
    inches = min(max(3.2, max(shape) / 190), 12)
    figure, (axes,) = panels(
        1, len(names) + 1, width=inches, height=inches * min(max(shape[0] / shape[1], 0.3), 1) + 0.1
    )
    titles = ["fast", "slow"] if len(names) == 2 else [f"state {state}" for state in range(len(names))]
    for panel, title, light in zip(axes, [*titles, "all states"], [*layers.swapaxes(0, 1), layers.sum(1)], strict=True):
        image = np.zeros((*shape, 3), np.uint8)
        image[rows, columns] = 255 * np.minimum(light, 1)
        panel.imshow(image, origin="lower", interpolation="none", extent=(0, shape[1] * pixel, 0, shape[0] * pixel))
        panel.set(xticks=[], yticks=[])
        panel.set_title(title, fontsize=2.8 * inches)
        _scale_bar(panel, shape[1] * pixel, 2.8 * inches)
    sparse = ". Few are occupied: larger pixels would show more" if len(counts) < 0.01 * math.prod(shape) else ""
    figure.supxlabel(f"{1000 * pixel:g} nm pixels; y points up{sparse}", fontsize=2.5 * inches)
    return figure


def fitting_pixel(table: pd.DataFrame) -> float:
    """The smallest multiple of `PIXEL` that keeps an image within 600 pixels a side, and not too sparse to see."""
    side = max(table[name].max() - table[name].min() for name in ("x_um", "y_um"))
    return PIXEL * max(math.ceil(side / PIXEL / min(max(2 * math.sqrt(len(table)), 150), 600)), 1)


def bar_length(width: float) -> float:
    decade = 10 ** math.floor(math.log10(width / 4))
    return max(step * decade for step in (1, 2, 5) if step * decade <= width / 4 * (1 + 1e-9))


def _scale_bar(panel: Axes, width: float, size: float) -> None:
    length = bar_length(width)
    ends = 0.95 - length / width, 0.95
    panel.plot(ends, (0.04, 0.04), color="white", lw=size / 3, solid_capstyle="butt", transform=panel.transAxes)
    backing = {"facecolor": "black", "edgecolor": "none", "pad": 1.5}
    panel.text(
        sum(ends) / 2,
        0.065,
        f"{length:g} µm",
        color="white",
        fontsize=size,
        ha="center",
        transform=panel.transAxes,
        bbox=backing,
    )
