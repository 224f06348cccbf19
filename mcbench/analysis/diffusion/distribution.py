"""The section on the distribution of D over the tracks."""

from typing import TYPE_CHECKING

from mcbench.analysis.diffusion.analysis import DiffusionAnalysis
from mcbench.analysis.population import diffusion_distribution
from mcbench.analysis.section import Findings, Section
from mcbench.core.errors import Undetermined
from mcbench.io.summaries import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Distribution(Section[DiffusionAnalysis]):
    title = "Distribution of D"

    def compute(self, analysis: DiffusionAnalysis) -> Findings:
        try:
            return Findings({"population": diffusion_distribution(analysis.data, analysis.settings.focal_depth)})
        except Undetermined as reason:
            return Findings({"population": None}, [str(reason)])

    def is_shown(self, summary: Summary) -> bool:
        return bool(summary.get("population"))

    def text(self, summary: Summary) -> str:
        return (
            "With the scatter of short tracks' fits taken out. Fast molecules give many short tracks and slow ones "
            "few long ones, so the shares by track and by step differ."
        )

    def figure(self, summary: Summary, analysis: DiffusionAnalysis) -> "Figure":
        from mcbench.plots.report_figures import draw_population

        return draw_population(summary["population"])
