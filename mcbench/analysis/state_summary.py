"""What `classify` says of a data set as a whole."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis import corrections, displacements
from mcbench.analysis.expected import expected_correctness
from mcbench.analysis.resampling import error_between_files
from mcbench.analysis.screening import linking_radius
from mcbench.analysis.states import QUANTITIES, Labelled, cdf_fit, fit_states
from mcbench.analysis.study import facts
from mcbench.classifiers import switching
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import Options
from mcbench.core.tracks import Tracks
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.io.summaries import shown

_MODEL_STEPS = 100_000
_DECISIVE = 5  # a lead in log-likelihood, after the penalty for parameters


def fit_file(file: Tracks, pooled: Labelled, errors: bool) -> dict[str, Any]:
    """One file's own fit, of the model that the pooled files chose. A list for each quantity, or a `note`."""
    variant, model = pooled.variant, pooled.fit.model
    if "outliers" in variant.method.options:
        choices: Any = {"outliers": "no" if model.mislinks is None else "yes"}
        choices["sigma_model"] = "state" if np.ptp(model.variance) else "shared"
        variant = Variant(variant.method, variant.options._replace(**choices))
    row = {"file": file.name, **facts(file)}
    try:
        found = fit_states(GivenTracks(file, pooled.given.device, pooled.given), variant, len(pooled.states), errors)
    except Undetermined as reason:
        return row | {name: [np.nan] * len(pooled.states) for name in QUANTITIES} | {"note": str(reason)}
    return row | found.states.to_dict("list") | {"note": " ".join(found.warnings)}


def with_file_errors(states: pd.DataFrame, files: list[dict[str, Any]]) -> pd.DataFrame:
    """Each error becomes that between files, where it is the larger. Lifetimes, which may be endless, go as rates."""
    states, steps = states.copy(), np.array([row["steps"] for row in files])
    for name in QUANTITIES:
        values = np.array([row[name] for row in files], float).T
        between = np.array(
            [error_between_files(each, steps) for each in (1 / values if name == "lifetime" else values)]
        )
        between *= states[name].where(np.isfinite) ** 2 if name == "lifetime" else 1
        states[f"{name}_se"] = np.fmax(states.get(f"{name}_se", np.nan), between)
    return states[[name + end for name in QUANTITIES for end in ("", "_se")]]


def evidence(given: GivenTracks, count: int, options: Options) -> list[dict[str, Any]]:
    """The Bayesian information criterion of nearby models, as a log-likelihood above one state's."""
    try:
        given.data.require_motion()
        scores = switching.alternatives(given.data, count, options)
    except Undetermined:
        return []
    return [
        {"states": n, "switching": moves and n > 1, "score": score - scores[1, True]}
        for (n, moves), score in scores.items()
    ]


def correctness(found: Labelled, seed: int) -> dict[str, float]:
    """Only `switching` has a whole model to simulate, so its fit stands in for the truth under any method."""
    expected, count = (np.nan, np.nan), len(found.states)
    with suppress(Undetermined):
        has_rates = found.fit.model.rates is not None
        model = (
            found.fit.model
            if has_rates
            else switching.fit(found.given.data.sample(_MODEL_STEPS), count, Options()).model
        )
        expected = expected_correctness(found.given, found.variant, found.fit, model, seed) if count > 1 else expected
    return {"expected_correctness": expected[0], "expected_correctness_mcse": expected[1]}


def summarise(found: Labelled, more: dict[str, Any], focal_depth: float | None) -> dict[str, Any]:
    """`more` has the `evidence` and the expected correctness."""
    tracks, model, states = found.given.tracks, found.fit.model, found.states
    summary: dict[str, Any] = {
        name + end: states.get(name + end, np.full(len(states), np.nan)) for name in QUANTITIES for end in ("", "_se")
    }
    summary["track_share"] = found.track_shares()
    if focal_depth:
        shares = (states[name].to_numpy() for name in ("occupancy", "diffusion"))
        summary["molecule_share"] = corrections.molecule_shares(*shares, tracks.dt, focal_depth)  # type: ignore[call-arg]
    summary["rates"] = None if model.rates is None else model.rates / tracks.dt
    summary["mislinks"] = model.mislinks and model.mislinks[0]
    summary |= more | {"labelled": np.count_nonzero(found.labels >= 0) / facts(tracks)["steps"]}
    summary |= {"step_lengths": displacements.step_lengths(tracks), "cdf": None}
    warnings = _doubts(more["evidence"], len(states))
    try:
        curves = cdf_fit(found.given, len(states))
        summary["cdf"] = curves.states.to_dict("list") | {"curves": curves.table.to_dict("list")}
    except Undetermined as reason:
        warnings.append(str(reason))
    summary["linking_radius"] = radius = linking_radius(tracks)
    if radius and np.isfinite(states["diffusion"][0]):
        warnings.append(corrections.linking_cost(radius, states["diffusion"][0], states["sigma"][0], tracks, "state 0"))
    return summary | {"answer": _answer(summary, states, more["evidence"]), "warnings": warnings}


def _lead(rows: list[dict[str, Any]], count: int, other: tuple[int, bool]) -> float:
    """How far another model is ahead of the one that was fitted."""
    scores = {(row["states"], row["switching"]): row["score"] for row in rows}
    return scores.get(other, np.nan) - scores.get((count, count > 1), np.nan)


def _doubts(rows: list[dict[str, Any]], count: int) -> list[str]:
    more = (
        f"A model with {count + 1} states fits better. Any misfit of real data, such as confinement or a spread of D, "
        f"looks like another state, so try --states {count + 1} only if you expect one."
    )
    return [more] * (_lead(rows, count, (count + 1, True)) > _DECISIVE)


def _answer(summary: dict[str, Any], states: pd.DataFrame, rows: list[dict[str, Any]]) -> str:
    def value(name: str, state: int, scale: float = 1) -> str:
        return shown(*(scale * summary[name + end][state] for end in ("", "_se")))

    parts, never = [], len(states) > 1 and _lead(rows, len(states), (len(states), False)) > 0
    for state, row in states.iterrows():
        speed = f"has D = {value('diffusion', state)} µm²/s, " if np.isfinite(row["diffusion"]) else ""
        stay = f", and lasts {value('lifetime', state)} s" if np.isfinite(row["lifetime"]) and not never else ""
        if stay and (spread := 2 * summary["lifetime_se"][state] / row["lifetime"]) >= 1:
            stay = f", and lasts at least {row['lifetime'] / (1 + spread):.2g} s"  # the rate may be 0
        parts.append(f"State {state} {speed}holds {value('occupancy', state, 100)}% of the steps{stay}.")
    if never:
        parts.append("The data show no switching: molecules that keep their state explain them as well.")
    if summary["expected_correctness"] > 0:
        parts.append(f"If the model holds, {summary['expected_correctness']:.1%} of the labels are right.")
    return " ".join(parts)
