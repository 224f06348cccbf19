"""`classify` and `compare` on files, and the pages that they write."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import mcbench
from mcbench.analysis import corrections
from mcbench.analysis.resampling import difference
from mcbench.io.sheet import read_sheet

TWO = mcbench.Experiment(
    diffusion=(0.5, 0.02),
    lifetime=0.2,
    sigma=0.03,
    dt=0.02,
    exposure=0.01,
    frames=21,
    blinking=0.1,
    bleaching=(0.2, 0.05),
    field=8,
)
HOSTILE = '=1+1<img src=x onerror="document.title=1">$\\frac{$'


def test_labels_join_back_and_are_right_as_often_as_promised(tmp_path):
    truth = mcbench.simulate(TWO, 4000).table.assign(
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
    for name, true in (("diffusion", TWO.diffusion), ("lifetime", 0.2), ("sigma", 0.03)):
        assert (abs(np.subtract(summary[name], true)) < 4 * np.array(summary[f"{name}_se"])).all()
    best = max(summary["evidence"], key=lambda model: model["score"])
    assert (best["states"], best["switching"], len(summary["evidence"]), summary["warnings"]) == (2, True, 4, [])
    assert summary["molecule_share"][0] > summary["occupancy"][0]
    with Image.open(tmp_path / "out/movie.gif") as movie, Image.open(tmp_path / "out/map.png") as image:
        assert movie.n_frames == 20 and image.width > 1000


def test_molecules_that_never_switch_get_no_lifetime():
    summary = mcbench.classify(mcbench.simulate(replace(TWO, lifetime=None, fraction=(0.6, 0.4)), 2000)).summary
    assert "no switching" in summary["answer"] and "lasts" not in summary["answer"]


def test_one_population_gets_a_plain_statement(command, tmp_path):
    mcbench.simulate(replace(TWO, diffusion=0.5, lifetime=None, bleaching=0.1), 1000, out=tmp_path / "a.csv")
    done = command("classify", "a.csv", "--out", "out", "--no-report", "--json", cwd=tmp_path)
    answer = json.loads(done.stdout)
    assert "do not support two states" in answer["answer"] and answer["diffusion"] is None
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"run.json", "summary.json"}


def test_errors_between_files_show_what_tracks_do_not():
    files = [
        mcbench.simulate(replace(TWO, diffusion=(speed, 0.02)), 800, seed) for seed, speed in enumerate((0.3, 0.5, 0.8))
    ]
    files[0].frame[-1] += 10**6
    found = mcbench.classify(files, report=False)
    assert "for spanning over" in found.warnings[0]
    each = np.array([file["diffusion"][0] for file in found.summary["files"]])
    np.testing.assert_allclose(each, (0.3, 0.5, 0.8), rtol=0.15)
    assert found.states["diffusion_se"][0] == pytest.approx(each.std(ddof=1) / 3**0.5, rel=0.2)
    assert not found.table.duplicated(["file", "track", "frame"]).any()


def test_the_immobile_filter_follows_sigma_and_length():
    experiment = mcbench.Experiment(diffusion=(0.06, 0), fraction=(0.5, 0.5), sigma=0.04, dt=0.04, frames=21)
    tracks = mcbench.simulate(experiment, 4000)
    kept = [corrections.without_immobile(tracks, 0.04, radius) for radius in (None, 0.04)]
    (moving, fixed), (_, by_paper) = (
        np.bincount(each.truth["true_state"]) / np.bincount(tracks.truth["true_state"]) for each in kept
    )
    assert moving > 0.99 and fixed == pytest.approx(0.01, abs=0.009) and by_paper > 0.9


@pytest.mark.parametrize(
    ("first", "second", "most_width"), [("abc", "abc", 7), ("abcd", "abc", 7), ("abc", "def", 16), ("abcd", "e", 24)]
)
def test_intervals_between_conditions_cover_where_days_differ(first, second, most_width):
    """A day shifts both conditions alike by 3, and each by 1 more. Pairing leaves only the second."""
    rng, found = np.random.default_rng(0), []
    for _ in range(1000):
        shifts = dict(zip("abcdef", 3 * rng.normal(size=6), strict=True))
        pair = [
            {day: shifts[day] + rng.normal() + c + rng.normal(size=5) for day in days}
            for c, days in enumerate((first, second))
        ]
        found.append(difference(*pair))
    _, _, low, high, _ = map(np.array, zip(*found, strict=True))
    assert np.mean((low < 1) & (high > 1)) == pytest.approx(0.96, abs=0.01 + 3 * (0.05 / 1000) ** 0.5)
    assert np.median(high - low) < most_width


def test_a_paired_interval_is_students_and_one_day_is_compared_on_that_day():
    rng = np.random.default_rng(0)
    first, second = ({day: rng.normal(5 * rng.normal(), 0.1, 4) for day in "abc"} for _ in range(2))
    expected = stats.ttest_rel(*([days[day].mean() for day in "abc"] for days in (second, first))).confidence_interval()
    assert difference(first, second)[2:] == (pytest.approx(expected.low), pytest.approx(expected.high), "paired days")
    expected = stats.ttest_ind(second["a"], first["a"], equal_var=False).confidence_interval()
    assert difference(first, {"a": second["a"]})[2:] == (
        pytest.approx(expected.low),
        pytest.approx(expected.high),
        "cells",
    )
    assert difference({"a": first["a"]}, {"b": second["b"]}).basis == "none"


def test_a_sheet_as_people_save_it(tmp_path):
    text = "My cells\r\n\r\n File ;CONDITION;Date;dt\r\na\\b.csv; Wt ;1;0,02\r\n;;;\r\nc.csv;WT;2;\r\n"
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8-sig", newline="")
    assert read_sheet(tmp_path / "sheet.csv")[0] == [
        {"file": tmp_path / "a/b.csv", "condition": "Wt", "day": "1", "dt": "0.02"},
        {"file": tmp_path / "c.csv", "condition": "Wt", "day": "2"},
    ]
    with pytest.raises(mcbench.InputError, match="Row 3 of the sheet has no condition"):
        read_sheet(pd.DataFrame({"file": ["a", "b"], "condition": ["x", None]}))
    with pytest.raises(mcbench.InputError, match="looks like a setting"):
        read_sheet(pd.DataFrame({"file": ["a"], "condition": ["x"], "Frame interval (ms)": [20]}))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The three reports, of files, tracks and conditions with names that would run as code."""
    folder, sheet = tmp_path_factory.mktemp("pages"), []
    for number in range(12):
        condition, day = number % 2, number // 4
        experiment = replace(TWO, diffusion=((0.5 + 0.1 * day) * (1 + condition), 0.02))
        rows = mcbench.simulate(experiment, 600, number).table.assign(
            track=lambda rows: "@" + rows["track"].astype(str)
        )
        sheet.append(
            {
                "file": folder / f"={number}<img src=x onerror=alert(1)>.csv",
                "condition": ("wt", HOSTILE)[condition],
                "day": day,
            }
        )
        rows.to_csv(sheet[-1]["file"], index=False)
    files = [row["file"] for row in sheet[:3:2]]
    mcbench.estimate(files, out=folder / "estimate", paper_filter=True)
    mcbench.classify(files, out=folder / "classify")
    return folder, mcbench.compare(pd.DataFrame(sheet), out=folder / "compare")


