from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import stats

import mcbench
from mcbench import Experiment
from mcbench.simulation.noise import Noise, Source, source_keys, threefry

TRACKS = 40_000


def close_to(samples, expected):
    samples = np.asarray(samples, float)
    return abs(samples.mean() - expected) <= 4 * samples.std() / np.sqrt(samples.size)


def seen_frames(frames=21, **settings):
    table = mcbench.simulate(Experiment(frames=frames, **settings), TRACKS, seed=2).table
    seen = np.zeros((TRACKS, frames), bool)
    seen[table["track"], table["frame"]] = True
    return seen


def steps_of(tracks):
    return np.diff(tracks.positions.reshape(len(tracks), -1, tracks.dims), axis=1)


def test_generator_is_jax_threefry():
    key, counts = jnp.array([17, 2**32 - 5], jnp.uint32), jnp.arange(2000, dtype=jnp.uint32) * 2_000_003
    np.testing.assert_array_equal(
        jnp.concatenate(threefry(key, counts[:1000], counts[1000:])), threefry_2x32(key, counts)
    )


def test_normal_numbers_are_normal_and_independent():
    noise = Noise(jnp.asarray(source_keys(0, 0)), jnp.arange(200_000, dtype=jnp.uint32))
    draws = np.vstack([noise.normal(source, 2, 2).reshape(4, -1) for source in (Source.MOTION, Source.ERROR)])
    assert stats.kstest(draws.ravel().astype(float), "norm").pvalue > 0.001
    assert close_to(np.abs(draws) > 3.5, 2 * stats.norm.sf(3.5))
    correlations = np.corrcoef(np.vstack([draws[:, 1:], draws[:1, :-1]])) - np.eye(9)
    assert np.abs(correlations).max() < 4 / np.sqrt(200_000)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_blurred_steps_have_the_covariance_of_a_finely_sampled_shutter(dims):
    experiment = Experiment(diffusion=0.5, sigma=0.05, dt=0.02, exposure=0.015, steps=4, blinking=0.4, dims=dims)
    tracks = mcbench.simulate(experiment, TRACKS)
    steps, frames = steps_of(tracks), tracks.frame.reshape(TRACKS, -1)
    for pattern in ([0, 1, 2, 3], [0, 1, 3, 4]):
        times = (np.array(pattern)[:, None] * 0.02 + (np.arange(200) + 0.5) / 200 * 0.015).ravel()
        positions = (2 * 0.5 * np.minimum.outer(times, times)).reshape(4, 200, 4, 200).mean(axis=(1, 3))
        expected = np.diff(np.diff(positions + 0.05**2 * np.eye(4), axis=0), axis=1)
        chosen = steps[(frames[:, :4] == pattern).all(axis=1)]
        for i, j in zip(*np.triu_indices(3), strict=True):
            assert close_to(chosen[:, i] * chosen[:, j], expected[i, j])


def test_frames_are_dark_independently():
    seen = seen_frames(blinking=0.3)
    assert all(close_to(seen[:, frame], 0.7) for frame in range(21))
    assert close_to(seen[:, 0] & seen[:, 1], 0.49)
    assert close_to((seen.sum(axis=1) - 21 * 0.7) ** 2, 21 * 0.21)


@pytest.mark.parametrize("run", [1, 4])
def test_dark_runs_have_their_mean_length_and_share(run):
    seen = seen_frames(blinking=0.3, dark_run=run)
    assert all(close_to(seen[:, frame], 0.7) for frame in (0, 1, 10, 20))
    assert all(close_to(seen[~seen[:, frame], frame + 1], 1 / run) for frame in (0, 10))


def test_steps_are_held_fixed_whatever_the_blinking():
    tracks = mcbench.simulate(Experiment(steps=20, blinking=0.6), TRACKS)
    assert set(tracks.lengths) == {21}
    assert close_to(np.diff(tracks.frame.reshape(TRACKS, -1)), 1 / 0.4)


@pytest.mark.parametrize(("length", "lengths"), [({"frames": 15}, range(5, 16)), ({"steps": 15}, range(6, 17))])
def test_random_lengths_are_even(length, lengths):
    values, counts = np.unique(mcbench.simulate(Experiment(shortest=5, **length), TRACKS).lengths, return_counts=True)
    assert values.tolist() == list(lengths)
    assert stats.chisquare(counts).pvalue > 0.001


def test_bleaching_is_geometric_and_runs_through_dark_frames():
    seen = seen_frames(bleaching=0.1, blinking=0.2)
    assert all(close_to(seen[:, frame], 0.8 * 0.9**frame) for frame in (0, 1, 5, 20))


def test_a_gap_too_long_to_bridge_ends_the_track():
    tracks = mcbench.simulate(Experiment(steps=20, blinking=0.3, max_gap=1), TRACKS)
    assert tracks.table.groupby("track")["frame"].diff().max() == 2
    assert close_to(tracks.lengths - 1, sum((1 - 0.3**2) ** step for step in range(1, 21)))


def test_populations_have_their_shares_and_their_diffusion():
    experiment = Experiment(diffusion=(2, 0.5, 0), fraction=(0.2, 0.5, 0.3), dt=0.1, steps=5)
    tracks = mcbench.simulate(experiment, TRACKS)
    state, truth = (tracks.truth[name][tracks.starts] for name in ("true_state", "true_diffusion"))
    for index, (diffusion, share) in enumerate(zip(experiment.diffusions, experiment.fraction, strict=True)):
        assert close_to(state == index, share)
        assert set(truth[state == index]) == {diffusion}
        assert close_to(steps_of(tracks)[state == index] ** 2, 2 * diffusion * 0.1)


def test_sigma_is_log_normal_across_tracks():
    fixed = Experiment(diffusion=0, sigma=0.04, dt=1, steps=5)
    plain, spread = (steps_of(mcbench.simulate(each, TRACKS)) for each in (fixed, replace(fixed, sigma_spread=0.5)))
    factors = np.sqrt((spread**2).sum(axis=(1, 2)) / (plain**2).sum(axis=(1, 2)))
    assert stats.kstest(np.log(factors), stats.norm(0, 0.5).cdf).pvalue > 0.001


def test_more_tracks_steps_and_dimensions_extend_fewer():
    few = steps_of(mcbench.simulate(Experiment(x=1, steps=8, blinking=0.3, dims=1), 300, seed=5))
    many = steps_of(mcbench.simulate(Experiment(x=1, steps=50, blinking=0.3, dims=2), 1000, seed=5))
    np.testing.assert_allclose(many[:300, :8, :1], few, atol=1e-5)


def test_seeds_differ_beyond_32_bits():
    first, second = (mcbench.simulate(Experiment(steps=5), 3, seed).positions for seed in (1, 1 + 2**32))
    assert not np.allclose(first, second)
