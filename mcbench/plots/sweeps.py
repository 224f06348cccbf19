"""The figures of any sweep: points for no axis, curves for one, and heatmaps with curves for more."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcbench.io.results import Results, further_metrics
from mcbench.plots.best import draw_best
from mcbench.plots.charts import BANDS, colour_bar, colour_scale, curve, heatmap, plain_log_ticks
from mcbench.plots.grid import Grid, View
from mcbench.plots.style import COLOURS, is_limit, label, line_style, panels


def draw_sweep(results: Results, metrics: list[str], at: Mapping[str, object]) -> Iterator[tuple[str, Figure]]:
    """Named figures of each metric, with the axes in `at` held at one value."""
    view = View(results, at)
    drawings = ({"": _points}, {"": _curves}, {"": _heatmaps, "_curves": _curves})[min(len(view.scales), 2)]

    def figures() -> Iterator[tuple[str, Figure]]:
        for metric in metrics:
            yield from ((metric + kind, draw(_informative(view, view.grid(metric)))) for kind, draw in drawings.items())
        if "correctness" in metrics:
            yield from draw_best(view)

    for name, figure in figures():
        figure.suptitle(view.title, wrap=True)
        yield name + view.suffix, figure


def _informative(view: View, grid: Grid) -> Grid:
    """A limit's bias and the reference's difference are 0, and left out. The ceiling joins the correctness."""
    if grid.metric == "correctness" and "ceiling" not in grid.methods:
        limit = view.grid("ceiling")
        values, errors = (np.concatenate([a, b[..., :1]], axis=-1) for a, b in zip(grid[1:3], limit[1:3], strict=True))
        return (
            Grid(grid.metric, values, errors, grid.scales, [*grid.methods, "ceiling"])
            if np.isfinite(limit.values).any()
            else grid
        )
    idle = view.results.run["spec"].get("reference") if grid.metric.endswith("_difference") else None
    shown = [
        i for i, name in enumerate(grid.methods) if name != idle and not (is_limit(name) and "bias" in grid.metric)
    ]
    if grid.metric in further_metrics(view.results.table):  # which only some methods give
        shown = [i for i in shown if np.isfinite(grid.values[..., i]).any()]
    shown = shown or list(range(len(grid.methods)))
    methods = [grid.methods[i] for i in shown]
    return Grid(grid.metric, grid.values[..., shown], grid.errors[..., shown], grid.scales, methods)


def _heatmaps(grid: Grid) -> Figure:
    slices = grid.slices(2)
    figure, axes = panels(len(slices), len(grid.methods), width=3.0, sharey=True)
    colours = colour_scale(np.stack([grid.values[index] for index, _ in slices]), signed=_is_signed(grid.metric))
    for row, (index, caption) in zip(axes, slices, strict=True):
        for column, (panel, method) in enumerate(zip(row, grid.methods, strict=True)):
            values, errors = grid.values[index][..., column], grid.errors[index][..., column]
            note = heatmap(panel, grid.scales[0], grid.scales[1], values, errors, colours)
            panel.set_title("\n".join(filter(None, (method, caption, note))))
            panel.label_outer()
        colour_bar(row, colours, label(grid.metric))
    if np.isnan(grid.values).any():
        figure.supxlabel("Grey: no value.")
    return figure


def _curves(grid: Grid) -> Figure:
    slices = grid.slices(1)
    figure, (row,) = panels(1, len(slices), width=3.0 if len(slices) > 1 else 4.5, height=3.2, sharey=True)
    for panel, (index, caption) in zip(row, slices, strict=True):
        for column, method in enumerate(grid.methods):
            values, errors = grid.values[index][..., column], grid.errors[index][..., column]
            curve(
                panel, grid.scales[0], values, errors, **line_style(method, grid.scales[0].name, values, grid.methods)
            )
        panel.set_title(caption, wrap=True)
    _value_axis(row[0], grid.metric, np.stack([grid.values[index] for index, _ in slices]))
    row[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.supxlabel(BANDS)
    return figure


def _points(grid: Grid) -> Figure:
    figure, ((panel,),) = panels(1, 1, width=4.5, height=3.2)
    panel.errorbar(grid.methods, grid.values, 2 * grid.errors, fmt="o", color=COLOURS[0], capsize=3)
    panel.margins(x=0.15)
    if max(map(len, grid.methods)) * len(grid.methods) > 60:
        figure.autofmt_xdate(rotation=25)
    _value_axis(panel, grid.metric, grid.values)
    figure.supxlabel(BANDS)
    return figure


def _is_signed(metric: str) -> bool:
    return metric.endswith(("bias", "_difference"))


def _value_axis(panel: Axes, metric: str, values: np.ndarray) -> None:
    panel.set_ylabel(label(metric))
    known = values[np.isfinite(values)]
    if _is_signed(metric) and known.size and np.abs(known).max() > 1:
        panel.set_yscale("symlog", linthresh=0.1)
        panel.yaxis.set_major_formatter("{x:g}")
    elif not _is_signed(metric) and known.size and known.max() > 8 * known.min() > 0:
        panel.set(yscale="log", ylim=(known.min() / 1.3, known.max() * 1.3))
        plain_log_ticks(panel.yaxis, known.max() / known.min())
