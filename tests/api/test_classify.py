import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mcbench
from tests.experiments import FILMED_STATES


def test_labels_join_back_and_are_right_as_often_as_promised(tmp_path):
    truth = mcbench.simulate(FILMED_STATES, 4000).table.assign(
        track=lambda rows: "t" + rows["track"].astype(str), frame=lambda rows: rows["frame"] + 5
    )
    truth.drop(columns=["true_state", "true_diffusion", "t_s"]).sample(frac=1, random_state=0).to_csv(
        tmp_path / "a.csv"
    )
    mcbench.classify(tmp_path / "a.csv", dt=0.02, out=tmp_path / "out", movie=True, focal_depth=0.7)
    summary = json.loads((tmp_path / "out/summary.json").read_text(encoding="utf-8"))
    rows = truth.merge(pd.read_csv(tmp_path / "out/states.csv"), on=["track", "frame"], validate="1:1")
    assert len(rows) == len(truth) and np.allclose(rows["x_um_x"], rows["x_um_y"])
    rows = rows.dropna(subset="state")
    assert np.mean(rows["state"] == rows["true_state"]) == pytest.approx(summary["expected_correctness"], abs=0.01)
    assert summary["occupancy"][1] == pytest.approx(rows["true_state"].mean(), abs=0.02)
    assert summary["track_share"][1] == pytest.approx(rows.groupby("track")["true_state"].mean().mean(), abs=0.02)
    for name, true in (("diffusion", FILMED_STATES.diffusion), ("lifetime", 0.2), ("sigma", 0.03)):
        assert (abs(np.subtract(summary[name], true)) < 4 * np.array(summary[f"{name}_se"])).all()
    best = max(summary["evidence"], key=lambda model: model["score"])
    assert (best["states"], best["switching"], len(summary["evidence"]), summary["warnings"]) == (2, True, 4, [])
    assert summary["molecule_share"][0] > summary["occupancy"][0]
    with Image.open(tmp_path / "out/movie.gif") as movie, Image.open(tmp_path / "out/map.png") as image:
        assert movie.n_frames == 20 and image.width > 1000


def test_molecules_that_never_switch_get_no_lifetime():
    summary = mcbench.classify(
        mcbench.simulate(replace(FILMED_STATES, lifetime=None, fraction=(0.6, 0.4)), 2000)
    ).summary
    assert "no switching" in summary["answer"] and "lasts" not in summary["answer"]


def test_errors_between_files_show_what_tracks_do_not():
    files = [
        mcbench.simulate(replace(FILMED_STATES, diffusion=(speed, 0.02)), 800, seed)
        for seed, speed in enumerate((0.3, 0.5, 0.8))
    ]
    files[0].frame[-1] += 10**6
    found = mcbench.classify(files, report=False)
    assert "for spanning over" in found.warnings[0]
    each = np.array([file["diffusion"][0] for file in found.summary["files"]])
    np.testing.assert_allclose(each, (0.3, 0.5, 0.8), rtol=0.15)
    assert found.states["diffusion_se"][0] == pytest.approx(each.std(ddof=1) / 3**0.5, rel=0.2)
    assert not found.table.duplicated(["file", "track", "frame"]).any()


def test_a_few_long_tracks_are_fitted_in_pieces_and_labelled_whole():
    parts = mcbench.simulate(replace(FILMED_STATES, lifetime=0.1, bleaching=0, blinking=0, exposure=0, field=0), 1000)
    steps = np.diff(parts.positions.reshape(1000, 21, 2), axis=1, prepend=0)[:, 1:].reshape(-1, 2)
    lengths = np.array([10_000, 10_000])
    tracks = mcbench.Tracks(lengths, np.tile(np.arange(10_000), 2), steps.cumsum(axis=0), 0.02, 0)
    found = mcbench.classify(tracks, errors=False, outliers="no")
    assert found.states["diffusion"][0] == pytest.approx(0.5, rel=0.1)
    assert found.table["state"].count() == 19_998
