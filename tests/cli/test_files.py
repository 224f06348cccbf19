import json
import re
from dataclasses import replace

import pandas as pd
import pytest

import mcbench
from mcbench.cli.app import app
from tests.experiments import FILMED_STATES
from tests.helpers import strict_json, write_sheet


def test_one_population_gets_a_plain_statement(command, tmp_path):
    mcbench.simulate(replace(FILMED_STATES, diffusion=0.5, lifetime=None, bleaching=0.1), 1000, out=tmp_path / "a.csv")
    done = command("classify", "a.csv", "--out", "out", "--no-report", "--json", cwd=tmp_path)
    answer = json.loads(done.stdout)
    assert "do not support two states" in answer["answer"] and answer["diffusion"] is None
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"run.json", "summary.json"}


def test_compare_prints_and_writes_the_true_difference_from_the_chosen_reference(command, tmp_path):
    control = replace(FILMED_STATES, diffusion=0.5, lifetime=None, bleaching=0.1)
    sheet = write_sheet(tmp_path, {"drug": replace(control, diffusion=0.8), "control": control})
    done = command("compare", sheet, "--reference", "control", "--out", tmp_path / "out", "--no-report", "--json")
    answer = strict_json(done)
    differences = pd.DataFrame(answer["differences"])
    assert set(zip(differences["condition"], differences["reference"], strict=True)) == {("drug", "control")}
    for quantity, true in (("diffusion", 0.3), ("sigma", 0)):
        change = differences.set_index("quantity").loc[quantity]
        assert change["value"] == pytest.approx(true, abs=4 * change["se"]), quantity
    assert "higher than in control" in answer["answer"] and "reference control" in done.stderr
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/differences.csv"), differences, rtol=1e-6)
    assert not (tmp_path / "out/report.html").exists()


def test_compare_with_states_prints_a_row_for_each_quantity(tmp_path, capsys):
    conditions = {"control": FILMED_STATES, "drug": replace(FILMED_STATES, diffusion=(1, 0.02))}
    app(["compare", str(write_sheet(tmp_path, conditions, cells=1)), "--states", "2"], standalone_mode=False)
    table, answer = capsys.readouterr().out.split("\n\n")
    header, *rows = (re.split(r"\s{2,}", line) for line in table.splitlines())
    rows = pd.DataFrame(rows, columns=header)
    assert rows[["condition", "less", "from"]].to_numpy().tolist() == 6 * [["drug", "control", "paired days"]]
    low, high = map(float, rows["95% interval"][0].split(" to "))
    assert 0 < low < 0.5 < high and "higher than in control" in " ".join(answer.split())
