"""File names that are not UTF-8, and streams that are closed or have another encoding."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import mcbench

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a POSIX shell, and any bytes in file names")

LATIN = "caf\udce9"
FILMED = mcbench.Experiment(diffusion=0.5, sigma=0.03, dt=0.02, frames=11)


def shell(line, folder, **environment):
    command = ["sh", "-c", f'"$0" -m mcbench {line}', sys.executable]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=folder, env=os.environ | environment)


def test_a_latin_1_name_is_printed_with_an_escape_and_stderr_is_utf_8(tmp_path):
    line = f"simulate --diffusion 0.5 --dt 20ms --frames 11 --tracks 20 --out {LATIN}.csv"
    done = shell(line, tmp_path, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0, done.stderr
    assert "caf\\udce9.csv" in done.stdout and "µm²/s" in done.stderr


@pytest.mark.parametrize("closing", [">&-", "2>&-", "| true"])
def test_a_closed_stream_gives_no_traceback(tmp_path, closing):
    done = shell(f"--version {closing}", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def test_latin_1_names_go_into_tables(tmp_path):
    (folder := tmp_path / LATIN).mkdir()
    mcbench.simulate(FILMED, 20, out=folder / f"{LATIN}.csv")
    mcbench.estimate(folder / f"{LATIN}.csv", "cve", out=folder / "run", report=False)
    scored = mcbench.score(folder / f"{LATIN}.csv", folder / "run/tracks.csv")
    assert "caf\\xe9" in scored.table["method"][0]

    Image.fromarray(np.uint8([[0, 9]])).save(folder / "mask.png")
    experiment = {"diffusion": [1, 0.1], "dt": 0.02, "frames": 11, "mask_pixel": 1}
    spec = {"methods": "cve", "tracks": 20, "experiment": experiment, "sweep": {"mask": [str(folder / "mask.png")]}}
    mcbench.sweep(spec, folder / "sweep", figures=False)
    assert "caf\\xe9" in mcbench.load(folder / "sweep").table["mask"][0]
