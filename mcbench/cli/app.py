"""The `mcbench` command."""

import signal
import sys
from typing import Annotated

import typer

import mcbench
from mcbench.cli import files, judging, output, planning, sweeping
from mcbench.core.errors import InputError, Undetermined

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Leaving by an exception frees the output folder, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="mcbench")
    except (InputError, Undetermined, OSError) as error:
        output.note(f"Error: {error}")
        sys.exit(2)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(mcbench.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A Monte Carlo engine for single-molecule tracking. Values are in µm and seconds."""


for command in (*planning.COMMANDS, *files.COMMANDS, *sweeping.COMMANDS, *judging.COMMANDS):
    app.command()(command)
