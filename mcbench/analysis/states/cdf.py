"""The section on the fit of populations to the distribution of squared displacements."""

from typing import TYPE_CHECKING

from mcbench.analysis.per_step import cdf_fit
from mcbench.analysis.section import Findings, Section
from mcbench.analysis.states.analysis import StateAnalysis
from mcbench.core.errors import Undetermined
from mcbench.io.summaries import Rows, Summary, state_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CdfCheck(Section[StateAnalysis]):
    title = "The CDF fit"

    def compute(self, analysis: StateAnalysis) -> Findings:
        # The classifier starts from this same fit, so waiting for it spares a second one.
        count = len(analysis.pooled.states)
        try:
            fit = cdf_fit(analysis.data, count)
        except Undetermined as reason:
            return Findings({"cdf": None}, [str(reason)])
        return Findings({"cdf": fit.states.to_dict("list") | {"curves": fit.table.to_dict("list")}})

    def is_shown(self, summary: Summary) -> bool:
        return bool(summary["cdf"])

    def text(self, summary: Summary) -> str:
        return "A check that ignores the order of the steps. It is far less precise than a fit to whole tracks."

    def table(self, summary: Summary, analysis: StateAnalysis) -> Rows:
        return state_rows(summary["cdf"])

    def figure(self, summary: Summary, analysis: StateAnalysis) -> "Figure":
        from mcbench.plots.report_figures import draw_cdf

        return draw_cdf(summary["cdf"]["curves"])
