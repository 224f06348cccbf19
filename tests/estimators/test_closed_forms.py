import numpy as np
import pytest

from tests.internals import apply_method


def test_mle1_and_cve_on_a_track_worked_by_hand():
    steps, lags = np.array([[[1.0, 0], [2, 2], [-1, 3]]]), np.array([[1.0, 2, 1]])
    assert apply_method("mle1", steps, lags)[0] == pytest.approx((1 + 8 / 2 + 10) / 12)
    diffusion = (19 / 12 + 6 / 4) / (4 / 3)
    assert np.ravel(apply_method("cve", steps, lags, 0.1)) == pytest.approx([diffusion, 0])  # σ² is negative
    steps = np.array([[[1.0, 0], [-1, 2], [2, 0]]])
    diffusion = (10 / 12 - 3 / 4) / (4 / 3)
    assert np.ravel(apply_method("cve", steps, lags, 0.1)) == pytest.approx([diffusion, 0.2 * diffusion + 0.75])
