import math

import pytest

import mcbench

TRACKS = 500_000
ROUNDING = 0.0005

# (length, blinking, x): bias and rsd of MLE(1), bias and rsd of MLE(2), and its share at D = 0
REFERENCE = {
    ("steps", 0.3, 0): (0.000, 0.223, -0.122, 0.269, 0.000),
    ("steps", 0.3, 0.1): (0.083, 0.243, -0.096, 0.296, 0.000),
    ("steps", 0.3, 1): (0.831, 0.437, -0.015, 0.443, 0.002),
    ("steps", 0.3, 10): (8.32, 2.58, 0.025, 0.797, 0.046),
    ("steps", 0.3, 100): (83.3, 24.2, 0.350, 2.16, 0.332),
    ("frames", 0, 0.01): (0.010, 0.226, -0.129, 0.279, 0.000),
    ("frames", 0, 1): (1.000, 0.473, -0.011, 0.481, 0.003),
    ("frames", 0.5, 0.01): (0.007, 0.339, -0.178, 0.394, 0.014),
    ("frames", 0.5, 1): (0.695, 0.601, -0.072, 0.575, 0.033),
}


@pytest.mark.slow
@pytest.mark.parametrize(("cell", "expected"), REFERENCE.items())
def test_mle1_and_mle2(cell, expected):
    length, blinking, x = cell
    experiment = {length: 20 if length == "steps" else 21, "blinking": blinking, "x": x}
    rows = mcbench.sweep({"methods": "mle1,mle2", "experiment": experiment}, tracks=TRACKS).table
    places = [(0, "bias"), (0, "rsd"), (1, "bias"), (1, "rsd"), (1, "zero_diffusion")]
    for (row, metric), value in zip(places, expected, strict=True):
        rounding = ROUNDING * (100 if value > 10 else 10 if value > 1 else 1)
        assert rows[metric][row] == pytest.approx(value, abs=3 * math.sqrt(2) * rows[f"{metric}_mcse"][row] + rounding)


def test_bound():
    spec = {"methods": "bound", "experiment": {"steps": 20}, "sweep": {"x": [0, 1, 10, 100]}}
    assert [f"{value:#.3g}" for value in mcbench.sweep(spec).table["rsd"]] == ["0.394", "0.489", "0.800", "2.03"]


def test_cve_is_unbiased_with_gaps_blur_and_mixed_populations():
    experiment = {"diffusion": [2, 1], "fraction": [0.4, 0.6], "dt": 1, "exposure": 1, "x": 0.5, "sigma_spread": 0.3}
    spec = {"methods": "cve", "experiment": experiment | {"frames": 21, "blinking": 0.4, "bleaching": 0.05}}
    (row,) = mcbench.sweep(spec, tracks=TRACKS).table.itertuples()
    assert abs(row.bias) < 4 * row.bias_mcse
