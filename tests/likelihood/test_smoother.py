import numpy as np
import pytest

from tests import oracles
from tests.internals import smoothed


@pytest.mark.parametrize(("states", "lags", "dims", "own"), [(2, [1, 2, 1, 3, 1], 2, False), (3, [2, 1, 1], 3, True)])
def test_the_smoother_nears_all_paths_enumerated_as_its_history_grows(states, lags, dims, own):
    case = oracles.switching_case(np.random.default_rng(1), states, np.array(lags, float), dims, own)
    value, expected = oracles.enumerate_paths(*case)
    found = [smoothed(case, history) for history in (1, 2, 3, sum(lags) + 1)]
    errors = [np.abs(probabilities - expected).max() for _, probabilities in found]
    assert errors[0] < 0.06
    assert errors[0] > errors[2] > errors[3]
    assert errors[3] < 1e-10
    assert found[3][0] == pytest.approx(value, abs=1e-9)
