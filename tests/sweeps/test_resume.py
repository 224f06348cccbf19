import errno
import os
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest

import mcbench
from mcbench import InputError
from mcbench.engine import programs
from mcbench.io import checkpoints
from tests.experiments import CLASSIFIER_SPEC, ESTIMATOR_SPEC
from tests.helpers import fresh_bytes, saved_bytes
from tests.internals import count_work


@pytest.fixture
def computed(monkeypatch):
    """The work that each method has been given since this was last cleared."""
    return count_work(monkeypatch)


def grows(spec, folder, computed, changes):
    for change, new in changes:
        spec = spec | change
        computed.clear()
        found = saved_bytes(spec, folder)
        assert computed == new, change
        assert found == fresh_bytes(spec), change


def test_a_larger_sweep_computes_only_what_is_new_and_equals_a_fresh_one(tmp_path, computed):
    again = 2 * (50_000 - 40_000 // 528 * 528)  # from the last whole block on
    changes = [
        ({}, {"mle1": 80_000, "cve": 80_000}),
        ({}, {}),
        ({"tracks": 50_000}, {"mle1": again, "cve": again}),
        ({"sweep": {"x": [10, 0.1, 1]}}, {"mle1": 50_000, "cve": 50_000}),
        ({"methods": ["olsf", "mle1", "cve"]}, {"olsf": 150_000}),  # which narrows the common tracks
        ({"replicates": 2}, dict.fromkeys(["olsf", "mle1", "cve"], 150_000)),
    ]
    grows(ESTIMATOR_SPEC, tmp_path, computed, changes)
    assert len(list((tmp_path / "work").glob("*.part"))) == 1


def test_a_method_that_joins_meets_others_again_only_for_pairs_or_failed_fits(tmp_path, computed):
    def plain(steps, dt):
        return np.mean(steps**2) / dt

    def choosy(steps, dt):
        return plain(steps, dt) if len(steps) % 2 else np.nan

    changes = [
        ({}, {"mle1": 200, "cve": 200}),
        ({"methods": ["mle1", "cve", plain]}, {"cve": 200, "plain": 200}),
        ({"methods": ["mle1", "cve", plain, choosy]}, {"mle1": 200, "cve": 400, "plain": 200, "choosy": 400}),
    ]
    grows(ESTIMATOR_SPEC | {"tracks": 100, "reference": "cve"}, tmp_path, computed, changes)


def test_classifiers_grow_by_methods_and_replicates_and_start_again_with_tracks(tmp_path, computed):
    changes = [
        ({}, {"mle": 1, "ceiling": 1}),
        ({"methods": ["mle", "gyration"]}, {"gyration": 1}),
        ({"segment": None, "sweep": {"segment": [3, 5]}}, {"mle": 1, "gyration": 1}),
        ({"replicates": 2}, {"mle": 2, "gyration": 2, "ceiling": 1}),
        ({"sweep": {"segment": [3, 5, 7]}}, {"mle": 6, "gyration": 6, "ceiling": 2}),  # fewer steps are common
        ({"tracks": 400}, {"mle": 6, "gyration": 6, "ceiling": 2}),
    ]
    grows(CLASSIFIER_SPEC, tmp_path, computed, changes)


def test_work_from_other_parameters_or_numerics_is_not_used(tmp_path, computed, monkeypatch):
    spec = ESTIMATOR_SPEC | {"tracks": 100}
    saved_bytes(spec, tmp_path)
    for change in ({"seed": 1}, {"experiment": {"frames": 21, "blinking": 0.5}}, None):
        spec = spec | (change or {})
        monkeypatch.setattr(mcbench.core.version, "source_digest", lambda change=change: "same" if change else "edited")
        computed.clear()
        saved_bytes(spec, tmp_path, overwrite=True)
        assert computed == {"mle1": 200, "cve": 200}


def test_a_damaged_part_costs_only_the_damaged_records(tmp_path, computed, caplog):
    expected = saved_bytes(ESTIMATOR_SPEC, tmp_path)
    (part,) = (tmp_path / "work").glob("*.part")
    content = bytearray(part.read_bytes())
    content[100] ^= 1
    part.write_bytes(content[: content.rindex(b"alone")])
    computed.clear()
    assert saved_bytes(ESTIMATOR_SPEC, tmp_path) == expected
    assert computed.total() == 2 * 40_000
    assert saved_bytes(ESTIMATOR_SPEC, tmp_path, progress=pytest.fail) == expected
    assert caplog.text.count("is damaged") == 1


@pytest.mark.parametrize(
    ("module", "name", "error", "cause"),
    [
        (os, "fsync", OSError(errno.ENOSPC, "No space left on device"), "No space left.*same command carries on"),
        (
            programs,
            "observed_program",
            jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED"),
            "out of memory",
        ),
    ],
)
def test_a_full_disk_or_device_is_explained_and_keeps_work(tmp_path, computed, monkeypatch, module, name, error, cause):
    def refuse(*_):
        raise error

    with monkeypatch.context() as patch, pytest.raises(InputError, match=cause):
        patch.setattr(checkpoints, "SAVE_SECONDS", 0)
        saved_bytes(ESTIMATOR_SPEC, tmp_path, progress=lambda *_: patch.setattr(module, name, refuse))
    computed.clear()
    found = saved_bytes(ESTIMATOR_SPEC, tmp_path)
    assert 0 < computed["cve"] < 80_000
    assert found == fresh_bytes(ESTIMATOR_SPEC)


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_ends_as_one_that_was_not(tmp_path):
    """Each process saves after every task, and dies after its second. The last spreads over four devices."""
    spec = ESTIMATOR_SPEC | {"methods": "cve", "tracks": 400_000, "target_mcse": 0.001, "max_tracks": 500_000}
    script = f"""
import os, signal, sys, mcbench
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
from mcbench.sweeps.runners import Local
from mcbench.io import checkpoints
checkpoints.SAVE_SECONDS, calls, devices, run = 0, [], set(), Local.run
Local.run = lambda self, f, *rest: run(self, lambda task, place: devices.add(place.device.id) or f(task, place), *rest)
def progress(done, total):
    calls.append(total)
    if len(calls) == 2 and int(sys.argv[1]):
        os.kill(os.getpid(), int(sys.argv[1]))
mcbench.sweep({spec!r}, {str(tmp_path)!r}, figures=False, progress=progress, device="cpu")
print(calls[0], len(devices))
"""
    expected = fresh_bytes(spec)
    for number in (signal.SIGKILL, signal.SIGINT, 0):
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": "1" if number else "4"}
        done = subprocess.run([sys.executable, "-c", script, str(int(number))], capture_output=True, env=environment)
        assert done.returncode == -number, done.stderr
    left, devices = map(int, done.stdout.split())
    assert (left, devices) == (800_000 - 4 * 2 * 33 * 528, 4)
    assert (tmp_path / "results.csv").read_bytes() == expected
