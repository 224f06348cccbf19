"""A heatmap and a curve of one metric, each with its Monte Carlo error."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colorizer import Colorizer, ColorizingArtist
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from mcbench.plots.style import label

BANDS = "Bands and bars are ± 2 Monte Carlo errors."

_MOST_TICKS = 8


class Scale:
    """How an axis's values are laid out: on a log or linear scale if they suit one, else side by side in order."""

    def __init__(self, name: str, values: Sequence[Any], linear: bool = False) -> None:
        self.name, self.values = name, list(values)
        numeric = not any(isinstance(value, str) for value in values)
        self.order = np.argsort(self.values) if numeric else np.arange(len(values))
        ordered = np.array(self.values)[self.order]
        free = numeric and not linear
        self.is_log = free and ordered[0] > 0 and _unevenness(np.log(ordered)) < min(_unevenness(ordered) / 2, 5)
        self.is_listed = not numeric or (free and not self.is_log and _unevenness(ordered) > 12)
        self.points = np.arange(len(values)) if self.is_listed else ordered

    @property
    def edges(self) -> np.ndarray:
        points = np.log(self.points) if self.is_log else self.points
        middles = (points[1:] + points[:-1]) / 2
        edges = np.r_[2 * points[0] - middles[0], middles, 2 * points[-1] - middles[-1]]
        return np.exp(edges) if self.is_log else edges

    def apply(self, axes: Axes, side: str) -> None:
        """Scale and label the "x" or "y" side of a panel."""
        axes.set(**{f"{side}scale": "log" if self.is_log else "linear", f"{side}label": label(self.name)})
        axis = axes.xaxis if side == "x" else axes.yaxis
        if self.is_log:
            plain_log_ticks(axis, self.points[-1] / self.points[0])
        elif all(isinstance(value, int) for value in self.values):
            axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        if self.is_listed or len(self.values) <= (7 if self.is_log else 6):
            every = -(-len(self.values) // _MOST_TICKS)
            names = [text(self.values[index]) for index in self.order[::every]]
            crowded = side == "x" and len(names) * max(map(len, names)) > 32
            style: dict[str, Any] = {"rotation": 35, "ha": "right"} if crowded else {}
            axis.set_ticks(self.points[::every], names, **style)


def text(value: float | str) -> str:
    """A value for a label. Of a path only the name shows, and never as mathematics."""
    if not isinstance(value, str):
        return f"{value:.4g}"
    if Path(value).is_absolute():
        return Path(value).name.replace("$", r"\$")
    return re.sub(r"-?\d[^,;]*", lambda number: f"{float(number[0]):.4g}", value)


def plain_log_ticks(axis: Any, span: float) -> None:
    """Ticks such as 0.5, 1 and 2, with fewer to a decade as the ratio of the ends grows."""
    axis.set_major_locator(LogLocator(subs=(1,) if span > 300 else (1, 2, 5) if span > 5 else range(1, 10)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def colour_scale(values: np.ndarray, signed: bool = False, floor: float = 0) -> Colorizer:
    """One scale for several maps: logarithmic if the values span a decade, and centred on zero if signed."""
    sizes = np.maximum(np.abs(values[np.isfinite(values)]), floor)
    low, high = (sizes.min(), sizes.max()) if sizes.any() else (0, 1)
    if signed:
        return Colorizer("RdBu_r", SymLogNorm(0.1, vmin=-high, vmax=high) if high > 1 else Normalize(-high, high))
    return Colorizer("viridis", LogNorm(low, high) if high > 8 * low > 0 else Normalize(low, high))


def heatmap(axes: Axes, x: Scale, y: Scale, values: np.ndarray, errors: np.ndarray, colours: Colorizer) -> str:
    """Draw `values[x, y]`, and return a line that states their Monte Carlo errors. Cells with no value are grey."""
    cells = values[np.ix_(x.order, y.order)].T
    axes.set_facecolor("0.75")
    axes.pcolormesh(x.edges, y.edges, cells, colorizer=colours, rasterized=cells.size > 2000)
    x.apply(axes, "x")
    y.apply(axes, "y")
    known = errors[np.isfinite(errors)]
    return (
        f"Monte Carlo error {' to '.join(dict.fromkeys(map(_one_digit, (known.min(), known.max()))))}"
        if known.size
        else "no value"
    )


def colour_bar(axes: Sequence[Axes], colours: Colorizer, title: str, **options: Any) -> Colorbar:
    bar = axes[0].figure.colorbar(ColorizingArtist(colours), ax=list(axes), label=title, aspect=22, pad=0.02, **options)
    low, high = bar.ax.get_ylim()
    if isinstance(colours.norm, LogNorm):
        plain_log_ticks(bar.ax.yaxis, high / low)
    elif isinstance(colours.norm, SymLogNorm):
        bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        bar.set_ticks([tick for tick in bar.get_ticks() if tick == 0 or 0.1 <= abs(tick) <= high])
    return bar


def curve(axes: Axes, x: Scale, values: np.ndarray, errors: np.ndarray, **style: Any) -> None:
    """Draw a line in a band of two Monte Carlo errors."""
    values, errors = values[x.order], errors[x.order]
    style.setdefault("marker", "o" if len(values) <= 40 else "")
    (line,) = axes.plot(x.points, values, markersize=2.5, **style)
    axes.fill_between(x.points, values - 2 * errors, values + 2 * errors, color=line.get_color(), alpha=0.25, lw=0)
    x.apply(axes, "x")


def _one_digit(value: float) -> str:
    return f"{float(f'{value:.1g}'):g}"


def _unevenness(points: np.ndarray) -> float:
    gaps = np.diff(points)
    return float(gaps.max() / max(gaps.min(), 1e-300))
