"""XML and MATLAB files."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from mcbench.api.read import inspect, read
from mcbench.core.errors import InputError
from mcbench.io.readers.mat5 import load_mat5

PARTICLES = (
    '<particle nSpots="3"><detection t="4" x="3" y="0" z="0"/><detection t="0" x="1" y="0" z="0"/>'
    '<detection t="1" x="1" y="2"/></particle><particle nSpots="1"><detection t="2" x="5" y="5" z="0"/></particle>'
)
TRACKS = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    f'<Tracks nTracks="9" spaceUnits="µm" frameInterval="60.0" timeUnits="ms">{PARTICLES}</Tracks>'
)


def saved(tmp_path, content):
    path = tmp_path / "tracks"
    if isinstance(content, dict):
        scipy.io.savemat(path, content, appendmat=False)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def chains(tracks):
    """Each track's (frame, x) pairs."""
    pairs = list(zip(tracks.frame.tolist(), tracks.positions[:, 0].tolist(), strict=True))
    return sorted(pairs[start : start + length] for start, length in zip(tracks.starts, tracks.lengths, strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_tracks_xml(tmp_path, encoding):
    tracks = read(saved(tmp_path, TRACKS.encode(encoding)))
    assert (tracks.dt, tracks.dims, tracks.notes) == (0.06, 2, ())
    assert chains(tracks) == [[(0, 1), (1, 1), (4, 3)], [(2, 5)]]


def test_xml_without_a_calibration(tmp_path):
    found = inspect(saved(tmp_path, f"<root><TrackContestISBI2012>{PARTICLES}</TrackContestISBI2012></root>"))
    assert (found.format, found.unit, found.dt, found.msd1, found.gaps) == ("ISBI 2012 XML", None, None, 4, 1)
    found = inspect(saved(tmp_path, TRACKS.replace('"ms"', '"frame"').replace('nSpots="3"', 'nSpots="5"')))
    assert found.dt is None and "split or merge" in found.notes[0]


def model(frames, tracks, kept):
    spots = "".join(
        f'<Spot ID="{id}" FRAME="{frame}" POSITION_T="{frame / 10}" POSITION_X="{id}" POSITION_Y="0" POSITION_Z="0" '
        f'VISIBILITY="{int(id != 99)}"/>'
        for id, frame in frames.items()
    )
    edge = '<Edge SPOT_SOURCE_ID="{}" SPOT_TARGET_ID="{}"/>'.format
    graphs = "".join(
        f'<Track TRACK_ID="{id}">{"".join(edge(*pair) for pair in edges)}</Track>' for id, edges in tracks.items()
    )
    filtered = "".join(f'<TrackID TRACK_ID="{id}"/>' for id in kept)
    return (
        f'<TrackMate><Model spatialunits="micron" timeunits="sec"><AllSpots>{spots}</AllSpots><AllTracks>{graphs}'
        f"</AllTracks><FilteredTracks>{filtered}</FilteredTracks></Model>"
        '<Settings><ImageData pixelwidth="0.1" timeinterval="0.1"/></Settings></TrackMate>'
    )


def test_model_xml_is_cut_at_splits_and_merges(tmp_path):
    frames = {1: 0, 2: 1, 3: 2, 4: 2, 5: 3, 6: 4, 7: 6, 10: 0, 11: 1, 20: 0, 21: 1, 30: 5, 99: 0}
    edges = {0: [(6, 7), (1, 2), (3, 2), (2, 4), (3, 5), (4, 5), (5, 6)], 4: [(10, 11)], 5: [(20, 21)]}
    path = saved(tmp_path, model(frames, edges, kept=[0, 4]))
    tracks, found = read(path), inspect(path)
    branches = [[(1, 2), (2, 3), (3, 5)], [(1, 2), (2, 4), (3, 5)]]
    assert chains(tracks) == [[(0, 1), (1, 2)], [(0, 10), (1, 11)], *branches, [(3, 5), (4, 6), (6, 7)]]
    assert (tracks.ids.tolist(), tracks.dt) == (["0_1", "0_2", "0_3", "0_4", "4"], 0.1)
    assert tracks.frame[tracks.starts].tolist() == [0, 1, 1, 3, 0]
    assert (found.tracks, found.localisations, found.untracked, found.gaps) == (2, 9, 3, 1)
    assert "filters rejected" in found.notes[0] and "1 track (0) at splits and merges into 4 pieces" in found.notes[1]
    assert read(saved(tmp_path, model(frames, edges, kept=[4, 5]))).ids.tolist() == [4, 5]


def struct(names, rows):
    return np.array(rows, dtype=[(name, object) for name in names.split()])


def cells(*matrices):
    array = np.empty(len(matrices), object)
    for at, matrix in enumerate(matrices):
        array[at] = np.array(matrix, float)
    return array


def test_spot_on_mat(tmp_path):
    rows = [
        (np.uint8([[254], [255]]), np.array([[2.54], [2.55]]), np.array([[1.0, 2], [3, 4]])),
        (np.uint16([[300, 302, 303]]), np.array([[3, 3.02, 3.03]]), np.array([[5.0, 0], [6, 0], [7, 0]])),
        (np.uint8([[9]]), np.array([[0.09]]), np.array([[8.0, 9]])),
    ]
    tracks = read(saved(tmp_path, {"trackedPar": struct("Frame TimeStamp xy", rows)}))
    assert chains(tracks) == [[(9, 8)], [(254, 1), (255, 3)], [(300, 5), (302, 6), (303, 7)]]
    assert (tracks.dt, tracks.ids.tolist()) == (0.01, [1, 2, 3])


def test_u_track_gaps_splits_and_merges(tmp_path):
    nan = np.nan
    gap = [[1, nan, 2]], [[5, 1, 1, nan], [7, 2, 1, nan]]
    split = [[10, 11, 12, 13], [nan, nan, 22, 23]], [[1, 1, 1, nan], [3, 1, 2, 1], [4, 2, 1, nan], [4, 2, 2, nan]]
    merge = [[30, 31, 32], [40, 41, nan]], [[1, 1, 1, nan], [1, 1, 2, nan], [3, 2, 2, 1], [3, 2, 1, nan]]
    rows = [(np.kron(x, [1.0, 1, 0, 1, 1, 1, 0, 1]), np.array(events)) for x, events in (gap, split, merge)]
    path = saved(tmp_path, {"tracksFinal": struct("tracksCoordAmpCG seqOfEvents", rows)})
    assert chains(read(path, dt=1, pixel_size=1)) == [
        [(1, 10), (2, 11)],
        [(1, 30), (2, 31), (3, 32)],
        [(1, 40), (2, 41), (3, 32)],
        [(2, 11), (3, 12), (4, 13)],
        [(2, 11), (3, 22), (4, 23)],
        [(5, 1), (7, 2)],
    ]
    assert (inspect(path).tracks, inspect(path).localisations) == (3, 13)


def test_vbspt_states_are_not_coordinates(tmp_path):
    tracks = cells([[0.5, 1.5, 1], [1.5, 2.5, 2]], [], [[7.5, 0.5, 2]])
    path = saved(tmp_path, {"any_name": tracks, "D": [1, 3], "transMat": np.eye(2)})
    found = read(path, dt=1, unit="um")
    assert (chains(found), found.dims, found.ids.tolist()) == ([[(1, 0.5), (2, 1.5)], [(1, 7.5)]], 2, [1, 3])
    assert found.truth["true_state"].tolist() == [1, 0, 0]  # the fastest is 0
    assert chains(read(path, dt=1, unit="um", columns="x=2,frame=3")) == [[(1, 1.5), (2, 2.5)], [(2, 0.5)]]


REFUSED = [
    (TRACKS[:-30], "cut short"),
    (TRACKS.replace("<Tracks", '<!DOCTYPE a [<!ENTITY e "1">]><Tracks').replace('x="1"', 'x="&e;"'), "entities"),
    (TRACKS.replace(' y="2"', ""), "lacks the attribute 'y'"),
    (TRACKS.replace('y="2"', 'y="two"'), "bad number"),
    ("<a>" * 5000 + "</a>" * 5000, "not a TrackMate"),
    (model({1: 0}, {}, []), "no tracks"),
    (model({1: 0}, {0: [(1, 2)]}, [0]), "not in the file"),
    (model({1: 0, 2: 1}, {0: [(1, 2)]}, []), "filters rejected every track"),
    (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "cut short or damaged"),
    (b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM\x0e\0\0\0\xff\0\0\0", "cut short"),
    ({"image": np.eye(3)}, "found: image"),
    ({"a": cells([[1, 0.5], [2, 0.7]])}, "may not be x"),
    ({"trackedPar": struct("xy Frame", [(np.ones((3, 2)), np.arange(4))])}, "do not fit together"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[row[1] for row in REFUSED])
def test_bad_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        inspect(saved(tmp_path, content))


@pytest.mark.parametrize("compressed", [False, True])
def test_variables_are_loaded_as_scipy_loads_them(tmp_path, compressed):
    rng = np.random.default_rng(0)
    numbers = {kind: rng.integers(100, size=(3, 2)).astype(kind) for kind in ("uint8", "int16", "float32", "int64")}
    numbers |= {"stack": rng.random((4, 2, 3)), "small": np.uint8([[7]]), "empty": np.zeros((0, 2))}
    grid = cells(*rng.random((6, 3, 2))).reshape(2, 3)
    records = struct("a bc", [(np.uint8([[at]]), rng.random((at, 2))) for at in (1, 2, 2, 1)])
    passed_over = {"text": "cell 3", "complex": 1j, "sparse": scipy.sparse.eye(3)}
    scipy.io.savemat(tmp_path / "a.mat", passed_over | numbers | {"c": grid, "s": records}, do_compression=compressed)
    ours, theirs = load_mat5(tmp_path / "a.mat"), scipy.io.loadmat(tmp_path / "a.mat")
    for name in numbers:
        np.testing.assert_array_equal(ours[name], theirs[name], strict=True)
    np.testing.assert_equal(ours["c"].tolist(), theirs["c"].tolist())
    np.testing.assert_equal(ours["s"].tolist(), theirs["s"].tolist())
    assert [ours[name].size for name in passed_over] == [0, 0, 0]


def test_limits_of_matlab_files(tmp_path, monkeypatch):
    nested = np.ones((1, 1))
    for _ in range(50):
        nested, inner = np.empty((1, 1), object), nested
        nested[0, 0] = inner
    variables = {"nested": nested, "tracks": cells([[0.5, 1.5], [1.5, 0.5]]), "image": np.zeros((100, 100))}
    scipy.io.savemat(tmp_path / "a.mat", variables, do_compression=True)
    assert inspect(tmp_path / "a.mat").localisations == 2
    monkeypatch.setattr("mcbench.io.readers.mat5.MAX_UNPACKED_BYTES", 50_000)
    with pytest.raises(InputError, match="unpacks to over"):
        inspect(tmp_path / "a.mat")


def test_a_stack_has_zeros_for_dark_frames(tmp_path):
    stack = np.zeros((4, 3, 2))
    stack[[0, 1, 3], :, 0], stack[2, :, 1] = [[1, 0, 5], [2, 1, 6], [3, 1, 5]], [7, 7, 7]
    path = saved(tmp_path, {"any_name": stack, "region": np.ones((4, 2))})
    tracks = read(path, dt=1, unit="um")
    assert chains(tracks) == [[(1, 1), (2, 2), (4, 3)], [(3, 7)]] and tracks.dims == 2
    assert "--columns x=1,y=2,z=3" in tracks.notes[0] and inspect(path, columns="x=1,y=2,z=3").dims == 3
    assert inspect(saved(tmp_path, {"one": stack[:, :2, 0]})).localisations == 3


def test_flow_in_a_cell_array_is_not_time(tmp_path):
    track = np.random.default_rng(0).normal(0, 0.01, (30, 3)) + np.arange(30)[:, None] * [0.5, 0, 0]
    track[:, 2] = 1
    assert np.array_equal(read(saved(tmp_path, {"a": cells(track)}), dt=1, unit="um").positions, track[:, :2])
