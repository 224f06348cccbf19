"""The look that all figures share."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mcbench.config.parameters import AXES, OPTIONS

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_SPARE_COLOURS = ("#882255", "#999933", "#332288", "#44AA99", "#663300", "#AA4499")
_LIMITS = ("bound", "ceiling")
_METHOD_COLOURS = {
    **dict(zip(("mle1", "mle2", "olsf", "cve", "pooled", "population"), COLOURS, strict=True)),
    **dict(zip(("msd", "confinement", "gyration", "mle", "vbspt", "switching"), COLOURS, strict=True)),
    **dict.fromkeys(_LIMITS, "black"),
}

LABELS = {
    "x": "$x = \\sigma^2/(D\\,\\Delta t)$",
    "blinking": "blinking (share of dark frames)",
    "segment": "segment (positions)",
    "lags": "MSD points fitted",
    "share": "share labelled fast",
    "min_duration": "least duration of a state (steps)",
    "coverage": "95% intervals that hold the true D",
    "ratio": "fast D / slow D",
    "correctness": "correctness (share of labels right)",
    "bias": "bias / true D",
    "rsd": "standard deviation / true D",
    "rmse": "rms error / true D",
    "rmse_common": "rms error / true D, common tracks",
    "bias_difference": "bias less the reference's",
    "rmse_difference": "rmse less the reference's",
    "correctness_difference": "correctness less the reference's",
    "failed": "share with no answer",
    "wrong_states": "share with the wrong number of states",
    "zero_diffusion": "share with D ≤ 0",
    "zero_sigma": "share with σ² ≤ 0",
}

_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 9,
    "figure.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "axes.formatter.use_mathtext": True,
    "pdf.fonttype": 42,  # text stays editable
}
_TURN = RLock()


def label(name: str) -> str:
    """Of an axis or a metric. That of another quantity than D, such as `speed_bias`, is worded as D's is."""
    if name in LABELS or name in AXES:
        return LABELS.get(name) or AXES[name].label
    if not (parts := re.fullmatch(r"(\w+?)(?:_(\d))?_(bias|rsd|rmse|coverage)", name)):
        return name
    quantity, state, metric = parts.groups()
    symbol = {"diffusion": "D", "sigma": "σ"}.get(quantity, quantity)
    return (f"state {state}: " if state else "") + LABELS[metric].replace("true D", f"true {symbol}")


def panels(rows: int, columns: int, width: float = 3.3, height: float = 2.7, **options: Any) -> tuple[Figure, Any]:
    """A figure and its axes as a [row, column] array. Sizes are one panel's, in inches."""
    figure = Figure(figsize=(width * columns + 0.7, height * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


@contextmanager
def house_style() -> Iterator[None]:
    """Make and save figures inside this. Matplotlib's settings belong to the process, so threads take turns."""
    with _TURN, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `add_fonts` says it once, with the remedy
        yield


def method_style(name: str, among: Sequence[str] = ()) -> dict[str, Any]:
    """The usual methods keep their colours. Others take spare ones, in their order `among` a figure's methods."""
    if name in _METHOD_COLOURS:
        return {"label": name, "color": _METHOD_COLOURS[name]}
    place = [other for other in (*among, name) if other not in _METHOD_COLOURS].index(name)
    # Legends leave out a label that starts with an underscore.
    return {"label": " " * name.startswith("_") + name, "color": _SPARE_COLOURS[place % len(_SPARE_COLOURS)]}


def line_style(name: str, axis: str, values: np.ndarray, among: Sequence[str] = ()) -> dict[str, Any]:
    """A method that ignores the option along the axis is dashed."""
    is_flat = axis in OPTIONS and len(values) > 1 and (values == values[0]).all()
    return method_style(name, among) | ({"linestyle": "--", "marker": ""} if is_flat else {})


def is_limit(name: str) -> bool:
    return name in _LIMITS
