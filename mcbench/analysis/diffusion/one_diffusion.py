"""The section on one D and σ for all steps, and whether they describe the data."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from mcbench.analysis.diffusion.analysis import NO_FIT, DiffusionAnalysis
from mcbench.analysis.displacements import length_shares, msd_curve, step_lengths, step_variance
from mcbench.analysis.section import Findings, Section
from mcbench.core.errors import Undetermined
from mcbench.io.summaries import Rows, Summary, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEPARTURES = {
    "drift": "drift (µm/s)",
    "memory": "correlation of steps 2 to 8 apart",
    "mixture": "squared relative spread of the step variance",
}


class OneDiffusion(Section[DiffusionAnalysis]):
    title = "Does one D fit?"

    def compute(self, analysis: DiffusionAnalysis) -> Findings:
        tracks, warnings = analysis.tracks, []
        entries: dict[str, Any] = {**NO_FIT, "x": np.nan, "goodness_of_fit": None}
        try:
            goodness = analysis.goodness
            entries["goodness_of_fit"] = asdict(goodness) | {"table": goodness.table.to_dict("index")}
        except Undetermined as reason:
            warnings.append(str(reason))
        try:
            fit = analysis.common_with_file_errors()
            entries |= {name: getattr(fit, name) for name in NO_FIT}
            entries["x"] = fit.sigma**2 / (fit.diffusion * tracks.dt) if fit.diffusion else np.nan
            if not fit.converged:
                warnings.append("The fit of one D and σ did not converge.")
        except Undetermined as reason:
            warnings.append(str(reason))
        return Findings(entries | {"msd": msd_curve(tracks), "step_lengths": step_lengths(tracks)}, warnings)

    def is_shown(self, summary: Summary) -> bool:
        return summary["diffusion"] is not None

    def text(self, summary: Summary) -> str:
        return (
            "Enough data reject any model, so judge by the size of the misfit. An MSD that bends down means "
            "confinement, or that fast molecules are lost first."
        )

    def table(self, summary: Summary, analysis: DiffusionAnalysis) -> Rows:
        if not summary["goodness_of_fit"]:
            return []
        rows = [["departure", "size", "p"]]
        for name, row in summary["goodness_of_fit"]["table"].items():
            p_value = f"{row['p_value']:.2g}" if row["p_value"] >= 1e-6 else "under 10⁻⁶"
            rows.append([_DEPARTURES[name], shown(row["size"], row["size_se"]), p_value])
        return rows

    def figure(self, summary: Summary, analysis: DiffusionAnalysis) -> "Figure":
        from mcbench.plots.report_figures import draw_misfit

        tracks, msd, lengths = analysis.tracks, summary["msd"], summary["step_lengths"]
        diffusion, sigma = (np.array(summary[name], float) for name in ("diffusion", "sigma"))
        model_msd = tracks.dims * step_variance(diffusion, sigma, tracks, np.array(msd["lag_s"]))
        model_shares = length_shares(diffusion, sigma, tracks, lengths["edges"])
        return draw_misfit(msd, model_msd, lengths, model_shares)
