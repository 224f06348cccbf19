"""`score`: an outside tool's answers on simulated tracks, by the metrics of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mcbench.api.read import read
from mcbench.config.parameters import Parameter, as_tuple
from mcbench.core.errors import InputError
from mcbench.core.fitting import UNLABELLED
from mcbench.core.tracks import Tracks
from mcbench.io.readers.answers import ROLES, read_answers
from mcbench.io.readers.spots import Spots, listed, parse_columns
from mcbench.scoring.judging import judge_estimates, judge_labels

_STATES = Parameter("states", "The answers' number for each state, fastest first", -1e9, 1e9, whole=True, several=True)

Table: TypeAlias = str | PathLike[str] | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Scored:
    """`table` has a row for each table of answers. `answered` and `missing` count tracks, or steps for states."""

    table: pd.DataFrame


def score(
    truth: Table | Tracks,
    *answers: Table,
    columns: str | Mapping[str, str | int] | None = None,
    states: str | Sequence[int] | None = None,
) -> Scored:
    """Judge answers against the tracks that `simulate` made. Later answers are also compared with the first.

    A table has `track` and `diffusion` (µm²/s), or `track`, `frame` and the `state` of the step that leaves that
    frame. `columns` gives them other names, and `states` the tool's numbers for the states, fastest first.
    """
    tracks = truth if isinstance(truth, Tracks) else read(truth)
    if not tracks.truth.keys() >= {"true_state", "true_diffusion"}:
        raise InputError("The truth lacks true_state or true_diffusion. Give the file from `mcbench simulate` first.")
    if not answers:
        raise InputError("Give at least one table of answers after the truth.")
    tracks, roles = tracks.select(np.flatnonzero(tracks.lengths)), parse_columns(columns, ROLES)
    numbers = None if states is None else as_tuple(_STATES.parse(states))
    names = [str(each) if isinstance(each, str | Path) else f"answers {n}" for n, each in enumerate(answers, 1)]
    found: dict[str, list[np.ndarray]] = {}
    for name, source in zip(names, answers, strict=True):
        try:
            given = read_answers(source, roles)
            kind = "state" if "state" in given.values else "diffusion"
            values = _labels(tracks, given, numbers) if kind == "state" else _estimates(tracks, given)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        found.setdefault(kind, []).append(values)
    if len(found) > 1:
        raise InputError("Some answers give D and others give states, whose metrics differ. Score them apart.")
    judge = judge_labels if "state" in found else judge_estimates
    return Scored(pd.concat([pd.Series(names, name="method"), pd.DataFrame(judge(tracks, *found.values()))], axis=1))


def _estimates(tracks: Tracks, given: Spots) -> np.ndarray:
    return _placed(pd.DataFrame({"track": tracks.labels}), given, "diffusion")


def _labels(tracks: Tracks, given: Spots, numbers: tuple[int, ...] | None) -> np.ndarray:
    values = _placed(pd.DataFrame({"track": tracks.labels[tracks.owners], "frame": tracks.frame}), given, "state")
    count = int(tracks.truth["true_state"].max()) + 1
    if count < 2:
        raise InputError("The truth has only one state. Simulate with a diffusion for each of two or more.")
    if numbers is not None and not len(numbers) == len(set(numbers)) >= count:
        raise InputError(f"--states must give a different number for each of the {count} states, fastest first.")
    labels = pd.Index(np.array(numbers or range(count), float)).get_indexer(values)
    if (strange := values[(labels < 0) & ~np.isnan(values) & (values != UNLABELLED)]).size:
        example = ",".join(map(str, range(1, count + 1)))
        raise InputError(
            f"It has the state {strange[0]:g}, where {listed(numbers or range(count))} are expected, fastest first. "
            f"Give the tool's own numbers in that order, as in --states {example}."
        )
    return labels


def _placed(keys: pd.DataFrame, given: Spots, role: str) -> np.ndarray:
    """The answer for each row of the keys; NaN if there is none. An answer that fits no row is refused."""
    ids = given.track if given.names is None else np.where(given.track < 0, "", given.names[given.track])
    keys = keys if given.names is None else keys.astype({"track": str})
    table = pd.DataFrame({"track": ids, **given.values})
    table = table[(given.track >= 0) | table[role].notna()].drop_duplicates()

    def first(rows: Any) -> str:
        return ", ".join(f"{name} {table[name][rows].iloc[0]}".removesuffix(".0") for name in keys)

    if (repeated := table.duplicated([*keys])).any():
        raise InputError(f"It has two different answers for {first(repeated)}. Keep one.")
    places = pd.MultiIndex.from_frame(keys).get_indexer(pd.MultiIndex.from_frame(table[[*keys]]))
    if (strange := (places < 0) & table[role].notna()).any():
        raise InputError(
            f"It has {strange.sum():,} answer(s) that fit nothing in the truth, the first for {first(strange)}. "
            "Keep the truth's own track and frame numbers, which count from 0, and leave dark frames out."
        )
    values = np.full(len(keys), np.nan)
    values[places[places >= 0]] = table[role][places >= 0]
    return values
