from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import mcbench
from mcbench import Experiment
from tests.helpers import close_to, steps_of

TRACKS = 40_000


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
