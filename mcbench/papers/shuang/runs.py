"""The paper's simulations, and the numbers that each figure shows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from mcbench.analysis.per_track import passes_filter
from mcbench.config.experiment import Experiment
from mcbench.papers.paper import Simulations

NOISE_FREE = {
    "methods": ["mle1"],
    "sweep": {"steps": [2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20], "blinking": [0.1, 0.3, 0.5]},
}
# The paper's rsd grows with blinking, which it does only if the frames are held fixed, not the steps.
MAPS = {
    "methods": ["mle1", "mle2", "olsf"],
    "experiment": {"frames": 21},
    "sweep": {
        "x": {"from": 0.01, "to": 100, "points": 33, "scale": "log"},
        "blinking": {"from": 0, "to": 0.5, "points": 11},
    },
}
TWENTY_STEPS = Experiment(steps=20, blinking=0.3)

# The paper's nanocar units are nm and s, with logarithms to base 10.
NANOCAR_TRACKS = 200
LOG_VARIANCE, LOG_VARIANCE_SPREAD = 3.3, 0.5
NANOCARS = Experiment(
    diffusion=(200e-6, 10e-6),
    fraction=(0.3, 0.7),
    sigma=1e-3 * 10 ** (LOG_VARIANCE / 2),
    sigma_spread=LOG_VARIANCE_SPREAD * math.log(10) / 2,
    dt=30,
    frames=16,
    shortest=6,
    blinking=0.1,
)
_MOST_FITS = 1_000_000


class Runs(NamedTuple):
    noise_free: pd.DataFrame  # sweep results
    maps: pd.DataFrame
    estimates: pd.Series  # MLE(1) over the true D, for each track of Fig. 1b
    nanocars: pd.DataFrame  # a row for each track; the first NANOCAR_TRACKS are the paper's sample
    exact_nanocars: pd.DataFrame  # the same without localisation error


def run(simulations: Simulations) -> Runs:
    def fit(experiment: Experiment, method: str, count: int) -> pd.DataFrame:
        return simulations.estimate(simulations.simulate(experiment, min(count, _MOST_FITS)), method)

    def nanocars(experiment: Experiment) -> pd.DataFrame:
        return filtered(fit(experiment, "mle2", max(simulations.tracks, NANOCAR_TRACKS)), experiment.interval)

    return Runs(
        simulations.sweep(NOISE_FREE),
        simulations.sweep(MAPS),
        fit(TWENTY_STEPS, "mle1", simulations.tracks)["diffusion"],
        nanocars(NANOCARS),
        nanocars(replace(NANOCARS, sigma=0)),
    )


def figure_tables(runs: Runs) -> dict[str, pd.DataFrame]:
    def maps(methods: list[str], metrics: list[str], within: str) -> pd.DataFrame:
        columns = [metric + end for metric in (*metrics, "failed") for end in ("", "_mcse")]
        return runs.maps[runs.maps["method"].isin(methods)].query(within)[["x", "blinking", "method", *columns]]

    boundaries = ["zero_diffusion", "zero_sigma"]
    fig1a = runs.noise_free[["steps", "blinking", "rsd", "rsd_mcse"]].assign(predicted=runs.noise_free["steps"] ** -0.5)
    return {
        "fig1a": fig1a,
        "fig1b": _distribution(runs.estimates),
        "fig2": maps(["olsf", "mle2"], ["rsd"], "x <= 10"),
        "fig3": maps(["mle1", "mle2"], ["rsd", "bias", "rmse"], "x <= 10"),
        "fig4": maps(["mle2"], ["rsd", "bias", "rmse", *boundaries], "x >= 1"),
        "fig5c": _nanocar_histogram(runs.nanocars, "log_diffusion", np.linspace(-2, 4, 25)),
        "fig5d": _nanocar_histogram(runs.nanocars, "log_variance", np.linspace(0, 6, 25)),
    }


def log_normal_fit(estimates: pd.Series) -> stats.rv_continuous:
    return stats.lognorm(np.log(estimates).std(), scale=np.exp(np.log(estimates).mean()))


def filtered(fits: pd.DataFrame, dt: float) -> pd.DataFrame:
    """Fits in the paper's units, and whether its filter, 1e-4 < D dt / σ² < 1e4, keeps them."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_diffusion, log_variance = np.log10(1e6 * fits["diffusion"]), np.log10(1e6 * fits["sigma"] ** 2)
    return fits.assign(log_diffusion=log_diffusion, log_variance=log_variance, kept=passes_filter(fits, dt))


def _shares(values: pd.Series, edges: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
    share = np.histogram(values.dropna(), edges)[0] / total
    return share, np.sqrt(share * (1 - share) / total)


def _distribution(estimates: pd.Series) -> pd.DataFrame:
    edges = np.linspace(0.2, 2.2, 41)
    density, error = (values / np.diff(edges) for values in _shares(estimates, edges, len(estimates)))
    curves = {"log_normal": log_normal_fit(estimates), "gamma": stats.gamma(20, scale=1 / 20)}
    columns = {"low": edges[:-1].round(9), "high": edges[1:].round(9), "density": density, "density_mcse": error}
    return pd.DataFrame(columns | {name: np.diff(law.cdf(edges)) / np.diff(edges) for name, law in curves.items()})


def _nanocar_histogram(fits: pd.DataFrame, column: str, edges: np.ndarray) -> pd.DataFrame:
    """Counts among the paper's 200 tracks, and the counts to expect. The open first bin holds the fits at zero."""
    edges = np.r_[-np.inf, edges, np.inf]
    table = pd.DataFrame({"low": edges[:-1], "high": edges[1:]})
    for name, values in {"all": fits[column], "kept": fits[column].where(fits["kept"])}.items():
        table[name] = np.histogram(values[:NANOCAR_TRACKS].dropna(), edges)[0]
        share, error = _shares(values, edges, len(fits))
        table[f"{name}_expected"], table[f"{name}_expected_mcse"] = NANOCAR_TRACKS * share, NANOCAR_TRACKS * error
    return table
