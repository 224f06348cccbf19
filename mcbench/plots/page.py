"""Figures for a report: drawn in memory, with users' text kept as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from mcbench.plots.fonts import add_fonts
from mcbench.plots.style import house_style


@contextmanager
def page_style() -> Iterator[None]:
    """Without TeX, which also spares the time that its parser takes to start."""
    plain = {"text.parse_math": False, "axes.formatter.use_mathtext": False, "svg.fonttype": "none", "svg.hashsalt": ""}
    bare = {"axes.spines.top": False, "axes.spines.right": False}
    with house_style(), matplotlib.rc_context(plain | bare):  # type: ignore[arg-type]
        yield


def encoded(figure: Figure, kind: str = "svg") -> bytes:
    """Without a date in them, the same results give the same bytes."""
    if kind != "svg":  # whose text a browser draws, with its own fonts
        add_fonts(figure)
    file = io.BytesIO()
    figure.savefig(
        file, format=kind, dpi=200, metadata={"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    )
    return file.getvalue()


def logarithmic(axis: Axis) -> None:
    """Call it once the axis has its data."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=8))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
