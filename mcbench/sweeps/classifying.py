"""Runs a spec of classifiers. Each data set is a task, and is computed only for the methods that lack it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.core.registry import CLASSIFIERS, Method
from mcbench.engine.variants import Variant
from mcbench.scoring.label_scores import Score, Tally, Trial
from mcbench.sweeps.label_trials import Entry, Task, lacking, name_of, run_task
from mcbench.sweeps.run import Run
from mcbench.sweeps.spec import Cell, Spec


def score(run: Run, cells: Sequence[Cell]) -> dict[str, np.ndarray]:
    """Each metric and a `note` as an array [cell, method], with the correctness of each limit beside them."""
    spec, limits, rows = run.spec, [method for method in CLASSIFIERS.values() if method.is_limit], []
    scores = Scores(run, cells, list(dict.fromkeys([*spec.methods, *limits])))
    for cell in cells:
        found = {method: scores.of(cell, method).row(cell.experiment.interval) for method in scores.methods}
        beside = {limit.name + end: found[limit]["correctness" + end] for limit in limits for end in ("", "_mcse")}
        for method in spec.methods:
            difference = scores.of(cell, method, spec.reference).difference() if spec.reference else {}
            rows.append(found[method] | beside | difference)
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {
        name: np.array([row.get(name, np.nan) for row in rows], object if name == "note" else float) for name in names
    }
    return {name: values.reshape(len(cells), -1) for name, values in columns.items()}


def metric_names(spec: Spec) -> list[str]:
    blank = Score([Trial(refusal="none")], max(len(cell.experiment.diffusions) for cell in spec.cells), False)
    return [*blank.row(1), *(blank.difference() if spec.reference else ())]


class Scores:
    """Scores methods on cells. Cells that differ only in the classifiers' options share their data sets and fits."""

    def __init__(self, run: Run, cells: Sequence[Cell], methods: Sequence[Method]) -> None:
        self._run, self.methods = run, methods
        reference = run.spec.reference
        wanted = [(method,) for method in methods] + [(each, reference) for each in run.spec.methods if reference]
        groups: dict[tuple[Experiment, int, int], dict[Entry, None]] = defaultdict(dict)
        for cell in cells:
            groups[cell.experiment, cell.tracks, cell.replicates] |= {_entry(cell, *each): None for each in wanted}
        self._compute([task for shared, entries in groups.items() for task in self._tasks(*shared, tuple(entries))])

    def of(self, cell: Cell, *methods: Method) -> Score:
        """Of one method, or of one paired with another."""
        work, entry, trials = self._run.work, _entry(cell, *methods), []
        for replicate in range(cell.replicates):
            key, *members = self._keys(cell.experiment, cell.tracks, replicate, [entry, *zip(entry)])
            refused = [
                trial for each in members if (trial := Trial.from_saved(work.require(each, cell.tracks))).refusal
            ]
            trials.append(refused[0] if refused else Trial.from_saved(work.require(key, cell.tracks)))
        return Score(trials, len(cell.experiment.diffusions), any(map(self._run.spec.is_fitted, methods)))

    def _tasks(self, experiment: Experiment, tracks: int, replicates: int, entries: tuple[Entry, ...]) -> list[Task]:
        spec, tasks = self._run.spec, []
        for replicate in range(replicates):
            records = (self._run.work.get(key, tracks) for key in self._keys(experiment, tracks, replicate, entries))
            held = {
                entry: Trial.from_saved(saved)._replace(tally=Tally())
                for entry, saved in zip(entries, records, strict=True)
                if saved
            }
            if lacking(entries, held):
                tasks.append(Task(experiment, tracks, spec.seed, replicate, spec.precision, spec.known, entries, held))
        return tasks

    def _compute(self, tasks: list[Task]) -> None:
        run = self._run
        run.total += sum(task.tracks for task in tasks)
        for task, found in zip(tasks, run.runner.map(run_task, tasks, len(tasks)), strict=True):
            keys = self._keys(task.experiment, task.tracks, task.replicate, found)
            for key, trial in zip(keys, found.values(), strict=True):
                run.work.put(key, task.tracks, trial.to_saved())
            if run.work.is_due:
                run.work.save()
            run.advance(task.tracks)

    def _keys(self, experiment: Experiment, tracks: int, replicate: int, entries: Any) -> list[str]:
        start = f"{self._run.name_of(experiment)}/{replicate}"
        return [f"{start}/labels-{name_of(*(variant.name for variant in entry))}/{tracks}" for entry in entries]


def _entry(cell: Cell, *methods: Method) -> Entry:
    return tuple(Variant.of(method, cell.options) for method in methods)
