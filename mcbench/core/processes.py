"""The interfaces of what can happen to a track beyond free diffusion: kinds of motion, and the microscope's effects.

`mcbench --help` lists their parameters, so their modules must not import JAX when they load. They get it from their
arrays, as `array.__array_namespace__()`. Lengths are in √(D·dt) of the state with the largest D, and time in frames.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from mcbench.core.model import Model
from mcbench.core.parameter import Parameter
from mcbench.core.quantities import Quantity

if TYPE_CHECKING:
    from jaxtyping import Array, Float32

Values = Mapping[str, Any]
"""A process's parameters by name. One that may differ by state is a tuple, with a value for each."""


class Noise(Protocol):
    """The random numbers of a block of tracks. Each stream is independent of the others."""

    def uniform(self, stream: int, rows: int = 1) -> Float32[Array, "row track"]: ...

    def normal(self, stream: int, rows: int = 1, dims: int = 1) -> Float32[Array, "row dim track"]: ...


class Path(NamedTuple):
    """The blurred true steps of molecules."""

    steps: Float32[Array, "step dim track"]
    times: tuple[Float32[Array, "step track"], ...]  # for each state, the frames of it that each step includes


class LinkedSpots(NamedTuple):
    """What the tracker links, before localisation error is added."""

    start: Float32[Array, "dim track"]
    steps: Float32[Array, "step dim track"]
    sigmas: Float32[Array, "#position track"]  # over the experiment's largest σ


@dataclass(frozen=True)
class Process(ABC):
    """It takes part in an experiment where its first parameter is above 0."""

    parameters: ClassVar[tuple[Parameter, ...]]
    """Each becomes a field of `Experiment`, a flag, a spec key and a possible axis."""

    streams: ClassVar[tuple[int, ...]]
    """Of its random numbers. They are part of what a seed means, so they never change. None is shared."""

    keeps_bound: ClassVar[bool] = False
    """Whether each track is still free diffusion with one D and one σ."""

    def check(self, values: Values) -> None:  # noqa: B027
        """Raise `InputError` if the values do not go together."""

    def in_model(self, model: Model, values: Values) -> Model:
        """The true model as classifiers are given it. Unless it stays `exact`, there is no ceiling."""
        return model._replace(exact=False)


class Motion(Process):
    quantities: ClassVar[tuple[Quantity, ...]]
    """Those of its parameters that are true values of each track. Estimators that give them are scored on them."""

    @abstractmethod
    def move(self, path: Path, noise: Noise, values: Values) -> Path:
        """From the path of free diffusion, the path with this motion."""

    @abstractmethod
    def mean_square_step(self, values: Values) -> tuple[float, ...]:
        """What it adds to each state's mean squared step over one frame, which orders the states."""


class Effect(Process):
    @abstractmethod
    def distort(self, spots: LinkedSpots, noise: Noise, values: Values) -> LinkedSpots: ...
