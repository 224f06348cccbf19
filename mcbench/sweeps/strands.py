"""Brings estimators' saved sums up to their cells' tracks, computing only what they lack."""

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mcbench.engine.layout import Layout
from mcbench.io.work import Saved, Work
from mcbench.simulation.setting import Setting
from mcbench.sweeps.run import Run
from mcbench.sweeps.spec import Cell
from mcbench.sweeps.trials import Entry, Errors, Strand, run_task

_CELLS_PER_TASK = 64


class Need(NamedTuple):
    """Entries that a cell needs for each of its data sets."""

    cell: Cell
    name: str
    entries: tuple[Entry, ...]


class Keys:
    """The keys of entries' records."""

    def __init__(self, run: Run) -> None:
        self._spec = run.spec
        self._end = lru_cache(None)(self._describe)

    def __call__(self, need: Need, replicate: int, entry: Entry) -> str:
        end, has_fit = self._end(entry)
        return f"{need.name}/{replicate}/{end}{f'/{need.cell.tracks}' if has_fit else ''}"

    def _describe(self, entry: Entry) -> tuple[str, bool]:
        methods = [(method.name, method.digest, self._spec.coverage and method.intervals) for method in entry.methods]
        return f"{entry.kind}-{hashlib.blake2b(repr(methods).encode(), digest_size=8).hexdigest()}", entry.has_fit


def complete(run: Run, keys: Keys, needs: Iterable[Need]) -> None:
    """Afterwards the work holds each need's entries, except a `common` one that would have made others run again.

    A record has two rows: the sums over the whole blocks, and those of a last block that is not full.
    """
    planned = list(_plan(run, keys, needs))
    run.total += sum((strand.tracks - strand.start) * len(strand.cells) for strand, _ in planned)
    tasks = ((strand, first) for strand, _ in planned for first in strand.firsts)
    results = run.runner.map(run_task, tasks, sum(len(strand.firsts) for strand, _ in planned))
    for strand, members in planned:
        names = [[keys(need, strand.replicate, entry) for entry in strand.entries] for need in members]
        totals = _Totals(run.work, strand, names)
        try:
            for first in strand.firsts:
                stop = min(first + strand.firsts.step, strand.tracks)
                totals.add(stop, *next(results))
                if run.work.is_due:
                    totals.store()
                    run.work.save()
                run.advance((stop - first) * len(members))
        finally:
            totals.store()


def _plan(run: Run, keys: Keys, needs: Iterable[Need]) -> Iterator[tuple[Strand, list[Need]]]:
    spec = run.spec
    groups: dict[Any, dict[Setting, list[Need]]] = defaultdict(lambda: defaultdict(list))
    for need in needs:
        experiment, tracks = need.cell.experiment, need.cell.tracks
        layout, setting = Layout.of(experiment, tracks, spec.precision, run.runner.platform), None
        for replicate in range(need.cell.replicates):
            for start, entries in _lacking(run.work, keys, need, replicate, layout.width).items():
                setting = setting or Setting.of(experiment)
                groups[layout, spec.seed, replicate, start, tracks, tuple(entries)][setting].append(need)
    strands = [Strand._make((*shared, spec.known, spec.coverage, [])) for shared in groups]
    # Each task draws its own tracks, so cells are split only as far as it takes to occupy every thread.
    wanted = math.ceil(2 * run.runner.slots / max(1, sum(len(strand.firsts) for strand in strands)))
    for strand, settings in zip(strands, groups.values(), strict=True):
        members = [(walk, need) for walk, alike in enumerate(settings.values()) for need in alike]
        most = 1 if any(entry.has_fit for entry in strand.entries) else _CELLS_PER_TASK
        size = math.ceil(len(members) / max(wanted, math.ceil(len(members) / most)))
        for start in range(0, len(members), size):
            some = members[start : start + size]
            yield strand._replace(cells=[(walk, need.cell.experiment) for walk, need in some]), [n for _, n in some]


def _lacking(work: Work, keys: Keys, need: Need, replicate: int, width: int) -> dict[int, list[Entry]]:
    """The unfinished entries, by the track that they go on from. A block that was not full is computed again."""
    lacking = defaultdict(list)
    for entry in need.entries:
        count, _ = work.latest(keys(need, replicate, entry), need.cell.tracks)
        if count < need.cell.tracks:
            lacking[count - count % width].append(entry)
    for entries in lacking.values():
        alone = sum(entry.kind == "alone" for entry in entries)
        if entries[0].kind == "common" and len(need.entries) > 1 and alone < len(entries[0].methods):
            del entries[0]
    return {start: entries for start, entries in lacking.items() if entries}


class _Totals:
    """A strand's running sums."""

    def __init__(self, work: Work, strand: Strand, keys: list[list[str]]) -> None:
        self._work, self._strand, self._keys = work, strand, keys
        ends = list(itertools.accumulate(entry.size for entry in strand.entries))
        self._columns = [slice(*pair) for pair in itertools.pairwise([0, *ends])]
        self._errors: dict[tuple[int, int], str] = {}
        sums = np.zeros((len(keys), 2, ends[-1]))
        for cell, entry in itertools.product(range(len(keys)), range(len(ends))) if strand.start else ():
            # Any record that ends within the block at `start` has the same whole blocks.
            _, saved = work.latest(keys[cell][entry], min(strand.start + strand.layout.width - 1, strand.tracks))
            assert saved is not None
            sums[cell, 0, self._columns[entry]] = saved.values.reshape(2, -1)[0]
            if saved.about:
                self._errors[cell, entry] = saved.about
        self._state, self._stored = (strand.start, sums), 0

    def add(self, stop: int, blocks: np.ndarray, errors: Errors) -> None:
        for (cell, method), message in errors.items():
            for index, entry in enumerate(self._strand.entries):
                if method in entry.methods:
                    self._errors.setdefault((cell, index), message)
        sums, whole = np.zeros_like(self._state[1]), blocks.shape[-1] - bool(stop % self._strand.layout.width)
        # Adding one block after another makes the result independent of how blocks were grouped.
        sums[:, 0] = np.concatenate([self._state[1][:, 0, :, None], blocks[..., :whole]], axis=-1).cumsum(-1)[..., -1]
        sums[:, 1] = blocks[..., whole:].sum(axis=-1)
        self._state = stop, sums  # in one step, so that an interrupt cannot part them

    def store(self) -> None:
        """An exception may come from a passing fault, so work that met one is not kept for later runs."""
        count, sums = self._state
        if count in (self._strand.start, self._stored):
            return
        passing = count < self._strand.tracks
        for cell, keys in enumerate(self._keys):
            for entry, key in enumerate(keys):
                error = self._errors.get((cell, entry))
                self._work.put(key, count, Saved(sums[cell, :, self._columns[entry]], error, not error), passing)
        self._stored = count
