"""`classify` and `compare` hand the classifier its options, and so do the functions below them."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import mcbench
from mcbench.analysis.per_track import estimate_table
from mcbench.cli.app import app
from mcbench.engine.devices import choose_device
from mcbench.estimators.registry import ESTIMATORS
from tests.experiments import FILMED_STATES
from tests.helpers import write_sheet


def test_history_is_a_flag_of_classify(tmp_path, capsys):
    mcbench.simulate(FILMED_STATES, 600, out=tmp_path / "a.csv")
    app(["classify", str(tmp_path / "a.csv"), "--history", "1", "--no-report", "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["history"] == 1


def test_compare_fits_each_cell_as_classify_does_with_the_same_options(tmp_path):
    mislinked = replace(FILMED_STATES, mislinks=0.03, mislink_distance=0.5)
    sheet = write_sheet(tmp_path, {"a": mislinked, "b": mislinked}, days=1, cells=1)
    fitted = {}
    for outliers in ("no", "yes"):
        comparison = mcbench.compare(sheet, states=2, outliers=outliers)
        alone = mcbench.classify(tmp_path / "cell0.csv", outliers=outliers, errors=False)
        fitted[outliers] = comparison.cells["diffusion_0"][0]
        assert fitted[outliers] == pytest.approx(alone.states["diffusion"][0])
        assert comparison.summary["outliers"] == outliers
    assert fitted["no"] > 1.1 * fitted["yes"]


def test_the_table_that_papers_use_is_that_of_estimate():
    tracks, device = mcbench.simulate(FILMED_STATES, 600), choose_device("cpu")
    estimates = estimate_table(tracks, ESTIMATORS["mle2"], device)
    pd.testing.assert_frame_equal(estimates, mcbench.estimate(tracks, intervals=False, device="cpu").table)
