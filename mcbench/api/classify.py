"""`classify`: the diffusion states in tracks."""

from os import PathLike
from typing import Any

import pandas as pd

from mcbench.analysis.per_step import choose_classifier
from mcbench.analysis.states.analysis import (
    NEEDS_EXPOSURE,
    StateAnalysis,
    StateSettings,
    with_followable_tracks,
    without_immobile_tracks,
)
from mcbench.analysis.states.report import RefusalReport, StateReport
from mcbench.api.studies import Sources, claim_folder, read_study, split_reading
from mcbench.config.arguments import CLASSIFY
from mcbench.core.errors import Undetermined
from mcbench.engine.devices import choose_device, interruptibly
from mcbench.plugins.lookup import Methods, renewed


class Classification:
    """What `classify` found.

    Attributes:
        method: The classifier's name.
        table: The tracks' own table with a `state` column, missing where there is no label, and `p_0`, `p_1`, … if
            the classifier gives probabilities. With several files there is a `file` column too.
        states: A row for each state, fastest first: `diffusion` (µm²/s), `sigma` (µm), `occupancy` (share of steps)
            and `lifetime` (s), each with its `_se` if there are errors.
        evidence: The score of each number of states that was tried, if the classifier chose it.
        warnings: What was left out on reading, and what the data leave open.
    """

    def __init__(self, report: StateReport) -> None:
        analysis, self._report = report.analysis, report
        self.method: str = analysis.settings.classifier.name
        self.table: pd.DataFrame = analysis.table
        self.states: pd.DataFrame = analysis.states
        self.evidence: dict[int, float] = analysis.evidence
        self.warnings: tuple[str, ...] = analysis.warnings

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json, computed on first use."""
        return self._report.summary

    def __repr__(self) -> str:
        return f"<Classification: {len(self.table):,} positions in {len(self.states)} state(s) by {self.method}>"


def classify(
    source: Sources,
    method: Methods = "switching",
    states: int | str = 2,
    *,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    movie: bool = False,
    map_pixel: float | str | None = None,
    drop_immobile: bool = False,
    immobile_radius: float | str | None = None,
    focal_depth: float | str | None = None,
    errors: bool = True,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    **options: Any,
) -> Classification:
    """Label each position with the state of the step that leaves it, in float64.

    Args:
        source: `Tracks`, a file or a DataFrame, or a list of them.
        method: A classifier's name, `file.py:function` or a function.
        states: The number of states, or `auto` to let a classifier that can do so choose it.
        out: A folder for states.csv, summary.json, the maps and report.html.
        report: Whether to weigh other numbers of states, and to write the maps and report.html.
        movie: Whether to write the states as a GIF too.
        map_pixel: The side of the maps' pixels in µm. By default it suits the data.
        drop_immobile: Whether to leave out tracks that move no more than σ explains.
        immobile_radius: Leave out tracks whose radius of gyration is under this, in µm, instead.
        focal_depth: The depth in µm within which molecules are seen, to correct shares for defocus.
        errors: Whether to give the fitted values their standard errors.
        seed: Of the simulation that gives the correctness to expect.
        device: `auto`, `cpu` or `gpu`.
        overwrite: Whether to replace a different run in `out`.
        **options: The classifier's own, such as `segment` or `outliers`, and the arguments of `read`.

    Returns:
        The labelled table, each state's fitted values, and the summary.

    Raises:
        Undetermined: The data cannot support labels. Its `summary`, and the files in `out`, say why.
    """
    reading, options = split_reading(CLASSIFY.check_keywords(options))
    count = CLASSIFY.parse("states", states)
    settings = StateSettings(
        renewed(choose_classifier(method, options, 2 if count == "auto" else count), overwrite),
        count,
        **CLASSIFY.parse_all(seed=seed, drop_immobile=drop_immobile, immobile_radius=immobile_radius, errors=errors),
        **CLASSIFY.parse_all(focal_depth=focal_depth, report=report, map_pixel=map_pixel, movie=movie),
    )
    chosen_device = choose_device(device)
    study = read_study(source, reading, NEEDS_EXPOSURE, "classify")
    with claim_folder(out, study, [reading], settings.to_dict(), chosen_device, overwrite) as folder:
        try:
            study = with_followable_tracks(study)
            if settings.drops_immobile:
                study = interruptibly(without_immobile_tracks, study, settings.immobile_radius, chosen_device)
            outcome = StateReport(interruptibly(StateAnalysis, study, settings, chosen_device))
            if folder:
                folder.save(outcome.files(folder.record))
            return interruptibly(Classification, outcome)
        except Undetermined as reason:
            refusal = RefusalReport(reason, study, settings)
            reason.summary = refusal.summary
            if folder:
                folder.save(refusal.files(folder.record))
            raise
