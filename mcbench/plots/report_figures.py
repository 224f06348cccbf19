"""Figures of users' own tracks, from the summaries of `estimate` and `classify`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcbench.io.summaries import HEADINGS, Summary
from mcbench.plots.page import logarithmic
from mcbench.plots.style import COLOURS, panels

_GREY = "#B8BEC6"
_WEIGHTS = {"track": "by track", "step": "by step", "molecule": "by molecule, allowing for defocus"}


def draw_population(population: Summary) -> Figure:
    figure, ((axes,),) = panels(1, 1, width=6.6, height=2.5)
    grid = np.array(population["diffusion"])
    spacing = np.log10(grid[1] / grid[0])
    edges = grid[0] * 10 ** (spacing * (np.arange(len(grid) + 1) - 0.5))
    for (unit, label), colour in zip(_WEIGHTS.items(), COLOURS, strict=False):
        if shares := population.get(f"{unit}_share"):
            filled = unit == "track"
            axes.stairs(shares, edges, label=label, color=colour, fill=filled, alpha=0.55 if filled else 1, lw=1.5)
    axes.set(
        xlabel="D (µm²/s); the lowest bar also holds all below it", ylabel="share in each bar", xlim=edges[[0, -1]]
    )
    logarithmic(axes.xaxis)
    axes.legend()
    return figure


def draw_histograms(histograms: Summary) -> Figure:
    figure, (row,) = panels(1, 2, height=2.3)
    for axes, name, label in zip(row, ("diffusion", "variance"), ("D in µm²/s", "σ² in nm²"), strict=True):
        histogram = histograms[name]
        axes.stairs(histogram["tracks"], histogram["log10_edges"], fill=True, color=COLOURS[0])
        title = f"{sum(histogram['tracks']):,} shown; {histogram['not_shown']:,} more are at zero or below"
        axes.set(xlabel=f"log₁₀ of {label}", ylabel="tracks", title=title)
    return figure


def draw_misfit(msd: Summary, model_msd: Any, lengths: Summary, model_shares: Any) -> Figure:
    """The data beside free diffusion with one D."""
    figure, ((left, right),) = panels(1, 2, height=2.4)
    left.errorbar(
        msd["lag_s"], msd["msd"], np.array(msd["msd_se"], float), fmt="o", ms=3, color=COLOURS[0], label="data"
    )
    left.plot(msd["lag_s"], model_msd, color="black", lw=1, label="one D")
    left.set(xlabel="lag (s)", ylabel="MSD (µm²)", xlim=0, ylim=0)
    left.legend()
    _draw_lengths(right, lengths, {"one D": model_shares}, ["black"])
    return figure


def draw_precision(rows: Sequence[Summary]) -> Figure:
    figure, ((axes,),) = panels(1, 1, width=4.5, height=2.3)
    for name, colour in zip(("rmse", "bias"), COLOURS, strict=False):
        steps, values, errors = (np.array([row[key] for row in rows], float) for key in ("steps", name, f"{name}_mcse"))
        axes.errorbar(steps, values, errors, fmt="o-", ms=3, color=colour, label=name)
    axes.axhline(0, color=_GREY, lw=0.8, zorder=0)
    axes.set(xlabel="steps in a track", ylabel="error / true D")
    logarithmic(axes.xaxis)
    axes.legend()
    return figure


def draw_state_lengths(lengths: Summary, shares: Sequence[Any]) -> Figure:
    """`shares` is each state's part of the histogram."""
    figure, ((axes,),) = panels(1, 1, width=5, height=2.4)
    curves = {f"state {state}": share for state, share in enumerate(shares)} | {"all states": np.sum(shares, axis=0)}
    _draw_lengths(axes, lengths, curves, [*COLOURS[: len(shares)], "black"])
    return figure


def draw_cdf(curves: Summary) -> Figure:
    figure, ((left, right),) = panels(1, 2, height=2.3)
    lags, squares, observed, fitted = (np.array(curves[key]) for key in ("lag", "square", "observed", "fitted"))
    for lag, colour in zip((1, 2), COLOURS, strict=False):
        rows = lags == lag
        left.plot(squares[rows], observed[rows], color=colour, lw=3, alpha=0.5, label=f"{lag} frame{'s' * (lag - 1)}")
        left.plot(squares[rows], fitted[rows], color="black", lw=0.8, label="fit" if lag == 2 else None)
        right.plot(squares[rows], (observed - fitted)[rows], color=colour, lw=1)
    right.axhline(0, color=_GREY, lw=0.8, zorder=0)
    for axes, label in ((left, "share of displacements below"), (right, "observed less fitted")):
        axes.set(xlabel="squared displacement (µm²)", ylabel=label)
        logarithmic(axes.xaxis)
    left.legend()
    return figure


def draw_files(files: Sequence[Summary], pooled: Summary, names: Sequence[str]) -> Figure:
    """Each file's values with their errors, and the pooled ones as lines."""
    figure, (row,) = panels(1, len(names), width=7 / len(names), height=2.3)
    for axes, name in zip(row, names, strict=True):
        levels = np.atleast_1d(np.array(pooled[name], float))
        values, errors = (
            np.array([np.broadcast_to(np.array(file.get(key), float), levels.shape) for file in files]).T
            for key in (name, f"{name}_se")
        )
        for level, value, error, colour in zip(levels, values, errors, COLOURS, strict=False):
            axes.errorbar(np.arange(len(files)) + 1, value, np.fmin(error, abs(value)), fmt="o", ms=3, color=colour)
            axes.axhline(level, color=colour, lw=0.8)
        axes.set(xlabel="file", ylabel=HEADINGS[name], xlim=(0.5, len(files) + 0.5), ylim=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _draw_lengths(axes: Axes, lengths: Summary, curves: Mapping[str, Any], colours: Sequence[str]) -> None:
    edges = np.array(lengths["edges"])
    axes.stairs(lengths["share"], edges, fill=True, color=_GREY, label="data")
    for (label, shares), colour in zip(curves.items(), colours, strict=True):
        axes.plot((edges[1:] + edges[:-1]) / 2, shares, color=colour, lw=1.2, label=label)
    axes.set(xlabel="step length (µm)", ylabel="share in each bar", xlim=edges[[0, -1]], ylim=0)
    axes.legend()
