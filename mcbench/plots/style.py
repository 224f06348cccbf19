"""The look that all figures share, and how they are saved."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mcbench.io.files import replacing
from mcbench.parameters import AXES

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")

LABELS = {
    "x": "$x = \\sigma^2/(D\\,\\Delta t)$",
    "blinking": "blinking (share of dark frames)",
    "bias": "bias / true D",
    "rsd": "standard deviation / true D",
    "rmse": "rms error / true D",
    "rmse_common": "rms error / true D, common tracks",
    "failed": "share of tracks not fitted",
    "zero_diffusion": "share with D ≤ 0",
    "zero_sigma": "share with σ² ≤ 0",
}

_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 10,
    "figure.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "axes.formatter.use_mathtext": True,
    "pdf.fonttype": 42,  # text stays editable
}


def label(name: str) -> str:
    return LABELS.get(name) or (AXES[name].label if name in AXES else name)


def panels(rows: int, columns: int, width: float = 3.3, height: float = 2.7, **options: Any) -> tuple[Figure, Any]:
    """A figure and its axes as a [row, column] array. Sizes are one panel's, in inches."""
    figure = Figure(figsize=(width * columns + 0.7, height * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def save_figures(figures: Iterable[tuple[str, Figure]], folder: Path) -> list[Path]:
    """Save each named figure as PNG and PDF. Pass a generator, so that figures are made in the house style."""
    paths = []
    with matplotlib.rc_context(_SETTINGS):
        for name, figure in figures:
            # Without a date, the same results give the same bytes.
            for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
                paths.append(folder / f"{name}.{kind}")
                with replacing(paths[-1]) as scratch:
                    figure.savefig(scratch, dpi=200, metadata=metadata)
                figure.set_layout_engine("none")
    return paths
