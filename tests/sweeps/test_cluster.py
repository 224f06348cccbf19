import socket

import dask
import distributed  # noqa: F401 (its defaults must be there before a test changes one)
import numpy as np
import pytest

import mcbench
from benchmarks.loopback import loopback_cluster
from mcbench import InputError
from mcbench.sweeps import cluster as engine
from tests.experiments import CLASSIFIER_SPEC, ESTIMATOR_SPEC
from tests.helpers import fresh_bytes, saved_bytes


@pytest.fixture
def cluster():
    """Each test has a cluster of its own, since most of them damage it."""
    with loopback_cluster(2) as started:
        yield started


def test_workers_give_the_local_result_for_classifiers_and_users_functions(cluster, tmp_path):
    (tmp_path / "m.py").write_text("import numpy as np\ndef f(steps, dt):\n    return np.mean(steps**2) / dt")
    methods = mcbench.Spec.read(ESTIMATOR_SPEC, methods=["cve", f"{tmp_path}/m.py:f"]).methods
    (tmp_path / "m.py").unlink()  # the workers need no copy
    for name, spec in {"own": ESTIMATOR_SPEC | {"methods": methods, "tracks": 200}, "labels": CLASSIFIER_SPEC}.items():
        assert fresh_bytes(spec) == saved_bytes(spec, tmp_path / name, scheduler=cluster.client)


def test_a_worker_with_another_version_is_named_and_finished_work_is_kept(cluster, tmp_path):
    worker = min(cluster.client.nthreads())

    def install(version):
        cluster.client.run(lambda: setattr(__import__("mcbench"), "__version__", version), workers=[worker])

    spec, totals = ESTIMATOR_SPEC | {"tracks": 500_000}, []
    for _ in range(2):  # while the sweep runs, and before it starts
        with pytest.raises(InputError, match=f"worker {worker} has mcbench 0.0"):
            saved_bytes(spec, tmp_path, scheduler=cluster.address, progress=lambda *_: install("0.0"))
    install(mcbench.__version__)
    assert saved_bytes(spec, tmp_path, progress=lambda _, total: totals.append(total)) == fresh_bytes(spec)
    assert totals[0] < 1_000_000


def test_a_worker_killed_midway_changes_nothing_and_few_tasks_wait(cluster, tmp_path, monkeypatch):
    spec, waiting = ESTIMATOR_SPEC | {"tracks": 100, "sweep": {"x": np.linspace(0, 1, 1200)}, "methods": "cve"}, []
    monkeypatch.setattr(engine, "BUNDLE_SECONDS", 0)

    def progress(done, total):
        waiting.append(len(cluster.client.futures))
        if done > total / 3:
            cluster.workers[0].kill()

    assert saved_bytes(spec, tmp_path, scheduler=cluster.client, progress=progress) == fresh_bytes(spec)
    assert len(cluster.client.nthreads()) == 1
    assert max(waiting) < 15 < len(waiting)


def test_a_lost_scheduler_is_explained_and_finished_work_is_kept(cluster, tmp_path):
    def progress(*_):
        cluster.client.close()
        cluster.scheduler.kill()

    with dask.config.set({"distributed.comm.timeouts.connect": "2s"}), pytest.raises(InputError, match="Lost the"):
        saved_bytes(ESTIMATOR_SPEC | {"tracks": 10**6}, tmp_path, scheduler=cluster.address, progress=progress)
    assert list((tmp_path / "work").glob("*.part"))


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", ""])
def test_an_unreachable_scheduler_is_explained_before_anything_is_written(tmp_path, address):
    with socket.socket() as held, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        held.bind(("127.0.0.1", 0))  # ours, and not listening
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler" if address else "must be an address"):
            mcbench.sweep(ESTIMATOR_SPEC, tmp_path / "run", scheduler=address.format(held.getsockname()[1]))
    assert not (tmp_path / "run").exists()
