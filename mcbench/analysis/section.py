"""One section of a report: the numbers that it adds to summary.json, and how the page shows them.

To add a section, write a subclass in a file of its own, and list it in the `sections` of that folder's `report.py`.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from mcbench.io.summaries import Rows, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcbench.io.report import PagePart

Analysis = TypeVar("Analysis", contravariant=True)


class Findings(NamedTuple):
    """Entries of summary.json, and warnings."""

    entries: Mapping[str, Any]
    warnings: Sequence[str] = ()


class Rendered(NamedTuple):
    """Parts of the page, and files that are written beside it."""

    parts: "Sequence[PagePart]" = ()
    files: Mapping[str, bytes] = {}


class Section(Generic[Analysis]):
    """`compute` gets the verb's analysis. The other methods get the whole summary, in JSON's own types.

    All sections compute at the same time, so what two of them need belongs to the analysis. Matplotlib is slow to
    import and is needed only for a saved report, so a section imports its plots where it draws.
    """

    title = ""  # without one, the section adds to the summary alone

    def compute(self, analysis: Analysis) -> Findings:
        """The section's numbers. What the data are too few for is None, with the reason among the warnings."""
        return Findings({})

    def is_shown(self, summary: Summary) -> bool:
        """Whether there is anything to put on the page."""
        return bool(self.title)

    def text(self, summary: Summary) -> str:
        """The paragraph under the title."""
        return ""

    def table(self, summary: Summary, analysis: Analysis) -> Rows:
        """Rows of text, of which the first is the header."""
        return []

    def figure(self, summary: Summary, analysis: Analysis) -> "Figure | None":
        """The picture between the paragraph and the table."""
        return None

    def render(self, summary: Summary, analysis: Analysis) -> Rendered:
        """One part of the page. A section that has several, or writes files, replaces this."""
        from mcbench.io.report import PagePart
        from mcbench.plots.page import encoded

        figure = self.figure(summary, analysis)
        image = b"" if figure is None else encoded(figure)
        return Rendered([PagePart(self.title, self.text(summary), image, self.table(summary, analysis))])
