"""What the sweep driver asks of each kind of answer: statistics of some tracks, how they merge, and the metrics."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from jaxtyping import Float64

from mcbench.config.experiment import Experiment
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.methods import Method
from mcbench.engine.devices import Place
from mcbench.engine.layout import Layout
from mcbench.engine.simulated_data import SimulatedData

Kind = TypeVar("Kind", bound=Method)

Columns = dict[str, np.ndarray]
"""Each metric, its `_mcse` and a `note`, as arrays [cell, method]."""


class Cell(NamedTuple, Generic[Kind]):
    """One point of the grid. Cells that differ only in their methods' options share their data sets."""

    experiment: Experiment
    tracks: int
    replicates: int
    methods: tuple[Kind, ...]


class Entry(NamedTuple, Generic[Kind]):
    """What one record is of: a method `alone`, its `pair` with the reference, or what several have in `common`."""

    kind: str
    methods: tuple[Kind, ...]


def alone(method: Kind) -> Entry[Kind]:
    return Entry("alone", (method,))


class Notes(NamedTuple):
    """What a record holds beside its sums."""

    refusal: str = ""  # why the method has no answer for the data set
    fault: str = ""  # an exception in a user's method. It may be a passing one, so the record is not saved
    warnings: Sequence[str] = ()
    details: Any = None  # the scorer's own, in JSON's types

    @classmethod
    def of(cls, reason: Undetermined | MethodError) -> "Notes":
        return cls(str(reason), str(reason) if isinstance(reason, MethodError) else "")


class Record(NamedTuple):
    """An entry's sums over one data set."""

    sums: np.ndarray
    notes: Notes


class Records(Protocol):
    """The records so far."""

    def covered(self, cell: Cell, replicate: int, entry: Entry) -> int:
        """The tracks that the entry has met, up to the cell's."""

    def get(self, cell: Cell, replicate: int, entry: Entry) -> Record:
        """Of an entry that has met all the cell's tracks."""

    def all(self, cell: Cell, entry: Entry) -> list[Record]:
        """The same for each replicate."""


class Need(NamedTuple):
    """Entries of one data set that are to be computed together."""

    replicate: int
    covered: int  # tracks that they have met already
    entries: tuple[Entry, ...]
    held: tuple[Notes | None, ...] = ()  # if the scorer wants them, the notes of the entries' present records


class Task(NamedTuple, Generic[Kind]):
    """Tracks `first` up to `stop` of one replicate, through some experiments and entries."""

    experiments: tuple[tuple[Experiment, ...], ...]  # each group shares its walk
    layout: Layout
    replicate: int
    first: int
    stop: int
    entries: tuple[Entry[Kind], ...]
    held: tuple[Notes | None, ...]


class Statistics(NamedTuple):
    """What a task found. Entries and experiments go by their numbers in it."""

    sums: dict[int, Float64[np.ndarray, "experiment sum block"]]
    notes: dict[tuple[int, int], Notes]  # by entry and experiment


@dataclass(frozen=True, kw_only=True)
class Scorer(ABC, Generic[Kind]):
    """It travels with the tasks, so it holds only the sweep's settings."""

    seed: int
    precision: str
    known: bool  # whether methods are given the true parameters
    reference: int | None = None  # the place of the method from which the others get paired differences

    name: ClassVar[str]

    @abstractmethod
    def check(self, cell: Cell[Kind]) -> None:
        """Raise `InputError` if the cell cannot be scored."""

    @abstractmethod
    def needs(self, cells: Sequence[Cell[Kind]], records: Records) -> Iterator[Need]:
        """What cells that share their data sets still lack. The driver asks again once that is computed."""

    def extends(self, entry: Entry[Kind]) -> bool:
        """Whether more tracks just add to the entry's sums. If not, one task takes a whole data set."""
        return False

    @abstractmethod
    def statistics(self, task: Task[Kind], place: Place) -> Statistics: ...

    def merge(
        self, total: Float64[np.ndarray, "experiment sum"], blocks: Float64[np.ndarray, "experiment sum block"]
    ) -> np.ndarray:
        """One block after another, which makes the result independent of how blocks were grouped into tasks."""
        return np.concatenate([total[..., None], blocks], axis=-1).cumsum(axis=-1)[..., -1]

    @abstractmethod
    def metrics(self, cells: Sequence[Cell[Kind]], records: Records) -> Columns: ...

    @abstractmethod
    def metric_names(self, cells: Sequence[Cell[Kind]]) -> list[str]:
        """Those that `metrics` will give."""

    def units(self, cell: Cell[Kind]) -> int:
        """The independent units that its shares are counted over."""
        return cell.tracks * cell.replicates

    def single(self, method: Kind) -> Entry[Kind]:
        """The entry that holds what one method did."""
        return alone(method)

    def pairs(self, cell: Cell[Kind]) -> list[Entry[Kind]]:
        if self.reference is None:
            return []
        return [Entry("pair", (method, cell.methods[self.reference])) for method in cell.methods]

    def data(self, task: Task[Kind], experiment: Experiment, place: Place, precision: str = "") -> SimulatedData:
        """The whole data set of a task whose entries do not extend."""
        precision = precision or self.precision
        return SimulatedData(experiment, task.stop, self.seed, task.replicate, precision, place, self.known)


def joined_notes(notes: Sequence[Notes], *more: str) -> str:
    """Each sentence once."""
    sentences = {text for each in notes for text in (each.refusal, each.fault, *each.warnings)}
    return " ".join(sorted(filter(None, {*sentences, *more})))


def as_columns(rows: list[dict[str, Any]], cells: int) -> Columns:
    """From a row for each cell and method. A metric that a row lacks is NaN."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        name: np.array([row.get(name, np.nan) for row in rows], object if name == "note" else float).reshape(cells, -1)
        for name in names
    }
