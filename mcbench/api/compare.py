"""`compare`: differences between conditions, with the day and the cell as the units that were repeated."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis import diffusion_summary
from mcbench.analysis.resampling import Days, Interval, difference, mean_of
from mcbench.analysis.saving import Out, saving
from mcbench.analysis.states import fit_states
from mcbench.analysis.study import Study, checked_reading, facts
from mcbench.api.classify import NEEDS_EXPOSURE
from mcbench.config.parameters import Parameter
from mcbench.core.errors import InputError, Undetermined, require_known
from mcbench.core.fitting import MAX_CLASSES, Options
from mcbench.core.registry import CLASSIFIERS
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.io.readers.spots import listed
from mcbench.io.sheet import SETTINGS, read_sheet
from mcbench.io.summaries import quantity_label
from mcbench.io.tables import plain

MAX_CONDITIONS = 50
_STATES = Parameter("states", "States to compare", 2, MAX_CLASSES, whole=True)


@dataclass(frozen=True, eq=False)
class Comparison:
    """`cells` has a row for each file. `means` and `differences` have one for each quantity and condition, with its
    `value`, `se` and 95% interval from `low` to `high`.
    """

    cells: pd.DataFrame
    means: pd.DataFrame
    differences: pd.DataFrame
    summary: dict[str, Any]


def compare(
    sheet: Any,
    *,
    states: int | str | None = None,
    reference: str | None = None,
    out: Out = None,
    report: bool = True,
    device: str = "auto",
    overwrite: bool = False,
    **reading: Any,
) -> Comparison:
    """Fit each file of a sheet, and set each condition against the `reference`, by default the first.

    The quantities are D and σ or, with `states`, each state's D, occupancy and rate of leaving by `switching`.
    The sheet's own dt, exposure, pixel_size and unit take precedence over those in `reading`.
    """
    (entries, unused), reading, where = read_sheet(sheet), checked_reading(reading), choose_device(device)
    count, conditions = None if states is None else _STATES.parse(states), _conditions(entries, reference)
    readings = [reading | {name: entry[name] for name in SETTINGS if name in entry} for entry in entries]
    study = Study.of_each([entry["file"] for entry in entries], readings, NEEDS_EXPOSURE if count else "")
    places = dict(zip(study.names, ({key: e[key] for key in ("condition", "day")} for e in entries), strict=True))
    settings = {"verb": "compare", "states": count, "reference": conditions[0], "report": report}

    with saving(out, study, settings | {"sheet": places}, where, overwrite, sheet) as saver:
        warnings = study.notes + [f"These columns of the sheet are not used: {listed(unused)}."] * bool(unused)
        cells = pd.DataFrame(
            {"file": file.name, **places[file.name], **facts(file), **_measure(file, count, where, warnings)}
            for file in study.files
        )
        means, differences = _contrasts(cells, _quantities(count), conditions)
        summary = {"answer": _answer(differences), **settings, "differences": differences.to_dict("records")}
        summary |= {"means": means.to_dict("records"), "failed_files": [each._asdict() for each in study.failures]}
        summary = plain(summary | {"warnings": warnings + _doubts(cells, differences, count)})
        if saver:
            files = saver.reports.of_compare(summary, study, cells, means, saver.record) if report else {}
            saver.save({"cells.csv": dict(cells), "differences.csv": dict(differences)}, summary, files)
    return Comparison(cells, means, differences, summary)


def _conditions(entries: list[dict[str, Any]], reference: str | None) -> list[str]:
    """The reference comes first."""
    names = {entry["condition"].lower(): entry["condition"] for entry in entries}
    if not 2 <= len(names) <= MAX_CONDITIONS:
        raise InputError(f"A comparison takes 2 to {MAX_CONDITIONS} conditions, and the sheet has {len(names)}.")
    first = [] if reference is None else [names[require_known(reference, names, "condition")]]
    return list(dict.fromkeys([*first, *names.values()]))


def _quantities(count: int | None) -> list[str]:
    """Lifetimes are compared as rates, since they may be endless."""
    if count is None:
        return ["median_diffusion", "diffusion", "sigma"]
    return [f"{name}_{state}" for name in ("diffusion", "occupancy", "leaving") for state in range(count)]


def _measure(file: Tracks, count: int | None, device: Any, warnings: list[str]) -> dict[str, float]:
    found = dict.fromkeys(_quantities(count), np.nan)
    try:
        given = GivenTracks(file, device)
        if count:
            fit = fit_states(given, Variant(CLASSIFIERS["switching"], Options()), count, errors=False)
            warnings += [f"{file.name}: {warning}" for warning in fit.warnings]
            states = fit.states.assign(leaving=1 / fit.states["lifetime"])
            return found | {f"{name}_{j}": value for name, values in states.items() for j, value in enumerate(values)}
        with suppress(Undetermined):
            found["median_diffusion"] = diffusion_summary.distribution(given)["track_quartiles"][1]
        common = diffusion_summary.common_fit(given)
        if not common.converged:
            raise Undetermined("The fit of one D and σ did not converge.")
        found |= {"diffusion": common.diffusion, "sigma": common.sigma}
    except Undetermined as reason:
        warnings.append(f"{file.name} is left out: {reason}")
    return found


def _contrasts(cells: pd.DataFrame, quantities: list[str], conditions: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every comparison has a row, also one that could not be made."""
    means, differences, reference = [], [], conditions[0]
    for quantity in quantities:
        found: dict[str, Days] = {condition: {} for condition in conditions}
        for (condition, day), values in cells.dropna(subset=quantity).groupby(["condition", "day"])[quantity]:
            found[condition][day] = values.to_numpy()
        for condition, days in found.items():
            row = {"quantity": quantity, "condition": condition}
            if days:
                means.append(row | {"days": len(days), "cells": sum(map(len, days.values()))} | mean_of(days)._asdict())
            if condition != reference:
                change = difference(found[reference], days) if days and found[reference] else Interval()
                differences.append(row | {"reference": reference} | change._asdict())
    if not means:
        raise Undetermined("The data are too few: no file could be fitted.")
    return pd.DataFrame(means), pd.DataFrame(differences)


def _answer(differences: pd.DataFrame) -> str:
    is_clear, untested = (differences["low"] > 0) | (differences["high"] < 0), differences["se"].isna()
    parts = [
        f"In {row.condition}, {quantity_label(row.quantity).replace(': ', '’s ')} is {abs(row.value):.3g} "
        f"{'higher' if row.value > 0 else 'lower'} than in {row.reference} "
        f"(95% interval {row.low:.3g} to {row.high:.3g})."
        for row in differences[is_clear].itertuples()
    ]
    if not (is_clear | untested).all():
        parts.append(f"{'No other' if parts else 'No'} difference that was tested stands out from the scatter.")
    if untested.any():
        names = listed(differences["condition"][untested].unique())
        parts.append(
            f"Not tested, or not in full: {names}. That takes two days, or one shared day with two cells each."
        )
    return " ".join(parts)


def _doubts(cells: pd.DataFrame, differences: pd.DataFrame, count: int | None) -> list[str]:
    doubts = []
    if len(names := differences["condition"][differences["basis"] == "cells"].unique()):
        doubts.append(
            f"{listed(names)}: compared on one day, so the intervals rest on cells alone. They leave out how the "
            "effect varies between days."
        )
    if len(cells[["dt", "exposure", "dims"]].round(5).drop_duplicates()) > 1:
        doubts.append("The files differ in dt, exposure or dims. Where motion is not free, that alone changes D.")
    if not count and cells["exposure"].isna().any():
        doubts.append("Without --exposure, σ is an upper limit that grows with D.")
    return doubts
