from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcbench
from mcbench.estimators.registry import ESTIMATORS
from mcbench.plugins.contract import Contract
from tests.helpers import as_tracks
from tests.internals import PLAIN_ESTIMATORS


@pytest.mark.parametrize("name", PLAIN_ESTIMATORS)
class TestEveryEstimator:
    def test_it_passes_the_checks_that_users_methods_get(self, name):
        checks = Contract(ESTIMATORS[name], tracks=300).checks
        assert {"padding", "neighbours", "float32"} <= checks.keys()
        assert [check for check, holds in checks.items() if not holds()] == []

    @given(scale=st.floats(1e-6, 1e6), offset=st.floats(-1e4, 1e4), dt=st.floats(1e-4, 100))
    def test_units_and_origin_change_nothing(self, name, scale, offset, dt):
        tracks = mcbench.simulate(mcbench.Experiment(x=1, steps=15, blinking=0.3), 20)
        moved = replace(tracks, positions=(tracks.positions + offset) * scale, dt=dt)
        before, after = (mcbench.estimate(each, name, intervals=False).table["diffusion"] for each in (tracks, moved))
        np.testing.assert_allclose(after * dt / scale**2, before, atol=1e-7)

    def test_every_track_gets_a_row_and_a_status(self, name):
        rng = np.random.default_rng(0)
        broken = np.r_[rng.normal(size=(7, 2)), [[np.nan, 0]]]
        paths = [rng.normal(size=(n, 2)).cumsum(axis=0) for n in (0, 1, 2, 18)] + [np.ones((8, 2)), broken]
        table = mcbench.estimate(as_tracks(*paths), name, intervals=False).table
        assert table["status"][[0, 1, 2, 4, 5]].tolist() == 3 * ["too_short"] + ["zero_diffusion", "failed"]
        assert table["diffusion"].notna().tolist() == [False, False, False, True, True, False]
        assert table["diffusion"][4] == 0
