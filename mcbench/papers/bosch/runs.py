"""The paper's simulations, each as the table behind one figure."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.api.classify import classify
from mcbench.api.simulate import simulate
from mcbench.api.sweep import sweep
from mcbench.config.experiment import Experiment
from mcbench.engine.devices import Progress
from mcbench.plots.images import PIXEL, count_pixels
from mcbench.sweeps.classifying import Scores
from mcbench.sweeps.run import Run
from mcbench.sweeps.runners import Local
from mcbench.sweeps.spec import Spec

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


@dataclass(frozen=True)
class Runs:
    """`tracks` is the size of the paper's main data sets. Its smaller ones keep their proportion to it."""

    tracks: int
    seed: int
    device: str
    progress: Progress | None

    def tables(self) -> dict[str, pd.DataFrame]:
        every, few = [*WINDOWED, "vbspt"], [3, 5, 7, 11, 15]
        others = {"no noise": replace(A, sigma=0), "far apart": FAR_APART}
        others["never switching"] = replace(A, lifetime=None, fraction=(0.5, 0.5))
        shares, lifetimes = np.linspace(0, 1, 21).round(2), [0.15, 0.3, 0.6, 0.9, 1.5]
        stripes = replace(self, tracks=self.tracks // 5)
        return {
            "fig1b": self._squared_steps(),
            "fig2": self.sweep(CASES, every, segment=SEGMENTS),
            "fig3a": self.sweep({name: CASES[name] for name in "AC"}, WINDOWED[:3], known=True, share=shares),
            "fig3b": replace(self, tracks=self.tracks // 10)._robustness(),
            "fig4": stripes._image(STRIPES, "gyration", 4),
            "fig4_mle": stripes._image(STRIPES, "mle", 4),
            "fig4_correctness": stripes.sweep({"stripes": STRIPES}, every, segment=[2, 3, 4, 5, 6, 7, 9]),
            "apparent_zones": stripes._image(replace(A, field=FIELD), "gyration", 7),
            "msd_lags": self.sweep(CASES, ["msd"], known=True, segment=[*few[1:], 25], lags=range(1, 6)),
            "min_duration": self.sweep(CASES, ["gyration"], known=True, min_duration=range(1, 7)),
            "ratios": self.sweep(
                {"A": replace(A, diffusion=0.06, ratio=2)}, WINDOWED, known=True, ratio=[2, 8, 40], segment=few
            ),
            "lifetimes": self.sweep(
                {"A": A}, ["gyration", "mle"], ("lifetime_0", "lifetime_1"), known=True, lifetime=lifetimes
            ),
            "receptor": self.sweep({"receptor": RECEPTOR}, every, segment=SEGMENTS[:7]),
            "other_cases": self.sweep(others, WINDOWED, known=True, segment=[*few, 25, 51]),
        }

    def _spec(self, experiment: Experiment, methods: list[str], **keys: Any) -> Spec:
        return Spec(methods=methods, experiment=experiment, tracks=self.tracks, seed=self.seed, **keys)

    def sweep(
        self,
        cases: dict[str, Experiment],
        methods: list[str],
        extra: tuple[str, ...] = (),
        known: bool = False,
        **axes: Any,
    ) -> pd.DataFrame:
        columns = ["case", *axes, "method", *(metric + end for metric in (*_SHOWN, *extra) for end in ("", "_mcse"))]
        specs = {name: self._spec(case, methods, sweep=axes, known=known) for name, case in cases.items()}
        found = [
            sweep(spec, device=self.device, progress=self.progress).table.assign(case=n) for n, spec in specs.items()
        ]
        return pd.concat(found, ignore_index=True)[columns]

    def _squared_steps(self) -> pd.DataFrame:
        """Neighbouring steps share an error, so errors come from the scatter between tracks."""
        tracks = simulate(A, min(self.tracks, _MOST_DRAWN), self.seed, device=self.device)
        squares = (np.diff(tracks.positions.reshape(len(tracks), -1, 2), axis=1) ** 2).sum(axis=2)
        states, edges = tracks.truth["true_state"].reshape(len(tracks), -1)[:, :-1], np.linspace(0, 0.06, 31)
        table = pd.DataFrame({"low": edges[:-1].round(9), "high": edges[1:].round(9)})
        for state, name in enumerate(("fast", "slow")):
            counts = np.array([np.histogram(row[s == state], edges)[0] for row, s in zip(squares, states, strict=True)])
            shares = counts / squares.shape[1]
            table[name], table[f"{name}_mcse"] = shares.mean(axis=0), shares.std(axis=0) / math.sqrt(len(tracks))
        return table

    def _robustness(self) -> pd.DataFrame:
        """Percentiles of the correctness over many data sets, with bootstrap errors."""
        rng, rows = np.random.default_rng(self.seed), []
        for case, experiment in CASES.items():
            spec = self._spec(experiment, ["mle", "gyration"], replicates=DATA_SETS)
            scores = Scores(Run(spec, Local(self.device), progress=self.progress), spec.cells, spec.methods)
            for method in spec.methods:
                score = scores.of(spec.cells[0], method)
                values = np.array(score.correctness or [np.nan])
                samples = np.vstack([values, rng.choice(values, (500, len(values)))])
                found = dict(zip((f"p{p}" for p in PERCENTILES), np.percentile(samples, PERCENTILES, 1), strict=True))
                found["width"] = found["p95"] - found["p5"]
                row = {"case": case, "method": method.name, "data_sets": len(score.correctness)}
                for name, (value, *resampled) in found.items():
                    row |= {name: value, f"{name}_mcse": np.std(resampled)}
                rows.append(row)
        return pd.DataFrame(rows)

    def _image(self, experiment: Experiment, method: str, segment: int) -> pd.DataFrame:
        tracks = simulate(experiment, min(self.tracks, _MOST_DRAWN), self.seed, device=self.device)
        table = classify(tracks, method, segment=segment, device=self.device).table
        return count_pixels(table.query(f"0 <= x_um < {FIELD} and 0 <= y_um < {FIELD}"), "state", PIXEL)
