"""A value that users set: its meaning, unit and range, and how it is read from text."""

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

MAX_STATES = 16

_SUFFIXES = {
    "µm": {"um": "1", "nm": "1e-3"},
    "s": {"s": "1", "ms": "1e-3", "us": "1e-6", "min": "60"},
    "µm²/s": {"um2/s": "1", "nm2/s": "1e-6", "um2/ms": "1e3", "nm2/ms": "1e-3"},
    "µm/s": {"um/s": "1", "nm/s": "1e-3", "um/ms": "1e3", "nm/ms": "1", "um/min": "0.016666666666666666667"},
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
    default: Value = None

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
