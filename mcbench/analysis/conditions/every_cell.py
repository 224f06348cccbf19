"""The section that shows every cell, by condition and day."""

from typing import TYPE_CHECKING

from mcbench.analysis.conditions.analysis import ConditionAnalysis
from mcbench.analysis.section import Rendered, Section
from mcbench.io.summaries import Rows, Summary, quantity_label, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KEYS = ("file", "condition", "day")


class EveryCell(Section[ConditionAnalysis]):
    """Its figure is also written as cells.png and cells.pdf."""

    title = "Every cell"

    def text(self, summary: Summary) -> str:
        return "Small marks are cells and large ones days. The bar is the condition's mean with its 95% interval."

    def table(self, summary: Summary, analysis: ConditionAnalysis) -> Rows:
        labels = _labels(analysis)
        cells = analysis.cells[[*_KEYS, *labels]].itertuples(index=False)
        return [[*_KEYS, *labels.values()], *([*row[:3], *map(shown, row[3:])] for row in cells)]

    def figure(self, summary: Summary, analysis: ConditionAnalysis) -> "Figure":
        from mcbench.plots.conditions import draw_conditions

        labels = _labels(analysis)
        return draw_conditions(analysis.cells, analysis.means, labels, summary["states"] or len(labels))

    def render(self, summary: Summary, analysis: ConditionAnalysis) -> Rendered:
        from mcbench.io.report import PagePart
        from mcbench.plots.page import encoded

        figure = self.figure(summary, analysis)
        files = {f"cells.{kind}": encoded(figure, kind) for kind in ("png", "pdf")}
        part = PagePart(self.title, self.text(summary), encoded(figure), self.table(summary, analysis))
        return Rendered([part], files)


def _labels(analysis: ConditionAnalysis) -> dict[str, str]:
    return {name: quantity_label(name) for name in analysis.means["quantity"].unique()}
