"""The one driver of sweeps: it asks a scorer what is lacking, runs that as tasks, and saves it as it finishes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.engine.backend import BACKENDS
from mcbench.engine.devices import Progress
from mcbench.engine.layout import Layout
from mcbench.scoring.scorer import Cell, Columns, Need, Notes, Record, Scorer, Statistics, Task
from mcbench.simulation.setting import Setting
from mcbench.sweeps.ledger import Ledger
from mcbench.sweeps.runners import Runner

_CELLS_PER_TASK = 64


class Job(NamedTuple):
    """Cells with the same need of the same tracks. Its tasks follow one another along the tracks."""

    need: Need
    layout: Layout
    tracks: int
    extends: bool  # if not, one task takes them all, since a fit stays with the tracks that it serves
    groups: Sequence[Sequence[Cell]] = ()  # each group shares its walk

    @property
    def cells(self) -> list[Cell]:
        return [cell for group in self.groups for cell in group]

    @property
    def firsts(self) -> range:
        """The first track of each task. A block that was not full is computed again."""
        start = self.need.covered - self.need.covered % self.layout.width
        return range(start, self.tracks, self.layout.batch if self.extends else self.tracks)

    def tasks(self) -> Iterator[Task]:
        experiments = tuple(tuple(cell.experiment for cell in group) for group in self.groups)
        for first in self.firsts:
            stop = min(first + self.firsts.step, self.tracks)
            yield Task(experiments, self.layout, self.need.replicate, first, stop, self.need.entries, self.need.held)


class Driver:
    """Progress counts only what is left to compute, in tracks over all cells."""

    def __init__(self, scorer: Scorer, runner: Runner, ledger: Ledger, progress: Progress | None = None) -> None:
        self.scorer, self.runner, self.ledger, self._progress = scorer, runner, ledger, progress
        self._done = self._total = 0

    def score(self, cells: Sequence[Cell]) -> Columns:
        self.complete(cells)
        return self.scorer.metrics(cells, self.ledger)

    def complete(self, cells: Sequence[Cell]) -> None:
        """Afterwards the ledger holds all that the cells' metrics need."""
        sharing: dict[tuple[Experiment, int, int], list[Cell]] = defaultdict(list)
        for cell in cells:
            sharing[cell[:3]].append(cell)
        unfinished = list(sharing.values())
        while unfinished:
            needs = [(alike, list(self.scorer.needs(alike, self.ledger))) for alike in unfinished]
            unfinished = [alike for alike, lacking in needs if lacking]
            self._run(list(self._plan([(alike[0], need) for alike, lacking in needs for need in lacking])))

    def _plan(self, needs: list[tuple[Cell, Need]]) -> Iterator[Job]:
        by_job: dict[Job, dict[Setting, list[Cell]]] = defaultdict(lambda: defaultdict(list))
        for cell, need in needs:
            layout = Layout.of(cell.experiment, cell.tracks, self.scorer.precision, BACKENDS[self.runner.platform])
            job = Job(need, layout, cell.tracks, all(map(self.scorer.extends, need.entries)))
            if job.extends:
                by_job[job][Setting.of(cell.experiment)].append(cell)
            else:
                yield job._replace(groups=[[cell]])
        # Each task draws its own tracks, so cells are split only as far as it takes to occupy every thread.
        wanted = math.ceil(2 * self.runner.slots / max(1, sum(len(job.firsts) for job in by_job)))
        for job, walks in by_job.items():
            members = [(walk, cell) for walk, alike in enumerate(walks.values()) for cell in alike]
            size = math.ceil(len(members) / max(wanted, math.ceil(len(members) / _CELLS_PER_TASK)))
            for start in range(0, len(members), size):
                groups = defaultdict(list)
                for walk, cell in members[start : start + size]:
                    groups[walk].append(cell)
                yield job._replace(groups=list(groups.values()))

    def _run(self, jobs: list[Job]) -> None:
        self._total += sum((job.tracks - job.firsts.start) * len(job.cells) for job in jobs)
        tasks, checkpoints = (task for job in jobs for task in job.tasks()), self.ledger.checkpoints
        results = self.runner.map(self.scorer.statistics, tasks, sum(len(job.firsts) for job in jobs))
        for job in jobs:
            totals = _RunningTotals(self.scorer, self.ledger, job)
            try:
                for task in job.tasks():
                    totals.add(task.stop, next(results))
                    if checkpoints.is_due:
                        totals.store()
                        checkpoints.save()
                    self._done += (task.stop - task.first) * len(job.cells)
                    if self._progress:
                        self._progress(self._done, self._total)
            finally:
                totals.store()


class _RunningTotals:
    """A job's sums so far, for each of its entries, as arrays [cell, sum]."""

    def __init__(self, scorer: Scorer, ledger: Ledger, job: Job) -> None:
        self._scorer, self._ledger, self._job = scorer, ledger, job
        need, whole = job.need, {}
        self._keys = [[ledger.key(cell, need.replicate, entry) for cell in job.cells] for entry in need.entries]
        self._notes: dict[tuple[int, int], Notes] = {}
        for number, keys in enumerate(self._keys if need.covered else ()):
            records = [ledger.whole_blocks(key, need.covered) for key in keys]
            whole[number] = np.array([record.sums for record in records])
            self._notes |= {(number, cell): record.notes for cell, record in enumerate(records) if any(record.notes)}
        # The tracks that are covered, the sums over their whole blocks, and those over all of them.
        self._state: tuple[int, dict[int, Any], dict[int, Any]] = 0, whole, {}
        self._stored = 0

    def add(self, stop: int, statistics: Statistics) -> None:
        self._notes = statistics.notes | self._notes
        whole, totals, is_full = {}, {}, stop % self._job.layout.width == 0
        for number, blocks in statistics.sums.items():
            before = self._state[1].get(number, np.zeros(blocks.shape[:2]))
            whole[number] = self._scorer.merge(before, blocks if is_full else blocks[..., :-1])
            totals[number] = whole[number] if is_full else self._scorer.merge(whole[number], blocks[..., -1:])
        self._state = stop, whole, totals  # in one step, so that an interrupt cannot part them

    def store(self) -> None:
        covered, whole, totals = self._state
        for number, sums in totals.items() if covered > self._stored else ():
            for cell, key in enumerate(self._keys[number]):
                record, entry = (
                    Record(sums[cell], self._notes.get((number, cell), Notes())),
                    self._job.need.entries[number],
                )
                self._ledger.put(key, entry, covered, record, whole[number][cell], passing=covered < self._job.tracks)
        self._stored = covered
