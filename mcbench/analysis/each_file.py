"""The section that sets each file's own fit beside the pooled one."""

from typing import TYPE_CHECKING, Any, Protocol

from mcbench.analysis.section import Findings, Section
from mcbench.io.summaries import Rows, Summary, file_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FitsEachFile(Protocol):
    @property
    def file_fits(self) -> list[dict[str, Any]]:
        """A row for each file, if there are several."""


class EachFile(Section[FitsEachFile]):
    """Its figure has a panel for each of the `quantities`."""

    title = "Each file"

    def __init__(self, *quantities: str) -> None:
        self.quantities = quantities

    def compute(self, analysis: FitsEachFile) -> Findings:
        return Findings({"files": analysis.file_fits})

    def is_shown(self, summary: Summary) -> bool:
        return bool(summary.get("files"))

    def text(self, summary: Summary) -> str:
        return "Points are each file's own fit, and lines the pooled one. A file with too few steps has no point."

    def table(self, summary: Summary, analysis: FitsEachFile) -> Rows:
        return file_rows(summary["files"])

    def figure(self, summary: Summary, analysis: FitsEachFile) -> "Figure":
        from mcbench.plots.report_figures import draw_files

        return draw_files(summary["files"], summary, self.quantities)
