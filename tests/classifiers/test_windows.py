import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mcbench.classifiers import mle
from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.classifiers.windowed import Window
from mcbench.numerics import windows
from tests import oracles
from tests.internals import one_track

MEASURES = {name: jax.jit(CLASSIFIERS[name].measure) for name in ("gyration", "confinement", "msd")}
MEASURES["mle"] = jax.jit(mle.measure)


@pytest.mark.parametrize(("dtype", "rows", "tolerance"), [("float32", 1000, 1e-5), ("float64", 20, 1e-9)])
@given(seed=st.integers(0, 2**32), segment=st.integers(2, 25), lags=st.integers(1, 5))
def test_each_measure_equals_a_plain_loop_for_a_track_1_mm_from_the_origin(dtype, rows, tolerance, seed, segment, lags):
    rng = np.random.default_rng(seed)
    gaps = rng.geometric(0.7, rng.integers(rows // 2, rows + 1)).astype(float)
    # In units of 50 nm, with a drift that carries the track far from where it starts.
    positions = 20_000 + np.cumsum(rng.normal(0.3, 1, (len(gaps) + 1, 2)), axis=0)
    steps = np.diff(positions, axis=0)
    expected = oracles.window_measures(positions, np.r_[0, gaps.cumsum()], segment, lags)
    variances, growth = np.array([[2, 1, 0.1], [1.5, 0.5, 0]], dtype)
    densities = stats.norm.logpdf(steps[..., None], 0, np.sqrt(variances + growth * (gaps[:, None, None] - 1))).sum(1)
    with jax.enable_x64():
        block = one_track(steps, gaps, 0, rows, dtype)
        valid = np.asarray(windows.complete(block, np.int32(segment)))[: len(gaps), 0]
        window = {"msd": Window(segment, min(lags, segment - 1))}
        found = {n: np.asarray(MEASURES[n](block, window.get(n, Window(segment))))[: len(gaps), 0] for n in expected}
        ratios = np.asarray(MEASURES["mle"](block, segment, variances, growth))[: len(gaps), :, 0]
    for name, values in expected.items():
        np.testing.assert_array_equal(valid, ~np.isnan(values))
        np.testing.assert_allclose(found[name][valid], values[valid], rtol=10 * tolerance, atol=30 * tolerance)
    sums = [densities[start : start + segment - 1].sum(axis=0) for start in range(valid.sum())]
    sums = np.reshape(sums, (-1, 3))
    np.testing.assert_allclose(ratios[valid], sums[:, 1:] - sums[:, :1], rtol=tolerance, atol=10 * tolerance)
