import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from logging.handlers import BufferingHandler

import numpy as np

from tests.experiments import X_AXIS
from tests.helpers import sweep_estimates


def count_compilations(sweeps):
    """The programs that XLA compiles for each of these sweeps in turn."""
    sweep_estimates("mle1", tracks=50)  # the program that sums is the same for any dims
    log, logger, counts = BufferingHandler(10**6), logging.getLogger("jax._src.dispatch"), []
    logger.setLevel(logging.DEBUG)
    logger.addHandler(log)
    for experiment, axes in sweeps:
        log.flush()
        sweep_estimates("mle1", experiment | {"dims": 3}, sweep=axes, tracks=50)
        counts.append(sum("Finished XLA compilation" in record.getMessage() for record in log.buffer))
    return counts


def test_compilations_do_not_grow_with_cells(monkeypatch):
    """A new process does the counting, since this one keeps the programs of earlier tests."""
    monkeypatch.setenv("MCBENCH_CACHE", "off")
    sweeps = [
        ({"frames": 21}, {"x": X_AXIS | {"points": 10}}),
        ({"frames": 21}, {"x": X_AXIS | {"points": 100}, "blinking": np.linspace(0, 0.5, 10)}),
        ({}, {"frames": range(5, 51)}),
    ]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        first, more_cells, more_lengths = process.submit(count_compilations, sweeps).result()
    assert first == 2
    assert more_cells == 0
    assert more_lengths <= 7
