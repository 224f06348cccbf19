import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mcbench
from tests.experiments import FILMED_STATES
from tests.helpers import close_to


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
    assert "Cut 1 gap of over 100 frames" in found.warnings[0]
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


def assert_finds(states, experiment, names=("diffusion", "sigma", "lifetime")):
    for name in names:
        assert (abs(states[name] - list(experiment.by_state(name))) < 4 * states[f"{name}_se"]).all(), name


def test_dropping_immobile_tracks_gives_back_the_states_of_the_moving_ones():
    """Tracks from 10,000 on are fixed spots, and those from 20,000 on are too short to be judged."""
    moving = replace(FILMED_STATES, diffusion=(0.5, 0.06), blinking=0, bleaching=0)
    fixed = replace(moving, diffusion=0, lifetime=None, field=0)
    groups = [(moving, 2000), (fixed, 1500), (replace(fixed, frames=9), 20)]
    tables = [mcbench.simulate(experiment, count, seed).table for seed, (experiment, count) in enumerate(groups)]
    rows = pd.concat(table.assign(track=table["track"] + 10_000 * group) for group, table in enumerate(tables))

    def left(found):
        return np.bincount(found.table["track"].unique() // 10_000)

    found = mcbench.classify(rows, drop_immobile=True)
    still_moving, still_fixed, short = left(found)
    assert still_moving >= 0.99 * 2000 and short == 20
    assert still_fixed == pytest.approx(0.01 * 1500, abs=3 * np.sqrt(0.01 * 0.99 * 1500))
    assert f"Left out {3520 - left(found).sum():,} immobile track(s)" in found.warnings[0]
    assert_finds(found.states, moving)

    by_radius = mcbench.classify(rows, immobile_radius="70nm")  # a fixed spot's radius is about √2 σ, or 42 nm
    assert left(by_radius)[1:].tolist() == [0, 20] and "under 70 nm" in by_radius.warnings[0]
    assert_finds(by_radius.states, moving)

    unfiltered = mcbench.classify(rows, errors=False, outliers="no")
    assert left(unfiltered).tolist() == [2000, 1500, 20]
    assert unfiltered.states["diffusion"][1] < 0.06 / 2


def test_an_error_for_each_spot_gives_the_true_states_and_honest_probabilities(tmp_path):
    """Three spots in ten are dim. Without their errors, they pass for steps of a fast state."""
    experiment, rng = replace(FILMED_STATES, sigma=0), np.random.default_rng(0)
    rows = mcbench.simulate(experiment, 3000).table
    rows["spot"] = rng.choice([0.01, 0.1], len(rows), p=[0.7, 0.3])
    rows[["x_um", "y_um"]] += rows[["spot"]].to_numpy() * rng.normal(size=(len(rows), 2))
    rows.to_csv(tmp_path / "a.csv", index=False)
    told = mcbench.classify(tmp_path / "a.csv", columns="error=spot")
    untold = mcbench.classify(tmp_path / "a.csv", errors=False, outliers="no")
    assert_finds(told.states, experiment, ("diffusion", "lifetime"))
    assert told.states["sigma"].isna().all() and told.warnings == ()

    labelled, guessed = (found.table.dropna(subset="state") for found in (told, untold))
    right, guessed_right = ((each["state"] == each["true_state"]).astype(float) for each in (labelled, guessed))
    assert close_to((right - labelled[["p_0", "p_1"]].max(axis=1)).groupby(labelled["track"]).sum(), 0)
    gain = (right - guessed_right).groupby(labelled["track"]).sum()
    assert gain.mean() > 4 * gain.sem()


def test_a_longer_history_keeps_the_fit_and_gives_the_true_states_more_probability():
    experiment = replace(FILMED_STATES, diffusion=(0.1, 0), sigma=0.04, lifetime=0.1)
    tracks = mcbench.simulate(experiment, 3000)
    default, one, two = (mcbench.classify(tracks, history=history, errors=False) for history in (None, 1, 2))
    pd.testing.assert_frame_equal(default.table, two.table, check_exact=True)  # since a state is immobile
    pd.testing.assert_frame_equal(one.states[["diffusion", "lifetime"]], two.states[["diffusion", "lifetime"]])

    def log_score(found):
        rows = found.table.dropna(subset="state")
        return np.log(rows["p_0"].where(rows["true_state"] == 0, rows["p_1"])).groupby(rows["track"]).sum()

    gain = log_score(two) - log_score(one)
    assert gain.mean() > 4 * gain.sem()


def test_a_history_with_too_many_sequences_is_refused():
    tracks = mcbench.simulate(FILMED_STATES, 600)
    with pytest.raises(mcbench.InputError, match="history must be between 1 and 6"):
        mcbench.classify(tracks, history=7)
    with pytest.raises(mcbench.InputError, match="history of 6 makes over 64 sequences"):
        mcbench.classify(tracks, history=6, outliers="yes", errors=False)
