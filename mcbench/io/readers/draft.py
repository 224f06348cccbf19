"""Tracks while they are being put right: rows in order of track, then time, in the file's units."""

from dataclasses import dataclass, field

import numpy as np

from mcbench.io.readers.spots import Stated

SAMPLE = 4000  # rows on which typical steps are measured
Values = dict[str, np.ndarray]


@dataclass
class Draft:
    """A step goes by the number of the row from which it starts."""

    stated: Stated
    values: Values  # frame, the axes, and any of error and true_…; t while it is needed
    ids: np.ndarray
    starts: np.ndarray  # each track's first row
    untracked: int = 0
    notes: list[str] = field(default_factory=list)
    pieces: int = 0  # the tracks that cutting at hidden branches added
    linked: np.ndarray = field(init=False)  # whether each row has a next one in its track

    def __post_init__(self) -> None:
        self._link()

    def _link(self) -> None:
        self.linked = np.ones(len(self), bool)
        self.linked[self.starts - 1] = False

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    @property
    def axes(self) -> list[str]:
        return [axis for axis in "xyz" if axis in self.values]

    @property
    def ends(self) -> np.ndarray:
        """Each track's last row."""
        return np.append(self.starts[1:], len(self)) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self))

    def owners(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def is_step(self, rows: np.ndarray) -> np.ndarray:
        """Whether each of these rows, which may lie beyond either end, has a next one in its track."""
        return self.linked.take(rows, mode="wrap") & (rows >= 0) & (rows < len(self))

    def steps(self) -> np.ndarray:
        return np.flatnonzero(self.linked)

    def sample(self) -> np.ndarray:
        """Steps from all over the file, in runs of neighbours."""
        if len(self) <= 4 * SAMPLE:
            return self.steps()
        rows = sampled_rows(len(self), SAMPLE, 20)
        return rows[self.is_step(rows)]

    def rise(self, role: str, rows: np.ndarray, over: int = 1) -> np.ndarray:
        column = self.values[role]
        return column[rows + over] - column[rows]

    def moves(self, rows: np.ndarray, over: int = 1) -> np.ndarray:
        """By axis and step."""
        return np.array([self.rise(axis, rows, over) for axis in self.axes])

    def distances(self, rows: np.ndarray, over: int = 1) -> np.ndarray:
        return np.linalg.norm(self.moves(rows, over), axis=0)

    def keep(self, kept: np.ndarray) -> None:
        lengths = np.add.reduceat(kept, self.starts, dtype=np.int64)
        self.ids, self.starts = self.ids[lengths > 0], (np.cumsum(lengths) - lengths)[lengths > 0]
        take(self.values, kept)
        self._link()

    def cut(self, steps: np.ndarray) -> None:
        """Ends a piece before each of these steps. The pieces of track 3 are 3_1, 3_2 and so on."""
        starts = np.union1d(self.starts, steps + 1)
        self.ids, self.starts = piece_names(self.ids, self.owners(starts)), starts
        self._link()


def sampled_rows(rows: int, count: int, run: int) -> np.ndarray:
    """Runs of neighbours: single rows at a fixed stride could all fall on the same point of equally long tracks."""
    return (np.linspace(0, rows - run, count // run).astype(int)[:, None] + np.arange(run)).ravel()


def piece_names(ids: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """`parents` rises, and gives each piece's index into `ids`."""
    rank = np.arange(len(parents)) - np.searchsorted(parents, parents) + 1
    suffixes = np.where(np.bincount(parents)[parents] > 1, np.char.add("_", rank.astype(str)), "")
    return np.array(np.char.add(ids[parents].astype(str), suffixes).tolist())


def take(values: Values, rows: np.ndarray) -> None:
    """Replaces one column at a time, to spare memory."""
    for role in values:
        values[role] = values[role][rows] if rows.dtype == bool else values[role].take(rows, mode="clip")


def run_starts(labels: np.ndarray) -> np.ndarray:
    return np.append(0, np.flatnonzero(labels[1:] != labels[:-1]) + 1)


def spread(axes: list[np.ndarray]) -> float:
    """The usual distance between two spots that have nothing to do with each other."""
    first, second = np.random.default_rng(0).integers(len(axes[0]), size=(2, 500))
    return float(np.median(np.linalg.norm([axis[first] - axis[second] for axis in axes], axis=0)))
