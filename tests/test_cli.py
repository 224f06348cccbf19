import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mcbench

SETTINGS = ["--diffusion", "0.06", "--sigma", "40nm", "--dt", "40ms", "--frames", "21", "--blinking", "0.3"]
EXPERIMENT = mcbench.Experiment(diffusion=0.06, sigma=0.04, dt=0.04, frames=21, blinking=0.3)


def strict_json(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize("arguments", [["--help"], ["precision", "--help"]])
def test_help_imports_no_heavy_library(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "mcbench", *arguments]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"jax", "pandas", "matplotlib", "scipy"}


def test_precision_gives_what_python_gives(command):
    done = command("precision", *SETTINGS, "--method", "mle1,cve", "--tracks", "1e4", "--seed", "3", "--json")
    answer, expected = strict_json(done), mcbench.precision(EXPERIMENT, "mle1,cve", 10_000, 3)
    assert answer["recommended"] == expected.recommended == "cve"
    assert [row["rmse"] for row in answer["rows"]] == expected.table["rmse"].tolist()
    assert "sigma 0.04 µm" in done.stderr
    assert "device " in done.stderr


def test_simulate_writes_the_tracks_and_replaces_no_file(command, tmp_path):
    path = tmp_path / "tracks.csv"
    assert strict_json(command("simulate", *SETTINGS, "--tracks", 50, "--out", path, "--json"))["tracks"] == 50
    written = path.read_text()
    assert written.startswith("track,frame,t_s,x_um,y_um,exposure_s,true_state,true_diffusion\n")
    np.testing.assert_array_equal(pd.read_csv(path, engine="pyarrow"), mcbench.simulate(EXPERIMENT, 50).table)
    assert command("simulate", *SETTINGS, "--out", path).returncode == 2
    assert path.read_text() == written


def test_sweep_then_plot(command, tmp_path):
    (tmp_path / "spec.toml").write_text('methods = ["cve"]\n[experiment]\nframes = 21\n[sweep]\nx = [0.1, 1]')
    done = command("sweep", "spec.toml", "--out", "run", "--tracks", 300, cwd=tmp_path)
    assert [line.split()[:2] for line in done.stdout.splitlines()[:3]] == [
        ["x", "method"],
        ["0.1", "cve"],
        ["1", "cve"],
    ]
    assert (tmp_path / "run/rmse.png").exists()
    files = strict_json(command("plot", "run", "--metric", "failed", "--at", "x=1", "--json", cwd=tmp_path))["files"]
    assert [(tmp_path / name).exists() for name in files] == [True, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["precision", *SETTINGS, "--sigma", "40"], "40nm"),
        (["precision", *SETTINGS, "--diffusion", "-1"], "diffusion"),
        (["precision", *SETTINGS, "--method", "best"], "mle2"),
        (["precision", *SETTINGS, "--device", "tpu"], "device"),
        (["simulate", *SETTINGS, "--tracks", "1e9", "--out", "big.csv"], "limit"),
        (["sweep", "absent.toml", "--out", "run"], "absent.toml"),
        (["correctness", *SETTINGS, "--ratio", "4"], "--occupancy"),
        (["plot", "."], "no mcbench run"),
        (["reproduce", "smith", "--out", "run"], "shuang"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, tmp_path, arguments, cause):
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert done.stderr.count("Error") == 1
    assert cause in done.stderr.splitlines()[-1]


def test_asking_for_an_absent_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr("jax.default_backend", lambda: "cpu")
    with pytest.raises(mcbench.InputError, match="no GPU"):
        mcbench.precision(EXPERIMENT, device="gpu")


def test_correctness_over_a_range_of_lifetimes(command):
    flags = ["--diffusion", "0.06,0.015", "--occupancy", "0.7,0.3", "--sigma", "20nm", "--dt", "40ms", "--known"]
    answer = strict_json(command("correctness", *flags, "--method", "gyration", "--segment", "5,9", "--json"))
    rows = pd.DataFrame(answer["rows"]).query("method == 'gyration'")
    assert rows["lifetime"].unique().tolist() == [0.08, 0.24, 0.8, 2.4]
    assert rows.query("segment == 9")["correctness"].is_monotonic_increasing
    np.testing.assert_allclose(rows["baseline"], 0.7, atol=0.02)
    assert (answer["recommended"], answer["recommended_segment"] in (5, 9)) == ("gyration", True)
