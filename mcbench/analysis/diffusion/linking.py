"""The tracker's linking radius, and what it costs the one D of all steps."""

from contextlib import suppress

import numpy as np

from mcbench.analysis.corrections import linking_cost
from mcbench.analysis.diffusion.analysis import DiffusionAnalysis
from mcbench.analysis.screening import linking_radius
from mcbench.analysis.section import Findings, Section
from mcbench.core.errors import Undetermined


class LinkingOfMolecules(Section[DiffusionAnalysis]):
    def compute(self, analysis: DiffusionAnalysis) -> Findings:
        radius, warnings = linking_radius(analysis.tracks), []
        with suppress(Undetermined):
            if radius and (common := analysis.common).diffusion > 0:
                # Only the whole of one population has the step lengths that the correction assumes.
                diffusion, sigma = (common.diffusion, common.sigma) if _is_uniform(analysis) else (np.nan, np.nan)
                warnings.append(linking_cost(radius, diffusion, sigma, analysis.tracks, "the molecules"))
        return Findings({"linking_radius": radius}, warnings)


def _is_uniform(analysis: DiffusionAnalysis) -> bool:
    try:
        return not analysis.goodness.table.loc["mixture", "size"] > 0.01
    except Undetermined:
        return False
