from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import mcbench
from tests.experiments import FOURTEEN_STEPS


@pytest.mark.slow
def test_the_test_of_fit_rejects_5_per_cent_of_true_models():
    found = np.array(
        [mcbench.goodness_of_fit(mcbench.simulate(FOURTEEN_STEPS, 1000, seed)).p_value for seed in range(100)]
    )
    for level in (0.05, 0.5):
        assert np.mean(found < level) == pytest.approx(level, abs=3 * np.sqrt(level * (1 - level) / 100))


def test_the_test_of_fit_names_and_sizes_each_departure():
    tracks = mcbench.simulate(FOURTEEN_STEPS, 1000)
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
        mcbench.simulate(replace(FOURTEEN_STEPS, sigma=0, diffusion=(0.09, 0.03), fraction=(0.5, 0.5)), 1000)
    )
    assert mixed.verdict.startswith("The step variance")
    assert np.sqrt(mixed.table["size"]["mixture"]) == pytest.approx(0.5, abs=0.05)
