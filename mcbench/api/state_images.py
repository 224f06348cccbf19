"""`state_images`: where molecules were in each state."""

from os import PathLike
from pathlib import Path

import pandas as pd

from mcbench.config.parameters import Parameter
from mcbench.core.errors import InputError
from mcbench.core.fitting import MAX_CLASSES
from mcbench.plots.images import PIXEL, count_pixels, draw_states
from mcbench.plots.style import house_style, save_figure

_PIXEL = Parameter("pixel", "Side of a pixel", 1e-4, 1e4, "µm")


def state_images(
    table: pd.DataFrame,
    out: str | PathLike[str],
    *,
    pixel: float | str = PIXEL,
    column: str = "state",
    colours: list[str] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Draw a panel for each state and one of all together, as `out`.png and `out`.pdf.

    `table` needs `x_um`, `y_um` and `column`, as from `classify`; for simulated tracks try `true_state`.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError("state_images takes a table, such as classify(tracks).table.")
    if missing := [name for name in ("x_um", "y_um", column) if name not in table]:
        raise InputError(f"State images need the column {missing[0]}, and two dimensions.")
    if not table[column].dropna().isin(range(MAX_CLASSES)).all():
        raise InputError(f"The column {column} must hold state numbers from 0 to {MAX_CLASSES - 1}.")
    out = Path(out).with_suffix("") if Path(out).suffix in (".png", ".pdf") else Path(out)
    for path in (Path(f"{out}.png"), Path(f"{out}.pdf")):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or pass overwrite=True to replace it.")
    size = _PIXEL.parse(pixel)
    counts = count_pixels(table, column, size)
    out.parent.mkdir(parents=True, exist_ok=True)
    with house_style():
        return save_figure(draw_states(counts, size, colours), out)
