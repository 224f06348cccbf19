"""Whichever write fails, the earlier results stay whole, and the message has the path and a remedy."""

import errno
import itertools
import os
from pathlib import Path

import pytest

import mcbench
from mcbench import InputError
from mcbench.io.folder import OutputFolder, new_record
from tests.helpers import contents

FILMED = mcbench.Experiment(diffusion=0.5, sigma=0.03, dt=0.02, frames=11)
SPEC = {"methods": "cve", "experiment": {"frames": 6}, "tracks": 100}
VERBS = {
    "sweep": lambda out, seed: mcbench.sweep(SPEC, out, seed=seed, overwrite=True),
    "simulate": lambda out, seed: mcbench.simulate(FILMED, 20, seed, out=out / "a.csv", overwrite=True),
    "estimate": lambda out, seed: mcbench.estimate(
        mcbench.simulate(FILMED, 20, seed), "cve", out=out, report=False, overwrite=True
    ),
    "design": lambda out, seed: mcbench.design(
        FILMED, "frames", rmse=0.6, method="cve", tracks=200, seed=seed, out=out, overwrite=True
    ),
    "state_images": lambda out, seed: mcbench.state_images(
        mcbench.simulate(FILMED, 20, seed).table, out / "map", column="true_state", overwrite=True
    ),
}


def fail(patch, method, fails, number):
    """Make a method of paths raise the error of this number wherever `fails` says so."""
    original = getattr(Path, method)

    def failing(*arguments, **options):
        if fails(*arguments, *options.values()):
            raise OSError(number, os.strerror(number))
        return original(*arguments, **options)

    patch.setattr(Path, method, failing)


def save(folder, seed):
    with OutputFolder(folder, new_record({"seed": seed, "precision": ""}, "cpu"), True).claimed() as claimed:
        files = {"a.csv": {"x": [seed]}, f"only{seed}.json": b"{}"}
        claimed.save(files, figures=lambda stage: {"a.png": (stage / "a.csv").read_bytes()})


@pytest.mark.parametrize("verb", VERBS)
def test_a_disk_that_fills_at_the_last_result_leaves_the_earlier_ones(tmp_path, monkeypatch, verb):
    VERBS[verb](tmp_path, 0)
    before, last = contents(tmp_path), ".csv" if verb in ("simulate", "estimate") else ".pdf"
    fail(monkeypatch, "open", lambda path, *how: "wb" in how and path.suffix == last, errno.ENOSPC)
    with pytest.raises(InputError, match=r"No space left.*Make room") as raised:
        VERBS[verb](tmp_path, 1)
    assert any(f"Cannot write {tmp_path / name} " in str(raised.value) for name in before)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("method", "number", "calls"), [("open", errno.ENOSPC, 5), ("replace", errno.EACCES, 7)])
def test_no_failed_write_or_move_mixes_two_runs(tmp_path, monkeypatch, method, number, calls):
    save(tmp_path, 0)
    before = contents(tmp_path)
    for failing in range(calls):
        count = itertools.count()

        def fails(_, *how, count=count, failing=failing):
            return (method == "replace" or "wb" in how) and next(count) == failing

        with monkeypatch.context() as patch, pytest.raises(InputError, match="Cannot write"):
            fail(patch, method, fails, number)
            save(tmp_path, 1)
        assert contents(tmp_path) == before
    save(tmp_path, 1)
    assert set(contents(tmp_path)) == {"a.csv", "a.png", "only1.json", "run.json"}


def test_a_read_only_folder_is_refused_before_the_work(tmp_path, monkeypatch):
    mcbench.sweep(SPEC, tmp_path, figures=False)
    fail(monkeypatch, "mkdir", lambda path, *_: not path.exists(), errno.EROFS)
    with pytest.raises(InputError, match=r"Read-only.*where you may write") as raised:
        mcbench.sweep(SPEC, tmp_path, seed=1, overwrite=True, progress=pytest.fail)
    assert f"Cannot write {tmp_path} " in str(raised.value)


def test_a_refusal_names_the_setting_that_changed_the_tracks(tmp_path):
    rows = mcbench.simulate(FILMED, 20).table[["track", "frame", "x_um", "y_um"]]
    rows = rows.rename(columns={"x_um": "x", "y_um": "y"})
    options = {"method": "cve", "out": tmp_path, "report": False, "dt": 0.02, "exposure": 0, "pixel_size": 0.1}
    mcbench.estimate(rows, **options)
    mcbench.estimate(rows, **options | {"dt": "20ms"})
    for name, value in {"dt": 0.03, "exposure": 0.01, "pixel_size": 0.16, "dims": 1, "frame_range": (0, 9)}.items():
        with pytest.raises(InputError, match=rf"\(other {name.replace('_', ' ')}\)"):
            mcbench.estimate(rows, **options | {name: value})
    with pytest.raises(InputError, match=r"\(other input files\)"):
        mcbench.estimate(rows[1:], **options | {"dt": "20ms"})
