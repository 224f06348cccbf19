import numpy as np
import pytest

from tests import oracles
from tests.internals import apply_method


def sample(length=14, tracks=300, x=1.0, seed=0, dims=2):
    rng = np.random.default_rng(seed)
    lags = rng.geometric(0.7, (tracks, length)).astype(float)
    return np.concatenate([oracles.draw_steps(rng, row, x, 0, dims, 1) for row in lags]), lags


@pytest.mark.parametrize(("length", "x", "dims"), [(4, 1, 2), (20, 0.1, 2), (20, 30, 2), (49, 300, 1)])
def test_olsf_equals_a_plain_loop(length, x, dims):
    steps, lags = sample(length, 100, x, dims=dims)
    paths = (np.pad(array.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)][: array.ndim]) for array in (steps, lags))
    expected = np.transpose([oracles.olsf_loop(*track) for track in zip(*paths, strict=True)])
    expected[1] = expected[1].clip(0)
    np.testing.assert_allclose(apply_method("olsf", steps, lags), expected, rtol=1e-8, atol=1e-9)
