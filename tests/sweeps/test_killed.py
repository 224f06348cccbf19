"""Jobs that a cluster's queue ends."""

import os
import re
from pathlib import Path

import filelock
import numpy as np
import pytest

import mcbench
from benchmarks.loopback import loopback_cluster
from mcbench import InputError
from mcbench.sweeps import cluster as engine
from tests.helpers import fresh_bytes, saved_bytes

SPEC = {"methods": "cve", "experiment": {"frames": 6}, "tracks": 50}


def test_a_lock_that_was_left_behind_is_named_and_the_advice_works(tmp_path, monkeypatch):
    monkeypatch.setattr(filelock, "FileLock", filelock.SoftFileLock)
    (tmp_path / "work").mkdir()
    (tmp_path / "work/lock").write_text("1\nanother-node\n")
    with pytest.raises(InputError, match="was killed") as raised:
        mcbench.sweep(SPEC, tmp_path, figures=False)
    Path(re.search(r"delete its lock, (.*)\.$", str(raised.value))[1]).unlink()
    mcbench.sweep(SPEC, tmp_path, figures=False)


@pytest.mark.slow
def test_a_sweep_outlives_workers_that_end_in_turn_but_not_a_task_that_ends_them_all(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")  # so one end stands for four
    monkeypatch.setattr(engine, "_PATIENCE", 0.2)
    monkeypatch.setattr(engine, "_MOST_TRIES", 2)
    here, end = os.getpid(), tmp_path / "end"

    def mine(steps):
        if os.getpid() != here and end.exists():
            if end.read_text() == "once":
                end.unlink()
            os._exit(1)
        return np.mean(steps**2)

    spec = SPEC | {"methods": [mine]}
    with loopback_cluster(3) as cluster:
        end.write_text("once")
        assert saved_bytes(spec, tmp_path / "a", scheduler=cluster.client) == fresh_bytes(spec)
        assert len(cluster.client.nthreads()) == 2
        assert not cluster.client.futures  # a finished bundle that lingered could end further workers
        end.write_text("always")
        with pytest.raises(InputError, match="again and again in one task"):
            mcbench.sweep(spec, scheduler=cluster.client)
