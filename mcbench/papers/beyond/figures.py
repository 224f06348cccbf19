"""The figures that go beyond the papers."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mcbench.io.results import Results
from mcbench.io.summaries import with_error
from mcbench.papers.beyond.runs import ESTIMATORS, LABELS
from mcbench.papers.bosch.figures import draw_curves
from mcbench.papers.shuang.runs import NANOCARS
from mcbench.plots.charts import BANDS
from mcbench.plots.style import COLOURS, panels
from mcbench.plots.sweeps import draw_sweep
from mcbench.sweeps.spec import Spec


def draw(table: Callable[[str], pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    for name, spec, metric in (("estimators", ESTIMATORS, "rmse"), ("labels", LABELS, "correctness")):
        results = Results(table(name), {"spec": Spec.read(spec).to_dict()})
        yield from (
            (f"{name}_{kind}", figure) for kind, figure in draw_sweep(results, [metric], {}) if kind.startswith(metric)
        )
    yield "classifiers", draw_curves(table("classifiers"), "segment")
    yield "nanocars", _nanocars(table("nanocars"), table("nanocar_scores"))
    yield "wrong_model", _wrong_model(table("wrong_model"))


def _nanocars(bins: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    figure, (row,) = panels(1, 2, sharey=True)
    middles = (bins["low"] + bins["high"]) / 2
    for panel, score in zip(row, scores.itertuples(), strict=True):
        panel.bar(
            middles,
            bins[score.method],
            0.09,
            yerr=2 * bins[f"{score.method}_mcse"],
            color=COLOURS[0],
            error_kw={"lw": 0.7},
        )
        lines = [panel.axvline(np.log10(1e6 * value), color=COLOURS[1], lw=1) for value in NANOCARS.diffusions]
        error = with_error(score.rms_log_error, score.rms_log_error_mcse)
        panel.set_title(f"{score.method}: {score.answered:.0%} of the tracks\nrms error in log D {error}")
        panel.set_xlabel(r"$\log_{10} D$ (nm²/s)")
    row[0].set_ylabel("share of all tracks")
    row[0].legend(lines[:1], ["true values"])
    figure.supxlabel(BANDS)
    return figure


def _wrong_model(table: pd.DataFrame) -> Figure:
    figure, (row,) = panels(1, 3, height=3.0, sharey=True)
    places = -np.arange(len(table))
    row[0].errorbar(
        100 * table["correctness"], places, xerr=200 * table["correctness_mcse"], fmt="o", color="0.2", ms=4
    )
    row[0].axvline(100 * table["correctness"][0], color="0.5", ls=":", lw=1)
    row[0].set(xlabel="correctness (%)", yticks=places, yticklabels=table["case"])
    for panel, name, title in zip(row[1:], ("diffusion", "lifetime"), ("D", "lifetime"), strict=True):
        for state, speed in enumerate(("fast", "slow")):
            values, errors = table[f"{name}_{state}"], table[f"{name}_{state}_mcse"]
            panel.errorbar(
                values, places + 0.12 - 0.24 * state, xerr=2 * errors, fmt="o", ms=4, color=COLOURS[state], label=speed
            )
        panel.axvline(1, color="0.5", ls=":", lw=1)
        panel.set_xlabel(f"fitted {title} / true {title}")
    row[1].legend()
    figure.suptitle("What switching loses in case A when its model is wrong")
    figure.supxlabel(BANDS)
    return figure
