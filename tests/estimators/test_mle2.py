import numpy as np
import pytest
from scipy import optimize

import mcbench
from mcbench.engine.backend import BACKENDS
from mcbench.engine.layout import Layout
from tests import oracles
from tests.internals import mle2_shortfalls


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [5, 20, 50, pytest.param(200, marks=pytest.mark.slow)])
def test_mle2_finds_the_global_maximum(length, dtype):
    rng = np.random.default_rng(length)
    for x in (0, 0.1, 1, 10, 100):
        settings = [(0, 0, 1), (0.3, 0, 5), (0.5, 1 / 6, 4)]
        shortfalls = [mle2_shortfalls(rng, length, x, b, r, 2, dtype, n, 400) for b, r, n in settings]
        assert np.mean(np.concatenate(shortfalls) < 1e-3) >= 0.9995


@pytest.mark.parametrize("x", [0, 1, 1e4])
@pytest.mark.parametrize("blinking", [0.6, 0.99])
def test_mle2_finds_it_with_the_longest_gaps_that_each_precision_is_given(blinking, x):
    precision = Layout.of(mcbench.Experiment(steps=20, blinking=blinking), 1, "float32", BACKENDS["cpu"]).precision
    shortfalls = mle2_shortfalls(np.random.default_rng(0), 20, x, blinking, 1 / 6, 2, precision, 200, 20)
    assert np.mean(shortfalls < 1e-3) >= 0.9995


def test_estimate_matches_a_dense_optimiser_in_physical_units():
    experiment = mcbench.Experiment(diffusion=0.5, sigma=0.1, dt=0.02, exposure=0.01, steps=18, blinking=0.3)
    tracks = mcbench.simulate(experiment, 12, seed=3)
    table = mcbench.estimate(tracks).table
    for row, (_, track) in zip(table.itertuples(), tracks.table.groupby("track"), strict=True):
        steps, lags = np.diff(track[["x_um", "y_um"]], axis=0) / 0.1, np.diff(track["frame"]).astype(float)

        def cost(roots, steps=steps, lags=lags):
            return -oracles.dense_log_likelihood(steps, lags, *roots**2, 1 / 12)

        best = optimize.minimize(cost, [1, 1], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-13}).x
        assert (row.diffusion, row.sigma) == pytest.approx((0.5 * best[0] ** 2, 0.1 * abs(best[1])), abs=1e-6)


def test_mle2_recovers_a_track_of_100_000_steps():
    experiment = mcbench.Experiment(diffusion=0.5, sigma=0.1, dt=0.02, steps=100_000, blinking=0.3)
    (row,) = mcbench.estimate(mcbench.simulate(experiment, 1), intervals=False).table.itertuples()
    assert row.diffusion == pytest.approx(0.5, rel=4 * 0.007)  # the bound at this length
