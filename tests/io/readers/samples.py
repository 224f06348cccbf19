"""Simulated tracks, and writers that save them as each tracker does. x and y are in µm, and a frame is 20 ms."""

import h5py
import numpy as np
import pandas as pd
import scipy.io

from mcbench.api.read import read

DT = 0.02
UNITS = {"unit": "um", "dt": DT}


def walks(seed=0, tracks=20, frames=12, step=0.14, sigma=0.02, dims=2, field=20, speed=0, gaps=0, longest_gap=2):
    """A row for each spot. `step` may list several sizes, of which each track has one; `gaps` is a share of steps."""
    rng = np.random.default_rng(seed)
    lags = np.where(rng.random((tracks, frames)) < gaps, rng.integers(2, longest_gap + 1, (tracks, frames)), 1)
    lags[:, 0] = 0
    headings = rng.normal(size=(tracks, 1, dims))
    moves = rng.normal(size=(tracks, frames, dims)) * rng.choice(np.ravel(step), (tracks, 1, 1))
    moves = moves * np.sqrt(lags)[..., None]
    moves += speed * lags[..., None] * headings / np.linalg.norm(headings, axis=2, keepdims=True)
    path = 1 + field * rng.random((tracks, 1, dims)) + moves.cumsum(axis=1) + sigma * rng.normal(size=moves.shape)
    axes = dict(zip("xyz", path.reshape(-1, dims).round(5).T, strict=False))
    return pd.DataFrame({"track": np.repeat(np.arange(tracks), frames), "frame": lags.cumsum(axis=1).ravel(), **axes})


def assert_same(tracks, spots):
    """The same tracks in the same order, whatever they are called and whichever frame is the first."""
    assert tracks.lengths.tolist() == spots.groupby("track").size().tolist()
    np.testing.assert_allclose(tracks.positions, spots.filter(["x", "y", "z"]), rtol=1e-12)
    steps = np.diff(tracks.owners) == 0
    np.testing.assert_allclose((tracks.spans() * tracks.dt)[steps], np.diff(spots["frame"])[steps] * DT, rtol=1e-6)


def reread(spots, **flags):
    return read(spots, **UNITS | flags)


def cells(matrices):
    array = np.empty((len(matrices), 1), object)
    for at, matrix in enumerate(matrices):
        array[at, 0] = matrix if getattr(matrix, "dtype", np.dtype(float)).names else np.array(matrix, float)
    return array


def struct(names, rows):
    array = np.empty(len(rows), [(name, object) for name in names.split()])
    for at, row in enumerate(rows):
        array[at] = tuple(row)
    return array


def save_mat(path, variables):
    scipy.io.savemat(path, variables, appendmat=False)


