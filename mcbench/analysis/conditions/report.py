"""The report of `compare`: its sections, and the answer that leads it."""

from typing import Any

import pandas as pd

from mcbench.analysis.conditions.analysis import ConditionAnalysis
from mcbench.analysis.conditions.every_cell import EveryCell
from mcbench.analysis.report import Report
from mcbench.io.folder import Content
from mcbench.io.readers.spots import listed
from mcbench.io.summaries import Rows, difference_rows, quantity_label


class ConditionReport(Report[ConditionAnalysis]):
    topic = "Conditions"
    sections = (EveryCell(),)

    def __init__(self, analysis: ConditionAnalysis) -> None:
        super().__init__(analysis, analysis.study, analysis.settings.report)

    def summarise(self) -> dict[str, Any]:
        analysis, (entries, warnings) = self.analysis, self.compute_sections()
        doubts = _doubts(analysis.cells, analysis.differences, analysis.settings.states)
        return {
            "answer": _answer(analysis.differences),
            **analysis.settings.to_dict(),
            "differences": analysis.differences.to_dict("records"),
            "means": analysis.means.to_dict("records"),
            **entries,
            "failed_files": [failure._asdict() for failure in self.study.failures],
            "warnings": [*analysis.warnings, *doubts, *warnings],
        }

    def leading_table(self) -> Rows:
        return difference_rows(self.summary["differences"])

    def method(self) -> list[str]:
        return [
            "Each file is one cell, and is fitted by itself. A day's value is the mean of its cells, and a "
            "condition's the mean of its days, so that no cell counts more for having more tracks.",
            "Intervals are Student's, from the spread that resampling the days gives; days that hold both conditions "
            "are paired. A few days can agree by chance, so an interval is never narrower than resampling the cells "
            "gives. Intervals are not widened for the number of comparisons.",
        ]

    def data_files(self) -> dict[str, Content]:
        return {"cells.csv": dict(self.analysis.cells), "differences.csv": dict(self.analysis.differences)}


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


def _doubts(cells: pd.DataFrame, differences: pd.DataFrame, states: int | None) -> list[str]:
    doubts = []
    if len(names := differences["condition"][differences["basis"] == "cells"].unique()):
        doubts.append(
            f"{listed(names)}: compared on one day, so the intervals rest on cells alone. They leave out how the "
            "effect varies between days."
        )
    if len(cells[["dt", "exposure", "dims"]].round(5).drop_duplicates()) > 1:
        doubts.append("The files differ in dt, exposure or dims. Where motion is not free, that alone changes D.")
    if not states and cells["exposure"].isna().any():
        doubts.append("Without --exposure, σ is an upper limit that grows with D.")
    return doubts
