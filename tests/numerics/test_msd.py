import jax
import numpy as np
import pytest

from mcbench.core.blocks import Block
from mcbench.numerics.msd import Positions, extend_curve, start_curve

ROWS, POINTS = 10_020, 40


@jax.jit
def first_points(block):
    path = Positions.of(block)
    start = start_curve(path, POINTS)
    return start.points, extend_curve(start, path, POINTS)


@pytest.mark.parametrize(("gap", "at_once"), [(1, True), (30_000, True), (10**6, False)])
def test_the_msd_of_long_tracks_equals_the_mean_over_their_pairs(gap, at_once):
    rng, lengths = np.random.default_rng(0), np.array([ROWS, 6000, 50, 0])
    spans = rng.geometric(0.7, (ROWS, 4)) * np.array([1.0, 2, 3, 1]) * (np.arange(ROWS)[:, None] < lengths)
    spans[100, 0] = gap
    steps = (0.1 + rng.normal(size=(ROWS, 2, 4))) * np.sqrt(spans)[:, None]
    with jax.enable_x64():
        filled, curve = jax.device_get(first_points(Block(steps, spans, 0.0)))
    assert filled == POINTS * at_once
    for track, length in enumerate(lengths[:-1]):
        frames, positions = (np.insert(each[:length, ..., track].cumsum(0), 0, 0, axis=0) for each in (spans, steps))
        apart = range(1, POINTS + 10)
        lags = np.concatenate([frames[rows:] - frames[:-rows] for rows in apart])
        squares = np.concatenate([((positions[rows:] - positions[:-rows]) ** 2).sum(axis=1) for rows in apart])
        first = np.unique(lags)[:POINTS]
        assert curve.lags[:, track].tolist() == first.tolist()
        np.testing.assert_allclose(curve.msd[:, track], [squares[lags == lag].mean() for lag in first], rtol=1e-8)
