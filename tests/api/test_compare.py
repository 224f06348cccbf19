from dataclasses import replace

import pytest

import mcbench
from tests.experiments import FILMED_STATES
from tests.helpers import HOSTILE, write_sheet


def test_compare_finds_the_difference_in_d_and_none_in_sigma(written):
    found = written[1]
    differences, by_day = (
        found.differences.set_index("quantity"),
        found.cells.groupby(["condition", "day"])["diffusion"].mean(),
    )
    assert differences.loc["diffusion", "value"] == pytest.approx((by_day[HOSTILE] - by_day["wt"]).mean())
    assert differences.loc["diffusion", "low"] > 0 > differences.loc["sigma", "low"] * differences.loc["sigma", "high"]
    assert "higher than in wt" in found.summary["answer"]


def test_compare_with_states_finds_which_d_and_which_rate_changed(tmp_path):
    control = replace(FILMED_STATES, bleaching=0.1)  # an even loss leaves the occupancies those of the lifetimes
    drug = replace(control, diffusion=(1, 0.02), lifetime=(0.2, 0.6))
    found = mcbench.compare(write_sheet(tmp_path, {"control": control, "drug": drug}), states=2, out=tmp_path / "out")
    truth = {
        "diffusion_0": (0.5, 1),
        "diffusion_1": (0.02, 0.02),
        "occupancy_0": (0.5, 0.25),
        "occupancy_1": (0.5, 0.75),
        "leaving_0": (5, 5),
        "leaving_1": (5, 1 / 0.6),
    }
    means, differences = found.means.set_index(["quantity", "condition"]), found.differences.set_index("quantity")
    assert differences.index.tolist() == list(truth) and set(differences["basis"]) == {"paired days"}
    for quantity, (before, after) in truth.items():
        for condition, true in (("control", before), ("drug", after)):
            mean = means.loc[quantity, condition]
            assert mean["value"] == pytest.approx(true, abs=4 * mean["se"]), (quantity, condition)
        change = differences.loc[quantity]
        assert change["value"] == pytest.approx(after - before, abs=4 * change["se"]), quantity
        assert (change["low"] < 0 < change["high"]) == (after == before), quantity
    assert len(found.cells) == 12 and found.summary["answer"].count("than in control") == 4
    assert (tmp_path / "out/report.html").exists()
