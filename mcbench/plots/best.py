"""Maps of the best classifier and of each one's best segment, ranked on the steps that all of them labelled."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorizer import Colorizer
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mcbench.core.methods import LEAST_LABELLED, MOST_ABSTENTION
from mcbench.plots.charts import Scale, colour_bar, heatmap
from mcbench.plots.grid import Grid, View
from mcbench.plots.style import is_limit, label, method_style, panels

_TIES = "A dot marks a lead of under two Monte Carlo errors.\nGrey: no answer, or none better than the commoner state."


def draw_best(view: View) -> Iterator[tuple[str, Figure]]:
    grid = _candidates(view)
    names = [scale.name for scale in grid.scales]
    if "segment" not in names:
        if names and len(grid.methods) > 1:
            yield "best_method", _best_method(grid)
        return
    # With the segment as the last axis before the method, it can be chosen in each cell.
    where = names.index("segment")
    segments, others = grid.scales[where], [scale for scale in grid.scales if scale.name != "segment"]
    values, errors = (np.moveaxis(array, where, -2) for array in (grid.values, grid.errors))
    if len(grid.methods) > 1:
        _, *at_best, _ = _choose(values.swapaxes(-1, -2), errors.swapaxes(-1, -2))
        yield (
            "best_method",
            _best_method(grid if len(others) < 2 else Grid("", at_best[0], at_best[1], others, grid.methods)),
        )
    if others:
        windowed = _reads_segment(view, where)
        columns = [column for column, name in enumerate(grid.methods) if name in windowed] or range(len(grid.methods))
        methods = [grid.methods[column] for column in columns]
        yield (
            "best_segment",
            _best_segment(Grid("", values[..., columns], errors[..., columns], others, methods), segments),
        )


def _reads_segment(view: View, axis: int) -> set[str]:
    """The methods whose results change along the axis."""
    grid = view.grid("correctness")
    changes = np.ptp(np.nan_to_num(grid.values), axis=axis).reshape(-1, len(grid.methods)).any(axis=0)
    return {name for name, changed in zip(grid.methods, changes, strict=True) if changed}


def _candidates(view: View) -> Grid:
    """Correctness on the common steps, or NaN for a method that mostly abstains or is of no use."""
    grid, labelled, failed = (view.grid(name) for name in ("correctness_common", "labelled", "failed"))
    ranked = [index for index, name in enumerate(grid.methods) if not is_limit(name)]
    failures = failed.values[..., ranked]
    eligible = failures <= failures.min(axis=-1, keepdims=True, initial=1) + MOST_ABSTENTION
    eligible &= (view.grid("correctness").values > view.grid("baseline").values + 0.005)[..., ranked]
    values = np.where(eligible & (labelled.values[..., ranked] >= LEAST_LABELLED), grid.values[..., ranked], np.nan)
    return Grid("", values, grid.errors[..., ranked], grid.scales, [grid.methods[index] for index in ranked])


def _choose(values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, ...]:
    """Along the last axis: the index of the highest (NaN if none), its value and error, and whether it is tied."""
    order = np.argsort(-np.nan_to_num(values, nan=-1), axis=-1)
    (first, first_error), (second, second_error) = (
        [np.take_along_axis(array, order[..., [rank]], -1)[..., 0] for array in (values, errors)] for rank in (0, 1)
    )
    tied = first - second < 2 * np.hypot(first_error, second_error)
    return np.where(np.isnan(first), np.nan, order[..., 0]), first, first_error, tied


def _map(panel: Axes, grid: Grid, chosen: np.ndarray, tied: np.ndarray, colours: Colorizer) -> None:
    """With a single axis the map is a strip."""
    x, y = (*grid.scales, Scale("", ["", ""]))[:2]
    chosen, tied = (array if array.ndim == 2 else np.column_stack([array, array]) for array in (chosen, tied))
    heatmap(panel, x, y, chosen, np.zeros(1), colours)
    columns, rows = np.nonzero(tied[np.ix_(x.order, y.order)])
    heights = y.points[rows] if len(grid.scales) > 1 else np.full(len(rows), 0.5)
    panel.plot(x.points[columns], heights, "o", markersize=2.5, markerfacecolor="white", color="black", mew=0.5)
    if len(grid.scales) == 1:
        panel.set_yticks([])


def _levels(colours: Colormap | str, count: int) -> Colorizer:
    return Colorizer(colours, BoundaryNorm(np.arange(count + 1) - 0.5, count if isinstance(colours, Colormap) else 256))


def _best_method(grid: Grid) -> Figure:
    slices, styles = grid.slices(2), [method_style(name, among=grid.methods) for name in grid.methods]
    palette = [style["color"] for style in styles]
    figure, (row,) = panels(1, len(slices), width=4.6 if len(slices) == 1 else 3.2, height=3.2, sharey=True)
    for panel, (index, caption) in zip(row, slices, strict=True):
        chosen, _, _, tied = _choose(grid.values[index], grid.errors[index])
        _map(panel, grid, chosen, tied, _levels(ListedColormap(palette), len(palette)))
        panel.set_title("\n".join(filter(None, ("best method", caption))))
    row[-1].legend(handles=[Patch(**style) for style in styles], loc="center left", bbox_to_anchor=(1, 0.5))
    figure.supxlabel(_TIES)
    return figure


def _best_segment(grid: Grid, segments: Scale) -> Figure:
    slices, colours = grid.slices(2), _levels("viridis", len(segments.values))
    figure, axes = panels(len(slices), len(grid.methods), width=3.0, sharey=True)
    for row, (index, caption) in zip(axes, slices, strict=True):
        for panel, (column, name) in zip(row, enumerate(grid.methods), strict=True):
            chosen, _, _, tied = _choose(
                *(a[..., column][index][..., segments.order] for a in (grid.values, grid.errors))
            )
            _map(panel, grid, chosen, tied, colours)
            panel.set_title("\n".join(filter(None, (name, caption))))
            panel.label_outer()
        every = -(-len(segments.values) // 10)
        bar = colour_bar(row, colours, f"best {label('segment')}")
        bar.set_ticks(
            range(0, len(segments.values), every), labels=[str(size) for size in sorted(segments.values)[::every]]
        )
        bar.minorticks_off()
    figure.supxlabel(_TIES)
    return figure
