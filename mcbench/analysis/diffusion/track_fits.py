"""The section with histograms of each track's own fit."""

from typing import TYPE_CHECKING

from mcbench.analysis.diffusion.analysis import DiffusionAnalysis
from mcbench.analysis.section import Findings, Section
from mcbench.io.summaries import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TrackFits(Section[DiffusionAnalysis]):
    title = "Each track's own fit"

    def compute(self, analysis: DiffusionAnalysis) -> Findings:
        return Findings({"histograms": analysis.estimates.summary["histograms"]})

    def is_shown(self, summary: Summary) -> bool:
        return summary["median_diffusion"] is not None

    def text(self, summary: Summary) -> str:
        dropped = f" The filter 10⁻⁴ < D·dt/σ² < 10⁴ left out {summary['histograms']['filtered']:,} tracks."
        return "Short tracks scatter widely, and often end at D = 0 or σ = 0." + dropped * summary["paper_filter"]

    def figure(self, summary: Summary, analysis: DiffusionAnalysis) -> "Figure":
        from mcbench.plots.report_figures import draw_histograms

        return draw_histograms(summary["histograms"])
