"""A classifier fitted to a study: the pooled files' states, each file's own, and every position's label."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis.corrections import cut_at_long_gaps, without_immobile, without_overlong
from mcbench.analysis.once import computed_once
from mcbench.analysis.per_step import (
    QUANTITIES,
    STATE_COLUMNS,
    Labelled,
    fit_like,
    fit_states,
)
from mcbench.analysis.per_track import pooled_sigma
from mcbench.analysis.resampling import error_between_files
from mcbench.analysis.study import Study, facts
from mcbench.core.errors import Undetermined
from mcbench.core.methods import Classifier
from mcbench.core.tracks import Tracks
from mcbench.engine.labelling import score_state_counts
from mcbench.engine.track_data import TrackData

NEEDS_EXPOSURE = "a wrong one moves a fast state's D by up to 70%"


@dataclass(frozen=True)
class StateSettings:
    """The checked arguments of `classify`. Lengths are in µm."""

    classifier: Classifier
    states: int | str  # a number, or "auto"
    seed: int
    drop_immobile: bool
    immobile_radius: float | None
    focal_depth: float | None
    errors: bool
    report: bool
    map_pixel: float | None
    movie: bool

    @property
    def drops_immobile(self) -> bool:
        return self.drop_immobile or bool(self.immobile_radius)

    def to_dict(self) -> dict[str, Any]:
        """Those that change the numbers, as summary.json and run.json state them."""
        return {
            "verb": "classify",
            "method": self.classifier.name,
            "states": self.states,
            "seed": self.seed,
            **self.classifier.options,
            "drop_immobile": self.drops_immobile,
            "immobile_radius": self.immobile_radius,
            "focal_depth": self.focal_depth,
            "errors": self.errors,
            "report": self.report,
            "method_digest": self.classifier.digest or None,
        }


def with_followable_tracks(study: Study) -> Study:
    """The study without the gaps and the tracks that are too long to follow a state through."""
    return replace(study, files=[without_overlong(cut_at_long_gaps(file)) for file in study.files])


def without_immobile_tracks(study: Study, radius: float | None, device: Any) -> Study:
    """The study without the tracks that stay within `radius` µm, or else within what their group's σ explains."""
    files = []
    for group in study.groups:
        try:
            sigma = 0 if radius else pooled_sigma(group.tracks, device)
            files += [without_immobile(file, sigma, radius) for file in group.files]
        except Undetermined as reason:
            study = study.without(group, reason)
    return replace(study, files=files)


class StateAnalysis:
    """Each fit is made on first use, and raises `Undetermined` if the data cannot support labels.

    `count` is the number of states. If the classifier chose it, `evidence` has the score of each number that it tried.
    """

    def __init__(self, study: Study, settings: StateSettings, device: Any) -> None:
        self.study, self.settings, self.tracks = study, settings, study.pooled
        self.data = TrackData(self.tracks, device)
        self.evidence = score_state_counts(settings.classifier, self.data) if settings.states == "auto" else {}
        self.count = max(self.evidence, key=self.evidence.__getitem__) if self.evidence else int(settings.states)

    @computed_once
    def pooled(self) -> Labelled:
        """The fit to the pooled files, with their labels."""
        return fit_states(self.data, self.settings.classifier, self.count, self.settings.errors)

    @computed_once
    def file_fits(self) -> list[dict[str, Any]]:
        """Each file's own fit, if there are several: a list for each quantity, and a `note`."""
        pooled, files = self.pooled, self.study.files if self.study.is_several else []
        return [{"file": file.name, **facts(file), **self._fit_file(file, pooled)} for file in files]

    @computed_once
    def states(self) -> pd.DataFrame:
        """A row for each state. Each error is that between files, where that is the larger."""
        files = self.study.of_pooled(self.file_fits)
        if self.settings.errors and len(files) > 1:
            return _with_file_errors(self.pooled.states, files)
        return self.pooled.states

    @computed_once
    def table(self) -> pd.DataFrame:
        """A row for each position of every file."""
        tables = [self.pooled.columns(), *(columns for columns, _ in self._labelled_apart)]
        return pd.DataFrame(self.study.stacked(tables, per="position"), copy=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        """From reading and from the fits."""
        apart = (warning for _, warning in self._labelled_apart if warning)
        return (*self.study.warnings, *apart, *self.pooled.warnings)

    @computed_once
    def _labelled_apart(self) -> list[tuple[dict[str, Any], str]]:
        """The columns of each group that was filmed otherwise, labelled by a fit of its own, or else with a warning."""
        count, groups = len(self.pooled.states), []
        for tracks in (group.tracks for group in self.study.groups[1:]):
            try:
                labelled = fit_states(
                    TrackData(tracks, self.data.device), self.settings.classifier, count, errors=False
                )
                groups.append((labelled.columns(), ""))
            except Undetermined as reason:
                warning = f"The files with a dt of {tracks.dt:g} s, not pooled, have no labels. {reason}"
                groups.append((tracks.columns(), warning))
        return groups

    def _fit_file(self, file: Tracks, pooled: Labelled) -> dict[str, Any]:
        try:
            labelled = fit_like(file, pooled, self.settings.errors)
        except Undetermined as reason:
            return {name: [np.nan] * len(pooled.states) for name in QUANTITIES} | {"note": str(reason)}
        return labelled.states.to_dict("list") | {"note": " ".join(labelled.warnings)}


def _with_file_errors(states: pd.DataFrame, files: list[dict[str, Any]]) -> pd.DataFrame:
    """Lifetimes, which may be endless, go as rates."""
    states, steps = states.copy(), np.array([row["steps"] for row in files])
    for name in QUANTITIES:
        values = np.array([row[name] for row in files], float).T
        between = np.array(
            [error_between_files(each, steps) for each in (1 / values if name == "lifetime" else values)]
        )
        between *= states[name].where(np.isfinite) ** 2 if name == "lifetime" else 1
        states[f"{name}_se"] = np.fmax(states.get(f"{name}_se", np.nan), between)
    return states[list(STATE_COLUMNS)]
