from dataclasses import replace

import numpy as np
import pytest

import mcbench
from mcbench.analysis.corrections import cut_at_long_gaps
from tests.helpers import ROOT, as_tracks


@pytest.mark.parametrize("gapped", [1, 60])
def test_long_gaps_leave_the_states_as_they_are(gapped):
    tracks = mcbench.read(ROOT / "tests/fixtures/exports/two_states.csv", dt=0.02, exposure=0)
    is_late = (tracks.frame >= 8) & (tracks.owners < gapped)
    paused = replace(tracks, frame=tracks.frame + 200_000 * is_late)
    clean, found = (mcbench.classify(each, report=False) for each in (tracks, paused))
    assert f"Cut {gapped} gap" in found.warnings[0]
    for name in "diffusion", "occupancy":
        assert (abs(found.states[name] - clean.states[name]) < clean.states[f"{name}_se"] / 2).all()
        np.testing.assert_allclose(found.states[f"{name}_se"], clean.states[f"{name}_se"], rtol=0.3)
    assert found.table[["track", "frame"]].equals(paused.table[["track", "frame"]])
    assert found.table["state"].isna().sum() == len(tracks) + gapped


@pytest.mark.parametrize("spacing", [1, 500])
def test_a_gap_is_long_beside_the_usual_step(spacing):
    frames = [0, 1, 2, 102, 103, 0, 101, 102, 103, 300, 301]
    tracks = mcbench.Tracks(np.array([5, 0, 6, 0]), spacing * np.array(frames), np.zeros((11, 2)), 1.0, 0.0)
    cut = cut_at_long_gaps(tracks)
    assert cut.lengths.tolist() == [5, 0, 1, 3, 2, 0] and cut.labels.tolist() == [0, 1, 2, 2, 2, 3]
    assert cut_at_long_gaps(cut) is cut


def test_a_track_that_spans_too_many_frames_is_left_out():
    tracks = as_tracks(np.zeros((3000, 2)), np.zeros((5, 2)))
    with pytest.raises(mcbench.Undetermined) as refusal:
        mcbench.classify(replace(tracks, frame=100 * tracks.frame), report=False)
    assert "track(s) 0, for spanning over" in refusal.value.summary["warnings"][0]
