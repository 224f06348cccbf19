"""`check`: whether a method keeps the promises that the built-in ones do."""

from dataclasses import dataclass

import pandas as pd

from mcbench.config.arguments import CHECK
from mcbench.core.errors import MethodError, Undetermined
from mcbench.plugins.contract import FAULTS, Contract
from mcbench.plugins.lookup import METHODS, Methods, find_method


@dataclass(frozen=True, eq=False)
class Checked:
    """What `check` found.

    Attributes:
        method: The method's name.
        table: A row for each `check`: whether it `passed`, and otherwise the `fault`.
        passed: Whether all did.
    """

    method: str
    table: pd.DataFrame
    passed: bool


def check(method: Methods, *, dims: int = 2, states: int = 2) -> Checked:
    """Try a method on a small sample of tracks with gaps.

    Args:
        method: A method's name, `file.py:function` or a function.
        dims: The dimensions of the sample.
        states: The states in the sample, for a classifier.

    Returns:
        The outcome of each check.
    """
    chosen, rows = find_method(method, METHODS), []
    contract = Contract(chosen, CHECK.parse("dims", dims), CHECK.parse("states", states))
    for name, holds in contract.checks.items():
        try:
            fault = "" if holds() else " ".join([FAULTS[name], *contract.errors[-1:]])
        except (MethodError, Undetermined) as error:
            fault = str(error)
        rows.append({"check": name, "passed": not fault, "fault": fault})
        if fault and name == "answers":  # the other checks compare answers
            break
    return Checked(chosen.name, pd.DataFrame(rows), all(row["passed"] for row in rows))
