"""A claim, the number that tests it, and the verdict."""

import math
from typing import NamedTuple

import pandas as pd


class Measured(NamedTuple):
    """A value and its Monte Carlo standard error."""

    value: float
    error: float

    def minus(self, other: "Measured") -> "Measured":
        """The errors add as if independent, which overstates the error of values from the same tracks."""
        return Measured(self.value - other.value, math.hypot(self.error, other.error))

    def size(self) -> "Measured":
        return Measured(abs(self.value), self.error)

    @classmethod
    def mean(cls, values: pd.Series) -> "Measured":
        return cls(float(values.mean()), float(values.std() / math.sqrt(max(len(values), 1))))


class Claim(NamedTuple):
    """It holds if `result` lies between `low` and `high`."""

    where: str
    claim: str
    measured: str
    result: Measured
    low: float = -math.inf
    high: float = math.inf

    @property
    def criterion(self) -> str:
        if math.isinf(self.low):
            return f"below {self.high:g}"
        return f"above {self.low:g}" if math.isinf(self.high) else f"{self.low:g} to {self.high:g}"

    @property
    def holds(self) -> str:
        least, most = self.result.value - 2 * self.result.error, self.result.value + 2 * self.result.error
        if self.low <= least and most <= self.high:
            return "yes"
        return "no" if most < self.low or least > self.high else "undecided"


def claims_table(claims: list[Claim]) -> pd.DataFrame:
    rows = [(c.where, c.claim, c.measured, *c.result, c.criterion, c.holds) for c in claims]
    return pd.DataFrame(rows, columns=["where", "claim", "measured", "value", "value_mcse", "criterion", "holds"])
