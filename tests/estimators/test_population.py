import numpy as np
import pytest

import mcbench
from mcbench.papers.shuang.runs import NANOCARS


def test_population_answers_every_nanocar():
    tracks = mcbench.simulate(NANOCARS, 5000)
    found = mcbench.estimate(tracks, "population", intervals=False)
    errors = np.log10(found.table["diffusion"].to_numpy() / tracks.truth["true_diffusion"][tracks.starts])
    assert np.sqrt(np.mean(errors**2)) <= 0.30
    assert found.shared["diffusion_share"][found.shared["diffusion"] > 45e-6].sum() == pytest.approx(0.3, abs=0.03)
