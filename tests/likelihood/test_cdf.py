from dataclasses import replace

import numpy as np
import pytest

import mcbench
from mcbench import Experiment


@pytest.mark.parametrize(("dims", "blinking", "exposure"), [(1, 0, 0), (2, 0.3, 0.04), (3, 0, 0)])
def test_the_cdf_fit_recovers_populations(dims, blinking, exposure):
    experiment = Experiment(diffusion=(0.5, 0.05), fraction=(0.3, 0.7), sigma=0.03, dt=0.04, frames=21)
    tracks = mcbench.simulate(replace(experiment, dims=dims, blinking=blinking, exposure=exposure), 60_000)
    found = mcbench.fit_cdf(tracks)
    np.testing.assert_allclose(found.states[["diffusion", "occupancy"]].T, [[0.5, 0.05], [0.3, 0.7]], rtol=0.03)
    assert found.states["sigma"][1] == pytest.approx(0.03, rel=0.05)
    assert found.table["residual"].abs().max() < 0.002 < 0.03 < mcbench.fit_cdf(tracks, 1).table["residual"].abs().max()
