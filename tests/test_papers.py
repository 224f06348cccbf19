import math

import pandas as pd
import pytest

import mcbench
from mcbench.papers import maps
from mcbench.papers.beyond import runs as beyond
from mcbench.papers.claims import Claim, Measured


@pytest.mark.parametrize(("value", "verdict"), [(0.5, "yes"), (0.9, "undecided"), (1.3, "no"), (math.nan, "undecided")])
def test_a_verdict_allows_for_the_error(value, verdict):
    assert Claim("", "", "", Measured(value, 0.1), high=1).holds == verdict


def test_shuang(tmp_path):
    claims = mcbench.reproduce("shuang", out=tmp_path, tracks=2000, seed=1)["shuang"].set_index("measured")
    folder = tmp_path / "shuang"
    for name in ("fig1a", "fig1b", "fig2", "fig3", "fig4", "fig5c", "fig5d"):
        assert all((folder / f"{name}.{kind}").stat().st_size > 500 for kind in ("png", "pdf", "csv"))
    lengths = pd.read_csv(folder / "fig1a.csv")
    assert ((lengths["rsd"] - lengths["steps"] ** -0.5).abs() < 4 * lengths["rsd_mcse"]).all()
    nanocars = pd.read_csv(folder / "fig5c.csv")
    assert nanocars["all"].sum() == 200
    assert nanocars["kept"][0] == 0 < nanocars["all"][0]
    assert claims["holds"][["x of equal rmse, blinking 0.3", "Share of the fitted tracks removed"]].tolist() == 2 * [
        "no"
    ]
    assert (folder / "claims.md").read_text(encoding="utf-8").count("±") == len(claims)
    with pytest.raises(mcbench.InputError, match="different run"):
        mcbench.reproduce("shuang", out=tmp_path)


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


def test_beyond(tmp_path, monkeypatch):
    monkeypatch.setattr("mcbench.sweeps.spec.FITTED_REPLICATES", 2)
    monkeypatch.setattr("mcbench.papers.beyond.runs.DATA_SETS", 2)
    monkeypatch.setattr(beyond, "_MISTAKES", dict(list(beyond._MISTAKES.items())[::3][:2]))
    monkeypatch.setitem(beyond.ESTIMATORS, "sweep", {"x": [0.1, 1], "blinking": [0, 0.5]})
    monkeypatch.setitem(beyond.LABELS, "sweep", {"x": [0.1, 0.5]})
    mcbench.reproduce("beyond", out=tmp_path, tracks=2500)
    scores = pd.read_csv(tmp_path / "beyond/nanocar_scores.csv")
    assert scores["answered"].round(1).tolist() == [0.7, 1]
    assert scores["rms_log_error"][1] < 0.7 * scores["rms_log_error"][0]
    assert pd.read_csv(tmp_path / "beyond/wrong_model.csv")["diffusion_0"][0] == pytest.approx(1, abs=0.06)
    assert len(list(tmp_path.glob("beyond/*.png"))) == 6
