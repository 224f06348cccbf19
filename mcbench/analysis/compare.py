"""`compare`: differences between conditions, with the day and the cell as the units that were repeated."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis.classify import NEEDS_EXPOSURE
from mcbench.analysis.study import diffusion_summary
from mcbench.analysis.study.files import Study, checked_reading, facts
from mcbench.analysis.study.resampling import Days, contrast
from mcbench.analysis.study.saving import Out, saving
from mcbench.analysis.study.states import STATES, fit_states
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.errors import InputError, require_known
from mcbench.fitting import Options, Undetermined
from mcbench.io.sheet import SETTINGS, read_sheet
from mcbench.io.summaries import quantity_label
from mcbench.io.tables import plain
from mcbench.parameters import SEED
from mcbench.registry import CLASSIFIERS
from mcbench.tracks import Tracks

MAX_CONDITIONS = 50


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
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    **reading: Any,
) -> Comparison:
    """Fit each file of a sheet, and set each condition against the `reference`, by default the first.

    The quantities are D and σ or, with `states`, each state's D, occupancy and lifetime by `switching`.
    The sheet's own dt, exposure, pixel_size and unit take precedence over those in `reading`.
    """
    entries, reading, where, seed = read_sheet(sheet), checked_reading(reading), choose_device(device), SEED.parse(seed)
    count, conditions = None if states is None else STATES.parse(states), _conditions(entries, reference)
    readings = [reading | {name: entry[name] for name in SETTINGS if name in entry} for entry in entries]
    study = Study.of_each([entry["file"] for entry in entries], readings, NEEDS_EXPOSURE * bool(count))
    places = dict(zip(study.names, ({key: e[key] for key in ("condition", "day")} for e in entries), strict=True))
    settings = {"verb": "compare", "states": count, "reference": conditions[0], "seed": seed}

    with saving(out, study, settings | {"sheet": places}, where, overwrite, sheet) as saver:
        warnings = study.notes
        cells = pd.DataFrame(
            {"file": file.name, **places[file.name], **facts(file), **_measure(file, count, where, warnings)}
            for file in study.files
        )
        means, differences = _contrasts(cells, conditions, seed)
        summary = {"answer": _answer(differences), **settings, "differences": differences.to_dict("records")}
        summary |= {"means": means.to_dict("records"), "failed_files": [each._asdict() for each in study.failures]}
        summary = plain(summary | {"warnings": warnings + _doubts(cells, count)})
        if saver:
            from mcbench.analysis.study import reports

            files = reports.of_compare(summary, study, cells, means, saver.record) if report else {}
            saver.save({"cells.csv": dict(cells), "differences.csv": dict(differences)}, summary, files)
    return Comparison(cells, means, differences, summary)


def _conditions(entries: list[dict[str, Any]], reference: str | None) -> list[str]:
    """The reference comes first."""
    names = {entry["condition"].lower(): entry["condition"] for entry in entries}
    if not 2 <= len(names) <= MAX_CONDITIONS:
        raise InputError(f"A comparison takes 2 to {MAX_CONDITIONS} conditions, and the sheet has {len(names)}.")
    first = [] if reference is None else [names[require_known(reference, names, "condition")]]
    return list(dict.fromkeys([*first, *names.values()]))


def _measure(file: Tracks, count: int | None, device: Any, warnings: list[str]) -> dict[str, float]:
    names = [f"{name}_{state}" for name in ("diffusion", "occupancy", "lifetime") for state in range(count or 0)]
    found = dict.fromkeys(names or ("median_diffusion", "diffusion", "sigma"), np.nan)
    try:
        given = GivenTracks(file, device)
        if count:
            fit = fit_states(given, Variant(CLASSIFIERS["switching"], Options()), count, errors=False)
            warnings += [f"{file.name}: {warning}" for warning in fit.warnings]
            values = fit.states[["diffusion", "occupancy", "lifetime"]].where(np.isfinite).to_numpy().T.ravel()
            return dict(zip(names, values, strict=True))
        with suppress(Undetermined):
            found["median_diffusion"] = diffusion_summary.distribution(given)["track_quartiles"][1]
        common = diffusion_summary.common_fit(given)
        if not common.converged:
            raise Undetermined("The fit of one D and σ did not converge.")
        found |= {"diffusion": common.diffusion, "sigma": common.sigma}
    except Undetermined as reason:
        warnings.append(f"{file.name}: {reason}")
    return found


def _contrasts(cells: pd.DataFrame, conditions: list[str], seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    means, differences, (reference, *others) = [], [], conditions
    for quantity in _quantities(cells):
        found: dict[str, Days] = {}
        for (condition, day), values in cells.dropna(subset=quantity).groupby(["condition", "day"])[quantity]:
            found.setdefault(condition, {})[day] = values.to_numpy()
        for condition in filter(found.__contains__, conditions):
            row = {"quantity": quantity, "condition": condition}
            sizes = {"days": len(found[condition]), "cells": sum(map(len, found[condition].values()))}
            means.append(row | sizes | contrast([found[condition]], seed)._asdict())
            if condition in others and reference in found:
                difference = contrast([found[reference], found[condition]], seed)
                differences.append(row | {"reference": reference} | difference._asdict())
    if not differences:
        raise Undetermined(f"The data are too few: no file of {reference}, or none of another condition, was fitted.")
    return pd.DataFrame(means), pd.DataFrame(differences)


def _quantities(cells: pd.DataFrame) -> pd.Index:
    return cells.columns[cells.columns.get_loc("dims") + 1 :]


def _answer(differences: pd.DataFrame) -> str:
    clear = differences[(differences["low"] > 0) | (differences["high"] < 0)]
    parts = [
        f"In {row.condition}, {quantity_label(row.quantity).replace(': ', '’s ')} is {abs(row.value):.3g} "
        f"{'higher' if row.value > 0 else 'lower'} than in {row.reference} "
        f"(95% interval {row.low:.3g} to {row.high:.3g})."
        for row in clear.itertuples()
    ]
    if differences["se"].isna().all():
        return "With one cell in a condition, no difference can be told from the variation between cells."
    rest = "No other difference" if parts else "No difference"
    return " ".join(
        parts + [f"{rest} stands out from the variation between days and cells."] * (len(clear) < len(differences))
    )


def _doubts(cells: pd.DataFrame, count: int | None) -> list[str]:
    doubts = []
    if (cells.groupby("condition")["day"].nunique() == 1).any():
        doubts.append(
            "A condition has a single day, so its intervals resample cells alone. They leave out the variation "
            "between days, which is often the larger."
        )
    if len(cells[["dt", "exposure", "dims"]].round(5).drop_duplicates()) > 1:
        doubts.append("The files differ in dt, exposure or dims. Where motion is not free, that alone changes D.")
    if not count and cells["exposure"].isna().any():
        doubts.append("Without --exposure, σ is an upper limit that grows with D.")
    if missing := int(cells[_quantities(cells)].isna().any(axis=1).sum()):
        doubts.append(f"{missing} cell(s) lack a value, or have an endless lifetime, and are left out of that mean.")
    return doubts
