"""The section on each state's fitted values, and the step lengths that they predict."""

from typing import TYPE_CHECKING

import numpy as np

from mcbench.analysis.corrections import molecule_shares
from mcbench.analysis.displacements import length_shares, step_lengths
from mcbench.analysis.per_step import STATE_COLUMNS
from mcbench.analysis.section import Findings, Section
from mcbench.analysis.states.analysis import StateAnalysis
from mcbench.analysis.study import facts
from mcbench.io.summaries import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FittedStates(Section[StateAnalysis]):
    title = "Do the states fit?"

    def compute(self, analysis: StateAnalysis) -> Findings:
        tracks, states, pooled = analysis.tracks, analysis.states, analysis.pooled
        entries = {name: states.get(name, np.full(len(states), np.nan)) for name in STATE_COLUMNS}
        entries["track_share"] = pooled.track_shares()
        if depth := analysis.settings.focal_depth:
            occupancy, diffusion = states["occupancy"].to_numpy(), states["diffusion"].to_numpy()
            entries["molecule_share"] = molecule_shares(occupancy, diffusion, tracks.dt, depth)
        entries |= {"rates": pooled.rates, "mislinks": pooled.mislinks}
        entries["labelled"] = np.count_nonzero(pooled.labels >= 0) / facts(tracks)["steps"]
        return Findings(entries | {"step_lengths": step_lengths(tracks)})

    def is_shown(self, summary: Summary) -> bool:
        return None not in summary["diffusion"]

    def text(self, summary: Summary) -> str:
        return "The measured steps beside those that the fitted states predict."

    def figure(self, summary: Summary, analysis: StateAnalysis) -> "Figure":
        from mcbench.plots.report_figures import draw_state_lengths

        tracks, lengths = analysis.tracks, summary["step_lengths"]
        diffusion, sigma, occupancy = (np.array(summary[name], float) for name in ("diffusion", "sigma", "occupancy"))
        states = zip(occupancy, diffusion, sigma, strict=True)
        shares = [share * length_shares(speed, error, tracks, lengths["edges"]) for share, speed, error in states]
        return draw_state_lengths(lengths, shares)
