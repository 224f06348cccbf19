import numpy as np
import pytest

from tests.helpers import sweep_estimates
from tests.internals import PER_TRACK


@pytest.mark.slow
def test_float32_moves_no_metric_by_more_than_its_error():
    spec = {"sweep": {"x": [0, 1, 100]}, "tracks": 1_000_000}
    narrow, wide = (sweep_estimates(PER_TRACK, precision=precision, **spec) for precision in ("float32", "float64"))
    for metric in narrow.metrics:
        moved = (narrow.table[metric] - wide.table[metric]).abs().fillna(0)
        assert (moved <= wide.table[f"{metric}_mcse"].fillna(0)).all(), metric
    assert (narrow.table["rmse"] != wide.table["rmse"]).all()


@pytest.mark.slow
def test_float32_has_no_bias_on_the_longest_tracks_that_it_is_given():
    spec = {"experiment": {"steps": 2400}, "sweep": {"x": [1, 100, 1e4]}, "tracks": 2000}
    narrow, wide = (sweep_estimates("mle2", precision=precision, **spec).table for precision in ("float32", "float64"))
    at_a_million = wide["bias_mcse"] * np.sqrt(2000 / 1e6)
    assert ((narrow["bias"] - wide["bias"]).abs() / at_a_million).between(0, 1, "neither").all()


def test_gaps_too_long_for_float32_are_fitted_all_the_same():
    rows = sweep_estimates("mle1,mle2", {"steps": 20, "blinking": 0.99}).table
    assert rows["failed"].tolist() == [0, 0]
    assert rows["rsd"][0] == pytest.approx(20**-0.5, abs=4 * rows["rsd_mcse"][0])
    assert rows["rmse"][1] < 0.3
