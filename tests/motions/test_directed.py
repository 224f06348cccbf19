from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import mcbench
from mcbench import Experiment, InputError
from tests.helpers import close_to, steps_of

STILL = Experiment(diffusion=0.5, sigma=0.03, dt=0.02, steps=20)


def added(experiment, tracks=2000):
    """What speed adds to each step. The random numbers are the same with and without it."""
    moving, still = (mcbench.simulate(each, tracks) for each in (experiment, replace(experiment, speed=0)))
    np.testing.assert_array_equal(moving.frame, still.frame)
    return moving, steps_of(moving) - steps_of(still)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_each_track_gains_a_steady_velocity_with_a_heading_of_its_own(dims):
    tracks, shifts = added(replace(STILL, speed=4, dims=dims, blinking=0.3, exposure=0.02))
    velocities = shifts / (0.02 * np.diff(tracks.frame.reshape(2000, -1)))[..., None]
    np.testing.assert_allclose(velocities, velocities[:, :1].repeat(20, axis=1), atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(velocities, axis=2), 4, rtol=1e-4)
    assert (tracks.truth["true_speed"] == 4).all()
    # Along any axis, a heading that is spread evenly has a known distribution.
    along = (1 + velocities[:, 0, -1] / 4) / 2
    assert close_to(along, 0.5) and (dims == 1 or stats.kstest(along, "beta", [(dims - 1) / 2] * 2).pvalue > 0.001)


def test_the_mean_squared_displacement_is_a_parabola():
    positions = mcbench.simulate(replace(STILL, speed=4), 20_000).positions.reshape(20_000, -1, 2)
    for lag in (1, 5, 20):
        squares = ((positions[:, lag] - positions[:, 0]) ** 2).sum(axis=1)
        assert close_to(squares, 4 * 0.5 * 0.02 * lag + (4 * 0.02 * lag) ** 2 + 4 * 0.03**2)


def test_a_state_has_its_own_speed_and_blur_mixes_it_with_the_next():
    switching = replace(STILL, diffusion=(0.5, 0.1), speed=(6, 0), lifetime=0.2)
    tracks, shifts = added(switching)
    speeds, states = np.linalg.norm(shifts, axis=2) / 0.02, tracks.truth["true_state"].reshape(2000, -1)[:, :-1]
    np.testing.assert_allclose(speeds, np.where(states == 0, 6, 0), atol=1e-3)
    speeds = np.linalg.norm(added(replace(switching, exposure=0.02))[1], axis=2) / 0.02
    assert close_to(speeds.mean(axis=1), 3) and speeds.max() < 6.001 and (abs(speeds - 3) < 2.9).mean() > 0.05


def test_the_state_with_the_longer_steps_comes_first():
    with pytest.raises(InputError, match="the one with the longest steps"):
        replace(STILL, diffusion=(0.5, 0.1), speed=(0, 50), fraction=(0.5, 0.5))
    experiment = replace(STILL, diffusion=(0.1, 0.5), speed=(50, 0), fraction=(0.5, 0.5))
    truth = mcbench.simulate(experiment, 200).truth
    first = truth["true_state"] == 0
    assert set(truth["true_speed"][first]) == {50} and set(truth["true_diffusion"][first]) == {0.1}


def test_a_speed_takes_a_unit_and_the_bound_refuses_it():
    assert replace(STILL, speed="400 nm/s").speed == pytest.approx(0.4)
    with pytest.raises(InputError, match="only for free diffusion"):
        mcbench.sweep({"methods": "bound", "experiment": replace(STILL, speed=1)})


def test_known_parameters_let_classifiers_find_a_directed_state_with_the_lower_diffusion():
    experiment = {"diffusion": [0.01, 0.05], "speed": [5, 0], "lifetime": 0.5, "sigma": 0.02, "dt": 0.04, "frames": 21}
    table = mcbench.sweep({"methods": "mle,switching", "experiment": experiment, "tracks": 200, "known": True}).table
    assert (table["correctness"] > 0.8).all() and (table["note"] == "").all()
