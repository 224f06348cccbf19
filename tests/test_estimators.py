from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import mcbench
from mcbench.core.registry import METHODS
from mcbench.engine.layout import Layout
from mcbench.plugins.contract import Contract
from tests import oracles

ESTIMATORS = [
    name for name, method in METHODS.items() if not (method.is_limit or method.is_classifier or method.has_fit)
]


def sample(length=14, tracks=300, x=1.0, seed=0, dims=2):
    rng = np.random.default_rng(seed)
    lags = rng.geometric(0.7, (tracks, length)).astype(float)
    return np.concatenate([oracles.draw_steps(rng, row, x, 0, dims, 1) for row in lags]), lags


def as_tracks(*paths):
    positions = np.concatenate(paths).astype(float)
    frames = np.concatenate([np.arange(len(path)) for path in paths])
    return mcbench.Tracks(np.array([len(path) for path in paths]), frames, positions, dt=1.0, exposure=0.0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [5, 20, 50, 200])
def test_mle2_finds_the_global_maximum(length, dtype):
    rng = np.random.default_rng(length)
    for x in (0, 0.1, 1, 10, 100):
        settings = [(0, 0, 1), (0.3, 0, 5), (0.5, 1 / 6, 4)]
        shortfalls = [oracles.mle2_shortfalls(rng, length, x, b, r, 2, dtype, n, 400) for b, r, n in settings]
        assert np.mean(np.concatenate(shortfalls) < 1e-3) >= 0.9995


@pytest.mark.parametrize("x", [0, 1, 1e4])
@pytest.mark.parametrize("blinking", [0.6, 0.99])
def test_mle2_finds_it_with_the_longest_gaps_that_each_precision_is_given(blinking, x):
    precision = Layout.of(mcbench.Experiment(steps=20, blinking=blinking), 1, "float32", "cpu").precision
    shortfalls = oracles.mle2_shortfalls(np.random.default_rng(0), 20, x, blinking, 1 / 6, 2, precision, 200, 20)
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


@pytest.mark.parametrize(("length", "x", "dims"), [(4, 1, 2), (20, 0.1, 2), (20, 30, 2), (49, 300, 1)])
def test_olsf_equals_a_plain_loop(length, x, dims):
    steps, lags = sample(length, 100, x, dims=dims)
    paths = (np.pad(array.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)][: array.ndim]) for array in (steps, lags))
    expected = np.transpose([oracles.olsf_loop(*track) for track in zip(*paths, strict=True)])
    np.testing.assert_allclose(oracles.apply_method("olsf", steps, lags), expected, rtol=1e-8, atol=1e-9)


def test_mle1_and_cve_on_a_track_worked_by_hand():
    steps, lags = np.array([[[1.0, 0], [2, 2], [-1, 3]]]), np.array([[1.0, 2, 1]])
    assert oracles.apply_method("mle1", steps, lags)[0] == pytest.approx((1 + 8 / 2 + 10) / 12)
    diffusion = (19 / 12 + 6 / 4) / (4 / 3)
    assert np.ravel(oracles.apply_method("cve", steps, lags, 0.1)) == pytest.approx([diffusion, 0.2 * diffusion - 1.5])


@pytest.mark.parametrize("name", ESTIMATORS)
class TestEveryEstimator:
    def test_it_passes_the_checks_that_users_methods_get(self, name):
        checks = Contract(METHODS[name], tracks=300).checks
        assert {"padding", "neighbours", "float32"} <= checks.keys()
        assert [check for check, holds in checks.items() if not holds()] == []

    @given(scale=st.floats(1e-6, 1e6), offset=st.floats(-1e4, 1e4), dt=st.floats(1e-4, 100))
    def test_units_and_origin_change_nothing(self, name, scale, offset, dt):
        tracks = mcbench.simulate(mcbench.Experiment(x=1, steps=15, blinking=0.3), 20)
        moved = replace(tracks, positions=(tracks.positions + offset) * scale, dt=dt)
        before, after = (mcbench.estimate(each, name, intervals=False).table["diffusion"] for each in (tracks, moved))
        np.testing.assert_allclose(after * dt / scale**2, before, atol=1e-7)

    def test_every_track_gets_a_row_and_a_status(self, name):
        rng = np.random.default_rng(0)
        broken = np.r_[rng.normal(size=(7, 2)), [[np.nan, 0]]]
        paths = [rng.normal(size=(n, 2)).cumsum(axis=0) for n in (0, 1, 2, 18)] + [np.ones((8, 2)), broken]
        table = mcbench.estimate(as_tracks(*paths), name, intervals=False).table
        assert table["status"][[0, 1, 2, 4, 5]].tolist() == 3 * ["too_short"] + ["zero_diffusion", "failed"]
        assert table["diffusion"].notna().tolist() == [False, False, False, True, True, False]
        assert table["diffusion"][4] == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": np.array([0, 1, 2, 0, 1, 1])}, "In track 1 the frames"),
        ({"exposure": 40}, "exposure from 0 to dt"),
        ({"errors": np.ones(5)}, "as many rows"),
        ({"errors": np.full(6, np.nan)}, "finite"),
    ],
)
def test_tracks_that_make_no_sense_are_refused(change, cause):
    with pytest.raises(mcbench.InputError, match=cause):
        replace(as_tracks(np.ones((3, 2)), np.ones((3, 2))), **change)
