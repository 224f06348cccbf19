import json
from dataclasses import replace

import mcbench
from tests.experiments import FILMED_STATES


def test_one_population_gets_a_plain_statement(command, tmp_path):
    mcbench.simulate(replace(FILMED_STATES, diffusion=0.5, lifetime=None, bleaching=0.1), 1000, out=tmp_path / "a.csv")
    done = command("classify", "a.csv", "--out", "out", "--no-report", "--json", cwd=tmp_path)
    answer = json.loads(done.stdout)
    assert "do not support two states" in answer["answer"] and answer["diffusion"] is None
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"run.json", "summary.json"}
