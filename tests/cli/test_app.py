import subprocess
import sys

import pytest

from tests.experiments import PLANNED_FLAGS


@pytest.mark.parametrize("arguments", [["--help"], ["precision", "--help"]])
def test_help_imports_no_heavy_library(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "mcbench", *arguments]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"jax", "pandas", "matplotlib", "scipy"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["precision", *PLANNED_FLAGS, "--sigma", "40"], "40nm"),
        (["precision", *PLANNED_FLAGS, "--diffusion", "-1"], "diffusion"),
        (["precision", *PLANNED_FLAGS, "--method", "best"], "mle2"),
        (["precision", *PLANNED_FLAGS, "--device", "tpu"], "device"),
        (["simulate", *PLANNED_FLAGS, "--tracks", "1e9", "--out", "big.csv"], "limit"),
        (["sweep", "absent.toml", "--out", "run"], "absent.toml"),
        (["correctness", *PLANNED_FLAGS, "--ratio", "4"], "--occupancy"),
        (["plot", "."], "no mcbench run"),
        (["reproduce", "smith", "--out", "run"], "shuang"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, tmp_path, arguments, cause):
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert done.stderr.count("Error") == 1
    assert cause in done.stderr.splitlines()[-1]
