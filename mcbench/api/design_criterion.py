"""What `design` measures at each setting that it tries."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcbench.api.sweep import sweep
from mcbench.config.experiment import Experiment
from mcbench.core.errors import InputError, Undetermined
from mcbench.engine.devices import Place, choose_device
from mcbench.engine.simulated_data import SimulatedData
from mcbench.likelihood.common import fit_common
from mcbench.plugins.lookup import Methods
from mcbench.scoring.monte_carlo import Metric, columns, mean_of
from mcbench.sweeps.spec import Spec

MOST_POSITIONS = 4_000_000  # in a simulated data set

_SAMPLE_STEPS, _SAMPLES = 150_000, 8

Row = dict[str, Any]


@dataclass(frozen=True)
class Criterion:
    """Measures one setting at a time."""

    labels: bool
    methods: Methods
    seed: int
    device: str

    @property
    def metric(self) -> str:
        return "correctness" if self.labels else "rmse"

    def spec(self, experiment: Experiment, tracks: int) -> Spec:
        return Spec(methods=self.methods, experiment=experiment, tracks=tracks, seed=self.seed)

    def best_method(self, experiment: Experiment, tracks: int) -> Row:
        """A setting at which the method often has no answer gets no value."""
        table = sweep(self.spec(experiment, tracks), device=self.device).table
        table.loc[table["failed"] > (0.05 if self.labels else 0.5), [self.metric, f"{self.metric}_mcse"]] = np.nan
        best = table.sort_values(self.metric, ascending=not self.labels).iloc[0]
        shown = ("method", self.metric, f"{self.metric}_mcse", "ceiling", "ceiling_mcse", "failed")
        return {name: best[name] for name in shown if name in best}

    def common_error(self, experiment: Experiment, tracks: int) -> Row:
        """The relative standard error of one D from this many molecules, scaled from samples of a fixed size."""
        if experiment.motions:
            name = experiment.motions[0].parameters[0].name
            raise InputError(f"With {name}, one D for all tracks is biased however many there are. Plan without it.")
        loss = float(np.mean(experiment.by_state("bleaching")))
        size = max(100, round(_SAMPLE_STEPS / min(experiment.most_steps, 1 / (loss + 1e-9))))
        size, device, errors = min(size, 50 * MOST_POSITIONS // experiment.most_steps), choose_device(self.device), []
        for replicate in range(_SAMPLES):
            data = SimulatedData(experiment, size, self.seed, replicate, "float32", Place.whole(device))
            try:
                errors.append(fit_common(data).diffusion_se * math.sqrt(size / tracks))
            except Undetermined:
                return {"rmse": math.nan, "rmse_mcse": math.nan}
        mean = np.dot(experiment.states.start, experiment.diffusions) / max(experiment.diffusions)
        return columns({"rmse": Metric(*map(float, mean_of(np.array(errors) / mean)))})

    def reaches(self, row: Row, target: float) -> bool:
        return bool(row[self.metric] >= target if self.labels else row[self.metric] <= target)
