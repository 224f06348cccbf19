import numpy as np
import pytest

import mcbench
from mcbench import Experiment


@pytest.mark.slow
def test_pooled_beats_both_and_intervals_cover():
    spec = {"methods": "mle1,mle2,pooled", "experiment": {"steps": 20, "blinking": 0.3}, "coverage": True}
    found = mcbench.sweep(spec | {"sweep": {"x": [0.01, 0.1, 1, 10]}}).to_xarray()
    mle1, mle2, pooled = found["rmse"].T.to_numpy()
    assert (pooled < np.minimum(mle1, mle2) * [1.02, 1.02, 0.82, 1.02]).all()
    np.testing.assert_allclose(pooled, [0.227, 0.241, 0.346, 0.679], rtol=0.025)
    np.testing.assert_allclose(found["coverage"][:, 1:], 0.95, atol=0.03)


@pytest.mark.slow
def test_pooled_finds_sigma_when_every_track_is_short_and_has_its_own_d():
    experiment = Experiment(diffusion=(3, 0.3, 0.003), fraction=(0.3, 0.3, 0.4), sigma=0.03, dt=0.01, frames=4)
    assert mcbench.estimate(mcbench.simulate(experiment, 30_000), "pooled", intervals=False).shared[
        "sigma"
    ] == pytest.approx(0.03, rel=0.015)


def test_a_fit_with_nothing_to_fit_counts_as_failed():
    assert (
        mcbench.sweep({"methods": "pooled", "experiment": {"steps": 1, "x": 1}, "tracks": 100}).table["failed"][0] == 1
    )
