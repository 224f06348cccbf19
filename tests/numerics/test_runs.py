from dataclasses import replace

import numpy as np

import mcbench
from mcbench.numerics import runs
from tests.experiments import THREE_STATES


def test_short_runs_take_the_state_of_a_long_neighbour():
    tracks = ["-1001110000100-", "-0101-----------"[:15], "100011011100001"]
    labels = np.array([[-1 if mark == "-" else int(mark) for mark in track] for track in tracks], np.int8).T
    found = ["".join("-01"[label + 1] for label in track) for track in np.asarray(runs.enforce_duration(labels, 3)).T]
    assert found == ["-1111110000000-", tracks[1], "000000011100000"]


def test_lifetimes_of_the_true_states_allow_for_short_tracks():
    experiment = replace(THREE_STATES, lifetime=(0.1, 0.3, 0.9), frames=5)
    states = mcbench.simulate(experiment, 100_000).truth["true_state"].reshape(-1, 5)
    counts = np.bincount((3 * states[:, :-1] + states[:, 1:]).ravel()).reshape(3, 3)
    exits = counts.sum(axis=1) - counts.diagonal()
    assert (np.abs(0.04 * runs.lifetimes(counts) / experiment.lifetime - 1) < 4.5 / np.sqrt(exits)).all()
    assert np.isnan(runs.lifetimes(np.array([[9.0, 0], [0, 5]]))).all()
