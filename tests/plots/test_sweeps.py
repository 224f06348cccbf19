from dataclasses import replace

import pandas as pd
import pytest

import mcbench
from tests.experiments import SHORT_CASE_A, SMALL_SPEC


@pytest.mark.parametrize(
    ("axes", "figures"),
    [
        ({"segment": [3, 7]}, {"best_method"}),
        ({"ratio": [1, 4], "segment": [3, 7]}, {"correctness_curves", "best_method", "best_segment"}),
        ({"ratio": [4, 8], "lifetime": [0.1, 1]}, {"correctness_curves", "best_method"}),
    ],
)
def test_a_sweep_stores_its_notes_and_draws_its_maps(tmp_path, axes, figures):
    experiment = replace(SHORT_CASE_A, diffusion=0.06, ratio=4)
    made = mcbench.sweep({"methods": "gyration,mle", "experiment": experiment, "sweep": axes, "tracks": 300}, tmp_path)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"correctness", *figures}
    pd.testing.assert_frame_equal(mcbench.load(tmp_path).table, made.table)


@pytest.mark.parametrize(
    ("axes", "at", "figures"),
    [
        ({}, {}, ["bias"]),
        ({"x": [0, 0.1, 100], "blinking": [0.3]}, {}, ["bias"]),
        ({"x": [1, 10], "blinking": [0, 0.5], "max_gap": [0, 1, 2, 3, 4]}, {}, ["bias", "bias_curves"]),
        ({"x": [1, 10], "blinking": [0, 0.5]}, {"blinking": "0.5"}, ["bias_blinking=0.5"]),
    ],
)
def test_plot_draws_any_number_of_axes(tmp_path, axes, at, figures):
    mcbench.sweep(SMALL_SPEC | {"sweep": axes}, tmp_path, figures=False)
    paths = mcbench.plot(tmp_path, metric="bias", at=at)
    assert [path.name for path in paths] == [f"{name}.{kind}" for name in figures for kind in ("png", "pdf")]
    assert {path.read_bytes()[:4] for path in paths} == {b"\x89PNG", b"%PDF"}
