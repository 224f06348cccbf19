"""Fonts for the letters in users' names that Matplotlib's own font lacks, such as Chinese or Japanese ones."""

import logging
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def add_fonts(figure: Figure) -> None:
    """Give each text the installed fonts that its letters need."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            usual = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
            lacking = (each for each in text.get_text() if each.isprintable() and not usual.get_char_index(ord(each)))
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *_families("".join(lacking))])))


@cache
def _families(letters: str) -> list[str]:
    families, left = [], set(letters)
    fonts = font_manager.fontManager.ttflist
    for entry in sorted(fonts, key=lambda entry: (entry.weight != 400, "Sans" not in entry.name, entry.name)):
        # The last resort has a box for every letter. Matplotlib's list may have fonts that are gone.
        if left and entry.style == "normal" and "Resort" not in entry.name and Path(entry.fname).is_file():
            font = font_manager.get_font(entry.fname)
            if found := {letter for letter in left if font.get_char_index(ord(letter))}:
                families.append(entry.name)
                left -= found
    if left:
        logging.getLogger("mcbench").warning(
            "No installed font has all of %s, so PNG and PDF figures show boxes. Install one, such as Noto Sans CJK, "
            "and delete Matplotlib's list of fonts in %s.",
            letters,
            matplotlib.get_cachedir(),
        )
    return families
