"""The validated settings of one tracking experiment."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from mcbench.config.parameters import EXPERIMENT, MAX_X, PROCESSES
from mcbench.config.states import WAYS, States, chain_states, fixed_states, mask_states, stripe_states
from mcbench.core.errors import InputError
from mcbench.core.parameter import Value, as_tuple, format_value
from mcbench.core.processes import Motion, Process, Values
from mcbench.core.quantities import DIFFUSION, SIGMA, Quantity, Units

MAX_SUBSTEPS = 300_000

_COMMAS = "Commas separate values; the decimal mark is a point."
_LENGTHS = ("stripes", "mask", "field")
_WITH_UNITS = [parameter.name for process in PROCESSES for parameter in process.parameters if parameter.unit]

Class = TypeVar("Class", bound=type)


def _with_registered_fields(cls: Class) -> Class:
    """Add a field for each parameter of the motions and effects."""
    for parameter in (parameter for process in PROCESSES for parameter in process.parameters):
        cls.__annotations__[parameter.name] = Value
        setattr(cls, parameter.name, parameter.default)
    return cls


@dataclass(frozen=True, kw_only=True)
@_with_registered_fields
class Experiment:
    """How molecules move and how they are filmed. docs/experiments.md gives each parameter's meaning and range.

    Beside the fields below it takes those of each kind of motion, such as `speed`, and of each effect of the
    microscope, such as `sigma_spread` and `mislinks`.

    Numbers are in µm and seconds; text may carry a unit, as in `sigma="40nm"`. Relative errors depend
    on D, σ and dt only through x, so with `x` given `diffusion` and `dt` may be left out, and count as 1.
    """

    diffusion: Value | None = None
    ratio: float | None = None
    fraction: Value | None = None
    lifetime: Value | None = None
    rates: Value | None = None
    stripes: Value | None = None
    mask: str | None = None
    mask_pixel: float | None = None
    field: float = 0.0
    substeps: int = 1
    sigma: Value | None = None
    x: float | None = None
    dt: float | None = None
    exposure: float = 0.0
    frames: int | None = None
    steps: int | None = None
    shortest: int | None = None
    bleaching: Value = 0.0
    blinking: float = 0.0
    dark_run: float | None = None
    max_gap: int | None = None
    dims: int = 2

    if TYPE_CHECKING:  # which cannot see the registered fields

        def __init__(self, **parameters: Value) -> None: ...

        def __getattr__(self, name: str) -> Value: ...

    def __post_init__(self) -> None:
        for name, parameter in EXPERIMENT.items():
            value = getattr(self, name)
            object.__setattr__(self, name, getattr(Experiment, name) if value is None else parameter.parse(value))
        self._check_error()
        self._check_timing()
        self._check_length()
        self._check_states()

    @property
    def diffusions(self) -> tuple[float, ...]:
        """D of each state in µm²/s, fastest first."""
        listed = (1.0,) if self.diffusion is None else as_tuple(self.diffusion)
        return listed if self.ratio is None else (*listed, listed[0] / self.ratio)

    @cached_property
    def states(self) -> States:
        """How molecules get their state, from the one parameter that says so."""
        count, ways = len(self.diffusions), [name for name in WAYS if getattr(self, name) is not None]
        if len(ways) > 1:
            raise InputError(f"Both {ways[0]} and {ways[1]} are given, and each sets the states. Give one of them.")
        if not ways and count > 1:
            raise InputError(
                f"diffusion has {count} states, so say how they are set: lifetime or rates if molecules switch, "
                "fraction if they never do, or stripes or mask if place decides."
            )
        if ways in ([], ["fraction"]):
            return fixed_states(as_tuple(1.0 if self.fraction is None else self.fraction), count)
        if count == 1:
            raise InputError(f"{ways[0]} needs several states. Give diffusion a value for each, or give ratio.")
        if self.stripes is not None:
            return stripe_states(self.by_state("stripes"))
        if self.mask is not None:
            if self.mask_pixel is None or self.dims == 1:
                raise InputError("A mask needs mask_pixel, the side of its pixels, and at least two dimensions.")
            return mask_states(self.mask, self.mask_pixel, count)
        if self.dt is None:
            raise InputError("Lifetimes and rates have no scale without dt. Give dt too.")
        return chain_states(self.rates, self.by_state("lifetime"))

    @cached_property
    def processes(self) -> tuple[Process, ...]:
        """The motions and effects that take part."""
        return tuple(each for each in PROCESSES if any(as_tuple(getattr(self, each.parameters[0].name))))

    @property
    def motions(self) -> list[Motion]:
        return [process for process in self.processes if isinstance(process, Motion)]

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """Those of which each track has a true value."""
        return DIFFUSION, SIGMA, *(quantity for motion in self.motions for quantity in motion.quantities)

    @property
    def is_plain(self) -> bool:
        """Whether each track is free diffusion with one D and one σ."""
        return not self.states.switches and all(process.keeps_bound for process in self.processes)

    @property
    def units(self) -> Units:
        """The simulator's."""
        return Units(self.step_length, self.interval)

    @property
    def mean_square_steps(self) -> list[float]:
        """Of each state over one frame, in µm², without error or blur."""
        squares = [2 * self.dims * diffusion * self.interval for diffusion in self.diffusions]
        for motion in self.motions:
            added = motion.mean_square_step(self.values_of(motion))
            squares = [square + more * self.step_length**2 for square, more in zip(squares, added, strict=True)]
        return squares

    def values_of(self, process: Process) -> Values:
        """A motion's or an effect's parameters, in the simulator's units."""
        values: dict[str, Value] = {}
        for parameter in process.parameters:
            scaled = tuple(value / self.units.of(parameter.unit) for value in self.by_state(parameter.name))
            values[parameter.name] = scaled if parameter.several else scaled[0]
        return values

    def by_state(self, name: str) -> tuple[float, ...]:
        """A parameter's value for each state; a single one holds for all."""
        values, count = as_tuple(getattr(self, name) or 0.0), len(self.diffusions)
        if len(values) not in (1, count):
            raise InputError(
                f"{name} has {len(values)} values, but diffusion has {count}. Give one for each state. {_COMMAS}"
            )
        return values if len(values) > 1 else values * count

    @property
    def sigmas(self) -> tuple[float, ...]:
        """σ of each state in µm."""
        return self.by_state("sigma") if self.x is None else (self.error,) * len(self.diffusions)

    @property
    def interval(self) -> float:
        """dt in seconds."""
        return 1.0 if self.dt is None else self.dt

    @property
    def step_length(self) -> float:
        """√(D·dt) for the largest D, in µm."""
        return math.sqrt(max(self.diffusions) * self.interval)

    @property
    def error(self) -> float:
        """The largest σ in µm, whether it was given as `sigma` or as `x`."""
        return max(self.by_state("sigma")) or math.sqrt(self.x or 0) * self.step_length

    @property
    def reduced_error(self) -> float:
        """x, whether it was given as `x` or as `sigma`."""
        if not self.sigma:
            return self.x or 0.0
        return (self.error / self.step_length) ** 2 if self.step_length else math.inf

    @property
    def blur(self) -> float:
        """The motion blur coefficient R."""
        return self.exposure / (6 * self.interval)

    @property
    def most_steps(self) -> int:
        """Steps of the longest track that can occur."""
        return self.steps or (self.frames or 1) - 1

    @property
    def most_frames(self) -> int:
        """Frames of the longest track. Under `steps` with blinking, fewer than one track in 10⁹ lasts longer."""
        if self.frames or not self.blinking:
            return self.most_steps + 1
        dark, run = self.most_steps * self.blinking / (1 - self.blinking), self.mean_dark_run
        return math.ceil(self.most_steps + 1 + dark + 7 * math.sqrt(2 * run * dark) + 22 * run)

    @property
    def mean_dark_run(self) -> float:
        """In frames."""
        return self.dark_run or 1 / (1 - self.blinking)

    def parameters(self) -> dict[str, Value]:
        """Every value in force, derived ones included."""
        derived = {"diffusion": self.diffusions[0]} if self.diffusion is None else {}
        derived |= {"sigma": self.sigma or self.error, "x": self.reduced_error, "dt": self.interval}
        values = {name: derived.get(name, getattr(self, name)) for name in EXPERIMENT}
        return {name: value for name, value in values.items() if value is not None and value != math.inf}

    def describe(self, without: tuple[str, ...] = ()) -> str:
        """The values in force with their units, on one line."""
        always = ("exposure", "blinking", "dims")
        unused = [name for name in EXPERIMENT if name not in always and self._is_default(name)] + list(without)
        areas = ""
        if self.mask and self.states.places:
            shares = np.bincount(self.states.places.image.ravel()) / self.states.places.image.size
            areas = f" (the mask's states, darkest first, cover {', '.join(f'{share:.0%}' for share in shares)})"
        values = ", ".join(EXPERIMENT[n].describe(value) for n, value in self.parameters().items() if n not in unused)
        return values + areas

    def _is_default(self, name: str) -> bool:
        return getattr(Experiment, name) is not None and getattr(self, name) == getattr(Experiment, name)

    def _check_error(self) -> None:
        if self.sigma is not None and self.x is not None:
            raise InputError("Both x and sigma are given, and each sets the localisation error. Give one of them.")
        if self.sigma and (self.diffusion is None or self.dt is None):
            raise InputError("sigma has no scale without diffusion and dt. Give both, or give x instead of sigma.")
        if self.x and not self.step_length:
            raise InputError("x = σ²/(D·dt) has no meaning when diffusion is 0. Give sigma instead.")
        if self.step_length and self.reduced_error > MAX_X * (1 + 1e-9):
            raise InputError(
                f"sigma = {self.error:g} µm gives x = σ²/(D·dt) = {self.reduced_error:.3g}, past the limit of "
                f"{MAX_X:,.0f}. A bare number is in µm: for nanometres write {self.error:g}nm."
            )

    def _check_timing(self) -> None:
        if self.exposure and self.dt is None:
            raise InputError("exposure has no scale without dt. Give dt too.")
        if self.exposure > self.interval:
            raise InputError(
                f"exposure ({self.exposure:g} s) is longer than the frame interval dt ({self.dt:g} s). "
                "A bare number is in seconds: for milliseconds add ms."
            )
        least = self.blinking / (1 - self.blinking)
        if self.mean_dark_run < least * (1 - 1e-9):
            raise InputError(
                f"Dark runs of {self.dark_run:g} frames cannot make up a blinking share of {self.blinking:g}. "
                f"Raise dark_run to {math.ceil(100 * least - 1e-6) / 100:g} or more."
            )

    def _check_states(self) -> None:
        if self.ratio is not None and len(self.diffusions) > 2:
            raise InputError("ratio sets the second state's D. Give one diffusion with it.")
        self.by_state("bleaching")
        scaled = [name for name in (*_LENGTHS, *_WITH_UNITS) if getattr(self, name)]
        if scaled and not (self.diffusion and self.dt and self.step_length):
            raise InputError(f"{scaled[0]} has no scale without dt and a diffusion above 0. Give both.")
        for process in self.processes:
            process.check(self.values_of(process))
        moving = [motion.parameters[0].name for motion in self.motions]
        if self.mean_square_steps != sorted(self.mean_square_steps, reverse=True):
            rule = f" With {moving[0]}, that is the one with the longest steps." if moving else ""
            listed = format_value(self.diffusions, "g")
            raise InputError(f"diffusion {listed} must list the fastest population first.{rule} {_COMMAS}")
        if moving and self.states.places:
            raise InputError(f"States that are set by place diffuse freely. Remove {moving[0]}, or give lifetime.")
        if self.states.switches and self.most_frames * self.substeps > MAX_SUBSTEPS:
            raise InputError(
                f"A track may last {self.most_frames * self.substeps:,} frames × substeps, past the limit of "
                f"{MAX_SUBSTEPS:,} for switching states. Use shorter tracks, less blinking or fewer substeps."
            )

    def _check_length(self) -> None:
        if self.frames is not None and self.steps is not None:
            raise InputError("Both frames and steps are given, and each sets the length of a track. Give one of them.")
        name, length = ("steps", self.steps) if self.frames is None else ("frames", self.frames)
        if length is None:
            raise InputError("Give the length of a track as frames (dark ones included) or as steps (measured ones).")
        if self.shortest is not None and self.shortest > length:
            raise InputError(f"shortest ({self.shortest}) must not be above {name} ({length}).")
