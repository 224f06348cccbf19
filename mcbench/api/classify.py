"""`classify`: the states in given tracks."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis import state_summary
from mcbench.analysis.corrections import without_immobile, without_overlong
from mcbench.analysis.per_track import TrackFitter
from mcbench.analysis.saving import Out, Saver, saving
from mcbench.analysis.states import QUANTITIES, STATES, Labelled, check_count, fit_states
from mcbench.analysis.study import READING, Group, Sources, Study
from mcbench.config.parameters import FOCAL_DEPTH, IMMOBILE_RADIUS, MAP_PIXEL, OPTIONS, SEED
from mcbench.core.errors import Undetermined, require_known
from mcbench.core.fitting import Options
from mcbench.core.registry import CLASSIFIERS, ESTIMATORS, find_method
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import choose_device, together
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.io.tables import plain

NEEDS_EXPOSURE = "a wrong one moves a fast state's D by up to 70%"


class Classification:
    """`table` is the tracks' own with a `state` column, missing where there is no label, and `p_0`, `p_1`, …
    if the method gives probabilities.

    `states` has a row for each state: `diffusion` (µm²/s), `sigma` (µm), `occupancy` and `lifetime` (s), each
    with its `_se` if there are errors. `evidence` is the score of each number of states that was tried, if the
    method chose it. `warnings` says what the data leave open. `summary` is the content of summary.json,
    computed on first use.
    """

    def __init__(
        self, found: Labelled, columns: dict[str, Any], evidence: dict[int, float], summarise: Callable[[], Any]
    ) -> None:
        self.method, self.states, self.warnings = found.variant.method.name, found.states, found.warnings
        self.table, self.evidence, self._summarise = pd.DataFrame(columns, copy=False), evidence, summarise

    @cached_property
    def summary(self) -> dict[str, Any]:
        return plain(self._summarise())

    def __repr__(self) -> str:
        return f"<Classification: {len(self.table):,} positions in {len(self.states)} state(s) by {self.method}>"


def classify(
    source: Sources,
    method: Any = "switching",
    states: int | str = 2,
    *,
    out: Out = None,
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

    `source` is `Tracks`, a file or a DataFrame, or a list of them. `options` are the arguments of `read` and the
    classifier's own. `states="auto"` lets a method that can do so choose their number, and `errors=False` skips the
    standard errors. `out` gets states.csv, summary.json, and with the `report` the maps and report.html.
    Raises `Undetermined` if the data cannot support labels; the summary and the report then say why.
    """
    reading = {name: options.pop(name) for name in READING if name in options}
    variant, where, seed = _variant(method, options), choose_device(device), SEED.parse(seed)
    wanted = None if str(states).strip().lower() == "auto" else STATES.parse(states)
    check_count(variant, wanted or 2)
    lengths = (FOCAL_DEPTH, focal_depth), (IMMOBILE_RADIUS, immobile_radius), (MAP_PIXEL, map_pixel)
    depth, radius, pixel = (None if value is None else parameter.parse(value) for parameter, value in lengths)
    study = Study.of(source, reading, NEEDS_EXPOSURE)
    settings = {"verb": "classify", "method": variant.method.name, "states": wanted or "auto", "seed": seed}
    settings |= {name: getattr(variant.options, name) for name in variant.method.options}
    settings |= {"drop_immobile": drop_immobile or bool(radius), "immobile_radius": radius, "focal_depth": depth}
    settings |= {"errors": errors, "report": report, "method_digest": variant.method.digest or None}

    found: Classification | Undetermined
    with saving(out, study, settings, where, overwrite) as saver:
        try:
            study = replace(study, files=[*map(without_overlong, study.files)])
            study = _without_immobile(study, radius, where) if settings["drop_immobile"] else study
            found = _classify(study, variant, settings, where, saver)
        except Undetermined as reason:
            found = reason
            _save_refusal(saver, study, settings, reason)
        if saver and isinstance(found, Classification):
            files = saver.reports.of_classify(found.summary, study, found.table, saver.record, pixel) if report else {}
            files |= saver.reports.movies(found.table) if movie else {}
            saver.save({"states.csv": _rounded(found.table)}, found.summary, files)
    if isinstance(found, Undetermined):
        raise found
    return found