def test_compare_finds_the_difference_in_d_and_none_in_sigma(written):
    found = written[1]
    differences, by_day = (
        found.differences.set_index("quantity"),
        found.cells.groupby(["condition", "day"])["diffusion"].mean(),
    )
    assert differences.loc["diffusion", "value"] == pytest.approx((by_day[HOSTILE] - by_day["wt"]).mean())
    assert differences.loc["diffusion", "low"] > 0 > differences.loc["sigma", "low"] * differences.loc["sigma", "high"]
    assert "higher than in wt" in found.summary["answer"]


@pytest.mark.parametrize("name", ["estimate/tracks", "classify/states", "compare/cells", "compare/differences"])
def test_no_cell_becomes_a_formula(written, name):
    text = pd.read_csv(written[0] / f"{name}.csv").select_dtypes(exclude=["number", "bool"]).stack()
    assert text.str.startswith("'").any() and not text.str.match(r"[=+\-@]").any()


BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PROBE = """<iframe src="report.html" style="width:400px" onload="
const page = this.contentDocument, images = [...page.images], root = page.documentElement;
document.body.textContent = JSON.stringify({
  images: images.map(image => image.naturalWidth), sources: images.map(image => image.src.slice(0, 11)),
  second: page.body.children[1].id, text: page.body.innerText.includes('onerror'),
  active: page.querySelectorAll('script,link,[onerror]').length, overflow: root.scrollWidth - root.clientWidth})
"></iframe>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome")
@pytest.mark.parametrize(("verb", "figures"), [("estimate", 5), ("classify", 5), ("compare", 1)])
def test_the_report_in_a_browser(written, tmp_path, verb, figures):
    shutil.copy(written[0] / verb / "report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (
        getattr(os, "geteuid", lambda: 1)() == 0
    )
    line = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*line, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=60).stdout
    seen = json.loads(dom.split("<body>")[1].split("</body>")[0])
    assert len(seen["images"]) == figures and min(seen["images"]) > 100 and set(seen["sources"]) == {"data:image/"}
    assert (seen["second"], seen["text"], seen["active"], seen["overflow"]) == ("answer", True, 0, 0)


def test_a_few_long_tracks_are_fitted_in_pieces_and_labelled_whole():
    parts = mcbench.simulate(replace(TWO, lifetime=0.1, bleaching=0, blinking=0, exposure=0, field=0), 1000)
    steps = np.diff(parts.positions.reshape(1000, 21, 2), axis=1, prepend=0)[:, 1:].reshape(-1, 2)
    lengths = np.array([10_000, 10_000])
    tracks = mcbench.Tracks(lengths, np.tile(np.arange(10_000), 2), steps.cumsum(axis=0), 0.02, 0)
    found = mcbench.classify(tracks, errors=False, outliers="no")
    assert found.states["diffusion"][0] == pytest.approx(0.5, rel=0.1)
    assert found.table["state"].count() == 19_998
