"""Each parameter's meaning, unit and range: the one table behind specs, flags, Python arguments and labels."""

import math
import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from mcbench.errors import InputError

Value = float | tuple[float, ...]

MAX_STEPS = 250_000
MAX_POPULATIONS = 16
MAX_X = 1e4

_SUFFIXES = {
    "µm": {"um": "1", "nm": "1e-3"},
    "s": {"s": "1", "ms": "1e-3", "us": "1e-6", "min": "60"},
    "µm²/s": {"um2/s": "1", "nm2/s": "1e-6", "um2/ms": "1e3", "nm2/ms": "1e-3"},
    "": {"%": "1e-2"},
    "frames": {},
}
_SPELLINGS = str.maketrans({"µ": "u", "μ": "u", "²": "2", "^": None, " ": None})
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([^\d\s.,].*)?")


@dataclass(frozen=True)
class Parameter:
    """One named quantity. Values are in µm and seconds; text may carry a unit suffix."""

    name: str
    meaning: str
    low: float
    high: float
    unit: str = ""
    whole: bool = False
    several: bool = False  # takes a value for each population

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
        if not 1 <= len(values) <= MAX_POPULATIONS:
            raise InputError(f"{self.name} takes 1 to {MAX_POPULATIONS} values, not {len(values)}.")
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
            comma = " The decimal mark is a point." if "," in text else ""
            raise InputError(f"Cannot read {self.name} {reprlib.repr(text)}: write a number{units}.{comma}")
        # In decimal, so that 40nm is the same float as 0.04.
        return float(Decimal(match[1]) * Decimal(suffixes[suffix] if suffix else 1))


def format_value(value: Value, style: str = "") -> str:
    """A value as text that `Parameter.parse` reads back."""
    return ",".join(str(item) if isinstance(item, int) else format(item, style) for item in as_tuple(value))


def as_tuple(value: Value) -> tuple[float, ...]:
    return value if isinstance(value, tuple) else (value,)


def _shown(value: object) -> str:
    return str(value).strip()[:40]


def _table(*parameters: Parameter) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters}


EXPERIMENT = _table(
    Parameter("diffusion", "D; several values are populations, fastest first", 0, 1e6, "µm²/s", several=True),
    Parameter("fraction", "Share of the tracks in each population", 0, 1, several=True),
    Parameter("sigma", "Static localisation error per axis", 0, 1e4, "µm"),
    Parameter("x", "σ²/(D·dt) for the fastest D, instead of sigma", 0, MAX_X),
    Parameter("sigma_spread", "Standard deviation of ln σ across tracks; sigma is then the median", 0, 1.5),
    Parameter("dt", "Frame interval", 1e-9, 1e6, "s"),
    Parameter("exposure", "Time the shutter is open in each frame", 0, 1e6, "s"),
    Parameter("frames", "Frames a track lasts, dark ones included", 2, MAX_STEPS + 1, whole=True),
    Parameter("steps", "Measured displacements, whatever the blinking, instead of frames", 1, MAX_STEPS, whole=True),
    Parameter("shortest", "Draw each length evenly between this and frames (or steps)", 1, MAX_STEPS + 1, whole=True),
    Parameter("bleaching", "Chance that a molecule is lost for good after each frame", 0, 0.99),
    Parameter("blinking", "Share of frames that are dark", 0, 0.99),
    Parameter("dark_run", "Mean length of a dark run; without it, frames are dark independently", 1, 1000, "frames"),
    Parameter("max_gap", "Longest dark run that the tracker bridges", 0, MAX_STEPS, "frames", whole=True),
    Parameter("dims", "Dimensions", 1, 3, whole=True),
)
TRACKS = Parameter("tracks", "Tracks in one data set", 1, 4e9, whole=True)
REPLICATES = Parameter("replicates", "Independent data sets in one cell", 1, 1e6, whole=True)
SEED = Parameter("seed", "Seed of the random numbers", 0, 2**53 - 1, whole=True)
AXES = EXPERIMENT | _table(TRACKS)
