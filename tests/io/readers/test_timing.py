"""Frames, times, and what happens where they disagree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mcbench.analysis.study import Study
from mcbench.api.read import inspect, read
from mcbench.core.errors import InputError
from tests.io.readers.samples import DT, assert_same, walks


def uneven(seed=0, tracks=200, diffusion=0.5):
    """Steps of 0.2 ms and more, with no noise."""
    rng = np.random.default_rng(seed)
    rises = 2e-4 + rng.exponential(1e-3, (tracks, 20))
    x, y = (rng.normal(size=(2, tracks, 20)) * np.sqrt(2 * diffusion * rises)).cumsum(axis=2).reshape(2, -1)
    times = (rises.cumsum(axis=1) + 100 * rng.random((tracks, 1))).ravel()
    return pd.DataFrame({"track": np.repeat(np.arange(tracks), 20), "t_s": times, "x_um": x, "y_um": y})


@pytest.mark.parametrize("with_frames", [False, True])
def test_uneven_steps_keep_their_durations(with_frames):
    table = uneven().assign(**{"frame": np.tile(np.arange(20), 200)} if with_frames else {})
    tracks, inspection = read(table.sample(frac=1, random_state=0)), inspect(table)
    rises = table.groupby("track")["t_s"].diff().dropna()
    assert np.array_equal(tracks.times, table["t_s"]) and tracks.frame.tolist() == [*range(20)] * 200
    assert tracks.dt == inspection.dt == pytest.approx(rises.median())
    np.testing.assert_allclose(tracks.spans()[np.diff(tracks.owners) == 0] * tracks.dt, rises)
    error = np.sqrt((rises**2).sum()) / rises.sum()
    assert inspection.msd1 / (4 * inspection.dt) == pytest.approx(0.5, rel=4 * error)
    assert np.array_equal(read(tracks.table).times, tracks.times)


def test_a_range_of_frames_needs_frames_of_the_files_own():
    with pytest.raises(InputError, match="Leave out --frame-range"):
        read(uneven(), frame_range="0:9")
    assert read(uneven().assign(frame=np.tile(np.arange(20), 200)), frame_range="0:9").frame.max() == 9


def test_uneven_times_follow_their_rows():
    tracks, other = read(uneven()), read(uneven(1, 30))
    assert np.array_equal(tracks.select(np.array([2])).times, tracks.times[40:60])
    assert np.array_equal(tracks.keep(tracks.frame == 3).times, tracks.times[3::20])
    study = Study([tracks, other, replace(other, times=None)], [], [], [])
    assert np.array_equal(study.pooled.times, np.append(tracks.times, other.times))
    assert np.median(study.pooled.spans()[np.diff(study.pooled.owners) == 0]) == pytest.approx(1)
    with pytest.raises(InputError, match="In track 0 the times"):
        replace(tracks, times=-tracks.times)


def test_uneven_times_without_a_unit_take_it_from_dt():
    table = uneven()
    median = read(table).dt
    bare = table.assign(t=table["t_s"] * 1000).drop(columns="t_s")
    with pytest.raises(InputError, match=f"Give --dt .the median step takes {median * 1000:.6g}"):
        read(bare)
    np.testing.assert_allclose(read(bare, dt=float(f"{median:.2g}")).times, table["t_s"])
    np.testing.assert_allclose(read(bare, dt=3 * median).times, 3 * table["t_s"])


CLOCKS = {
    "each track's own phase": lambda spots: spots["frame"] * DT + spots["track"] * 1.0071,
    "since 1970": lambda spots: spots["frame"] * DT + 1.7e9,
    "single precision": lambda spots: np.float32(spots["frame"] * DT + 100),
    "jitter": lambda spots: DT * (spots["frame"] + np.random.default_rng(0).uniform(-0.04, 0.04, 99)[spots["frame"]]),
}


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
@pytest.mark.parametrize("dropped", [[], ["frame"]])
def test_even_clocks_give_frames(clock, dropped):
    spots = walks(gaps=0.2)
    tracks = read(spots.assign(t_s=clock).drop(columns=dropped), unit="um")
    assert tracks.times is None and tracks.dt == pytest.approx(DT, rel=0.01)
    assert_same(replace(tracks, dt=DT), spots)


@pytest.mark.parametrize(("dt", "digits"), [(0.00748, 3), (0.0025, 3), (0.015, 2), (0.007, 2), (0.1, 0)])
def test_rounded_times_are_not_dropped_frames(dt, digits):
    spots = walks(tracks=100, frames=30)
    spots["frame"] += 7 * spots["track"]
    tracks = read(spots.assign(t_s=(spots["frame"] * dt).round(digits)), unit="um")
    assert np.array_equal(tracks.frame, spots["frame"]) and tracks.times is None
    assert tracks.dt == pytest.approx(dt, rel=0.05)


def test_careless_time_stamps_are_not_uneven_steps():
    spots = walks(tracks=100, frames=40)
    stamps = DT * (np.arange(40) + np.random.default_rng(0).uniform(-0.3, 0.3, 40))
    tracks = read(spots.assign(t_s=stamps[spots["frame"]]), unit="um")
    assert tracks.times is None and tracks.dt == pytest.approx(DT, rel=0.02)
    rises = np.diff(stamps, prepend=-DT)
    moves = np.random.default_rng(1).normal(size=(2, 100, 40)) * np.sqrt(rises)
    x, y = moves.cumsum(axis=2).reshape(2, -1)
    assert read(spots.assign(t_s=stamps[spots["frame"]], x=x, y=y), unit="um").times is not None


@pytest.mark.parametrize("lost", [[2, 5, 8, 11], [1], [6], [1, 2, 4, 6, 7, 9], [3, 4, 5, 6]])
@pytest.mark.parametrize("dt", [0.02, 0.01, 1 / 30])
def test_dropped_frames_become_gaps(lost, dt):
    spots = walks(tracks=40).query("frame not in @lost")
    table = spots.assign(t_s=(spots["frame"] * dt).round(4), frame=spots.groupby("track").cumcount())
    tracks = read(table, unit="um")
    assert np.array_equal(tracks.frame, spots["frame"]) and tracks.dt == pytest.approx(dt, rel=1e-3)
    assert "drops frames" in tracks.notes[0]
    assert read(table, unit="um", frame_range="0:2").lengths.tolist() == [3] * 40


@pytest.mark.parametrize("rows", [[0], [5], [11], [11, 40, 100], [*range(4, 240, 12)], [*range(11, 240, 12)], [4, 5]])
@pytest.mark.parametrize("wrong", [11.0, -3.0, np.nan])
def test_a_few_wrong_times_are_ignored(rows, wrong):
    spots = walks()
    tracks = read(spots.assign(t_s=np.where(spots.index.isin(rows), wrong, spots["frame"] * DT)), unit="um")
    assert_same(tracks, spots)
    assert tracks.times is None and np.array_equal(tracks.frame, spots["frame"])


def test_dt_may_be_a_part_of_the_shortest_step():
    spots = walks(frames=24).query("frame % 2 == 0")
    assert_same(read(spots.assign(t_s=spots["frame"] * DT).drop(columns="frame"), unit="um", dt=DT), spots)
