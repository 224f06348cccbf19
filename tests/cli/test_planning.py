import numpy as np
import pandas as pd

import mcbench
from tests.experiments import PLANNED, PLANNED_FLAGS
from tests.helpers import strict_json


def test_precision_gives_what_python_gives(command):
    done = command("precision", *PLANNED_FLAGS, "--method", "mle1,cve", "--tracks", "1e4", "--seed", "3", "--json")
    answer, expected = strict_json(done), mcbench.precision(PLANNED, "mle1,cve", 10_000, 3)
    assert answer["recommended"] == expected.recommended == "cve"
    assert [row["rmse"] for row in answer["rows"]] == expected.table["rmse"].tolist()
    assert "sigma 0.04 µm" in done.stderr
    assert "device " in done.stderr


def test_simulate_writes_the_tracks_and_replaces_no_file(command, tmp_path):
    path = tmp_path / "tracks.csv"
    assert strict_json(command("simulate", *PLANNED_FLAGS, "--tracks", 50, "--out", path, "--json"))["tracks"] == 50
    written = path.read_text()
    assert written.startswith("track,frame,t_s,x_um,y_um,exposure_s,true_state,true_diffusion\n")
    np.testing.assert_array_equal(pd.read_csv(path, engine="pyarrow"), mcbench.simulate(PLANNED, 50).table)
    assert command("simulate", *PLANNED_FLAGS, "--out", path).returncode == 2
    assert path.read_text() == written


def test_correctness_over_a_range_of_lifetimes(command):
    flags = ["--diffusion", "0.06,0.015", "--occupancy", "0.7,0.3", "--sigma", "20nm", "--dt", "40ms", "--known"]
    answer = strict_json(command("correctness", *flags, "--method", "gyration", "--segment", "5,9", "--json"))
    rows = pd.DataFrame(answer["rows"]).query("method == 'gyration'")
    assert rows["lifetime"].unique().tolist() == [0.08, 0.24, 0.8, 2.4]
    assert rows.query("segment == 9")["correctness"].is_monotonic_increasing
    np.testing.assert_allclose(rows["baseline"], 0.7, atol=0.02)
    assert (answer["recommended"], answer["recommended_segment"] in (5, 9)) == ("gyration", True)
