"""The checks behind every reader: they find clocks, flat axes, reused ids and jumps, and leave valid tracks alone."""

import numpy as np
import pandas as pd
import pytest

import mcbench
from mcbench.api.read import inspect, read, read_movies
from mcbench.core.errors import InputError
from tests.io.readers.samples import UNITS, WRITERS, assert_same, reread, walks

VALID = {
    "one axis": {"dims": 1},
    "three axes": {"dims": 3},
    "immobile": {"step": 0},
    "exactly immobile": {"step": 0, "sigma": 0},
    "a few fast among immobile": {"step": [0.6] + [0] * 19, "sigma": 0.005},
    "D over four decades": {"step": [1, 0.1, 0.01, 0.01], "sigma": 0, "field": 0},
    "fast directed": {"speed": 3, "step": 0.01, "dims": 3},
    "directed over long gaps": {"speed": 0.5, "step": 0.05, "gaps": 0.1, "longest_gap": 60},
    "long gaps": {"gaps": 0.1, "longest_gap": 2000},
    "long gaps from one origin": {"gaps": 0.03, "longest_gap": 300, "field": 0},
}


@pytest.mark.parametrize("motion", VALID.values(), ids=VALID)
def test_valid_tracks_are_left_alone(motion):
    for seed, (tracks, frames) in enumerate([(1, 2), (2, 3), (4, 12), (20, 12), (300, 3), (3, 300), (2000, 10)]):
        spots = walks(seed, tracks, frames, **motion)
        batches = spots.assign(batch=spots["frame"] // 5).sort_values(["batch", "track", "frame"])
        for order in spots, spots.sort_values("frame"), batches:
            assert_same(tracks := reread(order, dims=1 if "y" not in spots else None), spots)
            assert not tracks.notes


def test_flow_along_one_axis_is_no_clock():
    spots = walks(step=0, sigma=0.01, dims=3)
    spots["x"] += 2 * spots["frame"]
    assert_same(reread(spots), spots)


def test_a_thin_range_of_z_is_kept_with_a_note():
    spots = walks().assign(z=np.random.default_rng(0).uniform(0, 0.05, 240))
    assert_same(tracks := reread(spots), spots)
    assert "--dims 2" in tracks.notes[0] and reread(spots, dims=2).notes == ()


def test_simulated_files_are_left_alone():
    experiment = mcbench.Experiment(
        diffusion=(5, 0.001), lifetime=(0.02, 1), sigma=0.01, dt=0.02, frames=20, blinking=0.3
    )
    simulated = mcbench.simulate(experiment, 300)
    tracks = read(simulated.table)
    assert np.array_equal(tracks.positions, simulated.positions) and not tracks.notes


@pytest.mark.parametrize("size", [0.6, 1.5])
def test_ordinary_mislinks_are_left_to_the_model(size):
    spots = walks(tracks=100)
    spots.loc[::37, "x"] += size
    assert_same(reread(spots), spots)


FALSE_Z = {
    "a plane for each track": lambda spots: spots["track"] * 0.5,
    "jitter": lambda spots: 1 + np.random.default_rng(0).normal(0, 0.002, len(spots)),
    "frames": lambda spots: spots["frame"],
    "rounded times": lambda spots: (spots["frame"] * 0.00748).round(3),
}


@pytest.mark.parametrize("z", FALSE_Z.values(), ids=FALSE_Z)
def test_a_false_z_is_left_out(z):
    for spots in walks(), walks(1, 3000, 8, gaps=0.2):
        assert_same(tracks := reread(spots.assign(z=z)), spots)
        assert "so it is left out" in tracks.notes[0]


def test_dims_keeps_a_flat_axis():
    spots = walks().assign(z=FALSE_Z["jitter"])
    assert "--dims 3 keeps it" in reread(spots).notes[0]
    assert_same(reread(spots, dims=3), spots)
    line = walks().assign(y=0.0)
    assert_same(reread(line), line.drop(columns="y"))
    assert_same(reread(line, dims=2), line)


@pytest.mark.parametrize("row", [0, 5, 11, 100])
@pytest.mark.parametrize("distance", [8, 50, 1e6])
def test_a_stray_spot_is_left_out_and_named(row, distance):
    spots = walks(step=(0.14, 0.01))
    tracks = reread(spots.assign(y=spots["y"] + distance * (spots.index == row)))
    assert_same(tracks, spots.drop(row))
    assert f"track {row // 12} in frame {row % 12}." in tracks.notes[0]


def test_stray_spots_at_every_distance():
    spots, rows = walks(tracks=3000), np.arange(3, 36_000, 60)
    strayed = spots.copy()
    strayed.loc[rows, "x"] += np.geomspace(4, 1e5, len(rows))
    assert_same(reread(strayed), spots.drop(rows))


def test_a_track_is_cut_where_it_leaps_for_good():
    spots = walks()
    spots.loc[30:35, "x"] += 40
    tracks = reread(spots)
    assert tracks.ids[1:5].tolist() == ["1", "2_1", "2_2", "3"] and tracks.lengths[2:4].tolist() == [6, 6]


def test_jumps_between_branches_are_cut_in_the_exports_that_make_them(tmp_path):
    spots = walks()
    spots.loc[[6, 8, 9, 40], "y"] += 1.8
    WRITERS["ISBI"][0](tmp_path / "isbi", spots)
    tracks, inspection = read(tmp_path / "isbi", **UNITS), inspect(tmp_path / "isbi")
    assert tracks.lengths[:6].tolist() == [6, 1, 1, 2, 2, 12] and len(tracks) == 26
    assert (inspection.tracks, inspection.localisations) == (20, 240) and inspection.msd1 < 0.05


def movies(offset, count=2):
    parts = [walks(seed, 10) for seed in range(count)]
    return [part.assign(frame=part["frame"] + offset * at) for at, part in enumerate(parts)]


ORDERS = {
    "by movie and track": pd.concat,
    "by movie and frame": lambda parts: pd.concat(part.sort_values("frame") for part in parts),
    "by track": lambda parts: pd.concat(parts).sort_values(["track", "frame"]),
}


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize(
    ("offset", "order"),
    [(offset, order) for offset in (0, 5, 12, 100) for order in ORDERS if offset > 5 or "movie" in order],
)
def test_ids_that_repeat_between_movies_are_parted(offset, order, count):
    parts = movies(offset, count)
    tracks = reread(ORDERS[order](parts))
    apart = pd.concat(part.assign(track=part["track"] * count + at) for at, part in enumerate(parts))
    assert_same(tracks, apart.sort_values(["track", "frame"]))
    assert tracks.ids[:2].tolist() == ["0_1", "0_2"] and "several movies" in tracks.notes[0]


@pytest.mark.parametrize(("column", "names"), [("movie", ["a", "b"]), ("File name", ["1.1", "1.10"]), ("file", [2, 1])])
def test_a_movie_column_splits_the_table(tmp_path, column, names):
    parts = movies(0)
    table = pd.concat(part.assign(**{column: name}) for part, name in zip(parts, names, strict=True))
    table.sort_values("frame", kind="stable").to_csv(path := tmp_path / "all.csv", index=False)
    path.write_text(path.read_text() + ",,,,\n")
    assert (inspect(path).tracks, read(path, **UNITS).ids[10]) == (20, f"{names[1]}:0")
    for (name, tracks), part in zip(read_movies(path, **UNITS).items(), parts, strict=True):
        assert_same(tracks, part)
        assert tracks.name == f"all.csv:{name}" and tracks.ids.tolist() == [*range(10)]


def test_each_movie_is_a_file_of_the_analysis():
    first, second = movies(0)
    table = pd.concat([first.assign(movie="a"), second.assign(movie="b"), first.assign(movie="c", track=-1)])
    result = mcbench.estimate(table, **UNITS, exposure=0, report=False)
    assert result.table["file"].tolist() == ["a"] * 10 + ["b"] * 10
    assert [failure["file"] for failure in result.summary["failed_files"]] == ["c"]


def test_a_file_for_each_frame_is_no_movie():
    spots = walks()
    for names in spots["frame"].map("image {}.tif".format), "one.tif":
        assert_same(tracks := reread(spots.assign(file=names)), spots)
        assert tracks.ids.tolist() == [*range(20)]


@pytest.mark.parametrize("extra", ["x_min y_min", "x_s", "frame_min frame_max", "t_min t_max", "track_h", "z_min"])
def test_a_suffix_is_not_always_a_unit(extra):
    spots = walks()
    table = spots.assign(**dict.fromkeys(extra.split(), spots["x"].abs().cumsum()))
    assert_same(reread(table[table.columns[::-1]]), spots)
    assert inspect(table).dt is None


def test_z_in_micrometres_is_not_scaled_with_pixels():
    spots = walks(dims=3)
    table = pd.DataFrame({"x_px": spots["x"] / 0.16, "y_px": spots["y"] / 0.16, "z_nm": spots["z"] * 1000})
    assert_same(read(table.join(spots[["track", "frame"]]), pixel_size=0.16, dt=0.02), spots)


def test_metres():
    spots = walks()
    assert_same(reread(spots.assign(x=spots["x"] / 1e6, y=spots["y"] / 1e6), unit="m"), spots)


@pytest.mark.parametrize(("column", "marks"), [("dummy", (True, False)), ("Interpolated", (1, 0)), ("vld", (0, 1))])
def test_positions_that_were_not_measured_are_left_out(tmp_path, column, marks):
    spots = walks()
    table = spots.assign(**{column: np.where(spots["frame"] == 4, *marks)})
    table.to_csv(tmp_path / "marked.csv")
    for source in table, tmp_path / "marked.csv":
        assert_same(reread(source), spots[spots["frame"] != 4])


def test_trackmates_empty_sign_late_in_a_windows_file(tmp_path):
    spots = walks(tracks=1500)
    (tmp_path / "spots.csv").write_text(spots.to_csv(index=False) + "ø,3,1.5,1.5\nø,4,7.5,7.5\n", "cp1252")
    inspection = inspect(tmp_path / "spots.csv")
    assert (inspection.tracks, inspection.untracked) == (1500, 2)


def test_a_table_of_one_frame_twice_over_is_refused():
    with pytest.raises(InputError, match="Every track has two spots"):
        reread(pd.concat([walks()] * 2))
