"""The tracker's linking radius, and what it costs the fastest state."""

import numpy as np

from mcbench.analysis.corrections import linking_cost
from mcbench.analysis.screening import linking_radius
from mcbench.analysis.section import Findings, Section
from mcbench.analysis.states.analysis import StateAnalysis


class LinkingOfFastState(Section[StateAnalysis]):
    def compute(self, analysis: StateAnalysis) -> Findings:
        fastest, radius, warnings = analysis.pooled.states.iloc[0], linking_radius(analysis.tracks), []
        if radius and np.isfinite(fastest["diffusion"]):
            warnings.append(linking_cost(radius, fastest["diffusion"], fastest["sigma"], analysis.tracks, "state 0"))
        return Findings({"linking_radius": radius}, warnings)
