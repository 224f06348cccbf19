"""A real Dask scheduler and its workers, each a process of its own that listens on loopback only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def loopback_cluster(workers, cores=()):
    """Yields `address`, `client`, and the processes `scheduler` and `workers`. Each worker may be held to a core."""
    from distributed import Client

    started = []

    def start(*arguments):
        line = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK, "--scheduler-file", file]
        started.append(subprocess.Popen(line, stderr=subprocess.DEVNULL))

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scheduler.json")
        try:
            start("scheduler", "--port", "0")
            for index in range(workers):
                start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
                if cores:
                    os.sched_setaffinity(started[-1].pid, [cores[index]])
            while not (file.exists() and file.read_text().rstrip().endswith("}")):
                assert started[0].poll() is None, "The scheduler did not start."
                time.sleep(0.05)
            address = json.loads(file.read_text())["address"]
            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=120)
                yield SimpleNamespace(address=address, client=client, scheduler=started[0], workers=started[1:])
        finally:
            for process in started:
                process.kill()
                process.wait()
