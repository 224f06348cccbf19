"""The paper's simulated figures, and those of its supplement that the text describes."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mcbench.papers.bosch.runs import CASES, PERCENTILES
from mcbench.plots.charts import BANDS, Scale, curve
from mcbench.plots.images import PIXEL, draw_states
from mcbench.plots.style import COLOURS, label, line_style, method_style, panels

_TITLES = {"stripes": "Slow stripes of 120 nm, 600 nm apart", "receptor": "EGF receptor settings"} | {
    name: "({}) σ = {:g} nm, lifetimes {:g} and {:g} s".format(name, 1000 * case.error, *case.by_state("lifetime"))
    for name, case in CASES.items()
}
_IMAGES = {
    "fig4": "Slow stripes of 120 nm, 600 nm apart, labelled by gyration (segment 4)",
    "fig4_mle": "Slow stripes of 120 nm, 600 nm apart, labelled by mle (segment 4)",
    "apparent_zones": "Case A has no zones: states switch at random. Labelled by gyration (segment 7)",
}


def draw(table: Callable[[str], pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    """Each figure, from the table of the same name."""
    yield "fig1b", _squared_steps(table("fig1b"))
    yield "fig3b", _robustness(table("fig3b"))
    yield "lifetimes", _lifetimes(table("lifetimes"))
    yield "msd_lags", draw_curves(table("msd_lags"), "segment", lines="lags")
    yield "ratios", draw_curves(table("ratios"), "segment", "ratio")
    axes = dict.fromkeys(("fig2", "fig4_correctness", "receptor", "other_cases"), "segment")
    for name, axis in (axes | {"fig3a": "share", "min_duration": "min_duration"}).items():
        yield name, draw_curves(table(name), axis)
    for name, title in _IMAGES.items():
        figure = draw_states(table(name), PIXEL)
        figure.suptitle(title)
        yield name, figure


def draw_curves(table: pd.DataFrame, axis: str, by: str = "case", lines: str = "method") -> Figure:
    """Correctness along one axis, with a panel for each value of `by` and a line for each of `lines`."""
    groups = list(table.groupby(by, sort=False))
    figure, axes = panels(*((2, 2) if len(groups) == 4 else (1, len(groups))), width=3.3 if len(groups) > 1 else 4.5)
    for panel, (key, rows) in zip(axes.flat, groups, strict=True):
        for name, line in rows.groupby(lines, sort=False):
            values, errors = (100 * line[column].to_numpy() for column in ("correctness", "correctness_mcse"))
            style = (
                line_style(name, axis, values)
                if lines == "method"
                else {"label": f"{lines} = {name}", "color": COLOURS[name]}
            )
            curve(panel, Scale(axis, line[axis], linear=True), values, errors, **style)
        if rows["ceiling"].notna().all():
            panel.axhline(100 * rows["ceiling"].mean(), color="black", ls="--", lw=1, label="ceiling")
            panel.set_ylim(top=100 * max(rows["ceiling"].mean(), rows["correctness"].max()) + 1)
        if 100 * rows["baseline"].mean() > panel.get_ylim()[0]:
            panel.axhline(100 * rows["baseline"].mean(), color="0.5", ls=":", lw=1, label="always the commoner state")
        title = f"Case A with a slow D {key:g} times lower" if by == "ratio" else _TITLES.get(key, f"Case A, {key}")
        panel.set(title=title, ylabel="correctness (%)")
    entries = {name: line for panel in axes.flat for line, name in zip(*panel.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=4)
    figure.supxlabel(BANDS)
    return figure


def _squared_steps(table: pd.DataFrame) -> Figure:
    figure, ((panel,),) = panels(1, 1, width=4)
    edges = np.r_[table["low"], table["high"].iloc[-1]]
    for name, diffusion, colour in zip(("fast", "slow"), CASES["A"].diffusions, COLOURS, strict=False):
        panel.stairs(table[name], edges, fill=True, alpha=0.5, color=colour, label=f"{name}, D = {diffusion:g} µm²/s")
        panel.errorbar((edges[1:] + edges[:-1]) / 2, table[name], 2 * table[f"{name}_mcse"], fmt="none", color=colour)
    panel.set(xlabel="squared displacement in one frame (µm²)", ylabel="share of all steps", title=_TITLES["A"][4:])
    panel.set_xlim(0, edges[-1])
    panel.legend()
    figure.supxlabel(BANDS)
    return figure


def _robustness(table: pd.DataFrame) -> Figure:
    figure, ((panel,),) = panels(1, 1, width=5.2, height=3.2)
    parts = dict(zip(("whislo", "q1", "med", "q3", "whishi"), (f"p{p}" for p in PERCENTILES), strict=True))
    for place, row in enumerate(table.to_dict("records")):
        box = {"facecolor": method_style(row["method"])["color"]}
        numbers = [{part: 100 * row[name] for part, name in parts.items()}]
        panel.bxp(
            numbers, [place], widths=0.6, showfliers=False, patch_artist=True, boxprops=box, medianprops={"color": "k"}
        )
    panel.set_xticks(range(len(table)), table["method"] + "\n" + table["case"], fontsize=8)
    panel.set(ylabel="correctness (%)", title="Segment 7: percentiles 5, 25, 50, 75 and 95 over 100 small data sets")
    largest = 100 * table[[f"{name}_mcse" for name in parts.values()]].max(axis=None)
    figure.supxlabel(f"Monte Carlo errors of the percentiles are at most {largest:.1f} points.")
    return figure


def _lifetimes(table: pd.DataFrame) -> Figure:
    figure, (row,) = panels(1, 2, sharey=True)
    for state, (panel, name) in enumerate(zip(row, ("fast", "slow"), strict=True)):
        panel.axline((0, 0), slope=1, color="0.5", ls=":", lw=1, label="truth")
        for method, line in table.groupby("method", sort=False):
            values = (line[f"lifetime_{state}{end}"].to_numpy() for end in ("", "_mcse"))
            curve(panel, Scale("lifetime", line["lifetime"], linear=True), *values, **method_style(method))
        panel.set(title=f"Case A, {name} state", xlabel=f"true {label('lifetime')}")
    row[0].set_ylabel("lifetime from the labels (s)")
    row[0].legend()
    figure.supxlabel(BANDS)
    return figure
