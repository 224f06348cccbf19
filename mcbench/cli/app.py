"""The `mcbench` command."""

import atexit
import gc
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

import mcbench
from mcbench.cli import files, methods, output, planning, sweeping
from mcbench.core.errors import JOB_THREAD, InputError, Undetermined

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def main() -> None:
    # Importing and tracing make many objects and little garbage. Searching them takes a sixth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout, sys.stderr = _as_utf8(sys.stdout), _as_utf8(sys.stderr)
    # Leaving by an exception frees the output folder, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="mcbench")
    except (InputError, Undetermined, OSError) as error:
        output.note(f"Error: {error}")
        sys.exit(2)
    except SystemExit as leaving:
        # After a signal, Python would wait for every compilation that has begun.
        has_jobs = any(thread.name.startswith(JOB_THREAD) for thread in threading.enumerate())
        if has_jobs and isinstance(leaving.code, int) and leaving.code > 128:
            os._exit(leaving.code)
        raise


def _as_utf8(stream: Any) -> TextIO:
    """A closed stream is None. Bytes of a file name that are not text are written as escapes."""
    stream = stream or Path(os.devnull).open("w")  # noqa: SIM115
    # Each line goes out at once, so that a reader that has gone, or a full disk, is met inside the command.
    stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    return stream


def _print_version(wanted: bool) -> None:
    if wanted:
        print(mcbench.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A Monte Carlo engine for single-molecule tracking. Values are in µm and seconds."""


for command in (*planning.COMMANDS, *files.COMMANDS, *sweeping.COMMANDS, *methods.COMMANDS):
    app.command()(command)
