"""A report as one page that needs no other file. Every value that goes into it is escaped."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2


class PagePart(NamedTuple):
    """A heading, with what stands under it."""

    title: str
    text: str = ""
    image: bytes = b""  # SVG or PNG
    table: Sequence[Sequence[str]] = ()  # the first row is the header


class Page(NamedTuple):
    """Everything that report.html shows, from top to bottom."""

    title: str
    answer: str
    table: Sequence[Sequence[str]]
    sections: Sequence[PagePart]
    warnings: Sequence[str]
    method: Sequence[str]  # paragraphs
    settings: Mapping[str, Any]

    def render(self) -> bytes:
        pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        pages.filters["embedded"] = _embedded
        template = files("mcbench.io").joinpath("report.html").read_text(encoding="utf-8")
        return pages.from_string(template).render(self._asdict()).encode()


def _embedded(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "svg+xml"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
