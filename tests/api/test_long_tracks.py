import numpy as np
import pytest

import mcbench
from mcbench.analysis.expected import expected_precision
from mcbench.engine.devices import choose_device
from mcbench.engine.estimating import FittedEstimator
from mcbench.estimators.mle1 import Mle1
from tests.helpers import as_tracks


@pytest.mark.parametrize("motion", [1, 0])
def test_the_test_of_fit_has_the_right_errors_on_one_long_track(motion):
    """Its variances come from 200 simulated tracks, so an error is itself off by 5%."""
    steps, rng = 5_100, np.random.default_rng(0)
    walk, noise = rng.normal(size=(2, steps + 1, 2))
    found = mcbench.goodness_of_fit(as_tracks(motion * walk.cumsum(axis=0) + 0.5 * noise))
    assert found.p_value > 0.01
    assert found.table.loc["memory", "size_se"] == pytest.approx((2 * 7 * steps) ** -0.5, rel=0.2)
    if motion:
        assert found.table.loc["drift", "size_se"] == pytest.approx(steps**-0.5, rel=0.2)


def test_one_very_long_track_has_a_precision_to_expect():
    tracks = as_tracks(np.random.default_rng(0).normal(size=(50_001, 2)).cumsum(axis=0))
    expected = expected_precision(FittedEstimator.of(Mle1(), tracks, choose_device("cpu")), tracks, 0.5, 0, 0)
    assert abs(expected["rmse"] - 50_000**-0.5) < 4 * expected["rmse_mcse"]
