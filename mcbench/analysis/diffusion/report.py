"""The report of `estimate`: its sections, and the answer that leads it."""

from typing import Any

import numpy as np

from mcbench.analysis.diffusion.analysis import NO_FIT, DiffusionAnalysis
from mcbench.analysis.diffusion.distribution import Distribution
from mcbench.analysis.diffusion.estimates import TrackEstimates
from mcbench.analysis.diffusion.linking import LinkingOfMolecules
from mcbench.analysis.diffusion.one_diffusion import OneDiffusion
from mcbench.analysis.diffusion.precision import ExpectedPrecision
from mcbench.analysis.diffusion.track_fits import TrackFits
from mcbench.analysis.each_file import EachFile
from mcbench.analysis.report import ABOUT_ERRORS, Report, by_method
from mcbench.core.tracks import Tracks
from mcbench.io.folder import Content
from mcbench.io.summaries import Rows, Summary, diffusion_rows, resolved, shown


class DiffusionReport(Report[DiffusionAnalysis]):
    topic = "Diffusion"
    sections = (
        Distribution(),
        TrackFits(),
        OneDiffusion(),
        ExpectedPrecision(),
        EachFile("diffusion", "sigma"),
        LinkingOfMolecules(),
    )

    def __init__(self, estimates: TrackEstimates) -> None:
        super().__init__(DiffusionAnalysis(estimates), estimates.study, has_page=True)

    def summarise(self) -> dict[str, Any]:
        estimates = self.analysis.estimates
        if not self.analysis.has_steps:
            return estimates.summary | NO_FIT | {"answer": "The data are too few: no track has a step."}
        entries, warnings = self.compute_sections()
        answer = _answer(entries, self.analysis.tracks)
        if "quantities" in estimates.summary:  # the method fits a motion that the sections leave out
            answer = f"{estimates.summary['answer']} Free diffusion alone would give the following. {answer}"
        return {
            **estimates.summary,
            **entries,
            "answer": answer,
            "warnings": estimates.warnings + sorted(set(warnings)),
        }

    def leading_table(self) -> Rows:
        return diffusion_rows(self.summary)

    def method(self) -> list[str]:
        return [
            f"Each track was fitted in double precision {by_method(self.summary['method'])}. The results for the data "
            "set use the exact likelihood of free diffusion with localisation error, gaps and motion blur. The "
            "distribution of D is the one that makes all the tracks likeliest together, with each track's own "
            "uncertainty and σ integrated out. One D and σ for all steps maximise the summed likelihood.",
            ABOUT_ERRORS,
        ]

    def data_files(self) -> dict[str, Content]:
        return {"tracks.csv": dict(self.analysis.estimates.table)}


def _answer(entries: Summary, tracks: Tracks) -> str:
    parts = []
    if shares := entries["population"]:
        (low, middle, high), by_step = shares["track_quartiles"], shares["step_quartiles"][1]
        low, middle, high, by_step = (resolved(each, shares) for each in (low, middle, high, by_step))
        parts.append(
            f"The median D of the tracks is {middle} µm²/s, with quartiles of {low} and {high}. "
            f"Counted by steps, the median is {by_step}."
        )
    if np.isnan(entries["diffusion"]):
        return " ".join(parts) or "The data are too few for a D: no moving track has two steps."
    limit = "at most " if tracks.exposure is None else ""
    sigma = f" with σ {limit or '= '}{shown(1000 * entries['sigma'], 1000 * entries['sigma_se'])} nm"
    diffusion = shown(entries["diffusion"], entries["diffusion_se"])
    parts.append(f"One D for all the steps is {diffusion} µm²/s{sigma * (tracks.errors is None)}.")
    if (expected := entries["expected_precision"]) and expected["rmse"] > 0:
        parts.append(f"At those values, one track's own D is off by {expected['rmse']:.0%} (rmse).")
    if entries["goodness_of_fit"]:
        parts.append(entries["goodness_of_fit"]["verdict"])
    return " ".join(parts)