def save_mat_73(path, variables):
    """As MATLAB does: HDF5 after a block of text, with reversed axes, and cells as references."""

    def references(group, name, values):
        stored = [store(refs, f"{len(refs)}-{id(values)}-{at}", value).ref for at, value in enumerate(values.T.flat)]
        return group.create_dataset(name, data=np.array(stored, h5py.ref_dtype).reshape(values.T.shape))

    def store(group, name, value):
        value = np.atleast_2d(value)
        if value.dtype.names:
            node, kind = group.create_group(name), b"struct"
            for field in value.dtype.names:
                store(node, field, value[field].item()) if value.size == 1 else references(node, field, value[field])
        elif value.dtype == object:
            node, kind = references(group, name, value), b"cell"
        else:
            node, kind = group.create_dataset(name, data=value.T if value.size else np.uint64(value.shape)), b"double"
            node.attrs.update({} if value.size else {"MATLAB_empty": 1})
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        refs = file.create_group("#refs#")
        for name, value in variables.items():
            store(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def _each(spots):
    return [track for _, track in _timed(spots).groupby("track")]


def _timed(spots):
    return spots.assign(t=(spots["frame"] * DT).round(6), plane=spots["frame"] + 1)


def cell_array(spots, names):
    return {"tracks": cells([track[names.split()].to_numpy() for track in _each(spots)])}


def stack(spots):
    array = np.zeros((spots["frame"].max() + 2, 2, spots["track"].max() + 1))
    array[spots["frame"], :, spots["track"]] = spots[["x", "y"]]
    return {"R": array}


def spot_on(spots):
    rows = [[track[names].to_numpy(float) for names in (["x", "y"], ["plane"], ["t"])] for track in _each(spots)]
    return {"trackedPar": struct("xy Frame TimeStamp", rows)}


def u_track(spots):
    rows = []
    for track in _each(spots):
        first, last = track["plane"].min(), track["plane"].max()
        places = np.full((last - first + 1, 8), np.nan)
        places[track["plane"] - first] = np.pad(track[["x", "y"]], ((0, 0), (0, 6)))
        rows.append((places.reshape(1, -1), np.array([[first, 1, 1, np.nan], [last, 2, 1, np.nan]])))
    return {"tracksFinal": struct("tracksCoordAmpCG seqOfEvents", rows)}


def diatrack(spots):
    frames = [spots[spots["frame"] == frame] for frame in range(spots["frame"].max() + 2)]
    session = []
    for now, later in zip(frames, frames[1:], strict=False):  # noqa: RUF007
        successors = pd.Index(later["track"]).get_indexer(now["track"]) + 1
        fields = now["x"], now["y"], np.ones(len(now)), successors
        session.append(
            struct("RefinedCooX RefinedCooY RefinedCooZ Successor", [[np.array([f], float) for f in fields]])
        )
    return {"tracks": cells(session)}


def _matlab(variables, *arguments, save=save_mat):
    return lambda path, spots: save(path, variables(spots, *arguments))


def _text(head, point, opening="", closing="", end="", encoding="utf-8"):
    def write(path, spots):
        lines = [head + "\n"]
        for track in _each(spots):
            rows = track.to_dict("records")
            lines += [opening.format(**rows[0]), *(point.format(**row) + "\n" for row in rows), closing]
        path.write_text("".join(lines) + end, encoding)

    return write


def _model_xml(path, spots):
    spot = '<Spot ID="{0}" FRAME="{frame}" POSITION_T="{t}" POSITION_X="{x}" POSITION_Y="{y}"/>'
    parts = [spot.format(at, **row) for at, row in _timed(spots).to_dict("index").items()]
    for track in _each(spots):
        edges = "".join(f'<Edge SPOT_SOURCE_ID="{at - 1}" SPOT_TARGET_ID="{at}"/>' for at in track.index[1:])
        parts.append(f'<Track TRACK_ID="{track["track"].iloc[0]}">{edges}</Track>')
    path.write_text(f'<TrackMate><Model spatialunits="micron" timeunits="sec">{"".join(parts)}</Model></TrackMate>')


def _store(group, table):
    """pandas's fixed format."""
    group.attrs.update(pandas_type=np.bytes_(b"frame"), nblocks=2)
    group["axis0"] = np.array(table.columns, "S")
    for block, kind in enumerate((int, float)):
        part = table.select_dtypes(kind)
        group[f"block{block}_items"], group[f"block{block}_values"] = np.array(part.columns, "S"), part.to_numpy()


def _trackpy_store(path, spots):
    with h5py.File(path, "w") as file:
        for frame, table in spots.rename(columns={"track": "particle"}).groupby("frame"):
            _store(file.create_group(f"Frame_{frame}"), table)


def _pandas_table(path, spots):
    with h5py.File(path, "w") as file:
        group = file.create_group("tracks")
        group.attrs["pandas_type"] = np.bytes_(b"frame_table")
        records = np.zeros(len(spots), [("index", int), ("values_block_0", float, 2), ("values_block_1", int, 2)])
        records["values_block_0"], records["values_block_1"] = spots[["y", "x"]], spots[["frame", "track"]]
        group["table"] = records
        for block, names in enumerate([(b"y", b"x"), (b"frame", b"particle")]):
            group["table"].attrs[f"values_block_{block}_kind"] = np.bytes_(b"(lp0\nV%s\np1\naV%s\np2\na." % names)


def _workbook(path, spots):
    with path.open("wb") as file:
        spots.to_excel(file, engine="openpyxl", index=False)


DETECTION = '<detection t="{frame}" x="{x}" y="{y}" z="0" type="1"/>'
PARTICLES = DETECTION, "<particle>", "</particle>"
IMARIS = "\nPosition\n ==== \nPosition X,Position Y,Position Z,Unit,"
PIXELS, MATRIX = {"pixel_size": 1, "dt": DT}, UNITS | {"columns": "x=3,y=4,frame=2,track=1"}

# The writer, the flags that its files need, and the format that they are known as.
WRITERS = {
    "CSV": (_text("y;x;frame;track", "{y};{x};{frame};{track}"), UNITS, "table"),
    "times": (_text("track,t [s],x [um],y [um]", "{track},{t},{x},{y}"), {}, "table"),
    "Parquet": (lambda path, spots: spots.to_parquet(path), UNITS, "table"),
    "workbook": (_workbook, UNITS, "table"),
    "Imaris birth": (_text(IMARIS + "Birth [s],Death [s],TrackID,", "{x},{y},1,um,{t},9,{track},"), {}, "Imaris"),
    "Imaris parent": (_text(IMARIS + "Time,Parent,ID,", "{x},{y},1,um,{plane},{track},7,"), {"dt": DT}, "Imaris"),
    "Manual Tracking": (
        _text(" \tTrack n°\tSlice n°\tX\tY\tDistance", "1\t{track}\t{plane}\t{x}\t{y}\t-1", encoding="cp1252"),
        PIXELS,
        "Manual Tracking",
    ),
    "MTrackJ points": (_text("Nr,TID,PID,x [um],y [um],t [sec]", "1,{track},1,{x},{y},{t}"), {}, "MTrackJ points"),
    "MotilityLab": (
        _text("Tracking ID\tTimepoint\tTime (sec)\tX pos (µm)\tY pos (µm)", "{track}\t{frame}\t{t}\t{x}\t{y}"),
        {},
        "MotilityLab",
    ),
    "btrack": (_text("ID t x y z parent root dummy", "{track} {frame} {x} {y} 0 1 1 False"), UNITS, "btrack"),
    "MINFLUX": (_text("tid,tim,x,y,vld", "{track},{t},{x},{y},1"), {"unit": "um"}, "MINFLUX"),
    "MTrackJ": (
        _text("MTrackJ 1.5.1 Data File", "Point 1 {x} {y} 1.0 {plane}.0 1.0", "Track {track} FF0000\n", end="End of"),
        PIXELS,
        "MTrackJ",
    ),
    "MosaicSuite report": (
        _text("% Configuration:\n% \tKernel radius: 3", "{frame} {x} {y} {t} 1 2", "\n%% Trajectory {track}\n"),
        PIXELS,
        "MosaicSuite report",
    ),
    "Icy table": (_text("", ",,{frame},{x},{y},0,0", "track #,{track},,,,,\n,,t,x,y,z,virtual\n"), PIXELS, "Icy table"),
    "Icy XML": (
        _text("<root><trackgroup>", DETECTION, '<track id="-{track}">', "</track>", "</trackgroup></root>"),
        PIXELS,
        "Icy XML",
    ),
    "ISBI": (_text("<TrackContestISBI2012>", *PARTICLES, "</TrackContestISBI2012>"), UNITS, "ISBI 2012 XML"),
    "ExTrack": (
        _text(
            '<Tracks spaceUnits="µm" frameInterval="0.02" timeUnits="ms" ExTrack_results="">', *PARTICLES, "</Tracks>"
        ),
        {},
        "ExTrack XML",
    ),
    "model XML": (_model_xml, {}, "TrackMate model XML"),
    "trackpy store": (_trackpy_store, UNITS, "trackpy"),
    "pandas table": (_pandas_table, UNITS, "trackpy"),
    "matrix": (_matlab(lambda spots: {"spots": spots.to_numpy(), "dt": DT}), MATRIX, "MATLAB matrix"),
    "matrix 7.3": (_matlab(lambda spots: {"spots": spots.to_numpy()}, save=save_mat_73), MATRIX, "MATLAB matrix"),
    "t x y": (_matlab(cell_array, "t x y"), UNITS, "MATLAB cell array"),
    "x y frame 7.3": (_matlab(cell_array, "x y plane", save=save_mat_73), UNITS, "MATLAB cell array"),
    "track frame x y t": (_matlab(cell_array, "track frame x y t"), UNITS, "MATLAB cell array"),
    "stack": (_matlab(stack), UNITS, "MATLAB stack"),
    "stack 7.3": (_matlab(stack, save=save_mat_73), UNITS, "MATLAB stack"),
    "Spot-On": (_matlab(spot_on), {}, "Spot-On MAT"),
    "Spot-On 7.3": (_matlab(spot_on, save=save_mat_73), {}, "Spot-On MAT"),
    "u-track": (_matlab(u_track), UNITS, "u-track MAT"),
    "u-track 7.3": (_matlab(u_track, save=save_mat_73), UNITS, "u-track MAT"),
    "DiaTrack": (_matlab(diatrack), PIXELS, "DiaTrack session"),
    "DiaTrack 7.3": (_matlab(diatrack, save=save_mat_73), PIXELS, "DiaTrack session"),
}
