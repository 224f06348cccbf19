"""The paper's simulations, each as the table behind one figure."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.config.experiment import Experiment
from mcbench.io.checkpoints import Checkpoints
from mcbench.papers.paper import Simulations, Tables
from mcbench.plots.images import PIXEL, count_pixels
from mcbench.scoring.label_counts import correctness
from mcbench.scoring.labels import LabelScorer
from mcbench.scoring.monte_carlo import Tally
from mcbench.scoring.scorer import alone
from mcbench.sweeps.driver import Driver
from mcbench.sweeps.ledger import Ledger
from mcbench.sweeps.runners import Local

A = Experiment(diffusion=(0.06, 0.015), lifetime=0.3, sigma=0.04, dt=0.04, frames=1000)
CASES = {"A": A, "B": replace(A, sigma=0.02), "C": replace(A, lifetime=(0.9, 0.3)), "D": replace(A, lifetime=0.9)}
FIELD = 15.0  # µm
STRIPES = Experiment(diffusion=(0.1, 0.01), stripes=(0.6, 0.12), sigma=0.02, dt=0.04, frames=1000, field=FIELD)
# The text gives no lifetimes for the receptor. These match its fast share of 0.69.
RECEPTOR = replace(A, diffusion=(0.112, 0.008), lifetime=(0.67, 0.3))
# Nor does it give values for "40 times apart, with long durations".
FAR_APART = replace(A, diffusion=(0.6, 0.015), lifetime=20)

WINDOWED = ["msd", "confinement", "gyration", "mle"]
SEGMENTS = [3, 4, 5, 7, 9, 11, 13, 15, 19, 25]
DATA_SETS = 100
PERCENTILES = (5, 25, 50, 75, 95)

_SHOWN = ("correctness", "baseline", "ceiling", "labelled", "failed")
_MOST_DRAWN = 2000


def figure_tables(runs: Simulations) -> Tables:
    every, few = [*WINDOWED, "vbspt"], [3, 5, 7, 11, 15]
    others = {"no noise": replace(A, sigma=0), "far apart": FAR_APART}
    others["never switching"] = replace(A, lifetime=None, fraction=(0.5, 0.5))
    shares, lifetimes = np.linspace(0, 1, 21).round(2), [0.15, 0.3, 0.6, 0.9, 1.5]
    stripes = replace(runs, tracks=runs.tracks // 5)
    return {
        "fig1b": _squared_steps(runs),
        "fig2": sweep_cases(runs, CASES, every, segment=SEGMENTS),
        "fig3a": sweep_cases(runs, {name: CASES[name] for name in "AC"}, WINDOWED[:3], known=True, share=shares),
        "fig3b": _robustness(replace(runs, tracks=runs.tracks // 10)),
        "fig4": _image(stripes, STRIPES, "gyration", 4),
        "fig4_mle": _image(stripes, STRIPES, "mle", 4),
        "fig4_correctness": sweep_cases(stripes, {"stripes": STRIPES}, every, segment=[2, 3, 4, 5, 6, 7, 9]),
        "apparent_zones": _image(stripes, replace(A, field=FIELD), "gyration", 7),
        "msd_lags": sweep_cases(runs, CASES, ["msd"], known=True, segment=[*few[1:], 25], lags=range(1, 6)),
        "min_duration": sweep_cases(runs, CASES, ["gyration"], known=True, min_duration=range(1, 7)),
        "ratios": sweep_cases(
            runs, {"A": replace(A, diffusion=0.06, ratio=2)}, WINDOWED, known=True, ratio=[2, 8, 40], segment=few
        ),
        "lifetimes": sweep_cases(
            runs, {"A": A}, ["gyration", "mle"], ("lifetime_0", "lifetime_1"), known=True, lifetime=lifetimes
        ),
        "receptor": sweep_cases(runs, {"receptor": RECEPTOR}, every, segment=SEGMENTS[:7]),
        "other_cases": sweep_cases(runs, others, WINDOWED, known=True, segment=[*few, 25, 51]),
    }


def sweep_cases(
    runs: Simulations,
    cases: dict[str, Experiment],
    methods: list[str],
    extra: tuple[str, ...] = (),
    known: bool = False,
    **axes: Any,
) -> pd.DataFrame:
    columns = ["case", *axes, "method", *(metric + end for metric in (*_SHOWN, *extra) for end in ("", "_mcse"))]
    keys = {"methods": methods, "sweep": axes, "known": known}
    tables = [runs.sweep(keys | {"experiment": case}).assign(case=name) for name, case in cases.items()]
    return pd.concat(tables, ignore_index=True)[columns]


def _squared_steps(runs: Simulations) -> pd.DataFrame:
    """Neighbouring steps share an error, so errors come from the scatter between tracks."""
    tracks = runs.simulate(A, min(runs.tracks, _MOST_DRAWN))
    squares = (np.diff(tracks.positions.reshape(len(tracks), -1, 2), axis=1) ** 2).sum(axis=2)
    states, edges = tracks.truth["true_state"].reshape(len(tracks), -1)[:, :-1], np.linspace(0, 0.06, 31)
    table = pd.DataFrame({"low": edges[:-1].round(9), "high": edges[1:].round(9)})
    for state, name in enumerate(("fast", "slow")):
        counts = np.array([np.histogram(row[s == state], edges)[0] for row, s in zip(squares, states, strict=True)])
        shares = counts / squares.shape[1]
        table[name], table[f"{name}_mcse"] = shares.mean(axis=0), shares.std(axis=0) / math.sqrt(len(tracks))
    return table


def _robustness(runs: Simulations) -> pd.DataFrame:
    """Percentiles of the correctness over many data sets, with bootstrap errors."""
    rng, rows = np.random.default_rng(runs.seed), []
    for case, experiment in CASES.items():
        spec = runs.spec({"experiment": experiment, "methods": ["mle", "gyration"], "replicates": DATA_SETS})
        scorer, (cell,) = LabelScorer(seed=spec.seed, precision=spec.precision, known=False), spec.cells
        ledger = Ledger(scorer, Checkpoints(), {})
        Driver(scorer, Local(runs.device), ledger, runs.progress).complete([cell])
        for method in cell.methods:
            records = (record for record in ledger.all(cell, alone(method)) if not record.notes.refusal)
            scores = [correctness(Tally.from_sums(record.sums), 2) for record in records]
            values = np.array(scores or [np.nan])
            samples = np.vstack([values, rng.choice(values, (500, len(values)))])
            spread = dict(zip((f"p{p}" for p in PERCENTILES), np.percentile(samples, PERCENTILES, 1), strict=True))
            spread["width"] = spread["p95"] - spread["p5"]
            row = {"case": case, "method": method.name, "data_sets": len(scores)}
            for name, (value, *resampled) in spread.items():
                row |= {name: value, f"{name}_mcse": np.std(resampled)}
            rows.append(row)
    return pd.DataFrame(rows)


def _image(runs: Simulations, experiment: Experiment, method: str, segment: int) -> pd.DataFrame:
    tracks = runs.simulate(experiment, min(runs.tracks, _MOST_DRAWN))
    table = pd.DataFrame(runs.classify(tracks, method, segment=segment).columns())
    return count_pixels(table.query(f"0 <= x_um < {FIELD} and 0 <= y_um < {FIELD}"), "state", PIXEL)
