import pandas as pd
import pytest

import mcbench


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
