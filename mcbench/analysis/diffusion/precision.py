"""The section on the error to expect of one track's D."""

from typing import TYPE_CHECKING

from mcbench.analysis.diffusion.analysis import DiffusionAnalysis
from mcbench.analysis.expected import expected_precision
from mcbench.analysis.section import Findings, Section
from mcbench.core.errors import Undetermined
from mcbench.core.methods import Fitting
from mcbench.io.summaries import Summary, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ExpectedPrecision(Section[DiffusionAnalysis]):
    title = "Precision to expect"

    def compute(self, analysis: DiffusionAnalysis) -> Findings:
        fitter, expected = analysis.estimates.fitter, None
        try:
            common = analysis.common
            can_fit = common.diffusion > 0 and analysis.data.census.longest >= fitter.method.min_steps
            # A method that leans on the other tracks would win trivially where all have one D.
            if can_fit and fitter.method.fitting is not Fitting.ALWAYS:
                seed = analysis.settings.seed
                expected = expected_precision(fitter, analysis.tracks, common.diffusion, common.sigma, seed)
        except Undetermined as reason:
            return Findings({"expected_precision": None}, [str(reason)])
        return Findings({"expected_precision": expected})

    def is_shown(self, summary: Summary) -> bool:
        return bool(summary.get("expected_precision"))

    def text(self, summary: Summary) -> str:
        expected = summary["expected_precision"]
        return (
            "Simulated at the one D and σ above, with these tracks' own lengths and gaps. Over all of them the rmse "
            f"is {shown(expected['rmse'], expected['rmse_mcse'])} of D, and the bias "
            f"{shown(expected['bias'], expected['bias_mcse'])}. Bars are Monte Carlo errors."
        )

    def figure(self, summary: Summary, analysis: DiffusionAnalysis) -> "Figure":
        from mcbench.plots.report_figures import draw_precision

        return draw_precision(summary["expected_precision"]["by_length"])
