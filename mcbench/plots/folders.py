"""Drawing the results that an output folder holds, into that folder."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mcbench.core.errors import require_known
from mcbench.io.folder import OutputFolder, read_table
from mcbench.io.results import load
from mcbench.plots.design import draw_design
from mcbench.plots.style import house_style, save_figure
from mcbench.plots.sweeps import draw_sweep


def plot_sweep(
    folder: OutputFolder, metrics: Sequence[str] | None = None, at: Mapping[str, object] | None = None
) -> list[Path]:
    """Heatmaps and curves of these metrics, or of the leading ones, with the axes in `at` held at one value."""
    results = load(folder.path)
    names = [require_known(name, results.metrics, "metric") for name in metrics or results.leading_metrics]
    return save_figures(folder, draw_sweep(results, names, at or {}))


def plot_design(folder: OutputFolder) -> list[Path]:
    """The curve behind a design."""
    spec = folder.record["spec"]
    with house_style():
        figure = draw_design(read_table(folder.path, "design"), spec["design"], spec["target"])
    return save_figures(folder, [("design", figure)])


def save_figures(folder: OutputFolder, figures: Iterable[tuple[str, Figure]]) -> list[Path]:
    """Save each named figure as PNG and PDF. An iterator that draws them as it goes does so in the house style."""
    paths: list[Path] = []
    with house_style():
        for name, figure in figures:
            folder.reserve([f"{name}.png", f"{name}.pdf"])
            paths += save_figure(figure, folder.path / name)
    return paths
