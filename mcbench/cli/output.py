"""Results on stdout; notes and progress on stderr."""

from __future__ import annotations

import json
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from mcbench.io.summaries import with_error

if TYPE_CHECKING:
    import pandas as pd

USUAL_METRICS = (
    "bias",
    "rsd",
    "rmse",
    "rmse_difference",
    "correctness",
    "correctness_difference",
    "baseline",
    "labelled",
    "ceiling",
    "failed",
    "zero_diffusion",
    "coverage",
)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows, with null for a missing number."""
    from mcbench.io.tables import plain

    return plain(table.to_dict("records"))


def print_columns(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_metrics(table: pd.DataFrame, metrics: Sequence[str], axes: Sequence[str] = ()) -> None:
    """Each row's axes and method, then those of the metrics that the table has, with their Monte Carlo errors."""
    axes = [name for name in (*axes, "method") if name in table]
    shown = [metric for metric in metrics if f"{metric}_mcse" in table]

    def cells(row: dict[str, Any]) -> list[str]:
        keys = [row[name] if isinstance(row[name], str) else f"{row[name]:.4g}" for name in axes]
        return keys + [with_error(row[metric], row[f"{metric}_mcse"]) for metric in shown]

    print_columns([[*axes, *shown], *map(cells, table.to_dict("records"))])


def print_correctness(table: pd.DataFrame) -> None:
    """A table of methods by segment, for each lifetime if there are several."""
    for lifetime, rows in table.groupby("lifetime") if "lifetime" in table else [(None, table)]:
        print("Correctness (%)" + (f" if the shortest lifetime is {lifetime:g} s" if lifetime else ""))
        methods = list(rows["method"].unique())
        lines = [["segment", *methods, "labelled"]]
        for segment, line in rows.groupby(rows["segment"].fillna(0)):
            scores = {
                row.method: with_error(100 * row.correctness, 100 * row.correctness_mcse) for row in line.itertuples()
            }
            labelled = "–" if line["labelled"].isna().all() else f"{line['labelled'].min():.0%}"
            lines.append([str(segment or "none"), *(scores.get(method, "") for method in methods), labelled])
        print_columns(lines)


def print_claims(table: pd.DataFrame) -> None:
    for (where, claim), rows in table.groupby(["where", "claim"], sort=False):
        print(f"{where}: {claim}")
        for row in rows.itertuples():
            print(f"  {row.holds:<9}  {row.measured}: {with_error(row.value, row.value_mcse)} ({row.criterion})")


def print_paragraph(text: str) -> None:
    print("\n" + textwrap.fill(text, 100))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def echo(parameters: str, device: str) -> None:
    from mcbench.engine.devices import choose_device, describe_device

    note(f"{parameters}; device {describe_device(choose_device(device))}")


@contextmanager
def working(task: str = "Working") -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal, and yield a function that advances it."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        number = bar.add_task(task, total=None)
        yield lambda done, total: bar.update(number, description="Simulating", completed=done, total=total)


def running(
    parameters: str, device: str, scheduler: str | None = None
) -> AbstractContextManager[Callable[[int, int], None]]:
    """Echo the parameters and the device, then show progress."""
    echo(parameters, device) if scheduler is None else note(f"{parameters}; scheduler {scheduler}")
    return working("Compiling")
