"""The records of a sweep, under keys that say what they depend on."""

import hashlib
from collections.abc import Mapping
from functools import cache

import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.io.checkpoints import Checkpoints, Saved
from mcbench.plugins.adapters import Plugin
from mcbench.scoring.scorer import Cell, Entry, Notes, Record, Scorer

_NO_NOTES = Notes()
_USERS = "-own"


class Ledger:
    """The `Records` that scorers read. `inputs` has a digest of each file that the cells read.

    An entry that extends is saved twice over: its sums, and those of its whole blocks, from which more tracks go on.
    """

    def __init__(self, scorer: Scorer, checkpoints: Checkpoints, inputs: Mapping[str, str]) -> None:
        self.checkpoints = checkpoints

        @cache
        def name_experiment(experiment: Experiment) -> str:
            return _digest(repr(experiment) + inputs.get(experiment.mask or "", ""), 12)

        @cache
        def name_entry(entry: Entry) -> tuple[str, bool]:
            methods = _digest(repr([method.identity for method in entry.methods]), 8)
            mark = _USERS * any(isinstance(method, Plugin) for method in entry.methods)
            return f"{scorer.name}-{entry.kind}-{methods}{mark}", scorer.extends(entry)

        self._name_experiment, self._name_entry = name_experiment, name_entry

    def key(self, cell: Cell, replicate: int, entry: Entry) -> str:
        name, extends = self._name_entry(entry)
        return f"{self._name_experiment(cell.experiment)}/{replicate}/{name}" + ("" if extends else f"/{cell.tracks}")

    def covered(self, cell: Cell, replicate: int, entry: Entry) -> int:
        return self.checkpoints.most(self.key(cell, replicate, entry), cell.tracks)

    def get(self, cell: Cell, replicate: int, entry: Entry) -> Record:
        saved = self.checkpoints.require(self.key(cell, replicate, entry), cell.tracks)
        return Record(saved.values[: len(saved.values) // (1 + self._name_entry(entry)[1])], _notes(saved))

    def all(self, cell: Cell, entry: Entry) -> list[Record]:
        return [self.get(cell, replicate, entry) for replicate in range(cell.replicates)]

    def whole_blocks(self, key: str, covered: int) -> Record:
        """From which an entry that extends goes on."""
        saved = self.checkpoints.get(key, covered)
        return Record(saved.values[len(saved.values) // 2 :], _notes(saved))

    def put(
        self, key: str, entry: Entry, covered: int, record: Record, whole_blocks: np.ndarray, passing: bool
    ) -> None:
        """A `passing` record is on its way to more tracks."""
        values = np.concatenate([record.sums, whole_blocks]) if self._name_entry(entry)[1] else record.sums
        about = None if record.notes == _NO_NOTES else record.notes
        self.checkpoints.put(key, covered, Saved(values, about, lasting=not record.notes.fault), passing)


def is_users_work(key: str) -> bool:
    """Whether a user's own method had a part in a record."""
    return _USERS in key


def _notes(saved: Saved) -> Notes:
    return Notes(*saved.about) if saved.about else _NO_NOTES


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=size).hexdigest()
