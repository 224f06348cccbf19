"""Each parameter's meaning, unit and range: the one table behind specs, flags, Python arguments and labels."""

import math
import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from mcbench.core.errors import InputError, require_known

Value = Any
"""A number, a tuple with one for each state, a tuple of such rows, or a path."""

MAX_STEPS = 250_000
MAX_STATES = 16
MAX_X = 1e4

_SUFFIXES = {
    "µm": {"um": "1", "nm": "1e-3"},
    "s": {"s": "1", "ms": "1e-3", "us": "1e-6", "min": "60"},
    "µm²/s": {"um2/s": "1", "nm2/s": "1e-6", "um2/ms": "1e3", "nm2/ms": "1e-3"},
    "": {"%": "1e-2"},
    "frames": {},
    "1/s": {"/s": "1"},
}
_SPELLINGS = str.maketrans({"µ": "u", "μ": "u", "²": "2", "^": None, " ": None})
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([^\d\s.,].*)?")


@dataclass(frozen=True)
class Parameter:
    """One named quantity. Values are in µm and seconds; text may carry a unit suffix."""

    name: str
    meaning: str
    low: float = 0
    high: float = math.inf
    unit: str = ""
    whole: bool = False
    several: bool = False  # takes a value for each state

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def parse(self, value: object) -> Value:
        """The value in this parameter's unit, checked against its range."""
        if self.several and isinstance(value, str):
            value = value.split(",")
        if not self.several or not isinstance(value, Iterable) or isinstance(value, Mapping):
            return self.parse_one(value)
        values = tuple(self.parse_one(item) for item in value)
        if not 1 <= len(values) <= MAX_STATES:
            raise InputError(f"{self.name} takes 1 to {MAX_STATES} values, not {len(values)}.")
        return values if len(values) > 1 else values[0]

    def parse_one(self, value: object) -> float:
        number: Any = self._from_text(value) if isinstance(value, str) else value
        if isinstance(number, bool) or not isinstance(number, Real) or number != number:
            raise InputError(f"{self.name} must be a number, not {reprlib.repr(value)}.")
        number = int(number) if isinstance(number, Integral) else float(number)
        if not self.low <= number <= self.high:
            span = f"{self.low:,.10g} and {self.high:,.10g} {self.unit}".strip()
            raise InputError(f"{self.name} must be between {span}, not {_shown(value)}.")
        if self.whole and number != math.floor(number):
            raise InputError(f"{self.name} must be a whole number, not {_shown(value)}.")
        return math.floor(number) if self.whole else float(number) + 0.0

    def describe(self, value: Value) -> str:
        return f"{self.name} {format_value(value, '.6g')} {self.unit}".strip()

    def _from_text(self, text: str) -> float:
        suffixes = {} if self.whole else _SUFFIXES[self.unit]
        match = _QUANTITY.fullmatch(text.strip().lower().replace("_", "")[:100])
        suffix = match and (match[2] or "").translate(_SPELLINGS)
        if not match or (suffix and suffix not in suffixes):
            units = f", alone or followed by one of: {', '.join(suffixes)}" if suffixes else ""
            comma = " The decimal mark is a point, and thousands have no separator." if "," in text else ""
            raise InputError(f"Cannot read {self.name} {reprlib.repr(text)}: write a number{units}.{comma}")
        # In decimal, so that 40nm is the same float as 0.04.
        return float(Decimal(match[1]) * Decimal(suffixes[suffix] if suffix else 1))


class Matrix(Parameter):
    """A row for each state. In text, semicolons separate the rows."""

    def parse(self, value: object) -> Value:
        rows = value.split(";") if isinstance(value, str) else value
        parsed = tuple(Parameter.parse(self, row) for row in rows) if isinstance(rows, Iterable) else ()
        if len(parsed) < 2 or any(len(as_tuple(row)) != len(parsed) for row in parsed):
            raise InputError(f'{self.name} must be a square matrix, such as [[0, 2], [3, 0]] or "0,2;3,0".')
        return parsed


class File(Parameter):
    def parse_one(self, value: object) -> Value:
        if not isinstance(value, str | PathLike):
            raise InputError(f"{self.name} must be the path of a file, not {reprlib.repr(value)}.")
        return str(Path(value).absolute())


@dataclass(frozen=True)
class Choice(Parameter):
    choices: tuple[str, ...] = ()

    def parse_one(self, value: object) -> Value:
        return require_known(("no", "yes")[value] if isinstance(value, bool) else value, self.choices, self.name)


