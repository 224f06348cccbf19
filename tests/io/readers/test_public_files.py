"""Fourteen public files, against facts that were computed independently. The files are not part of the project."""

import numpy as np
import pytest

import mcbench
from mcbench.analysis.screening import linking_radius, screen
from mcbench.api.read import inspect, read
from tests.helpers import ROOT

DATA = ROOT.parent / "shared/data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public files are not beside the checkout")

# tracks, one-point tracks, localisations, untracked, gaps, dims; msd1; unit; dt
FACTS = {
    "trackmate-csv/v7_ms2_mrna_spots.csv": ((79, 0, 1436, 0, 87, 2), 0.1302988, "um", 3.001678),
    "trackmate-csv/v7_unsorted_spots.csv": ((580, 0, 7730, 0, 0, 2), 0.006412652, "um", None),
    "trackmate-csv/old_untracked_spots.csv": ((157, 2, 684, 398, 45, 2), 0.002349869, None, None),
    "trackmate-tracks-xml/av51_tracks.xml": ((2321, 0, 20930, 0, 479, 2), 0.008592791, "um", 0.06),
    "trackmate-model-xml/faketracks_split_merge.xml": ((4, 0, 233, 10, 1, 2), 6.087444, "px", None),
    "trackpy/linked_features_napari.txt": ((494, 0, 3842, 0, 0, 2), 1.996225, "px", None),
    "quot-saspt/halotag_nls_region_0.csv": ((2387, 2003, 3907, 0, 0, 2), 10.43463, "px", None),
    "spot-on/standard.csv": ((3151, 1598, 9383, 0, 0, 2), 0.02345818, "um", 0.0045),
    "spot-on/halo_ctcf_rep1_cell05.mat": ((7143, 3821, 19942, 0, 0, 2), 0.02722754, "um", 0.0075),
    "mosaic/htz1_halo.csv": ((800, 0, 4504, 0, 796, 2), 1.163077, "px", None),
    "imaris/tcells_Position.csv": ((321, 0, 29535, 0, 1996, 3), 15.41914, "um", None),
    "vbspt/two_state_simulated.mat": ((500, 0, 5563, 0, 0, 3), 17596.96, None, None),
    "u-track/tracksFinal.mat": ((16, 7, 35, 0, 0, 2), 2.017179, None, None),
    "swift/met_fab_cs5_cell02.tracked.csv": ((3552, 2426, 12465, 0, 0, 2), 11386.63, "nm", None),
}


@pytest.mark.parametrize("name", FACTS)
def test_stated_facts(name):
    counts, msd1, unit, dt = FACTS[name]
    it = inspect(DATA / name)
    assert (it.tracks, it.one_point_tracks, it.localisations, it.untracked, it.gaps, it.dims) == counts
    assert (it.msd1, it.unit, it.dt) == (pytest.approx(msd1, rel=1e-6), unit, dt and pytest.approx(dt))
    assert any("froze" in note for note in it.notes) == ("av51" in name)


def test_the_frozen_movie_is_cut():
    tracks = screen(read(DATA / "trackmate-tracks-xml/av51_tracks.xml"))
    assert tracks.frame.max() == 399 and "frames 400 to 1000" in tracks.notes[0]


def test_the_linking_radius_is_found():
    tracks = read(DATA / "mosaic/htz1_halo.csv", pixel_size="107nm", dt="10ms")
    assert linking_radius(tracks) == pytest.approx(0.53, abs=0.005)


def test_simulated_states_are_kept():
    tracks = read(DATA / "vbspt/two_state_simulated.mat", unit="nm", dt="3ms")
    assert (tracks.truth["true_state"] == 0).sum() == 1794  # the file's state 2 is the faster


def test_the_simulated_file_gives_its_own_parameters_back():
    """Confinement in a rod lowers D along y, which is why the ranges reach down."""
    found = mcbench.classify(DATA / "vbspt/two_state_simulated.mat", unit="nm", dt="3ms", exposure=0, dims=2)
    assert (np.abs(found.states["diffusion"] / [3, 1] - 0.85) < 0.15).all()
    assert (np.abs(found.states["lifetime"] - [1 / 30, 1 / 15]) < 3 * found.states["lifetime_se"]).all()
    assert (found.table["state"] == found.table["true_state"]).mean() > 0.82


def test_vbspt_gives_the_lifetimes_of_its_authors_code():
    path = DATA / "vbspt/two_state_simulated.mat"
    found = mcbench.classify(path, "vbspt", unit="nm", dt="3ms", exposure=0, dims=2, report=False)
    np.testing.assert_allclose(found.states["lifetime"], [0.0347, 0.0651], rtol=0.015)
