from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

import mcbench
from mcbench import Experiment
from tests import oracles

UNIT = Experiment(x=1, dt=1, exposure=0.6, steps=18, blinking=0.3)


def each_track(tracks):
    for start, length in zip(tracks.starts, tracks.lengths, strict=True):
        rows = slice(start, start + length)
        yield rows, np.diff(tracks.positions[rows], axis=0), np.diff(tracks.frame[rows]).astype(float)


def test_interval_ends_are_where_the_dense_profile_has_fallen_by_1_92():
    tracks = mcbench.simulate(replace(UNIT, x=5), 15)
    table = mcbench.estimate(tracks).table
    for row, (_, steps, lags) in zip(table.itertuples(), each_track(tracks), strict=True):

        def profile(diffusion, steps=steps, lags=lags):
            def cost(variance):
                return -oracles.dense_log_likelihood(steps, lags, diffusion, variance, 0.1)

            return optimize.minimize_scalar(cost, bounds=(1e-9, 30), options={"xatol": 1e-9}).fun

        drops = [profile(end) - profile(row.diffusion) for end in (row.diffusion_low, row.diffusion_high)]
        assert drops[1] == pytest.approx(1.92073, abs=1e-3)
        assert drops[0] < 1.92073 if row.diffusion_low == 0 else drops[0] == pytest.approx(1.92073, abs=1e-3)
    assert 0 < (table["diffusion_low"] == 0).sum() < 15


def test_errors_for_each_position_give_the_dense_maximum():
    rng, exact = np.random.default_rng(0), mcbench.simulate(replace(UNIT, x=0), 10)
    errors = rng.uniform(0.2, 2, len(exact.frame))
    tracks = replace(
        exact, positions=exact.positions + errors[:, None] * rng.normal(size=exact.positions.shape), errors=errors
    )
    for row, (rows, steps, lags) in zip(mcbench.estimate(tracks).table.itertuples(), each_track(tracks), strict=True):

        def cost(diffusion, steps=steps, lags=lags, rows=rows):
            return -oracles.dense_log_likelihood(steps, lags, diffusion, errors[rows] ** 2, 0.1)

        best = optimize.minimize_scalar(cost, bounds=(0, 10), options={"xatol": 1e-9})
        assert row.diffusion == pytest.approx(best.x, abs=1e-5)
        assert [cost(row.diffusion_low), cost(row.diffusion_high)] == pytest.approx(2 * [best.fun + 1.92073], abs=1e-4)


def test_a_known_sigma_of_zero_gives_mle1():
    tracks = mcbench.simulate(replace(UNIT, exposure=0), 50)
    fixed, plain = mcbench.estimate(tracks, sigma=0).table, mcbench.estimate(tracks, "mle1").table
    np.testing.assert_allclose(fixed["diffusion"], plain["diffusion"], rtol=1e-6)
