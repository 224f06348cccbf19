import numpy as np
import pytest
from scipy import stats

from mcbench.analysis.resampling import difference


@pytest.mark.parametrize(
    ("first", "second", "most_width"), [("abc", "abc", 7), ("abcd", "abc", 7), ("abc", "def", 16), ("abcd", "e", 24)]
)
def test_intervals_between_conditions_cover_where_days_differ(first, second, most_width):
    """A day shifts both conditions alike by 3, and each by 1 more. Pairing leaves only the second."""
    rng, found = np.random.default_rng(0), []
    for _ in range(1000):
        shifts = dict(zip("abcdef", 3 * rng.normal(size=6), strict=True))
        pair = [
            {day: shifts[day] + rng.normal() + c + rng.normal(size=5) for day in days}
            for c, days in enumerate((first, second))
        ]
        found.append(difference(*pair))
    _, _, low, high, _ = map(np.array, zip(*found, strict=True))
    assert np.mean((low < 1) & (high > 1)) == pytest.approx(0.96, abs=0.01 + 3 * (0.05 / 1000) ** 0.5)
    assert np.median(high - low) < most_width


def test_a_paired_interval_is_students_and_one_day_is_compared_on_that_day():
    rng = np.random.default_rng(0)
    first, second = ({day: rng.normal(5 * rng.normal(), 0.1, 4) for day in "abc"} for _ in range(2))
    expected = stats.ttest_rel(*([days[day].mean() for day in "abc"] for days in (second, first))).confidence_interval()
    assert difference(first, second)[2:] == (pytest.approx(expected.low), pytest.approx(expected.high), "paired days")
    expected = stats.ttest_ind(second["a"], first["a"], equal_var=False).confidence_interval()
    assert difference(first, {"a": second["a"]})[2:] == (
        pytest.approx(expected.low),
        pytest.approx(expected.high),
        "cells",
    )
    assert difference({"a": first["a"]}, {"b": second["b"]}).basis == "none"
