"""Commands for those who write methods."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import mcbench
from mcbench.cli import output
from mcbench.cli.flags import Flags, with_flags
from mcbench.config.arguments import CHECK, SCORE


@with_flags(SCORE)
def score(
    truth: Annotated[Path, typer.Argument(help="The file that simulate wrote.")],
    answers: Annotated[list[Path], typer.Argument(help="Tables of track and diffusion, or track, frame and state.")],
    flags: Flags,
    json: bool,
) -> None:
    """Judge any outside tool on simulated tracks. Several tables are compared with the first."""
    table = mcbench.score(truth, *answers, **flags).table
    things = "steps" if "correctness" in table else "tracks"
    for row in table[table["missing"] > 0].itertuples():
        output.note(f"{row.method} has no answer for {row.missing:,} of the {row.missing + row.answered:,} {things}.")
    if json:
        output.print_json({"rows": output.records(table)})
    else:
        output.print_metrics(table, output.USUAL_METRICS)


@with_flags(CHECK)
def check(
    method: Annotated[str, typer.Argument(help="my_file.py:function, or a method's name.")],
    flags: Flags,
    json: bool,
) -> None:
    """Run the checks that the built-in methods pass on your own. Exits 1 if one fails."""
    with redirect_stdout(sys.stderr):
        checked = mcbench.check(method, **flags)
    if json:
        output.print_json({"method": checked.method, "passed": checked.passed, "rows": output.records(checked.table)})
    else:
        output.print_columns([[row.check, row.fault or "passed"] for row in checked.table.itertuples()])
    if not checked.passed:
        raise typer.Exit(1)


COMMANDS = score, check
