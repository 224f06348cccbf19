import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from mcbench.likelihood.tridiagonal import log_likelihood
from tests import oracles
from tests.internals import one_track

likelihood = jax.jit(log_likelihood)


@pytest.mark.parametrize(("rows", "dims"), [(10, 1), (20, 2), (100, 3)])
@given(
    seed=st.integers(0, 2**32),
    blinking=st.floats(0, 0.9),
    blur=st.floats(0, 1 / 6),
    parameters=st.sampled_from([(1.0, 0.0), (0.0, 1.0), (1.0, 0.01), (0.3, 2.0), (1e-3, 10.0)]),
)
def test_likelihood_equals_a_dense_gaussian(rows, dims, seed, blinking, blur, parameters):
    rng = np.random.default_rng(seed)
    lags = rng.geometric(1 - blinking, rng.integers(1, rows + 1)).astype(float)
    steps = np.linalg.cholesky(oracles.covariance(lags, *parameters, blur)) @ rng.normal(size=(len(lags), dims))
    with jax.enable_x64():
        found = likelihood(one_track(steps, lags, blur, rows), *np.array(parameters)[:, None])
        assert found.item() == pytest.approx(oracles.dense_log_likelihood(steps, lags, *parameters, blur), abs=1e-10)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-4)])
def test_likelihood_of_100_000_steps_equals_a_banded_solve(dtype, tolerance):
    rng = np.random.default_rng(1)
    lags, steps, noise = rng.geometric(0.7, 100_000).astype(float), 2 * rng.normal(size=(100_000, 2)), 1.5 - 0.2
    factor = linalg.cholesky_banded([np.full(len(lags), -noise), 2 * lags + 2 * noise])
    quadratic = np.sum(steps * linalg.cho_solve_banded((factor, False), steps))
    expected = -quadratic / 2 - np.log(2 * np.pi * factor[1] ** 2).sum()
    with jax.enable_x64(dtype == "float64"):
        found = likelihood(one_track(steps, lags, 0.1, dtype=dtype), *np.array([[1.0], [1.5]], dtype))
        assert found.item() == pytest.approx(expected, rel=tolerance)
