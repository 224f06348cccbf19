"""The report of `classify`: its sections and the answer that leads it, or the reason why there are no labels."""

from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis.each_file import EachFile
from mcbench.analysis.per_step import STATE_COLUMNS
from mcbench.analysis.report import ABOUT_ERRORS, Report, by_method
from mcbench.analysis.states.analysis import StateAnalysis, StateSettings
from mcbench.analysis.states.cdf import CdfCheck
from mcbench.analysis.states.correctness import ExpectedCorrectness
from mcbench.analysis.states.evidence import Evidence, lead
from mcbench.analysis.states.fitted_states import FittedStates
from mcbench.analysis.states.linking import LinkingOfFastState
from mcbench.analysis.states.maps import Maps, movies
from mcbench.analysis.study import Study
from mcbench.core.errors import Undetermined
from mcbench.io.folder import Content
from mcbench.io.summaries import Rows, Summary, shown, state_rows


class StateReport(Report[StateAnalysis]):
    topic = "States"
    sections = (
        Maps(),
        FittedStates(),
        ExpectedCorrectness(),
        Evidence(),
        CdfCheck(),
        EachFile("diffusion", "occupancy", "lifetime"),
        LinkingOfFastState(),
    )

    def __init__(self, analysis: StateAnalysis) -> None:
        super().__init__(analysis, analysis.study, analysis.settings.report)

    def summarise(self) -> dict[str, Any]:
        entries, warnings = self.compute_sections()
        return {
            "answer": _answer(entries, self.analysis.states),
            **self.analysis.settings.to_dict(),
            **self.study.facts(),
            **entries,
            "warnings": [*self.analysis.warnings, *warnings],
        }

    def leading_table(self) -> Rows:
        return state_rows(self.summary)

    def method(self) -> list[str]:
        return [
            f"States were found in double precision {by_method(self.summary['method'])}. State 0 is the fastest, and "
            "a position has the state of the step that leaves it. Shares of tracks count each track once, however "
            "long it is.",
            ABOUT_ERRORS,
            "The expected correctness is the share of right labels when the fitted rule labels tracks simulated at "
            "the fitted D, σ, rates, blinking and track loss. Where real motion departs from the model, as under "
            "confinement, the true share can be a few points lower.",
        ]

    def data_files(self) -> dict[str, Content]:
        table = self.analysis.table
        columns = {name: values for name, values in table.items() if name != "exposure_s"}  # the settings state it
        columns |= {name: np.round(values, 6) for name, values in columns.items() if name.startswith("p_")}
        return {"states.csv": columns, **(movies(table) if self.analysis.settings.movie else {})}


class RefusalReport(Report[Undetermined]):
    """Why the data cannot support labels. The summary keeps its leading keys, with no numbers."""

    topic = "States"

    def __init__(self, reason: Undetermined, study: Study, settings: StateSettings) -> None:
        super().__init__(reason, study, settings.report)
        self.settings = settings

    def summarise(self) -> dict[str, Any]:
        return {
            "answer": str(self.analysis),
            **self.settings.to_dict(),
            **self.study.facts(),
            **dict.fromkeys([*STATE_COLUMNS, "expected_correctness"]),
            "warnings": self.study.warnings,
        }

    def leading_table(self) -> Rows:
        return []

    def method(self) -> list[str]:
        return ["No labels were written. The estimate command describes the tracks without states."]

    def data_files(self) -> dict[str, Content]:
        return {}


def _answer(entries: Summary, states: pd.DataFrame) -> str:
    def value(name: str, state: int, scale: float = 1) -> str:
        return shown(*(scale * entries[name + end][state] for end in ("", "_se")))

    parts, never = [], len(states) > 1 and lead(entries["evidence"], len(states), (len(states), False)) > 0
    for state, row in states.iterrows():
        speed = f"has D = {value('diffusion', state)} µm²/s, " if np.isfinite(row["diffusion"]) else ""
        stay = f", and lasts {value('lifetime', state)} s" if np.isfinite(row["lifetime"]) and not never else ""
        if stay and (spread := 2 * entries["lifetime_se"][state] / row["lifetime"]) >= 1:
            stay = f", and lasts at least {row['lifetime'] / (1 + spread):.2g} s"  # the rate may be 0
        parts.append(f"State {state} {speed}holds {value('occupancy', state, 100)}% of the steps{stay}.")
    if never:
        parts.append("The data show no switching: molecules that keep their state explain them as well.")
    if entries["expected_correctness"] > 0:
        parts.append(f"If the model holds, {entries['expected_correctness']:.1%} of the labels are right.")
    return " ".join(parts)
