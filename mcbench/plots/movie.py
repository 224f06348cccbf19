"""A movie of where molecules were in each state."""

import io

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from mcbench.plots.images import STATE_COLOURS, bar_length

_MOST_PICTURES = 150
_SIDE = 600
_MARGIN = 28


def draw_movie(table: pd.DataFrame) -> bytes:
    """A GIF. Each picture has the positions of a few frames in their states' colours, over all earlier ones in grey."""
    table = table[["frame", "x_um", "y_um", "state"]].dropna()
    places = table[["x_um", "y_um"]].to_numpy() - table[["x_um", "y_um"]].min().to_numpy()
    pixel = max(places.max(), 1e-6) / _SIDE
    columns, rows = (places / pixel).astype(int).T
    shape = rows.max() + 3 + _MARGIN, max(columns.max() + 3, _SIDE // 2)
    rows, frames, states = rows.max() - rows, table["frame"].to_numpy(), table["state"].to_numpy(int)
    span = -(-(np.ptp(frames) + 1) // _MOST_PICTURES)
    palette = bytes.fromhex("".join(colour[1:] for colour in ("#000000", "#3A3A3A", "#FFFFFF", *STATE_COLOURS)))
    length, past, pictures = bar_length(shape[1] * pixel), np.zeros(shape, np.uint8), []
    for first in range(frames.min(), frames.max() + 1, span):
        now, image = np.flatnonzero((frames >= first) & (frames < first + span)), past.copy()
        for down, across in np.ndindex(3, 3):
            image[rows[now] + down, columns[now] + across] = 3 + states[now]
        past[rows[now] + 1, columns[now] + 1] = 1
        picture = Image.fromarray(image)
        picture.putpalette(palette)
        pen, line, right = ImageDraw.Draw(picture), shape[0] - _MARGIN // 2, shape[1] - 8
        pen.text((8, line), f"frame {first}", fill=2, anchor="lm")
        pen.line([(right - length / pixel, line), (right, line)], fill=2, width=3)
        pen.text((right - length / pixel - 6, line), f"{length:g} um", fill=2, anchor="rm")
        pictures.append(picture)
    file = io.BytesIO()
    pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], duration=100, loop=0)
    return file.getvalue()
