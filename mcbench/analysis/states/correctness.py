"""The share of right labels to expect, if the fitted model holds."""

from contextlib import suppress

import numpy as np

from mcbench.analysis.expected import expected_correctness
from mcbench.analysis.per_step import whole_model
from mcbench.analysis.section import Findings, Section
from mcbench.analysis.states.analysis import StateAnalysis
from mcbench.core.errors import Undetermined


class ExpectedCorrectness(Section[StateAnalysis]):
    def compute(self, analysis: StateAnalysis) -> Findings:
        pooled, share, error = analysis.pooled, np.nan, np.nan
        if len(pooled.states) > 1:
            with suppress(Undetermined):
                truth, seed = whole_model(pooled), analysis.settings.seed
                share, error = expected_correctness(pooled.data, pooled.classifier, pooled.fit, truth, seed)
        return Findings({"expected_correctness": share, "expected_correctness_mcse": error})
