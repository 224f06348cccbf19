from dataclasses import replace

import numpy as np
import pytest

import mcbench
from mcbench.plots.images import count_pixels
from tests.experiments import NOISELESS


def test_state_images_count_each_position_in_its_pixel(tmp_path):
    table = mcbench.simulate(replace(NOISELESS, field=3), 50).table
    counts = count_pixels(table, "true_state", 0.03)
    assert counts[["state_0", "state_1"]].sum().tolist() == np.bincount(table["true_state"]).tolist()
    mean = np.average(counts["column"] + 0.5, weights=counts["state_1"]) * 0.03
    assert mean == pytest.approx(table.query("true_state == 1")["x_um"].mean(), abs=1e-3)
    assert [path.name for path in mcbench.state_images(table, tmp_path / "a", column="true_state")] == [
        "a.png",
        "a.pdf",
    ]
    with pytest.raises(mcbench.InputError, match="exists"):
        mcbench.state_images(table, tmp_path / "a", column="true_state")
