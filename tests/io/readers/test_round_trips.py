"""Any tracks come back from any format, and any damage gives tracks or one message."""

import os
import sys

import numpy as np
import pytest

from mcbench.api.read import inspect, read
from mcbench.core.errors import InputError
from tests.io.readers.samples import WRITERS, assert_same, walks


@pytest.mark.parametrize("name", WRITERS)
def test_any_tracks_read_back_the_same(tmp_path, name):
    write, flags, format = WRITERS[name]
    for seed in range(8):
        rng = np.random.default_rng(seed)
        gaps = 0 if "DiaTrack" in name else 0.2 * (seed % 2)
        spots = walks(seed, 1 + 2 * seed, 14, 10 ** rng.uniform(-2, 0), gaps=gaps, longest_gap=2 + seed)
        lengths, firsts = rng.integers([[14] + [2] * 14, [0] * 15], [[15], [40]])
        spots = spots[spots.groupby("track").cumcount() < lengths[spots["track"]]].reset_index(drop=True)
        if "DiaTrack" in name:  # it numbers tracks in the order in which they start
            firsts.sort()
        spots["frame"] += firsts[spots["track"]]
        write(path := tmp_path / f"{seed}", spots)
        assert_same(read(path, **flags), spots)
    assert inspect(path, columns=flags.get("columns")).format == format


@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_tracks_or_a_message(tmp_path, name):
    (write, flags, _), path, rng = WRITERS[name], tmp_path / "tracks", np.random.default_rng(0)
    write(path, walks(tracks=5, frames=8))
    whole = path.read_bytes()
    for trial in range(20):
        at = rng.integers(len(whole))
        noise = bytes(rng.choice(list(b"0123456789-.e,\n x\xff"), 2).tolist())
        path.write_bytes(whole[:at] + (noise + whole[at + 2 :] if trial % 4 else b""))
        try:
            assert len(read(path, **flags).frame) <= 50
        except InputError as error:
            assert str(error).startswith("tracks: ")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep names as Unicode")
@pytest.mark.parametrize("name", ["CSV", "Parquet", "workbook", "ISBI", "stack", "stack 7.3", "trackpy store"])
def test_a_latin_1_file_name(tmp_path, name):
    write, flags, _ = WRITERS[name]
    write(tmp_path / "plain", spots := walks())
    tracks = read((tmp_path / "plain").rename(tmp_path / os.fsdecode(b"caf\xe9")), **flags)
    assert_same(tracks, spots)
    assert tracks.name == r"caf\xe9"


def test_icy_tracks_stay_apart_without_their_headings(tmp_path):
    write, flags, _ = WRITERS["Icy table"]
    write(path := tmp_path / "icy", spots := walks())
    path.write_text(path.read_text().replace("track #,7", "Spur 7,"))
    assert_same(read(path, **flags), spots)
