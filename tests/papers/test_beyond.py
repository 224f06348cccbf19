import pandas as pd
import pytest

import mcbench
from mcbench.papers.beyond import runs as beyond


@pytest.mark.slow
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
