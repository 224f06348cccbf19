import numpy as np
import pytest
from scipy import stats

import mcbench
from mcbench import Experiment
from tests.helpers import close_to

TRACKS = 40_000


def seen_frames(frames=21, **settings):
    table = mcbench.simulate(Experiment(frames=frames, **settings), TRACKS, seed=2).table
    seen = np.zeros((TRACKS, frames), bool)
    seen[table["track"], table["frame"]] = True
    return seen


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
