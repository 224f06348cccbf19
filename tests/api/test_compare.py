import pytest

from tests.helpers import HOSTILE


def test_compare_finds_the_difference_in_d_and_none_in_sigma(written):
    found = written[1]
    differences, by_day = (
        found.differences.set_index("quantity"),
        found.cells.groupby(["condition", "day"])["diffusion"].mean(),
    )
    assert differences.loc["diffusion", "value"] == pytest.approx((by_day[HOSTILE] - by_day["wt"]).mean())
    assert differences.loc["diffusion", "low"] > 0 > differences.loc["sigma", "low"] * differences.loc["sigma", "high"]
    assert "higher than in wt" in found.summary["answer"]
