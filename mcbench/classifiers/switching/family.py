"""The switching model's parameters: as physical values, as a point for the optimiser, and as the smoother's arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcbench.config.states import exponential
from mcbench.core.data import Census, Data
from mcbench.core.model import Model
from mcbench.likelihood.smoother import Chain

MOST_RATE = 3.0  # for each frame; faster switching leaves no trace of the states


def chain(model: Model, data: Data, size: int = 0) -> Chain:
    """A mislinked spot is a state of its own, with its molecule's motion and a wide error.

    Up to `size` states the last is repeated, so that a smaller model can use a larger one's compiled program.
    """
    assert model.rates is not None
    count = len(model.diffusion)
    transition = exponential(model.rates).clip(0)
    survival = np.exp(-model.hazards) if model.hazards is not None else np.ones(count)
    # To be seen no more, a molecule is lost now, or stays dark until it is.
    dark = 1 - 1 / max(data.census.mean_span, 1)
    ending = np.linalg.solve(np.eye(count) - dark * survival[:, None] * transition, 1 - survival)

    state = np.minimum(np.arange(max(size, count)), count - 1)
    weight, extra = 1 / np.bincount(state)[state], np.zeros(len(state))
    if model.mislinks is not None:
        share, variance = model.mislinks
        state, weight, extra = (
            np.r_[state, state],
            np.r_[weight * (1 - share), weight * share],
            np.r_[extra, extra + variance],
        )
    arrays: Any = (
        2 * model.diffusion[state, None],
        (model.variance[state] + extra + 1e-7 * data.census.mean_square)[:, None],
        (model.start[state] * weight)[:, None],
        (transition[np.ix_(state, state)] * weight)[..., None],
        survival[state, None],
        np.ones((len(state), 1)) if model.hazards is None else ending[state, None],
    )
    return Chain(*arrays)


class _Group(NamedTuple):
    """Parameters of one kind. The optimiser sees log(1 + value / unit), which reaches zero but is relative above it."""

    size: int
    unit: float
    most: float


@dataclass(frozen=True)
class Family:
    """The models with a given set of free parameters."""

    states: int
    sigmas: int  # 1 if shared, `states` if each has its own, 0 if the positions bring theirs
    uneven_loss: bool  # whether the rate of loss differs by state
    outliers: bool
    floor: float  # a variance that is small beside the slowest state's
    census: Census
    switches: bool = True

    @cached_property
    def _groups(self) -> dict[str, _Group]:
        count, widest, rare = self.states, 1e4 * self.census.mean_square, 3 / self.census.steps
        return {
            "diffusion": _Group(count, self.floor, widest),
            "variance": _Group(self.sigmas, self.floor, widest),
            "rates": _Group(count * (count - 1) * self.switches, rare, MOST_RATE),
            "start": _Group(count - 1, 0.01, 1e3),  # over the last state's share
            "hazards": _Group((count - 1) * self.uneven_loss, 0.01, 1e3),  # over the last state's
            "mislinks": _Group(int(self.outliers), 1e-3, 0.3),
            "distance": _Group(int(self.outliers), self.census.mean_square, widest),
        }

    @cached_property
    def _units(self) -> np.ndarray:
        return np.concatenate([np.full(group.size, group.unit) for group in self._groups.values()])

    @property
    def size(self) -> int:
        return len(self._units)

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        most = np.concatenate([np.full(group.size, group.most) for group in self._groups.values()])
        return np.zeros(self.size), np.log1p(most / self._units)

    def point(self, model: Model) -> np.ndarray:
        assert model.rates is not None
        share, variance = model.mislinks or (0.01, 20 * self.census.mean_square)
        values = {
            "diffusion": model.diffusion,
            "variance": model.variance if self.sigmas > 1 else [model.variance @ model.occupancy],
            "rates": model.rates[~np.eye(self.states, dtype=bool)],
            "start": model.start[:-1] / max(model.start[-1], 1e-3),
            "hazards": np.ones(self.states) if model.hazards is None else model.hazards / model.hazards[-1],
            "mislinks": [share],
            "distance": [max(variance - self.census.mean_square, 0)],
        }
        return np.log1p(np.concatenate([values[name][: g.size] for name, g in self._groups.items()]) / self._units)

    def model(self, point: np.ndarray) -> Model:
        """Its occupancy is the starting share; the labels give the real one."""
        ends = np.cumsum([group.size for group in self._groups.values()])
        values = dict(zip(self._groups, np.split(self._units * np.expm1(point), ends), strict=False))
        rates = np.zeros((self.states, self.states))
        rates[~np.eye(self.states, dtype=bool)] = values["rates"] if self.switches else 0
        start = np.r_[values["start"], 1] / (values["start"].sum() + 1)
        model = Model(
            values["diffusion"],
            np.zeros(self.states) + (values["variance"] if self.sigmas else 0),
            start,
            start,
            rates - np.diag(rates.sum(axis=1)),
            None,
            # An outlier lies at least a typical step away, or it would only mimic σ.
            (values["mislinks"][0], self.census.mean_square + values["distance"][0]) if self.outliers else None,
        )
        return _with_loss(model, np.r_[values["hazards"], 1] + 1e-6, self.census) if self.uneven_loss else model


def expected_occupancy(model: Model, census: Census) -> np.ndarray:
    """The share of frames in each state that the model expects."""
    assert model.rates is not None
    count = len(model.diffusion)
    generator = model.rates if model.hazards is None else model.rates - np.diag(model.hazards)
    frames = census.mean_span * census.steps / census.tracks if model.hazards is None else census.longest_frames
    # The corner of this exponential is the integral of the chain over a track.
    integrating = np.block([[generator, np.eye(count)], [np.zeros((count, 2 * count))]])
    visits = model.start @ exponential(frames * integrating)[:count, count:]
    return visits / visits.sum()


def _with_loss(model: Model, relative: np.ndarray, census: Census) -> Model:
    """Given its length, a track shows only how the states' losses compare. Their mean is the one that was counted."""
    for _ in range(3):
        hazards = -np.log1p(-census.loss) * relative / (expected_occupancy(model, census) @ relative)
        model = model._replace(hazards=np.minimum(hazards, 10))
    return model
