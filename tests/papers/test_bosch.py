import pandas as pd
import pytest

import mcbench
from mcbench.papers import maps


@pytest.mark.slow
def test_bosch_and_maps(tmp_path, monkeypatch):
    monkeypatch.setattr("mcbench.papers.bosch.runs.DATA_SETS", 5)
    monkeypatch.setattr("mcbench.sweeps.spec.FITTED_REPLICATES", 2)
    for spec in maps._SPECS.values():
        monkeypatch.setitem(spec, "sweep", {name: values[::3] for name, values in spec["sweep"].items()})
    claims = mcbench.reproduce(["bosch", "maps"], out=tmp_path, tracks=100, seed=1)["bosch"].set_index("measured")
    names = ["bosch/fig1b", "bosch/fig2", "bosch/fig3a", "bosch/fig3b", "bosch/fig4", "maps/noise_best_segment"]
    assert all((tmp_path / f"{name}.png").stat().st_size > 10_000 for name in names)
    assert claims["value"]["mle, segment 7 (paper: 81)"] == pytest.approx(81.5, abs=0.6)
    assert claims["holds"]["Case A: gyration less the best of msd, confinement, mle"] == "yes"
    pixels = pd.read_csv(tmp_path / "bosch/fig4.csv")
    in_stripe = pixels["column"] % 24 >= 20
    assert pixels["state_1"][in_stripe].sum() > 0.7 * pixels["state_1"].sum()