def format_value(value: Value, style: str = "") -> str:
    """A value as text that `Parameter.parse` reads back."""
    if isinstance(value, tuple | list):
        return (";" if isinstance(value[0], tuple | list) else ",").join(format_value(item, style) for item in value)
    return format(value, style) if isinstance(value, float) else str(value)


def as_tuple(value: Value) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _shown(value: object) -> str:
    return str(value).strip()[:40]


def _table(*parameters: Parameter) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters}


EXPERIMENT = _table(
    Parameter("diffusion", "D; several values are states, fastest first", 0, 1e6, "µm²/s", several=True),
    Parameter("ratio", "Fast D over slow D, instead of a second diffusion", 1, 1e8),
    Parameter("fraction", "Shares of states that never switch", 0, 1, several=True),
    Parameter("lifetime", "Mean time in each state", 1e-9, 1e12, "s", several=True),
    Matrix("rates", "Rate from each state (row) to each other, instead of lifetime", -1e9, 1e9, "1/s", several=True),
    Parameter("stripes", "States set by place: the width of each one's stripe along x", 1e-4, 1e4, "µm", several=True),
    File("mask", "States set by place: an image with a grey level for each, darkest first"),
    Parameter("mask_pixel", "Side of a pixel of the mask", 1e-4, 1e4, "µm"),
    Parameter("field", "Side of the square in which tracks start", 0, 1e4, "µm"),
    Parameter("substeps", "Chances to switch in each frame", 1, 100, whole=True),
    Parameter("sigma", "Static localisation error per axis; may differ by state", 0, 1e4, "µm", several=True),
    Parameter("x", "σ²/(D·dt) for the fastest D, instead of sigma", 0, MAX_X),
    Parameter("sigma_spread", "Standard deviation of ln σ across tracks; sigma is then the median", 0, 1.5),
    Parameter("dt", "Frame interval", 1e-9, 1e6, "s"),
    Parameter("exposure", "Time the shutter is open in each frame", 0, 1e6, "s"),
    Parameter("frames", "Frames a track lasts, dark ones included", 2, MAX_STEPS + 1, whole=True),
    Parameter("steps", "Measured displacements, whatever the blinking, instead of frames", 1, MAX_STEPS, whole=True),
    Parameter("shortest", "Draw each length evenly between this and frames (or steps)", 1, MAX_STEPS + 1, whole=True),
    Parameter("bleaching", "Chance to be lost for good after each frame; may differ by state", 0, 0.99, several=True),
    Parameter("blinking", "Share of frames that are dark", 0, 0.99),
    Parameter("dark_run", "Mean length of a dark run; without it, frames are dark independently", 1, 1000, "frames"),
    Parameter("max_gap", "Longest dark run that the tracker bridges", 0, MAX_STEPS, "frames", whole=True),
    Parameter("mislinks", "Share of spots that belong to another molecule", 0, 0.5),
    Parameter("mislink_distance", "Standard deviation per axis of a mislinked spot's offset", 0, 1e4, "µm"),
    Parameter("dims", "Dimensions", 1, 3, whole=True),
)
TRACKS = Parameter("tracks", "Tracks in one data set", 1, 4e9, whole=True)
REPLICATES = Parameter("replicates", "Independent data sets in one cell", 1, 1e6, whole=True)
SEED = Parameter("seed", "Seed of the random numbers", 0, 2**53 - 1, whole=True)
FOCAL_DEPTH = Parameter("focal_depth", "Thickness of the slab in which a molecule is detected", 0.01, 100, "µm")
IMMOBILE_RADIUS = Parameter("immobile_radius", "Radius of gyration under which a track is immobile", 1e-4, 10, "µm")
MAP_PIXEL = Parameter("map_pixel", "Side of a pixel of the state images", 1e-4, 10, "µm")
OPTIONS = _table(
    Parameter("segment", "Positions in a classifier's window", 2, MAX_STEPS, whole=True),
    Parameter("lags", "MSD points that msd fits", 1, 20, whole=True),
    Parameter("share", "Set the threshold for this share of fast labels, instead of the fitted one", 0, 1),
    Parameter("min_duration", "Fewest steps that a labelled state must last", 1, MAX_STEPS, whole=True),
    Choice("sigma_model", "Whether switching fits one σ, or one for each state", choices=("auto", "shared", "state")),
    Choice("outliers", "Whether switching allows for mislinked spots", choices=("auto", "no", "yes")),
    Parameter("history", "States that switching keeps apart while it labels", 1, 6, whole=True),
)
AXES = EXPERIMENT | OPTIONS | _table(TRACKS)
