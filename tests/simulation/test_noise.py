import jax.numpy as jnp
import numpy as np
from jax.extend.random import threefry_2x32
from scipy import stats

import mcbench
from mcbench import Experiment
from mcbench.simulation.noise import STREAMS, Stream, TrackNoise, stream_keys, threefry
from tests.helpers import close_to, steps_of


def test_generator_is_jax_threefry():
    key, counts = jnp.array([17, 2**32 - 5], jnp.uint32), jnp.arange(2000, dtype=jnp.uint32) * 2_000_003
    np.testing.assert_array_equal(
        jnp.concatenate(threefry(key, counts[:1000], counts[1000:])), threefry_2x32(key, counts)
    )


def test_normal_numbers_are_normal_and_independent():
    noise = TrackNoise(jnp.asarray(stream_keys(0, 0)), jnp.arange(200_000, dtype=jnp.uint32))
    draws = np.vstack([noise.normal(stream, 2, 2).reshape(4, -1) for stream in (Stream.MOTION, Stream.ERROR)])
    assert stats.kstest(draws.ravel().astype(float), "norm").pvalue > 0.001
    assert close_to(np.abs(draws) > 3.5, 2 * stats.norm.sf(3.5))
    correlations = np.corrcoef(np.vstack([draws[:, 1:], draws[:1, :-1]])) - np.eye(9)
    assert np.abs(correlations).max() < 4 / np.sqrt(200_000)


def test_more_tracks_steps_and_dimensions_extend_fewer():
    few = steps_of(mcbench.simulate(Experiment(x=1, steps=8, blinking=0.3, dims=1), 300, seed=5))
    many = steps_of(mcbench.simulate(Experiment(x=1, steps=50, blinking=0.3, dims=2), 1000, seed=5))
    np.testing.assert_allclose(many[:300, :8, :1], few, atol=1e-5)


def test_no_two_processes_share_a_stream():
    assert len(set(STREAMS)) == len(STREAMS)


def test_seeds_differ_beyond_32_bits():
    first, second = (mcbench.simulate(Experiment(steps=5), 3, seed).positions for seed in (1, 1 + 2**32))
    assert not np.allclose(first, second)
