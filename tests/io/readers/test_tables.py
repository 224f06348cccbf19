"""Tables: their formats, the ways in which they are saved, and their calibration."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcbench.api.read import inspect, read
from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks
from mcbench.io.tables import write_table

TRACK, FRAME = [0, 0, 0, 7, 7, 9], [0, 1, 5, 3, 4, 2]
X, Y = [1.5, 2.5, 2.25, 10.0, 10.0, 4.125], [0.5, 0.5, -1.75, 3.0, 5.0, 8.0]
MSD1 = (1 + 4) / 2


def table(header, row, x=X, y=Y):
    spots = zip(TRACK, FRAME, x, y, strict=True)
    return "\n".join([header, *(row.format(k=k, f=f, x=x, y=y, s=f / 50, ms=20 * f) for k, f, x, y in spots)]) + "\n"


CLEAN = table("track,frame,x [µm],y [µm],time [ms]", "{k},{f},{x},{y},{ms}")
BARE = table("track,frame,x,y", "{k},{f},{x},{y}")
PIXELS = table("y,x,mass,frame,particle", "{y},{x},9,{f},{k}")
TRACKMATE = "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME"
NAMES, SPOT = "Label,Spot ID,Track ID,X,Y,Z,T,Frame", "ID1,1,{k},{x},{y},0.0,{s},{f}"
UNITS = ",,,(micron),(micron),(micron),(sec),"
SPOT_ON = table(",frame,t,trajectory,x,y", "0,{f},{s},{k},{x},{y}")
PALM = table(
    "Width\tHeight\tnb_Planes\tPixel_Size(um)\tFrame_Duration(s)\n256\t256\t6\t0.16\t0.02\n"
    "Track\tPlane\tCentroidX(px)\tCentroidY(px)\tCentroidZ(um)\tid",
    "{k}\t{f}\t{x}\t{y}\t0\t1",
)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "tracks.dat"

    def write(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def check(tracks, scale=1):
    assert (tracks.ids.tolist(), tracks.lengths.tolist(), tracks.frame.tolist()) == ([0, 7, 9], [3, 2, 1], FRAME)
    assert (tracks.ids.dtype, tracks.frame.dtype, tracks.dt) == (np.int64, np.int64, 0.02)
    np.testing.assert_allclose(tracks.positions, scale * np.column_stack([X, Y]), rtol=1e-14)


FORMATS = [
    ("TrackMate spots", "um", 0.02, table("\n".join([TRACKMATE, NAMES, NAMES, UNITS]), SPOT)),
    ("TrackMate spots", "um", 0.02, table("\n".join([TRACKMATE, UNITS]), SPOT)),
    ("TrackMate spots", "px", None, table(TRACKMATE + "\n,,,(pixel),(pixel),(pixel),(frame),", SPOT)),
    ("TrackMate spots", "um", None, table(TRACKMATE + "\n" + UNITS, SPOT.replace("{s}", "{f}.0"))),
    ("TrackMate spots", None, None, table(" ," + TRACKMATE, "1," + SPOT)),
    ("TrackMate spots", None, None, table(NAMES, SPOT)),
    ("ExTrack", None, None, table("TRACK_ID,POSITION_X,POSITION_Y,FRAME,pred_0", "{k},{x},{y},{f}.0,0.5")),
    ("table", None, None, table("X,Y,frame,track_ID", "{x},{y},{f},{k}")),
    ("trackpy", "px", None, table("frame,y,x,mass,frame,particle", "{f},{y},{x},9,{f},{k}")),
    ("napari", "px", None, table("track_id\tframe\ty\tx\tmass", "{k}.0\t{f}.0\t{y}\t{x}\t9")),
    ("quot", "px", None, table("y,x,I0,y_detect,frame,t,trajectory", "{y},{x},9,1,{f},{s},{k}")),
    ("saSPT", None, None, table("y,x,frame,trajectory", "{y},{x},{f},{k}")),
    ("Spot-On CSV", "um", 0.02, SPOT_ON),
    ("MosaicSuite", "px", None, table(" ,Trajectory,Frame,x,y,z,m0,NPscore", "1,{k},{f},{x},{y},0,1,3.4e38")),
    (
        "Imaris",
        "um",
        None,
        table("\nPosition\n ==== \nPosition X,Position Y,Unit,Time,TrackID,", "{x},{y},um,{f},{k},"),
    ),
    ("Imaris", "um", 0.02, table("Position X,Position Y,Unit,Time [s],TrackID", "{x},{y},µm,{s},{k}")),
    ("swift", "nm", None, table('"id","frame","x [nm]","y [nm]","id","seg.id","track.id"', "1,{f},{x},{y},2,3,{k}")),
    ("AnDi", None, None, table("traj_idx,frame,x,y", "{k},{f},{x},{y}")),
    ("PALMTracer", "px", 0.02, PALM),
]


@pytest.mark.parametrize(("format", "unit", "dt", "text"), FORMATS, ids=[row[0] for row in FORMATS])
def test_formats_are_told_apart_by_content(save, format, unit, dt, text):
    found = inspect(save(text))
    assert (found.format, found.unit, found.dt, found.exposure, found.dims) == (format, unit, dt, None, 2)
    assert (found.tracks, found.one_point_tracks, found.localisations, found.gaps, found.msd1) == (3, 1, 6, 1, MSD1)
    flags = {"px": {"pixel_size": "100nm"}, None: {"unit": "um"}}.get(unit, {})
    check(read(save(text), dt=None if dt else "20ms", **flags), {"px": 0.1, "nm": 1e-3}.get(unit, 1))


LINES = CLEAN.splitlines(keepends=True)
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": "".join('"' + line.replace(",", '","').replace(".", ",")[:-1] + '"\n' for line in LINES),
    "aligned with spaces": "# " + CLEAN.replace(" ", "").replace(",", "   ").replace("\n", " \n  "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "one-byte µ": CLEAN.encode("cp1252"),
    "Greek mu": CLEAN.replace("µ", "μ"),
    "upper case": CLEAN.upper(),
    "padded cells": CLEAN.replace(",", " , ") + "7 , 5 , NaN , NaN , 100\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title rows": "Cell 3, 37 °C\nsep=,\n1,2,3\n\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "dark rows": CLEAN + "0,2,NaN,NaN,40\n0,3,,,60\n11,0,,,\n",
    "shuffled": "".join(LINES[at] for at in (0, 5, 3, 6, 1, 4, 2)),
    "times without frames": table("track,x_um,y_um,t_s", "{k},{x},{y},{s}"),
    "units in the times": table("track,frame,x_um,y_um,t", "{k},{f},{x},{y},{ms} ms"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_is_saved(save, content):
    tracks = read(save(content))
    check(tracks)
    assert not any("Left out" in note for note in tracks.notes)


def test_own_format_round_trips(tmp_path):
    rng = np.random.default_rng(0)
    truth = {"true_state": np.array([0, 1, 1, 0, 0]), "true_diffusion": rng.random(5)}
    for dims, dt, exposure in [(1, 1.0, None), (2, 0.00748, 0.0), (3, 1 / 30, 1 / 30)]:
        written = Tracks(np.array([3, 2]), np.array([0, 1, 4, 0, 1]), rng.normal(size=(5, dims)), dt, exposure, truth)
        write_table(written.columns(), tmp_path / "own.csv")
        for tracks in read(tmp_path / "own.csv"), read(written.table):
            pd.testing.assert_frame_equal(tracks.table, written.table, rtol=1e-9)
            assert np.array_equal(tracks.positions, written.positions)
            assert (tracks.dt, tracks.exposure) == pytest.approx((dt, exposure))


def test_only_even_frames_stay_gaps(save):
    text = "track,frame,t_s,x_um,y_um\n0,0,0,0,0\n0,2,0.2,1,0\n0,4,0.4,1,1\n"
    tracks, found = read(save(text)), inspect(save(text))
    assert (tracks.frame.tolist(), tracks.dt, found.gaps, found.msd1) == ([0, 2, 4], 0.1, 2, None)


@pytest.mark.parametrize("names", [("0", "7", "9"), ("a", "b 1", "é")])
def test_untracked_spots_are_counted_not_merged(save, names):
    rows = [f"{names[[0, 7, 9].index(k)]},{f},{x},{y}" for k, f, x, y in zip(TRACK, FRAME, X, Y, strict=True)]
    path = save(
        "\n".join(["track,frame,x_um,y_um", *rows, ",0,1,1", "None,1,1,1", "-1,2,1,1", "-2,3,1,1", "Total,6,4,4"])
    )
    tracks = read(path, dt=0.02)
    assert (tuple(map(str, tracks.ids)), tracks.lengths.tolist()) == (names, [3, 2, 1])
    assert (tracks.notes, inspect(path).untracked) == (("Left out 5 spots with no track.",), 5)


def test_large_ids_stay_apart(save):
    ids = [5, 2**62, 2**62 + 1]
    text = "track,frame,x,y\n" + "".join(f"{id},{frame},1,1\n" for frame in (9, 0) for id in ids)
    tracks = read(save(text), dt=1, unit="um")
    assert (tracks.ids.tolist(), tracks.frame.tolist()) == (ids, [0, 9] * 3)


def test_a_track_with_two_spots_in_a_frame_is_left_out_and_named(save):
    tracks = read(save(CLEAN + "12,1,0,0,20\n12,2,0,0,40\n12,2,1,1,40\n"))
    check(tracks)
    assert "1 track with two spots in one frame: 12." in tracks.notes[0]


def test_late_surprises_are_read_like_early_ones(save):
    text = "track,frame,x_um,y_um\n" + "".join(f"1,{frame},0.5,{frame}\n" for frame in range(400))
    tracks = read(save(text + "late,0.0,1,1\n"), dt=1)
    assert (tracks.ids.tolist(), tracks.lengths.tolist()) == (["1", "late"], [400, 1])


def test_units_and_offsets_do_not_change_the_steps(save):
    x, y = (1000 * np.array(values) + 1e9 for values in (X, Y))
    tracks = read(save(table("track,frame,x (nm),y (nm)", "{k},{f},{x},{y}", x, y)), dt=0.02)
    np.testing.assert_allclose(tracks.positions - 1e6, np.column_stack([X, Y]), atol=1e-9)
    check(read(save(table("track,frame,x_um,y_nm", "{k},{f},{x},{y}", y=1000 * np.array(Y))), dt=0.02))


def test_columns_by_name_or_position(save):
    text = table("Nr;Bild;Ort A;Ort B;Fehler (nm)", "{k};{f};{x};{y};30")
    check(read(save(text), columns="track=nr, frame=Bild, x=Ort A, y=4", unit="um", dt=0.02))
    positions = {"track": 1, "frame": 2, "x": 3, "y": 4, "error": 5}
    tracks = read(save(text.partition("\n")[2]), columns=positions, unit="nm", dt=0.02)
    check(tracks, 1e-3)
    assert tracks.errors.tolist() == [0.03] * 6
    tracks = read(save(text.replace("Ort A", "x_um")), columns=positions, dt=0.02)
    assert tracks.errors.tolist() == [0.03] * 6


def test_flags_override_with_a_note(save):
    tracks = read(save(CLEAN), dt="40ms", exposure="10 ms")
    assert (tracks.dt, tracks.exposure, tracks.name) == (0.04, 0.01, "tracks.dat")
    assert tracks.notes == ("--dt 0.04 s overrides the file's 0.02 s.",)
    assert "quot" in read(save(SPOT_ON)).notes[0]
    tracks = read(save(SPOT_ON), unit="px", pixel_size=0.16)
    check(tracks, 0.16)
    assert tracks.notes == ("--unit px overrides the um usual for Spot-On CSV.",)
    check(read(save(PALM)), 0.16)


def test_dims_and_frame_range(save):
    path = save(table("track,frame,x_um,y_um,z_um,t_s", "{k},{f},{x},{y},{x},{s}"))
    assert [read(path, dims=dims).dims for dims in (None, 2, "1")] == [3, 2, 1]
    for frames in ("1:3", "1-3", (1, 3)):
        tracks = read(path, frame_range=frames)
        assert (tracks.frame.tolist(), tracks.ids.tolist(), tracks.dt) == ([1, 3, 2], [0, 7, 9], 0.02)
    assert read(path, frame_range="4:").frame.tolist() == [5, 4]


LONG = "track,frame,x,y\n" + "".join(f"1,{frame},0.12345,10.54321\n" for frame in range(30))
REFUSED = [
    (BARE, {}, r"^tracks.dat: Give --unit um or nm, or --pixel-size .* and --dt"),
    (PIXELS, {"dt": 1}, "Give --pixel-size"),
    (PIXELS, {"pixel_size": 0.1}, "Give --dt"),
    (BARE, {"unit": "px", "dt": 1}, "Give --pixel-size"),
    (FORMATS[3][3], {}, "--dt .*uncalibrated"),
    (CLEAN, {"pixel_size": 0.1}, "already in um.*twice"),
    (SPOT_ON, {"pixel_size": 0.1}, "twice.*--unit px"),
    (BARE, {"pixel_size": 0.1, "unit": "um"}, "--pixel-size cannot apply"),
    (CLEAN, {"unit": "nm"}, "states its positions in um"),
    (CLEAN, {"unit": "inch"}, "Unknown --unit"),
    (CLEAN, {"exposure": "30ms"}, "longer than dt"),
    (CLEAN, {"dims": 3}, "vary in x, y only"),
    (CLEAN, {"frame_range": "50:60"}, "run from 0 to 5"),
    (CLEAN, {"frame_range": "5"}, "Cannot read --frame-range"),
    (CLEAN, {"columns": "x=left"}, "no column 'left' .found: track, frame"),
    (CLEAN, {"columns": "x=6"}, "from 1 to 5"),
    (CLEAN, {"columns": "x=3,y=3"}, "two roles"),
    (CLEAN, {"columns": "trak=1"}, "Did you mean 'track'"),
    (CLEAN, {"columns": "1,2,3,4"}, "Cannot read --columns"),
    (CLEAN[:-8], {}, "Row 7 .* cut short"),
    (LONG[:-8], {}, "middle of a number"),
    (gzip.compress(LONG.encode())[:-20], {}, "cut short"),
    (CLEAN.replace("2.25", "2.2.5"), {}, "x is '2.2.5' in row 3"),
    (CLEAN.replace("2.25", "inf"), {}, "infinite"),
    (BARE.replace(".", ","), {}, "both separator and decimal mark"),
    (BARE.replace("7,3,", "7,3.5,"), {}, "whole numbers, not 3.5"),
    (BARE.partition("\n")[2], {}, "no header.*--columns track=…,frame=…,x=…,y=…"),
    (BARE.partition("\n")[0], {}, "no rows"),
    (BARE + BARE.partition("\n")[2], {}, "Every track has two spots"),
    (table("track,frame,x", "{k},{f},{x}"), {}, "--columns y=…"),
    (table("track,frame,x,y,track_id", "{k},{f},{x},{y},1"), {}, r"track=1 \(track\) or track=5"),
    (table("id,frame,x [nm],y [nm]", "{k},{f},{x},{y}"), {}, "unlinked"),
    (table("track,frame,x,y", "-1,{f},{x},{y}"), {}, "None of the 6 spots"),
    (table("LABEL,TRACK_ID,NUMBER_SPOTS,TRACK_X_LOCATION", "a,{k},3,{x}"), {}, "tracks table.*spots table"),
    (table("LABEL,TRACK_ID,SPOT_SOURCE_ID,EDGE_TIME", "a,{k},3,{x}"), {}, "edges table.*spots table"),
    (" \n", {}, "empty"),
    (b"II*\0" + bytes(range(256)), {}, "not a text table"),
    (b"PK\x03\x04 and no more", {}, "workbook that is cut short"),
    (b"PAR1 and no more", {}, "Parquet file is cut short"),
]


@pytest.mark.parametrize(("content", "flags", "message"), REFUSED, ids=[row[2] for row in REFUSED])
def test_bad_input_gets_its_cause_and_remedy(save, content, flags, message):
    with pytest.raises(InputError, match=message):
        read(save(content), **flags)


def test_what_is_not_a_file_is_refused(tmp_path):
    for source, message in [(tmp_path, "folder"), ("~$none.xlsx", "No such file"), ([1], "DataFrame, not list")]:
        with pytest.raises(InputError, match=message):
            read(source)


def test_data_frames_parquet_and_workbooks(tmp_path):
    spots = pd.DataFrame({"particle": np.int32(TRACK), "frame": FRAME, "x": np.float32(X), "y": Y}).iloc[::-1]
    indexed = spots.set_index("frame", drop=False)
    before = indexed.copy()
    indexed.to_parquet(tmp_path / "parquet")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"about": ["cell 3"]}).to_excel(book, sheet_name="notes")
        spots.to_excel(book, sheet_name="first", startrow=2, startcol=1)
        spots.to_excel(book, sheet_name="second")
    kinds = [spots.astype(kind) for kind in (str, object, "category", "Float64")]
    for source in indexed, spots.set_index(["particle", "frame"]), *kinds, tmp_path / "parquet", tmp_path / "book.xlsx":
        check(tracks := read(source, dt=0.02, pixel_size=0.5), 0.5)
    assert "Only the sheet 'first'" in tracks.notes[0]
    check(read(pd.DataFrame(spots.to_numpy()), columns="track=1,frame=2,x=3,y=4", dt=0.02, unit="um"))
    pd.testing.assert_frame_equal(indexed, before)
    with pytest.raises(InputError, match="no rows"):
        read(spots[:0])


def test_one_very_long_track_among_many_short_ones(tmp_path):
    lengths = np.array([5] * 5000 + [100_000] + [5] * 5000)
    frame = np.concatenate([np.arange(length) for length in lengths])
    written = Tracks(lengths, frame, np.random.default_rng(0).normal(size=(len(frame), 2)), 0.01, None)
    write_table(written.columns(), tmp_path / "long.csv")
    for tracks in read(tmp_path / "long.csv"), read(written.table.sample(frac=1, random_state=0)):
        assert np.array_equal(tracks.lengths, lengths) and np.array_equal(tracks.positions, written.positions)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("size", [64, 100, 101])
def test_slices_join_up(save, monkeypatch, pack, size):
    monkeypatch.setattr("mcbench.io.readers.slices.SLICE_BYTES", size)
    monkeypatch.setattr("mcbench.io.readers.delimited._Body.read_as_text", None)
    rows = [f"{at // 10},{at % 10},{at}.5,0\r\n" for at in range(200)]
    text = "Title\r\ntrack,frame,x_um,y_um\r\n" + "".join(rows[:150]) + ",,,\r\n" + "".join(rows[150:])
    tracks = read(save(pack(text.encode())), dt=1)
    assert tracks.frame.tolist() == [*range(10)] * 20 and tracks.ids.tolist() == [*range(20)]
    assert np.array_equal(tracks.positions[:, 0], np.arange(200) + 0.5)


def test_a_plain_table_needs_no_heavy_import(save):
    heavy = {"pandas", "scipy", "charset_normalizer", "jax", "pyarrow.compute"}
    code = f"import sys, mcbench.api.read as r; r.inspect(sys.argv[1]); print({heavy} & set(sys.modules))"
    path = save(FORMATS[0][3] + "ID2,2,None,1,1,0,0,0\n")
    assert subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True).stdout == "set()\n"


PLACES = st.tuples(*[st.floats(-1e6, 1e6)] * 2)


@given(
    st.dictionaries(st.tuples(st.integers(0, 4), st.integers(-3, 10**9)), PLACES, min_size=1, max_size=12),
    st.sampled_from([",.", ";,", ";.", "\t,", " .", " ,", "|."]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_rows_come_back_sorted_and_exact(save, spots, marks, encoding):
    rows = ["track frame x(µm) y(µm)", *(f"{k} {f} {x} {y}" for (k, f), (x, y) in spots.items())]
    tracks = read(save("\n".join(rows).translate(str.maketrans(" .", marks)).encode(encoding)), dt=1)
    keys = zip(tracks.ids[tracks.owners], tracks.frame, strict=True)
    assert list(zip(keys, map(tuple, tracks.positions), strict=True)) == sorted(spots.items())


@given(st.sampled_from([row[3] for row in FORMATS]), st.integers(0, 300), st.integers(0, 40), st.binary(max_size=3))
def test_damage_gives_tracks_or_a_message(save, text, at, lost, noise):
    content = text.encode()
    try:
        assert 1 <= inspect(save(content[:at] + noise + content[at + lost :])).localisations <= 7
    except InputError as error:
        assert str(error).startswith("tracks.dat: ")
