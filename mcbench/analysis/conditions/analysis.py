"""Each cell's fit, each condition's mean, and its difference from the reference."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis.one_state import common_fit
from mcbench.analysis.per_step import fit_states
from mcbench.analysis.population import diffusion_distribution
from mcbench.analysis.resampling import Days, Interval, difference, mean_of
from mcbench.analysis.study import Study, facts
from mcbench.core.errors import Undetermined
from mcbench.core.methods import Classifier
from mcbench.core.tracks import Tracks
from mcbench.engine.track_data import TrackData


@dataclass(frozen=True)
class ConditionSettings:
    """The checked arguments of `compare`. The `classifier` is used only if there are `states`."""

    conditions: list[str]  # the reference first
    states: int | None
    classifier: Classifier
    report: bool

    @property
    def quantities(self) -> list[str]:
        """Lifetimes are compared as rates, since they may be endless."""
        if self.states is None:
            return ["median_diffusion", "diffusion", "sigma"]
        return [f"{name}_{state}" for name in ("diffusion", "occupancy", "leaving") for state in range(self.states)]

    def to_dict(self) -> dict[str, Any]:
        """As summary.json and run.json state them."""
        settings = {"verb": "compare", "states": self.states, "reference": self.conditions[0], "report": self.report}
        if self.states is None:
            return settings
        method = self.classifier
        return settings | {"method": method.name, **method.options, "method_digest": method.digest or None}


class ConditionAnalysis:
    """`places` has each file's `condition` and `day`, and `notes` are warnings from reading the sheet."""

    def __init__(
        self,
        study: Study,
        places: Mapping[str, Mapping[str, str]],
        notes: Sequence[str],
        settings: ConditionSettings,
        device: Any,
    ) -> None:
        self.study, self.settings, self.warnings = study, settings, [*study.notes, *notes]
        rows = []
        for file in study.files:
            values, warnings = _measure(file, settings, device)
            rows.append({"file": file.name, **places[file.name], **facts(file), **values})
            self.warnings += warnings
        self.cells = pd.DataFrame(rows)
        self.means, self.differences = _contrasts(self.cells, settings.quantities, settings.conditions)


def _measure(file: Tracks, settings: ConditionSettings, device: Any) -> tuple[dict[str, float], list[str]]:
    """One cell's quantities, with NaN for those that it is too small for, and its warnings."""
    values = dict.fromkeys(settings.quantities, np.nan)
    try:
        data = TrackData(file, device)
        if settings.states:
            labelled = fit_states(data, settings.classifier, settings.states, errors=False)
            for name, column in labelled.states.assign(leaving=1 / labelled.states["lifetime"]).items():
                values |= {f"{name}_{state}": value for state, value in enumerate(column)}
            return values, [f"{file.name}: {warning}" for warning in labelled.warnings]
        with suppress(Undetermined):
            values["median_diffusion"] = diffusion_distribution(data)["track_quartiles"][1]
        common = common_fit(data)
        if not common.converged:
            raise Undetermined("The fit of one D and σ did not converge.")
        return values | {"diffusion": common.diffusion, "sigma": common.sigma}, []
    except Undetermined as reason:
        return values, [f"{file.name} is left out: {reason}"]


def _contrasts(cells: pd.DataFrame, quantities: list[str], conditions: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every comparison has a row, also one that could not be made."""
    means, differences, reference = [], [], conditions[0]
    for quantity in quantities:
        by_condition: dict[str, Days] = {condition: {} for condition in conditions}
        for (condition, day), values in cells.dropna(subset=quantity).groupby(["condition", "day"])[quantity]:
            by_condition[condition][day] = values.to_numpy()
        for condition, days in by_condition.items():
            row = {"quantity": quantity, "condition": condition}
            if days:
                means.append(row | {"days": len(days), "cells": sum(map(len, days.values()))} | mean_of(days)._asdict())
            if condition != reference:
                change = difference(by_condition[reference], days) if days and by_condition[reference] else Interval()
                differences.append(row | {"reference": reference} | change._asdict())
    if not means:
        raise Undetermined("The data are too few: no file could be fitted.")
    return pd.DataFrame(means), pd.DataFrame(differences)
