"""Commands for users' own track files."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import mcbench
from mcbench.cli import output
from mcbench.cli.flags import Flags, with_flags
from mcbench.config.arguments import CLASSIFY, COMPARE, ESTIMATE, INSPECT
from mcbench.core.errors import InputError, Undetermined
from mcbench.io.summaries import Rows, Summary, described, difference_rows, diffusion_rows, file_rows, state_rows

Files = Annotated[list[Path], typer.Argument(help="Track files, in any format that inspect knows.")]
Sheet = Annotated[Path, typer.Argument(help="A table with the columns file, condition and day.")]


@with_flags(INSPECT)
def inspect(files: Files, flags: Flags, json: bool) -> None:
    """What is in a track file, and whether it states its units."""
    inspections, failed = [], []
    for file in files:
        try:
            inspections.append(asdict(mcbench.inspect(file, **flags)))
        except InputError as error:
            failed.append({"file": str(file), "error": str(error)})
    if not inspections:
        raise InputError(" ".join(each["error"] for each in failed))
    output.warn([f"Left out: {each['error']}" for each in failed])
    if json:
        output.print_json(inspections[0] if len(files) == 1 else {"files": inspections, "failed_files": failed})
        return
    for number, each in enumerate(inspections):
        print(end="\n" * bool(number))
        units = {"dt": " s", "exposure": " s", "msd1": f" {each['unit'] or '(file unit)'}²"}
        output.print_columns(
            [[key, _stated(value, units.get(key, ""))] for key, value in each.items() if key != "notes"]
        )
        output.warn(each["notes"])


@with_flags(ESTIMATE)
def estimate(files: Files, flags: Flags, json: bool) -> None:
    """D and σ for each track, and for the population."""
    with output.working():
        summary = mcbench.estimate(files, **flags).summary
    _print_summary(summary, diffusion_rows(summary), flags, json)


@with_flags(CLASSIFY)
def classify(files: Files, flags: Flags, json: bool) -> None:
    """Diffusion states, their lifetimes, maps, and how often the labels are right."""
    try:
        with output.working():
            summary = mcbench.classify(files, **flags).summary
    except Undetermined as reason:
        if reason.summary is None:
            raise
        _print_summary(reason.summary, [], flags, json)
    else:
        _print_summary(summary, state_rows(summary), flags, json)


@with_flags(COMPARE)
def compare(sheet: Sheet, flags: Flags, json: bool) -> None:
    """Differences between conditions, with intervals from days and cells."""
    with output.working():
        summary = mcbench.compare(sheet, **flags).summary
    _print_summary(summary, difference_rows(summary["differences"]), flags, json)


def _stated(value: Any, unit: str) -> str:
    if value is None:
        return "not stated"
    return f"{value:.7g}{unit}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else value


def _print_summary(summary: Summary, rows: Rows, flags: Flags, json: bool) -> None:
    output.echo(described(summary) if "dt" in summary else f"reference {summary['reference']}", flags["device"])
    output.warn(summary["warnings"])
    if json:
        output.print_json(summary)
        return
    if summary.get("files"):
        output.print_columns(file_rows(summary["files"]))
        print()
    output.print_columns(rows)
    output.print_paragraph(summary["answer"])
    if "out" in flags:
        print(f"Written to {Path(flags['out'])}")


COMMANDS = inspect, estimate, classify, compare
