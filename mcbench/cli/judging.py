"""Commands for those who write methods."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import mcbench
from mcbench.cli import output
from mcbench.cli.options import Json


def score(
    truth: Annotated[Path, typer.Argument(help="The file that simulate wrote.")],
    answers: Annotated[list[Path], typer.Argument(help="Tables of track and diffusion, or track, frame and state.")],
    columns: Annotated[
        str | None,
        typer.Option(metavar="track=…,diffusion=…", help="The answers' columns: names, or positions from 1."),
    ] = None,
    states: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The answers' numbers for the states, fastest first (default 0,1)."),
    ] = None,
    json: Json = False,
) -> None:
    """Judge any outside tool on simulated tracks. Several tables are compared with the first."""
    table = mcbench.score(truth, *answers, columns=columns, states=states).table
    things = "steps" if "correctness" in table else "tracks"
    for row in table[table["missing"] > 0].itertuples():
        output.note(f"{row.method} has no answer for {row.missing:,} of the {row.missing + row.answered:,} {things}.")
    if json:
        output.print_json({"rows": output.records(table)})
    else:
        output.print_metrics(table)


def check(
    method: Annotated[str, typer.Argument(help="my_file.py:function, or a method's name.")],
    dims: Annotated[int, typer.Option(help="Dimensions of the sample.")] = 2,
    states: Annotated[int, typer.Option(help="States in the sample, for a classifier.")] = 2,
    json: Json = False,
) -> None:
    """Run the checks that the built-in methods pass on your own. Exits 1 if one fails."""
    with redirect_stdout(sys.stderr):
        found = mcbench.check(method, dims=dims, states=states)
    if json:
        output.print_json({"method": found.method, "passed": found.passed, "rows": output.records(found.table)})
    else:
        output.print_columns([[row.check, row.fault or "passed"] for row in found.table.itertuples()])
    if not found.passed:
        raise typer.Exit(1)


COMMANDS = score, check
