"""Each simulation, as the table behind one figure. `tracks` counts short tracks; long ones are 50 times fewer."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.api.classify import classify
from mcbench.api.estimate import estimate
from mcbench.api.simulate import simulate
from mcbench.api.sweep import sweep
from mcbench.config.experiment import Experiment
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import Progress
from mcbench.papers.bosch import runs as bosch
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

_A, _MISLINKS = bosch.A, {"mislinks": 0.01, "mislink_distance": 0.3}
# What happens; what `switching` is told of the exposure; and its options.
_MISTAKES: dict[str, tuple[Experiment, float, dict[str, str]]] = {
    "the right model": (_A, 0, {}),
    "switching inside frames": (replace(_A, substeps=5), 0, {}),
    "full-frame exposure, told 0": (replace(_A, exposure=0.04), 0, {}),
    "exposure 0, told full-frame": (_A, 0.04, {}),
    "σ varies by 30% between tracks": (replace(_A, sigma_spread=0.3), 0, {}),
    "1% mislinks, outliers off": (replace(_A, **_MISLINKS), 0, {"outliers": "no"}),  # type: ignore[arg-type]
    "1% mislinks": (replace(_A, **_MISLINKS), 0, {}),  # type: ignore[arg-type]
}
_MOST_FITS = 200_000


def compute(tracks: int, seed: int, device: str, progress: Progress | None) -> dict[str, pd.DataFrame]:
    long = bosch.Runs(max(tracks // 50, 20), seed, device, progress)
    methods, cars = (
        [*bosch.WINDOWED, "vbspt", "switching"],
        simulate(NANOCARS, min(tracks, _MOST_FITS), seed, device=device),
    )
    return {
        "estimators": sweep(ESTIMATORS, tracks=tracks, seed=seed, device=device, progress=progress).table,
        "labels": sweep(LABELS, tracks=long.tracks, seed=seed, device=device, progress=progress).table,
        "classifiers": long.sweep(bosch.CASES, methods, segment=bosch.SEGMENTS),
        **_nanocars(cars, device),
        "wrong_model": pd.DataFrame([{"case": name} | _mistake(long, *case) for name, case in _MISTAKES.items()]),
    }


def _nanocars(cars: Tracks, device: str) -> dict[str, pd.DataFrame]:
    seen = cars.lengths > 0
    truth = np.log10(1e6 * cars.truth["true_diffusion"][cars.starts[seen]])
    paper = filtered(estimate(cars, "mle2", intervals=False, device=device).table, cars.dt)[seen]
    ours = estimate(cars, "population", intervals=False, device=device).table[seen]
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
        found = {"answered": values.notna(), "mobile": (values.dropna() > middle)}
        row = {
            key + end: f(marks)
            for key, marks in found.items()
            for end, f in (("", pd.Series.mean), ("_mcse", pd.Series.sem))
        }
        error = math.sqrt(squares.mean())
        rows.append({"method": name, **row, "rms_log_error": error, "rms_log_error_mcse": squares.sem() / (2 * error)})
    return {"nanocars": bins, "nanocar_scores": pd.DataFrame(rows)}


def _mistake(runs: bosch.Runs, experiment: Experiment, exposure: float, options: dict[str, Any]) -> dict[str, float]:
    """Means over a few data sets: correctness, and each fitted value over the true one."""
    rows = []
    for replicate in range(DATA_SETS):
        tracks = simulate(experiment, min(runs.tracks, 2000), (runs.seed + replicate) % 2**53, device=runs.device)
        found = classify(replace(tracks, exposure=exposure), "switching", errors=False, device=runs.device, **options)
        labelled = found.table.dropna(subset="state")
        row = {"correctness": float(np.mean(labelled["state"] == labelled["true_state"]))}
        for name in ("diffusion", "lifetime"):
            row |= {
                f"{name}_{j}": ratio for j, ratio in enumerate(found.states[name] / list(experiment.by_state(name)))
            }
        rows.append(row)
    table = pd.DataFrame(rows)
    return {name + end: f(table[name]) for name in table for end, f in (("", pd.Series.mean), ("_mcse", pd.Series.sem))}
