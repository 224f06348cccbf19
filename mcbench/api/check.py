"""`check`: whether a method keeps the promises that the built-in ones do."""

from dataclasses import dataclass

import pandas as pd

from mcbench.config.parameters import EXPERIMENT, Parameter
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.fitting import MAX_CLASSES
from mcbench.core.registry import METHODS, Methods, find_method
from mcbench.plugins.contract import FAULTS, Contract

_STATES = Parameter("states", "States to label", 2, MAX_CLASSES, whole=True)


@dataclass(frozen=True, eq=False)
class Checked:
    """`table` has a row for each `check`: whether it `passed`, and otherwise the `fault`."""

    method: str
    table: pd.DataFrame
    passed: bool


def check(method: Methods, *, dims: int = 2, states: int = 2) -> Checked:
    """Try a method on a small sample of tracks with gaps."""
    chosen, rows = find_method(method, METHODS), []
    contract = Contract(chosen, EXPERIMENT["dims"].parse(dims), _STATES.parse(states))
    for name, holds in contract.checks.items():
        try:
            fault = "" if holds() else " ".join([FAULTS[name], *contract.errors[-1:]])
        except (MethodError, Undetermined) as error:
            fault = str(error)
        rows.append({"check": name, "passed": not fault, "fault": fault})
        if fault and name == "answers":  # the other checks compare answers
            break
    return Checked(chosen.name, pd.DataFrame(rows), all(row["passed"] for row in rows))