def _variant(method: Any, options: dict[str, Any]) -> Variant:
    chosen, given = find_method(method, CLASSIFIERS), {name: v for name, v in options.items() if v is not None}
    known = {name: OPTIONS[require_known(name, chosen.options, f"option of {chosen.name}:")] for name in given}
    return Variant(chosen, Options(**{known[name].name: known[name].parse(value) for name, value in given.items()}))


def _classify(
    study: Study, variant: Variant, settings: dict[str, Any], device: Any, saver: Saver | None
) -> Classification:
    """If it is to be saved, the summary's slow parts run beside the fit."""
    given = GivenTracks(study.groups[0].tracks, device)
    seed, errors, report = (settings[key] for key in ("seed", "errors", "report"))
    scores = variant.evidence(given.data) if settings["states"] == "auto" else {}
    count = max(scores, key=scores.__getitem__) if scores else settings["states"]
    fit = cache(lambda: fit_states(given, variant, count, errors))
    evidence = cache(lambda: state_summary.evidence(given, count, variant.options) if report else [])
    correctness = cache(lambda: state_summary.correctness(fit(), seed))
    if saver:
        together(correctness, evidence, lambda: report and saver.reports)

    pooled = fit()
    others = [_label_apart(group.tracks, pooled) for group in study.groups[1:]]
    files = [state_summary.fit_file(file, pooled, errors) for file in study.files if study.is_several]
    if errors and len(rows := study.of_pooled(files)) > 1:
        pooled = pooled._replace(states=state_summary.with_file_errors(pooled.states, rows))
    pooled = pooled._replace(warnings=(*study.warnings, *(w for _, more in others for w in more), *pooled.warnings))

    def summary() -> dict[str, Any]:
        found = state_summary.summarise(pooled, correctness() | {"evidence": evidence()}, settings["focal_depth"])
        found |= {"files": files, "warnings": [*pooled.warnings, *found["warnings"]]}
        return {"answer": "", **settings, **study.facts()} | found

    columns = study.stacked([pooled.columns(), *(each for each, _ in others)], lambda file: len(file.frame))
    return Classification(pooled, columns, scores, summary)


def _label_apart(tracks: Tracks, pooled: Labelled) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The columns of files that were filmed otherwise, labelled by a fit of their own if there is one."""
    try:
        found = fit_states(GivenTracks(tracks, pooled.given.device), pooled.variant, len(pooled.states), errors=False)
    except Undetermined as reason:
        return tracks.columns(), (f"The files with a dt of {tracks.dt:g} s, not pooled, have no labels. {reason}",)
    return found.columns(), ()


def _without_immobile(study: Study, radius: float | None, device: Any) -> Study:
    def filtered(group: Group) -> list[Tracks]:
        sigma = 0 if radius else TrackFitter(group.tracks, ESTIMATORS["pooled"], device, False).shared["sigma"]
        return [without_immobile(file, sigma, radius) for file in group.files]

    study, groups = study.each_group(filtered)
    return replace(study, files=[file for files in groups for file in files])


def _save_refusal(saver: Saver | None, study: Study, settings: dict[str, Any], reason: Undetermined) -> None:
    """The summary keeps its keys, with no numbers, and goes with the exception."""
    empty = dict.fromkeys([*(name + end for name in QUANTITIES for end in ("", "_se")), "expected_correctness"])
    reason.summary = plain({"answer": str(reason), **settings, **study.facts(), **empty, "warnings": study.warnings})
    if saver:
        page = saver.reports.of_refusal(reason.summary, study, saver.record) if settings["report"] else {}
        saver.save({}, reason.summary, page)


def _rounded(table: pd.DataFrame) -> dict[str, Any]:
    """Without the columns that repeat the settings."""
    kept = {name: values for name, values in table.items() if name != "exposure_s"}
    return kept | {name: np.round(values, 6) for name, values in kept.items() if name.startswith("p_")}
