"""Each refusal is followed by what it advises, which must give the right tracks."""

import h5py
import numpy as np
import pandas as pd
import pytest

from mcbench.api.read import inspect, read, read_movies
from mcbench.core.errors import InputError
from tests.io.readers.samples import (
    DT,
    UNITS,
    WRITERS,
    assert_same,
    cell_array,
    cells,
    save_mat,
    save_mat_73,
    stack,
    u_track,
    walks,
)

SPOTS = walks()
FRAME, NOISE = SPOTS["frame"], np.random.default_rng(0).random(len(SPOTS))
TIMED = SPOTS.assign(t_s=FRAME * DT).rename(columns={"x": "x_um", "y": "y_um"})
EVEN = SPOTS.query("frame % 2 == 0")
SPOT_ON = SPOTS.assign(t=FRAME * DT).rename(columns={"track": "trajectory"})
TWO = pd.concat([SPOTS[:120].assign(cell=1), SPOTS[120:].assign(cell=2, track=SPOTS["track"] - 10)])
MATRIX, CELLS = {"spots": SPOTS.to_numpy()}, cell_array(SPOTS, "x y")
UNEVEN = TIMED.assign(t_s=(FRAME + NOISE * 0.9) * DT).drop(columns="frame")


def columns(text):
    return UNITS | {"columns": text}


# The content, the flags that are refused, the advice, the flags that follow it, and the tracks if they are not SPOTS.
BY_FLAGS = [
    (SPOTS, {}, "Give --unit um or nm, or --pixel-size.*--dt", UNITS),
    (
        SPOTS.rename(columns={"track": "particle"}).assign(mass=1),
        {"dt": DT},
        "--pixel-size",
        {"dt": DT, "pixel_size": 1},
    ),
    (TIMED, {"pixel_size": 0.1}, "Leave it out", {}),
    (SPOT_ON, {"pixel_size": 1}, "add --unit px", {"pixel_size": 1, "unit": "px"}),
    (TIMED, {"unit": "nm"}, "Leave out --unit", {}),
    (SPOTS, UNITS | {"pixel_size": 1}, "Give one", UNITS),
    (TIMED, {"exposure": 1}, "Correct --exposure", {"exposure": DT}),
    (TIMED, {"dims": 3}, "Leave it out or lower it", {"dims": 2}),
    (TIMED, {"frame_range": "50:60"}, "run from 0 to 11", {"frame_range": "0:11"}),
    (TIMED, {"frame_range": "11:0"}, "first:last", {"frame_range": "0:11"}),
    (SPOTS.rename(columns={"track": "id"}), UNITS, "--columns track=…", columns("track=id")),
    (SPOTS.rename(columns={"y": "row"}), UNITS, "--columns y=…", columns("y=row")),
    (SPOTS.drop(columns="y"), UNITS, "--dims 1", UNITS | {"dims": 1}, SPOTS.drop(columns="y")),
    (SPOTS.set_axis([*"abcd"], axis=1), UNITS, "by name or position", columns("track=1,frame=b,x=3,y=d")),
    (SPOTS.assign(traj=1), UNITS, r"--columns track=1 \(track\)", columns("track=1")),
    (SPOTS.assign(x_m=1), UNITS, r"--columns x=3 \(x\)", columns("x=3")),
    (SPOTS, columns("x=left"), "Correct x=", columns("x=x")),
    (SPOTS, columns("x=3,y=3"), "a different column", columns("x=3,y=4")),
    (SPOTS.assign(frame=FRAME * DT), UNITS, "--columns t=…", columns("t=frame")),
    (SPOTS.assign(frame=FRAME + 2**40, n=FRAME), UNITS, "--columns frame=…", columns("frame=n")),
    (SPOTS.assign(track="a" * 201, n=SPOTS["track"]), UNITS, "--columns track=…", columns("track=n")),
    (SPOTS.assign(x="left", u=SPOTS["x"]), UNITS, "another column with --columns", columns("x=u")),
    (TIMED.assign(z_px=NOISE), {}, "--columns x=…,y=…", {"columns": "x=x_um,y=y_um"}),
    (SPOTS.assign(e=-1), columns("error=e"), "take error= out", UNITS),
    (TWO.sort_values(["track", "frame"]), UNITS, "--columns movie=…", columns("movie=cell")),
    (SPOTS.assign(z=NOISE * 500), UNITS, "--dims 2 to leave", UNITS | {"dims": 2}),
    (SPOTS.assign(z=NOISE * 500), UNITS, "--dims 3 if", UNITS | {"dims": 3}, SPOTS.assign(z=NOISE * 500)),
    (EVEN.rename(columns={"frame": "t"}), UNITS, "--columns frame=…", columns("frame=t"), EVEN),
    (SPOTS.assign(t=FRAME * 2).drop(columns="frame"), UNITS, "--columns t=…", columns("t=t")),
    (TIMED.assign(t_s=NOISE), {}, "Give --dt .*do not rise evenly", {"dt": DT}),
    (MATRIX, UNITS, "--columns x=1,y=2,frame=3,track=4", columns("x=3,y=4,frame=2,track=1")),
    (MATRIX, columns("x=1,y=2,track=3"), "Correct track=", columns("x=3,y=4,track=1")),
    (MATRIX, columns("x=3,y=5,track=1"), "from 1 to 4", columns("x=3,y=4,track=1")),
    (MATRIX, columns("y=4,track=1"), "give x too", columns("x=3,y=4,track=1")),
    (
        {"spots": SPOTS.sort_values("frame").to_numpy()},
        columns("x=3,y=4,track=1"),
        "Add frame=",
        columns("x=3,y=4,track=1,frame=2"),
    ),
    (CELLS, columns("x=1,track=2"), "Take track=", columns("x=1,y=2")),
    (CELLS, columns("t=1,frame=2"), "Give them too", columns("x=1,y=2")),
    (cell_array(SPOTS, "t x y"), columns("x=1,y=2"), "--columns t=1,x=2,y=3", columns("t=1,x=2,y=3")),
    (cell_array(SPOTS.assign(n=(9 * NOISE).round()), "n x y"), UNITS, "may not be x", columns("x=2,y=3")),
    (u_track(SPOTS), columns("x=1"), "Leave out --columns", UNITS),
]


