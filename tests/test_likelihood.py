import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from mcbench.core.blocks import Block, Truth, padded_length
from mcbench.estimators.bound import relative_deviation
from mcbench.likelihood.tridiagonal import log_likelihood
from mcbench.numerics import chebyshev, fused
from tests import oracles

likelihood, bound = jax.jit(log_likelihood), jax.jit(relative_deviation)


def one_track(steps, lags, blur, rows=None, dtype=float):
    missing = (rows or padded_length(len(lags))) - len(lags)
    arrays = np.pad(steps, ((0, missing), (0, 0)))[..., None], np.pad(lags, (0, missing))[:, None], blur
    return Block(*(np.asarray(array, dtype) for array in arrays))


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


@pytest.mark.parametrize(("rows", "dtype", "tolerance"), [(20, "float32", 2e-3), (60, "float64", 1e-8)])
@given(seed=st.integers(0, 2**32), blur=st.floats(0, 1 / 6), x=st.sampled_from([0, 0.1, 1, 100, 1e4]))
def test_bound_equals_the_dense_fisher_matrix(rows, dtype, tolerance, seed, blur, x):
    rng = np.random.default_rng(seed)
    lags = rng.geometric(0.6, rng.integers(2, rows + 1)).astype(float)
    with jax.enable_x64(dtype == "float64"):
        block = one_track(np.zeros((len(lags), 2)), lags, blur, rows, dtype)
        found = bound(block, Truth(*np.array([[1], [x]], dtype))).item()
    assert found == pytest.approx(oracles.dense_bound(lags, x, blur, 2), rel=tolerance)


def test_vectorised_logarithm_has_every_digit():
    values = np.r_[np.geomspace(1e-300, 1e300, 999), np.linspace(0.5, 2, 999)]
    with jax.enable_x64():
        np.testing.assert_allclose(fused.log(jnp.asarray(values)), np.log(values), rtol=1e-15, atol=1e-15)


def test_minimiser_takes_the_lower_of_two_minima_and_returns_ends_exactly():
    t = chebyshev.nodes(10)
    wells = [(t**2 - 0.25) ** 2 + tilt * t for tilt in (0.01, -0.01)]
    found = chebyshev.minimise(jnp.asarray(np.column_stack([*wells, t, -(t**3), (t - 0.999) ** 2])))
    well = np.roots([4, 0, -1, 0.01]).real.min()
    np.testing.assert_allclose(found, [well, -well, -1, 1, 0.999], atol=1e-4)
    assert found[2:4].tolist() == [-1, 1]
