"""A command's flags, made from its verb's entry in `mcbench.config.arguments`."""

import functools
import inspect
import logging
import os
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

from mcbench.config.arguments import Argument, CountOrAuto, Repeated, Switch, Verb, Verbatim
from mcbench.core.parameter import Choice, File, Parameter, format_value

Command = Callable[..., None]
Flags = dict[str, Any]
"""The flags that were given or have a default, as text that the verb parses."""

_JSON = Argument(Switch("json", "Print one JSON object instead of a table"), False)


def with_flags(verb: Verb) -> Callable[[Command], Command]:
    """Give a command the verb's flags and `--json`. Its last two parameters receive them, as `flags` and `json`."""
    arguments = verb.flags | {"json": _JSON}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            flags = {name: values.pop(name) for name in verb.flags}
            if "device" in flags:
                _prepare_jax(str(flags["device"]).lower())
            command(**values, flags={name: value for name, value in flags.items() if value is not None})

        *positional, _, _ = inspect.signature(command).parameters.values()
        parameters = [*positional, *map(_flag, arguments.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _prepare_jax(device: str) -> None:
    """A command has its process to itself, so it may set what a library must leave to its caller."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # else JAX takes 75% of a card at once
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    if device != "gpu":  # with CUDA installed and no card, as on a login node, JAX logs a traceback
        logging.getLogger("jax._src.xla_bridge").setLevel(logging.CRITICAL)


def take(flags: Flags, names: Collection[str]) -> Flags:
    """Remove these flags, and return those of them that were there."""
    return {name: flags.pop(name) for name in names if name in flags}


def _flag(argument: Argument) -> inspect.Parameter:
    parameter, name = argument.parameter, argument.name.replace("_", "-")
    kind: Any = list[str] if isinstance(parameter, Repeated) else str
    spelling, default, usual = f"--{name}", argument.default, argument.otherwise
    if isinstance(parameter, Switch):
        kind = bool
        spelling, usual = (f"--{name}/--no-{name}", "on") if default else (spelling, "")
    elif default is not None:
        default = usual = format_value(default)
    option = typer.Option(
        spelling,
        metavar=_placeholder(parameter),
        help=f"{parameter.meaning} (default: {usual})." if usual else f"{parameter.meaning}.",
        show_default=False,
        rich_help_panel=argument.heading or None,
    )
    return inspect.Parameter(
        argument.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if argument.required else default,
        annotation=Annotated[kind | None, option],
    )


def _placeholder(parameter: Parameter) -> str | None:
    match parameter:
        case Switch():
            return None
        case Verbatim():
            return parameter.form
        case Choice():
            return "|".join(parameter.choices)
        case File():
            return "FILE"
        case CountOrAuto():
            return "N|auto"
    return parameter.unit or ("N" if parameter.whole else "NUMBER")
