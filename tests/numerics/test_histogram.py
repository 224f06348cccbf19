import numpy as np

from mcbench.numerics import histogram


def test_histogram_quantiles_match_sorting():
    values = np.random.default_rng(0).standard_t(2, 200_000).astype("float32") * 30 + 5
    counts = np.asarray(histogram.count(values, np.arange(len(values)) % 2 == 0))
    shares = np.linspace(0.01, 0.99, 15)
    below = np.mean(values[::2, None] < histogram.quantiles(counts, shares), axis=0)
    np.testing.assert_allclose(below, shares, atol=5e-4)
