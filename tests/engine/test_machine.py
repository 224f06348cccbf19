"""What the engine takes from the machine: room for its cache, and cores."""

import builtins
import io
import os
import platform
import sys

import jax
import numpy as np
import pytest

from mcbench.engine import cache
from mcbench.engine.devices import thread_count


def compiles(name):
    lowered = []
    cache.executable(name, jax.devices()[0], lambda: lowered.append(True) or jax.jit(abs).lower(np.float32(1)))
    return bool(lowered)


def test_the_cache_drops_what_was_used_longest_ago_and_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("MCBENCH_CACHE", str(tmp_path))
    assert compiles("first") and compiles("second")
    size = max(path.stat().st_size for path in tmp_path.glob("*/*"))
    released, mine = tmp_path / ("a" * 32) / ("b" * 32), tmp_path / "mine/notes"
    for path in (released, mine):
        path.parent.mkdir()
        path.write_bytes(bytes(size))
    for path in tmp_path.glob("*/*"):
        os.utime(path, (0, 0 if path == released else 1))
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * size)
    assert [compiles(name) for name in ("first", "third", "first", "second")] == [False, True, False, True]
    assert mine.exists() and not released.parent.exists()


def test_hosts_share_programs_unless_their_processors_differ(tmp_path, monkeypatch):
    monkeypatch.setenv("MCBENCH_CACHE", str(tmp_path))
    assert compiles("program")
    for module, name, is_new in ((platform, "node", False), (cache, "_instructions", True)):
        monkeypatch.setattr(module, name, lambda: "other")
        cache._folder.cache_clear()
        assert compiles("program") == is_new


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are Linux's")
def test_a_containers_quota_limits_the_threads(monkeypatch):
    quota, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        builtins, "open", lambda path, *a, **k: io.StringIO("250000 100000") if path == quota else opened(path, *a, **k)
    )
    assert thread_count(jax.devices("cpu")[0]) == 3
