"""The exceptions for input that cannot be used, and for data that give no answer."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

JOB_THREAD = "mcbench job"
"""How the names of threads start whose work is of no use after an interruption."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class MethodError(InputError):
    """A user's own method raised an exception, or gave an answer of the wrong form."""


class Undetermined(Exception):
    """The data cannot support an answer. The message says why, in words for the user."""

    summary: dict[str, Any] | None = None  # from `classify`, what summary.json holds


def require_known(name: object, known: Collection[str], what: str) -> str:
    """`name` in lower case if it is one of `known`; otherwise an error that lists them."""
    text = str(name).strip().lower()
    if text in known:
        return text
    close = get_close_matches(text, known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(known)}.")
