"""Intervals, known errors, `pooled`, `population`, the common fit, the test of fit, and `design`."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, signal

import mcbench
from mcbench import Experiment
from mcbench.papers.shuang.runs import NANOCARS
from tests import oracles

SHORT = Experiment(diffusion=0.06, sigma=0.04, dt=0.04, steps=14, blinking=0.3, exposure=0.02)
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


def test_pooled_beats_both_and_intervals_cover():
    spec = {"methods": "mle1,mle2,pooled", "experiment": {"steps": 20, "blinking": 0.3}, "coverage": True}
    found = mcbench.sweep(spec | {"sweep": {"x": [0.01, 0.1, 1, 10]}}).to_xarray()
    mle1, mle2, pooled = found["rmse"].T.to_numpy()
    assert (pooled < np.minimum(mle1, mle2) * [1.02, 1.02, 0.82, 1.02]).all()
    np.testing.assert_allclose(pooled, [0.227, 0.241, 0.346, 0.679], rtol=0.025)
    np.testing.assert_allclose(found["coverage"][:, 1:], 0.95, atol=0.03)


def test_pooled_finds_sigma_when_every_track_is_short_and_has_its_own_d():
    experiment = Experiment(diffusion=(3, 0.3, 0.003), fraction=(0.3, 0.3, 0.4), sigma=0.03, dt=0.01, frames=4)
    assert mcbench.estimate(mcbench.simulate(experiment, 30_000), "pooled", intervals=False).shared[
        "sigma"
    ] == pytest.approx(0.03, rel=0.015)


def test_population_answers_every_nanocar():
    tracks = mcbench.simulate(NANOCARS, 5000)
    found = mcbench.estimate(tracks, "population", intervals=False)
    errors = np.log10(found.table["diffusion"].to_numpy() / tracks.truth["true_diffusion"][tracks.starts])
    assert np.sqrt(np.mean(errors**2)) <= 0.30
    assert found.shared["diffusion_share"][found.shared["diffusion"] > 45e-6].sum() == pytest.approx(0.3, abs=0.03)


def test_a_fit_with_nothing_to_fit_counts_as_failed():
    assert (
        mcbench.sweep({"methods": "pooled", "experiment": {"steps": 1, "x": 1}, "tracks": 100}).table["failed"][0] == 1
    )


def test_the_common_fit_has_honest_errors_on_mixed_populations():
    mixed = replace(SHORT, diffusion=(0.2, 0.01), fraction=(0.3, 0.7))
    fits = [mcbench.fit_common(mcbench.simulate(mixed, 500, seed)) for seed in range(150)]
    z = np.array([((fit.diffusion - 0.067) / fit.diffusion_se, (fit.sigma - 0.04) / fit.sigma_se) for fit in fits])
    np.testing.assert_allclose(np.sqrt(np.mean(z**2, axis=0)), 1, atol=3.5 / np.sqrt(300))


def test_the_test_of_fit_rejects_5_per_cent_of_true_models():
    found = np.array([mcbench.goodness_of_fit(mcbench.simulate(SHORT, 1000, seed)).p_value for seed in range(100)])
    for level in (0.05, 0.5):
        assert np.mean(found < level) == pytest.approx(level, abs=3 * np.sqrt(level * (1 - level) / 100))


def test_the_test_of_fit_names_and_sizes_each_departure():
    tracks = mcbench.simulate(SHORT, 1000)
    speed = 0.3 * np.sqrt(2 * 0.06 * 0.04) / 0.04
    drifting = mcbench.goodness_of_fit(
        replace(tracks, positions=tracks.positions + 0.04 * speed * tracks.frame[:, None] * [0.6, 0.8])
    )
    assert drifting.table["size"]["drift"] == pytest.approx(speed, abs=4 * drifting.table["size_se"]["drift"])
    assert "The tracks drift" in drifting.verdict

    tethered = signal.lfilter([0.07], [1, -0.7], np.random.default_rng(0).normal(size=(1000, 50, 2)), axis=1)[:, 29:]
    confined = mcbench.Tracks(np.full(1000, 21), np.tile(np.arange(21), 1000), tethered.reshape(-1, 2), 0.04, 0)
    assert "confined motion" in mcbench.goodness_of_fit(confined).verdict

    mixed = mcbench.goodness_of_fit(
        mcbench.simulate(replace(SHORT, sigma=0, diffusion=(0.09, 0.03), fraction=(0.5, 0.5)), 1000)
    )
    assert mixed.verdict.startswith("The step variance")
    assert np.sqrt(mixed.table["size"]["mixture"]) == pytest.approx(0.5, abs=0.05)


def test_design_finds_the_frames_that_the_closed_form_gives():
    found = mcbench.design(Experiment(frames=2), rmse=0.25, method="mle1")
    assert found.value in (17, 18)  # rmse = 1/√steps, so 16 steps meet it exactly
    assert mcbench.design(Experiment(x=1, frames=2, bleaching=0.3), rmse=0.1, method="cve").value is None


def test_design_finds_the_tracks_that_reach_a_precision():
    needed = mcbench.design(SHORT, "tracks", rmse="3%").value
    errors = [mcbench.fit_common(mcbench.simulate(SHORT, needed, seed)).diffusion / 0.06 - 1 for seed in range(150)]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(0.03, rel=3.5 / np.sqrt(300))


def test_design_says_when_the_ceiling_is_in_the_way():
    experiment = Experiment(diffusion=(0.06, 0.015), lifetime=0.3, sigma=0.02, dt=0.04, frames=101)
    assert mcbench.design(experiment, "tracks", correctness=0.75).value <= 40
    impossible = mcbench.design(experiment, "tracks", correctness=0.95)
    assert impossible.value is None
    assert "no method can pass 0.8" in impossible.reason


def test_design_trades_error_against_length_under_a_photon_budget(tmp_path, monkeypatch):
    monkeypatch.setattr("mcbench.api.design._INTERVALS", np.array([0.25, 1, 4]))
    found = mcbench.design(
        Experiment(diffusion=0.06, sigma=0.04, dt=0.04, exposure=0.04, frames=16), "dt", out=tmp_path
    )
    assert found.table[["dt", "sigma", "frames"]].to_numpy().tolist() == [
        [0.01, 0.08, 64],
        [0.04, 0.04, 16],
        [0.16, 0.02, 4],
    ]
    for row in found.table.itertuples():
        bound = oracles.dense_bound(np.ones(row.frames - 1), row.sigma**2 / (0.06 * row.dt), 1 / 6, 2)
        assert row.rmse == pytest.approx(bound / np.sqrt(1000), rel=0.03)
    assert (tmp_path / "design.png").exists()
