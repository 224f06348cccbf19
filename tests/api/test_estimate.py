import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import mcbench
from mcbench.engine import buckets
from tests import oracles

FILMED = mcbench.Experiment(diffusion=0.5, sigma=0.04, dt=0.02, exposure=0.01, frames=21, blinking=0.2, bleaching=0.1)
FLAGS = {"dt": 0.02, "exposure": 0.01}


def table(tracks=400, seed=0, **changes):
    return mcbench.simulate(replace(FILMED, **changes), tracks, seed).table[["track", "frame", "x_um", "y_um"]]


def saved(rows, path):
    rows.to_csv(path, index=False)
    return path


def test_a_file_matches_a_dense_maximum_with_gaps_and_blur(tmp_path):
    rows = table(30).assign(track=lambda rows: 7 * rows["track"] + 3)
    mcbench.estimate(
        saved(rows.sample(frac=1, random_state=0), tmp_path / "a.csv"), out=tmp_path / "out", report=False, **FLAGS
    )
    found = pd.read_csv(tmp_path / "out/tracks.csv").set_index("track")
    assert list(found) == ["steps", "diffusion", "diffusion_low", "diffusion_high", "sigma", "status"]
    for name, track in rows.groupby("track").filter(lambda track: len(track) > 5).groupby("track"):
        steps, lags = np.diff(track[["x_um", "y_um"]], axis=0) / 0.1, np.diff(track["frame"]).astype(float)

        def cost(roots, steps=steps, lags=lags):
            return -oracles.dense_log_likelihood(steps, lags, *roots**2, 1 / 12)

        options = {"xatol": 1e-8, "fatol": 1e-13}
        fits = [optimize.minimize(cost, start, method="Nelder-Mead", options=options) for start in ([1, 0.1], [0.1, 1])]
        diffusion, sigma = np.abs(min(fits, key=lambda fit: fit.fun).x)
        assert found.loc[name, ["diffusion", "sigma"]].tolist() == pytest.approx(
            [diffusion**2 / 2, sigma / 10], abs=1e-5
        )


def test_only_even_frames_give_the_d_of_twice_the_interval():
    rows = table(blinking=0)
    even = mcbench.estimate(rows.assign(frame=2 * rows["frame"]), dt=0.02, exposure=0.01)
    plain = mcbench.estimate(rows, dt=0.04, exposure=0.01)
    np.testing.assert_allclose(even.table["diffusion"], plain.table["diffusion"], rtol=1e-5, atol=1e-6)


def test_a_very_long_track_changes_no_other_and_pads_none():
    rows, steps = table(), np.random.default_rng(0).normal(0, 0.1, (100_000, 2))
    long = pd.DataFrame(steps.cumsum(axis=0), columns=["x_um", "y_um"]).assign(track=999, frame=np.arange(100_000))
    alone, joined = (mcbench.estimate(each, intervals=False, **FLAGS).table for each in (rows, pd.concat([rows, long])))
    pd.testing.assert_frame_equal(joined[:-1], alone, check_exact=True)
    assert joined["diffusion"].iloc[-1] == pytest.approx(0.25, rel=0.03)
    lengths = np.r_[np.full(10_000, 4), 99_999]
    assert buckets.choose_sizes(lengths)[0] <= 20 and buckets.choose_lane_sizes(lengths + 1)[0] == 256


def test_every_length_gets_a_row_and_immobile_tracks_are_counted(tmp_path):
    lengths, rng = [1, 2, 3, 4, 50, *[12] * 200], np.random.default_rng(0)
    rows = pd.DataFrame({"track": np.repeat(range(205), lengths), "frame": np.concatenate([range(n) for n in lengths])})
    rows[["x_um", "y_um"]] = rng.normal(0, 0.03, (len(rows), 2))
    found = mcbench.estimate(rows, "cve", report=False, **FLAGS)
    assert found.table["steps"][:5].tolist() == [0, 1, 2, 3, 49]
    assert (found.table["status"][:5] == "too_short").tolist() == [True, True, False, False, False]
    negative, shown = (found.table["diffusion"] < 0).sum(), found.summary["histograms"]["diffusion"]
    assert (
        60 < negative == shown["not_shown"] == found.summary["status"]["zero_diffusion"] == 203 - sum(shown["tracks"])
    )


def test_units_offsets_and_whole_pixels():
    rows = table()
    nanometres = rows.assign(x_nm=1000 * rows.pop("x_um") + 1e6, y_nm=1000 * rows.pop("y_um"))
    found, expected = (mcbench.estimate(each, **FLAGS).table["diffusion"] for each in (nanometres, table()))
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-7)
    coarse = mcbench.estimate(table().round({"x_um": 0, "y_um": 0}), **FLAGS)
    assert "rounded" in coarse.warnings[0] and "failed" not in set(coarse.table["status"])
    assert coarse.summary["histograms"]["diffusion"]["not_shown"] > 0


def test_without_the_exposure_d_holds_and_sigma_is_an_upper_limit():
    rows = table(4000, exposure=0.02, diffusion=2)
    unknown, known, none = (mcbench.estimate(rows, dt=0.02, exposure=each) for each in (None, 0.02, 0))
    pd.testing.assert_frame_equal(unknown.table, known.table)
    assert "upper limit" in unknown.warnings[0] and "at most" in unknown.summary["answer"]
    assert unknown.summary["diffusion"] == pytest.approx(2, abs=4 * unknown.summary["diffusion_se"])
    assert none.summary["diffusion"] < 1.9
    for verb, options in (
        (mcbench.estimate, {"method": "pooled"}),
        (mcbench.estimate, {"sigma": 0.04}),
        (mcbench.classify, {}),
    ):
        with pytest.raises(mcbench.InputError, match="Give --exposure"):
            verb(rows, dt=0.02, **options)


