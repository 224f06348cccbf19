"""`state_images`: where molecules were in each state."""

from os import PathLike
from pathlib import Path

import pandas as pd

from mcbench.config.arguments import STATE_IMAGES
from mcbench.core.errors import InputError
from mcbench.core.methods import MAX_CLASSES
from mcbench.io.files import make_folder
from mcbench.io.folder import write_together
from mcbench.plots.folders import figure_files
from mcbench.plots.images import PIXEL, count_pixels, draw_states
from mcbench.plots.style import house_style


def state_images(
    table: pd.DataFrame,
    out: str | PathLike[str],
    *,
    pixel: float | str = PIXEL,
    column: str = "state",
    colours: list[str] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Draw where molecules were: a panel for each state, and one of all together.

    Args:
        table: Positions as `x_um` and `y_um` with their states, such as `classify(tracks).table`.
        out: The images' path, which gets the suffixes .png and .pdf.
        pixel: The side of a pixel in µm.
        column: The column that holds the states. For simulated tracks, try `true_state`.
        colours: A Matplotlib colour for each state.
        overwrite: Whether to replace images of that name.

    Returns:
        The paths of the two images.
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
    size = STATE_IMAGES.parse("pixel", pixel)
    counts = count_pixels(table, column, size)
    make_folder(out.parent)
    with house_style():
        files = figure_files([(out.name, draw_states(counts, size, colours))])
    write_together(out.parent, files)
    return [out.parent / name for name in files]
