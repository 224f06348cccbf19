"""The section on how many states the data ask for, and whether they switch."""

from collections.abc import Sequence

import numpy as np

from mcbench.analysis.per_step import score_nearby_models
from mcbench.analysis.section import Findings, Section
from mcbench.analysis.states.analysis import StateAnalysis
from mcbench.core.errors import Undetermined
from mcbench.io.summaries import Rows, Summary

_DECISIVE = 5  # a lead in log-likelihood, after the penalty for parameters


class Evidence(Section[StateAnalysis]):
    """The Bayesian information criterion of nearby models, as a log-likelihood above one state's."""

    title = "How many states?"

    def compute(self, analysis: StateAnalysis) -> Findings:
        count, settings = analysis.count, analysis.settings
        try:
            scores = score_nearby_models(analysis.data, settings.classifier, count) if settings.report else {}
        except Undetermined:
            scores = {}
        models = [
            {"states": states, "switching": switches and states > 1, "score": score - scores[1, True]}
            for (states, switches), score in scores.items()
        ]
        doubt = (
            f"A model with {count + 1} states fits better. Any misfit of real data, such as confinement or a spread "
            f"of D, looks like another state, so try --states {count + 1} only if you expect one."
        )
        return Findings({"evidence": models}, [doubt] if lead(models, count, (count + 1, True)) > _DECISIVE else [])

    def is_shown(self, summary: Summary) -> bool:
        return bool(summary["evidence"])

    def text(self, summary: Summary) -> str:
        return (
            "Log-likelihood above one state's, less the Bayesian penalty for each parameter, on a sample of up to "
            "30,000 steps and without mislinks. A lead of 5 is decisive if the model holds. Real data nearly always "
            "favour one more state, since any misfit looks like one."
        )

    def table(self, summary: Summary, analysis: StateAnalysis) -> Rows:
        best, rows = max(model["score"] for model in summary["evidence"]), [["model", "score"]]
        for model in summary["evidence"]:
            kind = "switch" if model["switching"] else "never switch"
            name = "one state" if model["states"] == 1 else f"{model['states']} states that {kind}"
            rows.append([name, f"{model['score']:,.0f}" + " (best)" * (model["score"] == best)])
        return rows


def lead(models: Sequence[Summary], count: int, rival: tuple[int, bool]) -> float:
    """How far a rival, given as its states and whether they switch, is ahead of the fitted model of `count` states."""
    scores = {(model["states"], model["switching"]): model["score"] for model in models}
    return scores.get(rival, np.nan) - scores.get((count, count > 1), np.nan)
