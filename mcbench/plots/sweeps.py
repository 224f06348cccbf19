"""The figures of any sweep: points for no axis, curves for one, and heatmaps with curves for more."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcbench.errors import InputError, require_known
from mcbench.io.results import Results, table_value
from mcbench.parameters import AXES
from mcbench.plots.marks import Scale, colour_bar, colour_scale, curve, heatmap, plain_log_ticks, text
from mcbench.plots.style import COLOURS, label, panels

_MOST_SLICES = 4
_BAND = "Bands and bars are ± 2 Monte Carlo errors."


class _Grid(NamedTuple):
    """One metric over the axes that vary."""

    metric: str
    values: np.ndarray  # [*axis, method]
    errors: np.ndarray
    scales: list[Scale]
    methods: list[str]

    def slices(self, drawn: int) -> list[tuple[tuple[Any, ...], str]]:
        """Indices and captions of a few evenly spread slices through the axes after the first `drawn`."""
        rest = self.scales[drawn:]
        shape = [len(scale.values) for scale in rest]
        count = math.prod(shape)
        chosen = np.linspace(0, count - 1, min(count, _MOST_SLICES)).round().astype(int)
        points = [np.unravel_index(flat, shape) for flat in chosen]
        return [
            (
                (..., *point, slice(None)),
                ", ".join(_setting(scale.name, scale.values[i]) for scale, i in zip(rest, point, strict=True)),
            )
            for point in points
        ]


def draw_sweep(results: Results, metrics: list[str], at: Mapping[str, object]) -> Iterator[tuple[str, Figure]]:
    """Named figures of each metric, with the axes in `at` held at one value."""
    axes = results.axes
    asked = dict(_locate(axes, name, value) for name, value in at.items())
    held = {name: 0 for name, values in axes.items() if len(values) == 1} | asked
    index = tuple(held.get(name, slice(None)) for name in axes)
    scales = [Scale(name, values) for name, values in axes.items() if name not in held]
    suffix = "".join(f"_{name}={axes[name][position]}" for name, position in asked.items())
    fixed = {name: table_value(value) for name, value in results.run["spec"]["experiment"].items()}
    fixed |= {name: axes[name][position] for name, position in held.items()}
    title = ", ".join(_setting(name, value) for name, value in fixed.items() if value)

    for metric in metrics:
        values, errors = (results.table[n].to_numpy().reshape(results.shape)[index] for n in (metric, f"{metric}_mcse"))
        grid = _Grid(metric, values, errors, scales, results.methods)
        drawings = [("", _points)] if not scales else [("", _curves)] if len(scales) == 1 else _MAPS_AND_CURVES
        for kind, draw in drawings:
            figure = draw(grid)
            figure.suptitle(title, wrap=True)
            yield metric + kind + suffix, figure


def _locate(axes: dict[str, list[Any]], name: str, value: object) -> tuple[str, int]:
    name = require_known(name, axes, "axis")
    wanted = table_value(AXES[name].parse(value))
    matches = [i for i, held in enumerate(axes[name]) if held == wanted]
    matches += [i for i, held in enumerate(axes[name]) if text(held) == text(wanted)]
    if not matches:
        listed = ", ".join(text(held) for held in axes[name][:30])
        raise InputError(f"The axis {name} has no value {value}. Choose from: {listed}.")
    return name, matches[0]


def _setting(name: str, value: float | str) -> str:
    return f"{name} = {text(value)} {AXES[name].unit}".strip()


def _heatmaps(grid: _Grid) -> Figure:
    slices = grid.slices(2)
    figure, axes = panels(len(slices), len(grid.methods), width=3.0, sharey=True)
    colours = colour_scale(np.stack([grid.values[index] for index, _ in slices]), signed=grid.metric == "bias")
    for row, (index, caption) in zip(axes, slices, strict=True):
        for column, (panel, method) in enumerate(zip(row, grid.methods, strict=True)):
            values, errors = grid.values[index][..., column], grid.errors[index][..., column]
            note = heatmap(panel, grid.scales[0], grid.scales[1], values, errors, colours)
            panel.set_title("\n".join(filter(None, (method, caption, note))))
            panel.label_outer()
        colour_bar(row, colours, label(grid.metric))
    return figure


def _curves(grid: _Grid) -> Figure:
    slices = grid.slices(1)
    figure, (row,) = panels(1, len(slices), width=3.0 if len(slices) > 1 else 4.5, height=3.2, sharey=True)
    for panel, (index, caption) in zip(row, slices, strict=True):
        for column, method in enumerate(grid.methods):
            values, errors = grid.values[index][..., column], grid.errors[index][..., column]
            curve(panel, grid.scales[0], values, errors, label=method, color=COLOURS[column % len(COLOURS)])
        panel.set_title(caption, wrap=True)
    _value_axis(row[0], grid.metric, np.stack([grid.values[index] for index, _ in slices]))
    row[0].legend()
    figure.supxlabel(_BAND)
    return figure


def _points(grid: _Grid) -> Figure:
    figure, ((panel,),) = panels(1, 1, width=4.5, height=3.2)
    panel.errorbar(grid.methods, grid.values, 2 * grid.errors, fmt="o", color=COLOURS[0], capsize=3)
    panel.margins(x=0.15)
    _value_axis(panel, grid.metric, grid.values)
    figure.supxlabel(_BAND)
    return figure


def _value_axis(panel: Axes, metric: str, values: np.ndarray) -> None:
    panel.set_ylabel(label(metric))
    known = values[np.isfinite(values)]
    if metric == "bias" and known.size and np.abs(known).max() > 1:
        panel.set_yscale("symlog", linthresh=0.1)
        panel.yaxis.set_major_formatter("{x:g}")
    elif metric != "bias" and known.size and known.max() > 8 * known.min() > 0:
        panel.set_yscale("log")
        plain_log_ticks(panel.yaxis, known.max() / known.min())


_MAPS_AND_CURVES = [("", _heatmaps), ("_curves", _curves)]
