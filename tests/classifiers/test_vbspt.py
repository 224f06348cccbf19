from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import mcbench
from mcbench.classifiers import vbspt
from tests.experiments import CASE_A, NOISELESS, THREE_STATES
from tests.internals import given_data


@pytest.mark.parametrize("states", [2, 3])
def test_the_bound_of_vbspt_never_falls(states):
    data = given_data(replace(CASE_A, frames=101, blinking=0.2), 100)
    prior = vbspt.Belief.prior(states, vbspt.typical_diffusion(data))
    belief, bounds = prior._replace(rate=prior.rate * np.arange(1, states + 1)), []
    for _ in range(60):
        belief, bound = vbspt.update(data, prior, belief)
        bounds.append(bound)
    accelerated = vbspt.optimise(data, states).history
    assert min(np.diff(bounds).min(), np.diff(accelerated).min()) > -1e-8
    assert accelerated[-1] > bounds[-1] - 0.01 > bounds[0] + 10


def test_the_bound_of_vbspt_is_the_exact_evidence_for_one_state():
    data = given_data(NOISELESS, 20)
    count, squares = data.census.steps, 2 * data.census.steps * data.census.mean_square
    shape, rate = 5, 20 * vbspt.typical_diffusion(data)
    evidence = special.gammaln(shape + count) - special.gammaln(shape) + shape * np.log(rate)
    evidence -= (shape + count) * np.log(rate + squares) + count * np.log(np.pi)
    assert vbspt.optimise(data, 1).history[-1] == pytest.approx(evidence, abs=1e-7)


@pytest.mark.parametrize(
    "experiment",
    [replace(NOISELESS, diffusion=0.06, lifetime=None), NOISELESS, replace(THREE_STATES, diffusion=(10, 0.02, 0.001))],
)
def test_vbspt_finds_how_many_states_there_are(experiment):
    found = mcbench.classify(mcbench.simulate(experiment, 200), "vbspt", "auto")
    np.testing.assert_allclose(found.states["diffusion"], experiment.diffusions, rtol=0.06)
    assert len(found.evidence) == len(experiment.diffusions) + 1
