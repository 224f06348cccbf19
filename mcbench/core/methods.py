"""The interfaces of methods. Built-in methods implement them, and users' functions are adapted to them.

A method is a frozen dataclass whose fields are its options. Values are in the blocks' units unless a docstring
says otherwise.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from mcbench.core.blocks import Block
from mcbench.core.data import Batch, Data, StoredBatch
from mcbench.core.estimates import Estimate
from mcbench.core.model import Model
from mcbench.core.quantities import DIFFUSION, LIFETIME, OCCUPANCY, SIGMA, Quantity, Units

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int8

UNLABELLED = -1
MAX_CLASSES = 5

# A method is not ranked if it labels under this share of the steps, or fails this much more often than another.
LEAST_LABELLED = 0.5
MOST_ABSTENTION = 0.05

EXACT_TOLERANCE = 1e-9
"""Of searches on users' tracks, and on simulated ones beyond the limits of float32."""

Parameters = TypeVar("Parameters")
"""Whatever a method takes from a data set to each of its blocks."""


class Fitting(Enum):
    """When a method takes its parameters from the data set that it meets."""

    NEVER = auto()
    UNLESS_KNOWN = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Description:
    """What a fit says of a whole data set. A classifier gives a value for each state, and an estimator one."""

    values: dict[Quantity, np.ndarray] = field(default_factory=dict)
    errors: dict[Quantity, np.ndarray] = field(default_factory=dict)  # standard errors of some of them
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model) -> Self:
        values = {DIFFUSION: model.diffusion, SIGMA: np.sqrt(model.variance.clip(0)), OCCUPANCY: model.occupancy}
        return cls(values if model.rates is None else values | {LIFETIME: model.lifetimes})


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    is_limit: ClassVar[bool] = False
    """A limit is the best that any method can do. It is given the truth, and is never ranked."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def summary(self) -> str:
        """What it does, as the rest of a sentence that starts with its name."""

    @property
    @abstractmethod
    def fitting(self) -> Fitting: ...

    @property
    def digest(self) -> str:
        """Of its code, if that is not mcbench's own."""
        return ""

    @property
    def options(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    @property
    def identity(self) -> str:
        """Tells it from every other method, and from itself with other options, in any run."""
        return repr((self.name, self.digest, *self.options.items()))

    @property
    def describes(self) -> bool:
        """Whether its `describe` gives any parameters."""
        return False

    def with_options(self, **options: Any) -> Self:
        """The same method with those of the options that it has."""
        changes = {name: options[name] for name in self.options if name in options}
        return replace(self, **changes) if changes else self

    def is_fitted(self, known: bool) -> bool:
        """Whether the tracks of a data set share a fit, and so are not independent."""
        return self.fitting is Fitting.ALWAYS or (self.fitting is Fitting.UNLESS_KNOWN and not known)


class Answers(NamedTuple):
    """An estimator's answers for a batch."""

    estimate: Estimate
    fault: str = ""  # the first exception that cost a track its answer


@dataclass(frozen=True, kw_only=True)
class Estimator(Method, Generic[Parameters]):
    """Gives each track a value of each of its `quantities`.

    The engine sets two options for an estimator that has them: `intervals`, and the `tolerance` of a search.
    Each value of an option is compiled apart.
    """

    quantities: ClassVar[tuple[Quantity, ...]] = DIFFUSION, SIGMA
    min_steps: ClassVar[int] = 2

    needs_even_times: ClassVar[bool] = False
    """Whether it takes every span for a whole number of frames, as all classifiers do."""

    @property
    def fitting(self) -> Fitting:
        return Fitting.NEVER

    @property
    def has_intervals(self) -> bool:
        return "intervals" in self.options

    @property
    def interval_names(self) -> tuple[str, ...]:
        """The quantities whose intervals it gives, with its present options."""
        return (DIFFUSION.name,) if self.options.get("intervals") else ()

    @property
    def searches(self) -> bool:
        """Whether its answers are found to a tolerance, so that their last digits follow the shape of the block."""
        return "tolerance" in self.options

    @abstractmethod
    def estimate(self, block: Block, parameters: Parameters) -> Estimate:
        """The kernel. `parameters` is the result of `fit`, or None if the method never fits."""

    def apply(self, batch: Batch, parameters: Parameters) -> Answers:
        """Run the kernel on a batch."""
        unrolled = self.searches and not self.interval_names
        return Answers(batch.run(self.estimate, parameters, unrolled=unrolled))

    def fit(self, data: Data) -> Parameters | None:
        """Take from all the tracks what each one's estimate needs. Raises `Undetermined` if they cannot say."""
        return None

    def describe(self, data: Data, parameters: Parameters) -> Description:
        """The fitted parameters that have a true value to be scored against."""
        return Description()

    def shared(self, parameters: Parameters, units: Units) -> dict[str, Any]:
        """All that was fitted, in µm and seconds, as users get it."""
        return {}


@dataclass(frozen=True)
class Fit(Generic[Parameters]):
    """A classifier's fit to a data set."""

    parameters: Parameters
    model: Model
    warnings: tuple[str, ...] = ()
    rival: Model | None = None  # the fit that lost, if the data were fitted with and without mislinks
    fault: str = ""  # the first exception that cost a track its labels


@dataclass(frozen=True, kw_only=True)
class Classifier(Method, Generic[Parameters]):
    """Gives each step a state. Its options reach its kernels through the fit, so that they cost no compilation."""

    min_duration: int = 1

    by_frame: ClassVar[bool] = False
    """Whether its kernels take blocks with a row for each frame."""

    chooses_states: ClassVar[bool] = False
    """Whether it has `evidence`."""

    @property
    def fitting(self) -> Fitting:
        return Fitting.UNLESS_KNOWN

    @property
    def describes(self) -> bool:
        return not self.is_limit

    @property
    def window(self) -> int:
        """Positions that it needs around a step to label it."""
        return 2

    def check(self, states: int) -> None:
        """Raise `InputError` if it cannot tell this many states apart with its options."""

    @abstractmethod
    def fit(self, data: Data, states: int) -> Fit[Parameters]:
        """Raises `Undetermined` if the data cannot support labels. Some track has a step that moves."""

    @abstractmethod
    def label(self, batch: StoredBatch, parameters: Parameters) -> Int8[Array, "block step track"]:
        """Each step's state, or `UNLABELLED`. The engine then applies `min_duration`."""

    def probabilities(
        self, batch: StoredBatch, parameters: Parameters
    ) -> Float[Array, "block step state track"] | None:
        return None

    def labelled_share(self, data: Data, parameters: Parameters) -> float:
        """Of the steps."""
        return data.window_share(self.window)

    def evidence(self, data: Data, states: int) -> float:
        """If it `chooses_states`, the score by which it does; the highest wins."""
        raise NotImplementedError

    def describe(self, data: Data, fit: Fit[Parameters]) -> Description:
        """The fitted parameters, with standard errors if the method has them."""
        return Description.of(fit.model)
