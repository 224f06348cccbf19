"""The figures of the results that a folder holds, as the content of their files."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mcbench.core.errors import require_known
from mcbench.io.folder import read_record, read_table
from mcbench.io.results import load
from mcbench.plots.design import draw_design
from mcbench.plots.page import encoded
from mcbench.plots.style import house_style
from mcbench.plots.sweeps import draw_sweep


def sweep_figures(
    folder: Path, metrics: Sequence[str] | None = None, at: Mapping[str, object] | None = None
) -> dict[str, bytes]:
    """Heatmaps and curves of these metrics, or of the leading ones, with the axes in `at` held at one value."""
    results = load(folder)
    names = [require_known(name, results.metrics, "metric") for name in metrics or results.leading_metrics]
    return figure_files(draw_sweep(results, names, at or {}))


def design_figures(folder: Path) -> dict[str, bytes]:
    """The curve behind a design."""
    spec = read_record(folder)["spec"]
    with house_style():
        return figure_files([("design", draw_design(read_table(folder, "design"), spec["design"], spec["target"]))])


def figure_files(figures: Iterable[tuple[str, Figure]]) -> dict[str, bytes]:
    """Each named figure as PNG and PDF. An iterator that draws them as it goes does so in the house style."""
    files = {}
    with house_style():
        for name, figure in figures:
            for kind in ("png", "pdf"):
                files[f"{name}.{kind}"] = encoded(figure, kind)
                figure.set_layout_engine("none")
    return files
