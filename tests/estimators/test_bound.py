import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcbench.estimators.bound import relative_deviation
from tests import oracles
from tests.internals import one_track

bound = jax.jit(relative_deviation)


@pytest.mark.parametrize(("rows", "dtype", "tolerance"), [(20, "float32", 2e-3), (60, "float64", 1e-8)])
@given(seed=st.integers(0, 2**32), blur=st.floats(0, 1 / 6), x=st.sampled_from([0, 0.1, 1, 100, 1e4]))
def test_bound_equals_the_dense_fisher_matrix(rows, dtype, tolerance, seed, blur, x):
    rng = np.random.default_rng(seed)
    lags = rng.geometric(0.6, rng.integers(2, rows + 1)).astype(float)
    with jax.enable_x64(dtype == "float64"):
        block = one_track(np.zeros((len(lags), 2)), lags, blur, rows, dtype)
        found = bound(block, {"diffusion": np.ones(1, dtype), "sigma": np.array([x**0.5], dtype)}).item()
    assert found == pytest.approx(oracles.dense_bound(lags, x, blur, 2), rel=tolerance)
