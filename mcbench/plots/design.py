"""The curve behind a `design`."""

import pandas as pd
from matplotlib.figure import Figure

from mcbench.plots.charts import BANDS, plain_log_ticks
from mcbench.plots.style import COLOURS, label, panels


def draw_design(table: pd.DataFrame, find: str, target: float | None) -> Figure:
    figure, ((panel,),) = panels(1, 1, width=4.5, height=3.2)
    metric = "rmse" if "rmse" in table else "correctness"
    for name, colour in {metric: COLOURS[0], "ceiling": "black"}.items():
        if name in table:
            panel.errorbar(
                table[find], table[name], 2 * table[f"{name}_mcse"], fmt="o-", ms=3, color=colour, label=name
            )
    if target is not None:
        panel.axhline(target, color="0.5", ls=":", label="target")
    for value in table[find][table["chosen"]]:
        panel.axvline(value, color=COLOURS[1], lw=1, label=f"{find} = {value:.4g}")
    panel.set(xscale="log", xlabel=label(find), ylabel=label(metric))
    plain_log_ticks(panel.xaxis, table[find].max() / table[find].min())
    panel.legend()
    figure.supxlabel(BANDS)
    return figure
