"""`compare`: differences between conditions, with the day and the cell as the units that were repeated."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.analysis.conditions.analysis import ConditionAnalysis, ConditionSettings
from mcbench.analysis.conditions.report import ConditionReport
from mcbench.analysis.per_step import choose_classifier
from mcbench.analysis.states.analysis import NEEDS_EXPOSURE, with_followable_tracks
from mcbench.api.studies import claim_folder, read_each, split_reading
from mcbench.config.arguments import COMPARE
from mcbench.core.errors import InputError, require_known
from mcbench.engine.devices import choose_device, interruptibly
from mcbench.io.readers.spots import listed
from mcbench.io.sheet import SETTINGS, read_sheet
from mcbench.plugins.lookup import Methods, renewed

MAX_CONDITIONS = 50


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found. Values are in µm and seconds.

    Attributes:
        cells: A row for each file, with its condition, its day, its counts and its fitted quantities.
        means: A row for each quantity and condition: `value`, `se`, and a 95% interval from `low` to `high`.
        differences: The same columns, for each condition less the reference. `basis` says what the interval rests on.
        summary: The content of summary.json.
    """

    cells: pd.DataFrame
    means: pd.DataFrame
    differences: pd.DataFrame
    summary: dict[str, Any]


def compare(
    sheet: str | PathLike[str] | pd.DataFrame,
    *,
    states: int | str | None = None,
    method: Methods = "switching",
    reference: str | None = None,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    device: str = "auto",
    overwrite: bool = False,
    **options: Any,
) -> Comparison:
    """Fit each file of a sheet by itself, and set each condition against a reference.

    Args:
        sheet: A table with a row for each cell: `file`, `condition` and `day`. Its columns `dt`, `exposure`,
            `pixel_size` and `unit` take precedence over the arguments of those names.
        states: Compare the D, occupancy and rate of leaving of this many states, instead of D and σ.
        method: The classifier that fits the states.
        reference: The condition that the others are set against. By default it is the sheet's first.
        out: A folder for cells.csv, differences.csv, summary.json, the plots and report.html.
        report: Whether to write the plots and report.html.
        device: `auto`, `cpu` or `gpu`.
        overwrite: Whether to replace a different run in `out`.
        **options: The classifier's own, such as `outliers`, and the arguments of `read`.

    Returns:
        The tables of cells, means and differences, and the summary.

    Raises:
        Undetermined: No file could be fitted.
    """
    reading, options = split_reading(COMPARE.check_keywords(options))
    count = COMPARE.parse("states", states)
    if count is None and (options or method != COMPARE.arguments["method"].default):
        raise InputError(f"{min(options, default='method')} applies to a comparison of states. Give --states too.")
    classifier = renewed(choose_classifier(method, options, count or 2), overwrite)
    chosen_device = choose_device(device)
    entries, unused = read_sheet(sheet)
    settings = ConditionSettings(_conditions(entries, reference), count, classifier, COMPARE.parse("report", report))

    readings = [reading | {name: entry[name] for name in SETTINGS if name in entry} for entry in entries]
    needs = (NEEDS_EXPOSURE, "--states") if count else ("", "")
    study = read_each([entry["file"] for entry in entries], readings, *needs)
    if isinstance(sheet, str | PathLike):
        study = replace(study, paths=[*study.paths, Path(sheet)])
    places = {
        name: {"condition": entry["condition"], "day": entry["day"]}
        for name, entry in zip(study.names, entries, strict=True)
    }
    notes = [f"These columns of the sheet are not used: {listed(unused)}."] if unused else []

    spec = settings.to_dict() | {"sheet": places}
    with claim_folder(out, study, readings, spec, chosen_device, overwrite) as folder:
        study = with_followable_tracks(study) if count else study
        analysis = interruptibly(ConditionAnalysis, study, places, notes, settings, chosen_device)
        outcome = ConditionReport(analysis)
        if folder:
            folder.save(outcome.files(folder.record))
    return Comparison(analysis.cells, analysis.means, analysis.differences, outcome.summary)


def _conditions(entries: list[dict[str, Any]], reference: str | None) -> list[str]:
    """The reference comes first."""
    names = {entry["condition"].lower(): entry["condition"] for entry in entries}
    if not 2 <= len(names) <= MAX_CONDITIONS:
        raise InputError(f"A comparison takes 2 to {MAX_CONDITIONS} conditions, and the sheet has {len(names)}.")
    first = [] if reference is None else [names[require_known(reference, names, "condition")]]
    return list(dict.fromkeys([*first, *names.values()]))
