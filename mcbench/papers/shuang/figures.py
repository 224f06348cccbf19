"""The paper's simulated figures. Its "RMSD" behaves as |bias|, so that is drawn, with the true rmse beside it."""

from collections.abc import Callable, Iterator
from string import ascii_lowercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from mcbench.papers.shuang.runs import LOG_VARIANCE, LOG_VARIANCE_SPREAD, NANOCAR_TRACKS, NANOCARS
from mcbench.plots.charts import Scale, colour_bar, colour_scale, heatmap
from mcbench.plots.style import COLOURS, label, panels

_NAMES = {"mle1": "MLE(1)", "mle2": "MLE(2)", "olsf": "OLSF"}
_TITLES = {"rsd": "RSD", "bias": "|bias|, the paper's RMSD", "rmse": "rms error", "zero_diffusion": "fits at D = 0"}
_BIAS_FLOOR = 0.01


def draw(table: Callable[[str], pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    """Each figure, from the table of the same name."""
    yield "fig1a", _rsd_by_length(table("fig1a"))
    yield "fig1b", _distribution(table("fig1b"))
    yield "fig2", _maps(table("fig2"), [[("olsf", "rsd"), ("mle2", "rsd")]])
    yield "fig3", _maps(table("fig3"), [[("mle1", metric), ("mle2", metric)] for metric in ("rsd", "bias", "rmse")])
    layout = [[("mle2", "bias"), ("mle2", "rsd")], [("mle2", "rmse"), ("mle2", "zero_diffusion")]]
    yield "fig4", _maps(table("fig4"), layout)
    yield "fig5c", _nanocar_diffusion(table("fig5c"))
    yield "fig5d", _nanocar_variance(table("fig5d"))


def _rsd_by_length(table: pd.DataFrame) -> Figure:
    figure, ((panel,),) = panels(1, 1)
    steps, points = np.linspace(1.8, 21, 200), table[table["blinking"] == 0.3]
    panel.plot(steps, steps**-0.5, color=COLOURS[1], label=r"$\sqrt{1/N}$")
    _points(panel, points["steps"], points["rsd"], points["rsd_mcse"], "MLE(1) ± 2 Monte Carlo errors")
    panel.set(xlabel="measured steps N", ylabel="RSD of D", ylim=0, xticks=range(0, 21, 5))
    panel.set_title("No noise, blinking 0.3")
    panel.legend()
    return figure


def _distribution(table: pd.DataFrame) -> Figure:
    figure, ((panel,),) = panels(1, 1)
    middles = (table["low"] + table["high"]) / 2
    panel.plot(middles, table["log_normal"], color=COLOURS[1], label="log-normal fit")
    panel.plot(middles, table["gamma"], "--", color="0.2", lw=1, label="exact gamma law")
    _points(panel, middles, table["density"], table["density_mcse"], "MLE(1) ± 2 Monte\nCarlo errors")
    panel.set(xlabel="estimated D / true D", ylabel="probability density", ylim=0)
    panel.set_title("No noise, blinking 0.3, N = 20")
    panel.legend(loc="upper right", handlelength=1.4, borderaxespad=0.2)
    return figure


def _points(panel: Axes, x: pd.Series, y: pd.Series, errors: pd.Series, name: str) -> None:
    panel.errorbar(x, y, 2 * errors, fmt="o", markersize=3, lw=1, color=COLOURS[0], label=name, zorder=3)


def _maps(table: pd.DataFrame, layout: list[list[tuple[str, str]]]) -> Figure:
    """A panel for each method and metric. Panels of one metric share a colour scale."""
    figure, axes = panels(len(layout), 2, sharey=True)
    x, y = (Scale(name, table[name].unique()) for name in ("x", "blinking"))
    placed = list(zip(axes.flat, ascii_lowercase, (pair for row in layout for pair in row), strict=False))
    for metric in dict.fromkeys(metric for _, _, (_, metric) in placed):
        floor = _BIAS_FLOOR if metric == "bias" else 0
        colours = colour_scale(table[metric].to_numpy(), floor=floor)
        sharing = [(panel, letter, method) for panel, letter, (method, shown) in placed if shown == metric]
        for panel, letter, method in sharing:
            grid = table[table["method"] == method].pivot(index="x", columns="blinking")
            values = np.maximum(grid[metric].abs().to_numpy(), floor)
            note = heatmap(panel, x, y, values, grid[f"{metric}_mcse"].to_numpy(), colours)
            panel.set_title(f"({letter}) {_NAMES[method]}: {_TITLES[metric]}\n{note}", loc="left")
        title = "|bias| / true D" if floor else label(metric)
        colour_bar([panel for panel, _, _ in sharing], colours, title, extend="min" if floor else "neither")
    for panel in axes[:, 1]:
        panel.set_ylabel("")
    figure.supxlabel("Tracks of 21 frames in two dimensions")
    return figure


def _nanocar_diffusion(table: pd.DataFrame) -> Figure:
    figure, row = _histograms(table, r"$\log_{10} D$ (nm²/s)", "D")
    for panel in row:
        fast, _ = (panel.axvline(np.log10(1e6 * value), color=COLOURS[1], lw=1) for value in NANOCARS.diffusions)
    fast.set_label("true values")
    figure.legend(*row[1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _nanocar_variance(table: pd.DataFrame) -> Figure:
    figure, row = _histograms(table, r"$\log_{10} \sigma^2$ (nm²)", "σ²")
    points, width = np.linspace(1, 5.6, 200), table["high"][1] - table["low"][1]
    drawn = table["kept"].sum() * width * stats.norm.pdf(points, LOG_VARIANCE, LOG_VARIANCE_SPREAD)
    row[1].plot(points, drawn, color=COLOURS[1], lw=1, label="true distribution")
    figure.legend(*row[1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _histograms(table: pd.DataFrame, quantity: str, symbol: str) -> tuple[Figure, list[Axes]]:
    """Before and after the filter. Fits at zero have no logarithm, so they stand apart on the left."""
    figure, (row,) = panels(1, 2, sharey=True, sharex=True)
    bins = table[:-1]
    first, width = bins["high"][0], bins["high"][1] - bins["low"][1]
    middles = np.r_[first - 0.7, bins["high"][1:] - width / 2]
    for panel, name, title in zip(row, ("all", "kept"), ("All fits", "After the paper's filter"), strict=True):
        panel.bar(middles, bins[name], 0.9 * width, color="0.75", label=f"{NANOCAR_TRACKS} tracks")
        expected = bins[f"{name}_expected"], bins[f"{name}_expected_mcse"]
        _points(panel, middles, *expected, "expected ± 2 Monte Carlo errors")
        panel.axvline(first - 0.3, color="0.5", ls=":", lw=0.8)
        ticks = np.arange(first + 1, bins["high"].iloc[-1] + 0.1)
        panel.set_xticks([middles[0], *ticks], [f"{symbol} ≈ 0", *(f"{tick:g}".replace("-", "−") for tick in ticks)])
        panel.set(xlabel=quantity, title=f"{title}: {table[name].sum()} tracks")
    row[0].set_ylabel("tracks")
    return figure, list(row)
