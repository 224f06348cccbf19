"""Runs a spec of estimators: every method on every cell, in tasks that share their random numbers."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64

from mcbench.engine import programs
from mcbench.engine.batches import Batch
from mcbench.engine.devices import Progress, map_in_order, thread_count
from mcbench.engine.layout import Layout
from mcbench.engine.scores import Sums, metrics, sums_program
from mcbench.simulation.setting import Setting
from mcbench.spec import Spec

_CELLS_PER_TASK = 64


class Task(NamedTuple):
    """One batch of tracks, to be put through some cells."""

    batch: Batch
    cells: list[tuple[int, int]]  # the number of each cell's walk, and its index


def run_estimators(spec: Spec, device: Any, progress: Progress | None = None) -> dict[str, np.ndarray]:
    """Each metric as an array [cell, method]."""
    totals = np.zeros((len(spec.cells), len(spec.methods), len(Sums._fields)))
    done, total = 0, spec.replicates * sum(cell.tracks for cell in spec.cells)
    for task, sums in map_in_order(partial(run_task, spec), plan_tasks(spec, device), device):
        cells = [index for _, index in task.cells]
        # Adding one block after another makes the result independent of how blocks were grouped.
        sums[..., 0] += totals[cells]
        totals[cells] = sums.cumsum(axis=-1)[..., -1]
        done += task.batch.size * len(cells)
        if progress:
            progress(done, total)
    return metrics(Sums(*np.moveaxis(totals, -1, 0)), np.array([method.is_limit for method in spec.methods]))


def plan_tasks(spec: Spec, device: Any) -> Iterator[Task]:
    """Tasks in an order that gives each cell its blocks in sequence."""
    groups: dict[tuple[Layout, int], dict[Setting, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (experiment, tracks, _) in enumerate(spec.cells):
        layout = Layout.of(experiment, tracks, spec.precision, device.platform)
        groups[layout, tracks][Setting.of(experiment)].append(index)
    for (layout, tracks), settings in groups.items():
        cells = [(number, index) for number, indices in enumerate(settings.values()) for index in indices]
        starts = range(0, tracks, layout.batch)
        # Each task draws its own tracks, so cells are split only as far as it takes to occupy every thread.
        wanted = math.ceil(2 * thread_count(device) / (spec.replicates * len(starts)))
        size = math.ceil(len(cells) / max(wanted, math.ceil(len(cells) / _CELLS_PER_TASK)))
        for replicate in range(spec.replicates):
            for first in starts:
                batch = Batch(layout, spec.seed, replicate, first, min(layout.batch, tracks - first))
                yield from (Task(batch, cells[start : start + size]) for start in range(0, len(cells), size))


def run_task(spec: Spec, task: Task) -> tuple[Task, Float64[np.ndarray, "cell method sum block"]]:
    batch, layout = task.batch, task.batch.layout
    trials = [programs.trial_program(layout, method) for method in spec.methods]
    results = []
    for _, cells in itertools.groupby(task.cells, key=lambda cell: cell[0]):
        experiments = [spec.cells[index].experiment for _, index in cells]
        walk = batch.walk(experiments[0])
        for experiment in experiments:
            sigma = np.array(math.sqrt(experiment.reduced_error), layout.dtype)
            outcomes = tuple(trial(batch.used, walk, sigma) for trial in trials)
            results.append(np.asarray(sums_program(layout.platform)(outcomes, np.int32(batch.size))))
    return task, np.stack(results)[..., : batch.used]
