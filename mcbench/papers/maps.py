"""Correctness maps for every classifier of Bosch et al. 2014, around their case A."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mcbench.io.results import Results
from mcbench.papers.bosch.runs import WINDOWED
from mcbench.papers.paper import Simulations, Tables
from mcbench.plots.sweeps import draw_sweep
from mcbench.sweeps.spec import Spec

_SEGMENTS = [3, 5, 7, 11, 15, 21, 31]
_SPECS: dict[str, dict[str, Any]] = {
    "noise": {
        "experiment": {"diffusion": [0.06, 0.015], "lifetime": 0.3, "dt": 0.04, "frames": 1000},
        "sweep": {
            "x": [0.03, 0.1, 0.25, 0.5, 1, 2],
            "blinking": [0, 0.1, 0.2, 0.3, 0.4, 0.5],
            "segment": _SEGMENTS,
        },
    },
    "kinetics": {
        "experiment": {"diffusion": 0.06, "sigma": 0.04, "dt": 0.04, "frames": 1000},
        "sweep": {"ratio": [2, 4, 10, 40], "lifetime": [0.1, 0.3, 1, 3], "segment": _SEGMENTS},
    },
}


def compute(simulations: Simulations) -> Tables:
    return {name: simulations.sweep(spec | {"methods": [*WINDOWED, "vbspt"]}) for name, spec in _SPECS.items()}


def draw(table: Callable[[str], pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    for name, spec in _SPECS.items():
        rows = table(name)
        results = Results(rows, {"spec": Spec.read(spec, methods=list(rows["method"].unique())).to_dict()})
        yield from ((f"{name}_{kind}", figure) for kind, figure in draw_sweep(results, ["correctness"], {}))
        if name == "noise":
            for kind, figure in draw_sweep(results, ["correctness"], {"blinking": 0.3}):
                if kind.startswith("correctness_blinking"):
                    yield "noise_correctness_by_segment", figure