@pytest.mark.parametrize("exposure", [0.001, None])
def test_shares_by_track_and_by_step(exposure):
    mixed = replace(FILMED, diffusion=(5, 0.05), fraction=(0.8, 0.2), bleaching=(0.4, 0.02), exposure=0.001)
    drawn = mcbench.simulate(mixed, 4000)
    drawn = drawn.select(np.flatnonzero(drawn.lengths > 1))
    steps, fast = drawn.lengths - 1, drawn.truth["true_state"][drawn.starts] == 0
    population = mcbench.estimate(replace(drawn, exposure=exposure)).summary["population"]
    found = pd.DataFrame(population, columns=["diffusion", "track_share", "step_share"])
    shares = found[found["diffusion"] > 0.5].sum()
    assert shares["track_share"] == pytest.approx(fast.mean(), abs=0.03)
    assert shares["step_share"] == pytest.approx(steps[fast].sum() / steps.sum(), abs=0.03)


def test_the_expected_precision_is_the_real_one():
    found = mcbench.estimate(table(8000), **FLAGS)
    errors, expected = (found.table["diffusion"] / 0.5 - 1).dropna(), found.summary["expected_precision"]
    assert expected["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), abs=6 * expected["rmse_mcse"])
    assert expected["bias"] == pytest.approx(errors.mean(), abs=6 * expected["bias_mcse"])
    assert found.summary["x"] == pytest.approx(0.16, rel=0.15)


def test_several_files_stay_apart_and_a_bad_one_costs_only_itself(tmp_path):
    speeds = 0.3, 0.5, 0.7, 0.9
    files = [saved(table(300, seed, diffusion=speed), tmp_path / f"{seed}.csv") for seed, speed in enumerate(speeds)]
    (tmp_path / "bad.csv").write_text("track,frame\n1,2\n")
    found = mcbench.estimate([*files[:2], tmp_path / "bad.csv", *files[2:]], **FLAGS)
    alone = mcbench.estimate(files[2], **FLAGS).table
    pd.testing.assert_frame_equal(
        found.table.query("file == '2.csv'").drop(columns="file").reset_index(drop=True), alone
    )
    summary = found.summary
    assert [each["file"] for each in summary["failed_files"]] == ["bad.csv"] and "bad.csv" in found.warnings[0]
    each = np.array([[file["diffusion"], file["diffusion_se"]] for file in summary["files"]])
    assert (abs(each[:, 0] - speeds) < 4 * each[:, 1]).all()
    assert summary["diffusion_se"] == pytest.approx(each[:, 0].std(ddof=1) / 2, rel=0.15)


def test_files_with_another_interval_are_not_pooled():
    first, second = (mcbench.simulate(replace(FILMED, dt=dt), count) for dt, count in ((0.04, 100), (0.02, 400)))
    found = mcbench.estimate([first, second])
    assert "Not pooled" in found.warnings[0] and found.summary["dt"] == 0.02
    np.testing.assert_array_equal(
        found.table.query("file == 'tracks 1'")["diffusion"], mcbench.estimate(first).table["diffusion"]
    )


def test_no_run_and_no_input_is_replaced_unasked(tmp_path):
    path, options = saved(table(), tmp_path / "tracks.csv"), {"report": False, **FLAGS}
    before = path.read_bytes()
    with pytest.raises(mcbench.InputError, match="is an input"):
        mcbench.estimate(path, out=tmp_path, overwrite=True, **options)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
    for _ in range(2):
        mcbench.estimate(path, out=tmp_path / "out", **options)
    for source, changes in ((table(seed=1), {}), (path, {"dt": 0.04}), (path, {"method": "cve"})):
        with pytest.raises(mcbench.InputError, match="different run"):
            mcbench.estimate(source, out=tmp_path / "out", **options | changes)
    assert json.loads((tmp_path / "out/summary.json").read_text(encoding="utf-8"))["dt"] == 0.02


def test_a_known_sigma_is_summarised_and_tells_runs_apart(tmp_path):
    rows, options = table().assign(a=0.04, b=0.05), {"out": tmp_path, "report": False, "intervals": False, **FLAGS}
    found = mcbench.estimate(rows, columns="error=a", **options)
    assert sum(found.summary["histograms"]["variance"]["tracks"]) == found.table["diffusion"].count()
    with pytest.raises(mcbench.InputError, match="other columns"):
        mcbench.estimate(rows, columns="error=b", **options)


def test_a_tiny_file_costs_the_others_nothing():
    many, few = mcbench.simulate(FILMED, 400), mcbench.simulate(replace(FILMED, frames=4, bleaching=0, blinking=0), 1)
    alone, joined = (mcbench.estimate(each).summary["diffusion_se"] for each in (many, [many, few]))
    assert joined == pytest.approx(alone, rel=0.05)
    found = mcbench.estimate([many, replace(few, dt=0.1)], "population", intervals=False, report=False)
    assert len(found.table) == 400 and found.summary["failed_files"][0]["file"] == "tracks 2"
