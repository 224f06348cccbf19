from dataclasses import replace

import numpy as np
import pytest

import mcbench
from tests.helpers import close_to

STATES = mcbench.Experiment(diffusion=(3, 1), lifetime=(0.06, 0.12), sigma=0, dt=0.003, exposure=0, frames=101)


@pytest.mark.parametrize("blinking", [0, 0.3])
def test_the_lifetimes_of_vbspt_are_its_fitted_dwell_times(blinking):
    """A dwell time counts whole steps, which makes it longer than the lifetime in continuous time."""
    experiment, step = replace(STATES, blinking=blinking), STATES.dt / (1 - blinking)
    rates = 1 / np.array(STATES.lifetime)
    dwells = step / (rates / rates.sum() * -np.expm1(-rates.sum() * step))
    fits = [mcbench.classify(mcbench.simulate(experiment, 300, seed), "vbspt", report=False) for seed in range(8)]
    lifetimes = np.array([fit.states["lifetime"] for fit in fits])
    assert all(map(close_to, lifetimes.T, dwells))
    assert not any("runs of labels" in warning for warning in fits[0].warnings)
