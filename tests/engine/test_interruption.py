import itertools
import signal
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import pytest

from mcbench.engine.devices import choose_device, map_in_order, together
from tests.helpers import ROOT

STUCK = """
import signal, threading
from mcbench.classifiers.switching.classifier import Switching
from mcbench.cli.app import main

def fit(*_):
    print("fitting", flush=True)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
Switching.fit = fit
main()
"""


@pytest.mark.parametrize("threads", [1, 2])
def test_jobs_stop_at_their_next_batch_once_their_caller_is_interrupted(monkeypatch, threads):
    started, stopped = threading.Event(), threading.Event()

    def endless():
        with pytest.raises(CancelledError):
            for _ in map_in_order(lambda _: started.set(), itertools.count(), choose_device("cpu"), threads):
                pass
        stopped.set()

    def interrupted(*_, **__):
        started.wait()
        raise KeyboardInterrupt

    monkeypatch.setattr("mcbench.engine.devices.wait", interrupted)
    with pytest.raises(KeyboardInterrupt):
        together(endless)
    assert stopped.wait(60)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_does_not_wait_for_a_fit(tmp_path, number):
    arguments = ["classify", ROOT / "tests/fixtures/exports/two_states.csv", "--dt=20ms", "--exposure=0"]
    with subprocess.Popen([sys.executable, "-c", STUCK, *arguments, "--out", tmp_path], stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout.readline().strip() == b"fitting"
            run.send_signal(number)
            assert run.wait(60) == 128 + number
        finally:
            run.kill()
    assert not any(tmp_path.iterdir())
