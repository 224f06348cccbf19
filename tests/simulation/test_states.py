import numpy as np
import pytest
from PIL import Image
from scipy.linalg import expm

import mcbench
from mcbench import Experiment, InputError
from tests.helpers import close_to, steps_of

TRACKS = 40_000
TWO = {"diffusion": (1, 0.25), "dt": 0.1}


def drawn(frames=6, **settings):
    tracks = mcbench.simulate(Experiment(frames=frames, **TWO | settings), TRACKS)
    return tracks, tracks.truth["true_state"]


def test_a_chain_starts_stationary_and_is_read_at_each_frame_through_the_gaps():
    rates = np.array([[-5.0, 4, 1], [2, -2, 0], [3, 3, -6]])
    experiment = Experiment(diffusion=(1, 0.5, 0.1), rates=rates, dt=0.1, steps=5, blinking=0.4)
    tracks = mcbench.simulate(experiment, TRACKS)
    states, frames = tracks.truth["true_state"].reshape(TRACKS, -1), tracks.frame.reshape(TRACKS, -1)
    lags, squares, stationary = np.diff(frames)[:, 2], steps_of(tracks)[:, 2] ** 2, expm(1e3 * rates)[0]
    for state in range(3):
        assert close_to(states[:, 0] == state, stationary[state])
        for lag in (1, 3):
            chosen = (states[:, 2] == state) & (lags == lag)
            assert all(close_to(states[chosen, 3] == j, expm(0.1 * lag * rates)[state, j]) for j in range(3))
            visits = sum(expm(0.1 * frame * rates)[state] for frame in range(lag))
            assert close_to(squares[chosen].mean(axis=1), 0.2 * visits @ experiment.diffusions)


def test_blur_and_errors_by_state_give_the_stated_covariances():
    tracks, states = drawn(lifetime=0.2, exposure=0.08, sigma=(0.3, 0.1))
    steps, states = steps_of(tracks), states.reshape(TRACKS, -1)
    motion, variance, tau, blur = np.array([0.2, 0.05]), np.array([0.09, 0.01]), 0.4, 0.8 / 6
    for now, then in np.ndindex(2, 2):
        chosen = steps[(states[:, 1] == now) & (states[:, 2] == then)]
        expected = motion[now] * (1 - tau - blur) + motion[then] * (tau - blur) + variance[now] + variance[then]
        assert close_to(chosen[:, 1] ** 2, expected)
        assert close_to(chosen[:, 1] * chosen[:, 2], motion[then] * blur - variance[then])


def test_switching_inside_a_frame_averages_the_states_and_keeps_the_blur():
    steps = steps_of(drawn(diffusion=(1, 0), lifetime=0.1, substeps=20)[0])[:, 0, 0]
    # The variance of the share of a frame that a two-state chain spends in one state.
    share_variance = 0.25 * 2 * (2 - 1 + np.exp(-2)) / 2**2
    assert close_to(steps**4, 3 * 0.2**2 * (0.25 + share_variance))
    blurred = steps_of(drawn(diffusion=(1, 0), lifetime=0.1, substeps=20, exposure=0.053)[0])
    assert close_to(blurred[:, 1] ** 2, 0.1 * (1 - 0.53 / 3))
    assert close_to(blurred[:, 1] * blurred[:, 2], 0.1 * 0.53 / 6)


@pytest.mark.parametrize("states", [{"lifetime": 0.3}, {"fraction": (0.5, 0.5)}])
def test_each_state_is_lost_at_its_own_rate(states):
    table = drawn(bleaching=(0.3, 0.1), **states)[0].table
    table["last"] = table["track"].diff(-1) != 0
    for state, chance in enumerate((0.3, 0.1)):
        assert close_to(table.query(f"frame < 5 and true_state == {state}")["last"], chance)


def test_mislinks_move_single_spots():
    clean, wrong = (drawn(lifetime=0.3, mislinks=share, mislink_distance=2)[0].positions for share in (0, 0.1))
    moved = np.abs(wrong - clean).max(axis=1) > 1e-4
    assert close_to(moved, 0.1)
    assert close_to((wrong - clean)[moved] ** 2, 4)


def test_stripes_set_the_state_and_the_step():
    tracks, states = drawn(stripes=(0.6, 0.12), field=5)
    assert np.mean((tracks.positions[:, 0] % 0.72 > 0.6) == states) > 0.999
    assert close_to(tracks.positions[tracks.starts], 2.5)
    assert close_to(steps_of(tracks)[states.reshape(TRACKS, -1)[:, :-1] == 1] ** 2, 0.05)


@pytest.mark.parametrize(("name", "mode"), [("mask.png", "1"), ("mask.png", "RGB"), ("mask.tif", "I;16")])
def test_a_mask_sets_the_state(tmp_path, name, mode):
    image = np.random.default_rng(0).random((5, 8)) < 0.4
    Image.fromarray(255 * image.astype(np.uint8)).convert(mode).save(tmp_path / name)
    tracks, states = drawn(mask=tmp_path / name, mask_pixel="500nm")
    columns, rows = np.floor(tracks.positions / 0.5).astype(int).T
    assert np.mean(image[rows % 5, columns % 8] == states) > 0.999


def test_a_mask_beside_its_spec_is_part_of_the_run(tmp_path):
    spec = 'methods = ["cve"]\ntracks = 50\n[experiment]\nratio = 4\ndiffusion = 1\ndt = 0.1\nframes = 6\n'
    (tmp_path / "spec.toml").write_text(spec + 'mask = "mask.png"\nmask_pixel = 1')
    Image.fromarray(np.uint8([[0, 9]])).save(tmp_path / "mask.png")
    mcbench.sweep(tmp_path / "spec.toml", tmp_path / "run", figures=False)
    for pixels, cause in (([[9, 0]], "other input files"), ([[0, 5, 9]], "3 grey level")):
        Image.fromarray(np.uint8(pixels)).save(tmp_path / "mask.png")
        with pytest.raises(InputError, match=cause):
            mcbench.sweep(tmp_path / "spec.toml", tmp_path / "run")
