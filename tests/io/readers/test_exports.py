"""One simulated data set, as many programs export it, with the traps that their files hold."""

import numpy as np
import pytest

import mcbench
from mcbench.api.read import inspect, read
from tests.helpers import ROOT
from tests.io.readers.samples import UNITS

FILES = ROOT / "tests/fixtures/exports"
AS_THE_REFERENCE = {
    "extrack.xml": {},
    "cell_t_x_y.mat": UNITS,
    "cell_t_x_y_z0.mat": UNITS,
    "cell_x_y_t.mat": UNITS,
    "cell_frame_x_y.mat": UNITS,
    "z_flat_per_track.csv": UNITS,
    "z_jitter.csv": UNITS,
    "two_movies.csv": UNITS,
    "trackmate_script_untracked.csv": {},
    "trackmate_script_untracked_dense.csv": {},
    "bbox.csv": UNITS,
    "model_one_bad_time.xml": {},
    "times_own_phase.csv": {},
    "imaris_birth.csv": {},
    "imaris_parent.csv": {"dt": 0.02},
    "manual_tracking.csv": UNITS,
    "motilitylab.txt": {},
    "mtrackj_points.csv": {},
    "icy.xml": UNITS,
    "icy.xlsx": UNITS,
    "mosaic_report.txt": UNITS,
    "mtrackj.mdf": UNITS,
    "plain_matrix.mat": UNITS | {"columns": "x=1,y=2,frame=3,track=4"},
    "trackpy.h5": UNITS,
}


@pytest.mark.parametrize("name", AS_THE_REFERENCE)
def test_an_export_reads_as_the_reference(name):
    tracks, reference = read(FILES / name, **AS_THE_REFERENCE[name]), read(FILES / "reference.csv", **UNITS)
    assert np.array_equal(tracks.positions, reference.positions) and tracks.lengths.tolist() == [12] * 20
    assert tracks.dt == pytest.approx(0.02) and (tracks.spans()[np.diff(tracks.owners) == 0] == 1).all()


# tracks, localisations, untracked, gaps, dims, dt
FACTS = {
    "cell_t_x_y_gaps.mat": (20, 160, 0, 80, 2, None),
    "cell_x_y_frame_gaps.mat": (20, 160, 0, 80, 2, None),
    "trackmate_script_untracked.csv": (20, 240, 8, 0, 2, 0.02),
    "trackmate_script_untracked_dense.csv": (20, 240, 6, 0, 2, 0.02),
    "trackmate_script_hidden.csv": (15, 180, 60, 0, 2, 0.02),
    "utrack_two_variables.mat": (15, 180, 0, 0, 2, None),
    "btrack_dummy.csv": (20, 180, 0, 40, 2, None),
    "dropped_frames.csv": (20, 160, 0, 60, 2, 0.02),
    "minflux_irregular.csv": (20, 240, 0, 0, 2, 0.0006115),
    "ids.csv": (60, 900, 0, 0, 2, None),
}


@pytest.mark.parametrize("name", FACTS)
def test_counts(name):
    it = inspect(FILES / name)
    assert (it.tracks, it.localisations, it.untracked, it.gaps, it.dims, it.dt) == FACTS[name]


@pytest.mark.parametrize("form", ["{},,", "{};checked", "{},7", '"{}"'])
def test_a_table_with_spaces_that_a_spreadsheet_saved_as_one_column(tmp_path, form):
    header, *rows = (FILES / "btrack_dummy.csv").read_text().splitlines()
    (tmp_path / "a.csv").write_text("\n".join([form.replace("7", "score").format(header), *map(form.format, rows), ""]))
    assert inspect(tmp_path / "a.csv").msd1 == inspect(FILES / "btrack_dummy.csv").msd1


def test_ids_that_are_one_number_stay_apart():
    assert {"1.1", "1.10"} <= set(read(FILES / "ids.csv", dt=0.02).ids)


def test_palmtracers_z_is_not_scaled():
    tracks, reference = read(FILES / "palmtracer_3d.txt", pixel_size=0.16), read(FILES / "reference_3d.csv", **UNITS)
    np.testing.assert_allclose(tracks.positions, reference.positions, atol=1e-5)


def test_the_isbi_exporters_jumps_are_cut():
    assert inspect(FILES / "isbi_split.xml").msd1 == pytest.approx(0.0375, rel=0.02)


def test_a_stray_spot_does_not_change_the_states():
    clean = mcbench.classify(FILES / "two_states.csv", dt=0.02, exposure=0, report=False)
    for name in "stray_spot.csv", "stray_spot_1e6.csv":
        result = mcbench.classify(FILES / name, dt=0.02, exposure=0, report=False)
        assert (np.abs(result.states["diffusion"] - clean.states["diffusion"]) < clean.states["diffusion_se"] / 4).all()
        np.testing.assert_allclose(result.states["diffusion_se"], clean.states["diffusion_se"], rtol=0.05)
        assert any("track 0 in frame 5" in warning for warning in result.summary["warnings"])
