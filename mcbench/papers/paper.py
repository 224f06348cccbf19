"""What `reproduce` needs of a paper, and the simulations that papers are made of."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mcbench.analysis.per_step import Labelled, choose_classifier, fit_states
from mcbench.analysis.per_track import estimate_table
from mcbench.config.experiment import Experiment
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import Progress, choose_device
from mcbench.engine.drawing import simulate_tracks
from mcbench.engine.track_data import TrackData
from mcbench.estimators.registry import ESTIMATORS
from mcbench.sweeps.runners import Local
from mcbench.sweeps.spec import Spec
from mcbench.sweeps.table import run_spec

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Simulations:
    """`tracks` is the size of a paper's main data sets. Its smaller ones keep their proportion to it."""

    tracks: int
    seed: int
    device: str
    progress: Progress | None

    def spec(self, keys: Mapping[str, Any]) -> Spec:
        return Spec.read(keys, tracks=self.tracks, seed=self.seed)

    def sweep(self, keys: Mapping[str, Any]) -> pd.DataFrame:
        return run_spec(self.spec(keys), Local(self.device), progress=self.progress).table

    def simulate(self, experiment: Experiment, count: int) -> Tracks:
        return simulate_tracks(experiment, count, self.seed, choose_device(self.device))

    def estimate(self, tracks: Tracks, method: str) -> pd.DataFrame:
        return estimate_table(tracks, ESTIMATORS[method], choose_device(self.device))

    def classify(self, tracks: Tracks, method: str, **options: Any) -> Labelled:
        """Into two states."""
        data = TrackData(tracks, choose_device(self.device))
        return fit_states(data, choose_classifier(method, options, 2), 2, errors=False)


@dataclass(frozen=True)
class Paper:
    title: str
    tracks: int  # in a cell, by default
    compute: Callable[[Simulations], Tables]  # the numbers of each figure, and any `claims`
    draw: Callable[[Callable[[str], pd.DataFrame]], Iterator[tuple[str, Figure]]]  # from a reader of those tables