def saved(path, content):
    save_mat(path, content) if isinstance(content, dict) else content.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("case", BY_FLAGS, ids=[case[2] for case in BY_FLAGS])
def test_the_advised_flags_work(tmp_path, case):
    content, refused, advice, advised, *expected = case
    path = saved(tmp_path / "tracks", content)
    with pytest.raises(InputError, match=advice):
        read(path, **refused)
    assert_same(read(path, **advised), *expected or [SPOTS])


def test_the_advice_on_uneven_times_works(tmp_path):
    with pytest.raises(InputError, match="Leave out --dt"):
        read(UNEVEN, dt=1)
    tracks = read(UNEVEN)
    path = saved(tmp_path / "cells", cell_array(SPOTS.assign(time=UNEVEN["t_s"]), "time x y"))
    with pytest.raises(InputError, match="--columns t=1,x=2,y=3 or --columns x=1,y=2,z=3"):
        read(path, **UNITS)
    assert np.array_equal(read(path, unit="um", dt=tracks.dt, columns="t=1,x=2,y=3").times, tracks.times)
    assert inspect(path, columns="x=1,y=2,z=3").dims == 3


def test_an_extrack_interval_that_cannot_be_seconds_needs_dt(tmp_path):
    WRITERS["ExTrack"][0](path := tmp_path / "tracks", SPOTS)
    path.write_bytes(path.read_bytes().replace(b'"0.02"', b'"20"'))
    with pytest.raises(InputError, match=r"Give --dt .ExTrack"):
        read(path)
    assert_same(read(path, dt=DT), SPOTS)


def with_row(**cells):
    return pd.concat([SPOTS, pd.DataFrame([{"track": 3, "frame": 50, "x": 1.0, "y": 1.0} | cells])])


# The content that is refused, the advice, and the content once it has been followed.
BY_EDITING = [
    (with_row(x=np.inf), "leave its cells empty", with_row(x=np.nan)),
    (with_row(frame=np.nan), "delete that row", SPOTS),
    (with_row().assign(t=lambda t: t["frame"].where(t["frame"] < 50)).drop(columns="frame"), "no time", SPOTS),
    (SPOTS.assign(track=-1), "Link them", SPOTS),
    (SPOTS.assign(TRACK_VISIBLE=0), "Relax them", SPOTS.assign(TRACK_VISIBLE=1)),
    (CELLS | {"other": CELLS["tracks"]}, "Save one to a file of its own", CELLS),
    (dict.fromkeys("ab", u_track(SPOTS)["tracksFinal"]), "a, b. Save one", {"a": u_track(SPOTS)["tracksFinal"]}),
    ({"image": np.ones((9, 9, 9))}, "frames × 2 × tracks", stack(SPOTS)),
]


@pytest.mark.parametrize(("content", "advice", "edited"), BY_EDITING, ids=[case[1] for case in BY_EDITING])
def test_the_advised_edits_work(tmp_path, content, advice, edited):
    with pytest.raises(InputError, match=advice):
        read(saved(tmp_path / "tracks", content), **UNITS)
    assert_same(read(saved(tmp_path / "tracks", edited), **UNITS), SPOTS)


@pytest.mark.parametrize("name", ["MTrackJ", "Icy table", "Icy XML", "ISBI", "Parquet", "stack 7.3", "trackpy store"])
def test_a_file_that_is_cut_short_works_once_it_is_whole(tmp_path, name):
    write, flags, _ = WRITERS[name]
    write(path := tmp_path / "tracks", SPOTS)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="cut short"):
        read(path, **flags)
    write(path, SPOTS)
    assert_same(read(path, **flags), SPOTS)


def test_limits_of_hdf5(tmp_path):
    path = tmp_path / "tracks"
    save_mat_73(path, {"loop": cells([[1.0]]), **stack(SPOTS)})
    with h5py.File(path, "r+") as file:
        file["loop"][0, 0] = file["loop"].ref
    assert_same(read(path, **UNITS), SPOTS)
    for options, message in ({}, "over 8 GB"), ({"external": [("elsewhere", 0, 80)]}, "in other files"):
        save_mat_73(path, stack(SPOTS))
        with h5py.File(path, "r+") as file:
            file.create_dataset("big", (10,) if options else (2**31,), float, **options)
            file["big"].attrs["MATLAB_class"] = np.bytes_(b"double")
        with pytest.raises(InputError, match=message):
            read(path, **UNITS)
    h5py.File(path, "w").close()
    with pytest.raises(InputError, match=r"no table from pandas.*as CSV"):
        read(path, **UNITS)


def test_the_limit_of_movies(monkeypatch):
    monkeypatch.setattr("mcbench.api.read.MAX_MOVIES", 5)
    with pytest.raises(InputError, match="rename that column"):
        read_movies(SPOTS.assign(movie=SPOTS["track"]), **UNITS)
    assert_same(read_movies(SPOTS.assign(other=SPOTS["track"]), **UNITS)[""], SPOTS)
