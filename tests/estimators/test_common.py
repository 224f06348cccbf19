from dataclasses import replace

import numpy as np
import pytest

import mcbench
from tests.experiments import FOURTEEN_STEPS


@pytest.mark.slow
def test_the_common_fit_has_honest_errors_on_mixed_populations():
    mixed = replace(FOURTEEN_STEPS, diffusion=(0.2, 0.01), fraction=(0.3, 0.7))
    fits = [mcbench.fit_common(mcbench.simulate(mixed, 500, seed)) for seed in range(150)]
    z = np.array([((fit.diffusion - 0.067) / fit.diffusion_se, (fit.sigma - 0.04) / fit.sigma_se) for fit in fits])
    np.testing.assert_allclose(np.sqrt(np.mean(z**2, axis=0)), 1, atol=3.5 / np.sqrt(300))
