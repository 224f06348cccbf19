import json

import numpy as np
import pandas as pd
import pytest

import mcbench
from mcbench import InputError
from mcbench.cli.app import app
from tests.experiments import ONE_STATE, TWO_STATES
from tests.helpers import by_size, sweep_methods

TRUTH = """track,frame,t_s,x_um,y_um,exposure_s,true_state,true_diffusion
0,0,0,0.1,0.2,0,0,2
0,1,0.1,0.3,0.1,0,1,1
0,4,0.4,0.2,0.5,0,0,2
1,0,0,1.5,1.2,0,0,2
1,1,0.1,1.1,1.3,0,0,2
2,0,0,2.5,0.7,0,1,1
2,1,0.1,2.4,0.9,0,1,1
"""


def score(folder, text, **options):
    (folder / "truth.csv").write_text(TRUTH)
    (folder / "answers.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return mcbench.score(folder / "truth.csv", folder / "answers.csv", **options).table.iloc[0]


def test_files_score_as_the_same_answers_do_in_a_sweep(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracks = mcbench.simulate(ONE_STATE, 300, out="truth.csv")
    for method in ("cve", "mle1"):
        mcbench.estimate(tracks, method).table.sample(frac=1, random_state=0).to_csv(f"{method}.csv", index=False)
    app(["score", "truth.csv", "cve.csv", "mle1.csv", "--json"], standalone_mode=False)
    found, expected = (
        pd.DataFrame(json.loads(capsys.readouterr().out)["rows"]),
        sweep_methods("cve,mle1", reference="cve"),
    )
    metrics = found.columns[3:]
    assert {"bias", "rmse_mcse", "rmse_difference_mcse"} <= {*metrics}
    np.testing.assert_allclose(found[metrics], expected[metrics], atol=1e-5)


def test_labels_score_as_in_a_sweep():
    def slow(steps, states):
        return np.ones(len(steps))

    tracks = mcbench.simulate(TWO_STATES, 300)
    found = mcbench.score(tracks, *(mcbench.classify(tracks, each).table for each in (by_size, slow))).table
    expected, metrics = sweep_methods([by_size, slow], TWO_STATES, reference=by_size), found.columns[3:]
    assert {"correctness", "lifetime_0_mcse", "correctness_difference_mcse"} <= {*metrics}
    np.testing.assert_allclose(found[metrics], expected[metrics], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("track,diffusion\n0,2.5\n1,1\n", {}),
        ("My tool\r\n\r\nTrack ID;D (µm²/s)\r\n1;1,0\r\n0;2,5\r\n2;NaN\r\n;\r\n".encode("cp1252"), {}),
        ("particle\tD [nm^2/s]\n0.0\t2.5e6\n1.0\t1e6\n2.0\t\n".encode("utf-16"), {}),
        ("  2.5  0\n  1.0  1\n  Inf  2\n", {"columns": "track=2,diffusion=1"}),
    ],
)
def test_estimates_worked_by_hand_as_people_save_them(tmp_path, text, options):
    row = score(tmp_path, text, **options)  # track 0 spends one frame at 2 and three at 1
    assert (row["answered"], row["missing"]) == (2, 1)
    assert (row["bias"], row["rmse"]) == pytest.approx(((1 - 0.5) / 2, np.sqrt((1 + 0.25) / 2)))


def test_labels_worked_by_hand_in_the_tools_own_numbers(tmp_path):
    row = score(tmp_path, "track,frame,state\n0,0,2\n0,1,2\n0,4,1\n1,0,\n2,0,1\n", states="2,1")
    assert row[["answered", "missing", "correctness", "recall_1"]].tolist() == pytest.approx([3, 1, 2 / 3, 0.5])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("track,diffusion\n1,1\n2,1\n3,1\n", "first for track 3.*count from 0"),
        ("track,diffusion\n1,1\nMean,1\n", "names no track"),
        ("track,diffusion\n1,1\nAll,1\n", "1 answer.*track All"),
        ("track,diffusion\n1,1\n1,2\n", "two different answers for track 1"),
        ("track,diffusion\n1,1\n2,fast\n", "'fast'"),
        ("track,D (px^2/frame)\n1,1\n", "in µm²/s"),
        ("track,frame,state\n0,2,1\n", "track 0, frame 2"),
        ("track,frame,state\n0,0,1\n0,1,2\n", "--states 1,2"),
        ("track,speed\n1,1\n", "found: track, speed"),
        ("track,diffusion\n", "no rows"),
    ],
)
def test_answers_that_do_not_fit_the_truth_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"answers.csv: .*{cause}"):
        score(tmp_path, text)
