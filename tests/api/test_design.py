import numpy as np
import pytest

import mcbench
from mcbench import Experiment
from tests import oracles
from tests.experiments import FOURTEEN_STEPS


@pytest.mark.slow
def test_design_finds_the_frames_that_the_closed_form_gives():
    found = mcbench.design(Experiment(frames=2), rmse=0.25, method="mle1")
    assert found.value in (17, 18)  # rmse = 1/√steps, so 16 steps meet it exactly
    assert mcbench.design(Experiment(x=1, frames=2, bleaching=0.3), rmse=0.1, method="cve").value is None


@pytest.mark.slow
def test_design_finds_the_tracks_that_reach_a_precision():
    needed = mcbench.design(FOURTEEN_STEPS, "tracks", rmse="3%").value
    errors = [
        mcbench.fit_common(mcbench.simulate(FOURTEEN_STEPS, needed, seed)).diffusion / 0.06 - 1 for seed in range(150)
    ]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(0.03, rel=3.5 / np.sqrt(300))


@pytest.mark.slow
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
