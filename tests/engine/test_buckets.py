import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mcbench.engine import buckets


@given(st.lists(st.integers(2, 256), min_size=1, max_size=3000), st.integers(1, 30))
def test_lanes_hold_every_track_once_and_waste_little(lengths, copies):
    rows = np.sort(np.repeat(lengths, copies))
    lanes, offsets = buckets.fill_lanes(rows, 256, 48)
    taken = np.concatenate(
        [256 * lane + np.arange(first, first + n) for lane, first, n in zip(lanes, offsets, rows, strict=True)]
    )
    assert len(np.unique(taken)) == len(taken) and (offsets + rows).max() <= 256
    assert lanes.max() < 96 + 2 * rows.sum() / 256


def test_any_lengths_take_a_handful_of_layouts():
    steps = np.ceil(np.random.default_rng(0).pareto(1.1, 10**6)).astype(int).clip(max=250_000)
    assert len(np.unique(steps)) > 1000
    assert len(buckets.choose_sizes(steps)) <= 6 and len(buckets.choose_lane_sizes(steps + 1)) <= 3
