"""Each simulation, as the table behind one figure. `tracks` counts short tracks; long ones are 50 times fewer."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.config.experiment import Experiment
from mcbench.papers.bosch import runs as bosch
from mcbench.papers.paper import Simulations, Tables
from mcbench.papers.shuang.runs import NANOCARS, filtered

ESTIMATORS: dict[str, Any] = {
    "methods": ["mle1", "mle2", "pooled", "bound"],
    "experiment": {"frames": 21},
    "sweep": {"x": [0.01, 0.1, 0.3, 1, 3, 10], "blinking": [0, 0.25, 0.5]},
}
LABELS: dict[str, Any] = {
    "methods": ["gyration", "vbspt", "switching"],
    "experiment": {"diffusion": [0.06, 0.015], "lifetime": 0.3, "dt": 0.04, "frames": 1000},
    "sweep": {"x": [0.1, 0.5, 2], "blinking": [0, 0.5]},
}
DATA_SETS = 4

_A = bosch.A
_SPREAD: dict[str, Any] = {"sigma_spread": 0.3}
_MISLINKS: dict[str, Any] = {"mislinks": 0.01, "mislink_distance": 0.3}
# What happens; what `switching` is told of the exposure; and its options.
_MISTAKES: dict[str, tuple[Experiment, float, dict[str, str]]] = {
    "the right model": (_A, 0, {}),
    "switching inside frames": (replace(_A, substeps=5), 0, {}),
    "full-frame exposure, told 0": (replace(_A, exposure=0.04), 0, {}),
    "exposure 0, told full-frame": (_A, 0.04, {}),
    "σ varies by 30% between tracks": (replace(_A, **_SPREAD), 0, {}),
    "1% mislinks, outliers off": (replace(_A, **_MISLINKS), 0, {"outliers": "no"}),
    "1% mislinks": (replace(_A, **_MISLINKS), 0, {}),
}
_MOST_FITS = 200_000


def compute(short: Simulations) -> Tables:
    long, methods = replace(short, tracks=max(short.tracks // 50, 20)), [*bosch.WINDOWED, "vbspt", "switching"]
    return {
        "estimators": short.sweep(ESTIMATORS),
        "labels": long.sweep(LABELS),
        "classifiers": bosch.sweep_cases(long, bosch.CASES, methods, segment=bosch.SEGMENTS),
        **_nanocars(short),
        "wrong_model": pd.DataFrame([{"case": name} | _mistake(long, *case) for name, case in _MISTAKES.items()]),
    }


def _nanocars(runs: Simulations) -> Tables:
    cars = runs.simulate(NANOCARS, min(runs.tracks, _MOST_FITS))
    seen = cars.lengths > 0
    truth = np.log10(1e6 * cars.truth["true_diffusion"][cars.starts[seen]])
    paper = filtered(runs.estimate(cars, "mle2"), cars.dt)[seen]
    ours = runs.estimate(cars, "population")[seen]
    logs = {
        "mle2 and the filter": paper["log_diffusion"].where(paper["kept"]),
        "population": np.log10(1e6 * ours["diffusion"]),
    }
    edges, middle = np.linspace(-0.5, 3.5, 41), np.mean(np.log10(1e6 * np.array(NANOCARS.diffusions)))
    bins, rows = pd.DataFrame({"low": edges[:-1].round(9), "high": edges[1:].round(9)}), []
    for name, values in logs.items():
        bins[name] = np.histogram(values.dropna(), edges)[0] / len(cars)
        bins[f"{name}_mcse"] = np.sqrt(bins[name] * (1 - bins[name]) / len(cars))
        squares = (values - truth) ** 2
        shares = {"answered": values.notna(), "mobile": (values.dropna() > middle)}
        row = {
            key + end: f(marks)
            for key, marks in shares.items()
            for end, f in (("", pd.Series.mean), ("_mcse", pd.Series.sem))
        }
        error = math.sqrt(squares.mean())
        rows.append({"method": name, **row, "rms_log_error": error, "rms_log_error_mcse": squares.sem() / (2 * error)})
    return {"nanocars": bins, "nanocar_scores": pd.DataFrame(rows)}


def _mistake(runs: Simulations, experiment: Experiment, exposure: float, options: dict[str, Any]) -> dict[str, float]:
    """Means over a few data sets: correctness, and each fitted value over the true one."""
    rows = []
    for replicate in range(DATA_SETS):
        tracks = replace(runs, seed=(runs.seed + replicate) % 2**53).simulate(experiment, min(runs.tracks, 2000))
        fit = runs.classify(replace(tracks, exposure=exposure), "switching", **options)
        labelled = fit.labels >= 0
        row = {"correctness": float(np.mean(fit.labels[labelled] == tracks.truth["true_state"][labelled]))}
        for name in ("diffusion", "lifetime"):
            row |= {f"{name}_{j}": ratio for j, ratio in enumerate(fit.states[name] / list(experiment.by_state(name)))}
        rows.append(row)
    table = pd.DataFrame(rows)
    return {name + end: f(table[name]) for name in table for end, f in (("", pd.Series.mean), ("_mcse", pd.Series.sem))}
