"""`score`: an outside tool's answers on simulated tracks, by the metrics of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mcbench.api.read import read
from mcbench.config.arguments import SCORE
from mcbench.core.errors import InputError
from mcbench.core.methods import UNLABELLED
from mcbench.core.parameter import as_tuple
from mcbench.core.tracks import Tracks
from mcbench.io.files import printable
from mcbench.io.readers.answers import ROLES, read_answers
from mcbench.io.readers.spots import Spots, listed, parse_columns
from mcbench.scoring.answers import score_estimates, score_labels

Table: TypeAlias = str | PathLike[str] | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Scored:
    """What `score` found.

    Attributes:
        table: A row for each table of answers, with the metrics of a sweep and their `_mcse`. `answered` and
            `missing` count tracks, or steps for states.
    """

    table: pd.DataFrame


def score(
    truth: Table | Tracks,
    *answers: Table,
    columns: str | Mapping[str, str | int] | None = None,
    states: str | Sequence[int] | None = None,
) -> Scored:
    """Judge an outside tool's answers against the tracks that `simulate` made.

    Args:
        truth: Those tracks, or their file.
        *answers: Tables with `track` and `diffusion` (µm²/s), or with `track`, `frame` and the `state` of the step
            that leaves that frame. Later ones are also compared with the first.
        columns: Other names for those columns, or their positions from 1.
        states: The tool's numbers for the states, fastest first. By default 0, 1, …

    Returns:
        The metrics of each table of answers.
    """
    tracks = truth if isinstance(truth, Tracks) else read(truth)
    if not tracks.truth.keys() >= {"true_state", "true_diffusion"}:
        raise InputError("The truth lacks true_state or true_diffusion. Give the file from `mcbench simulate` first.")
    if not answers:
        raise InputError("Give at least one table of answers after the truth.")
    tracks, roles = tracks.select(np.flatnonzero(tracks.lengths)), parse_columns(columns, ROLES)
    numbers = None if states is None else as_tuple(SCORE.parse("states", states))
    names = [printable(each) if isinstance(each, str | Path) else f"answers {n}" for n, each in enumerate(answers, 1)]
    by_kind: dict[str, list[np.ndarray]] = {}
    for name, source in zip(names, answers, strict=True):
        try:
            spots = read_answers(source, roles)
            kind = "state" if "state" in spots.values else "diffusion"
            values = _labels(tracks, spots, numbers) if kind == "state" else _estimates(tracks, spots)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        by_kind.setdefault(kind, []).append(values)
    if len(by_kind) > 1:
        raise InputError("Some answers give D and others give states, whose metrics differ. Score them apart.")
    judge = score_labels if "state" in by_kind else score_estimates
    return Scored(pd.concat([pd.Series(names, name="method"), pd.DataFrame(judge(tracks, *by_kind.values()))], axis=1))


def _estimates(tracks: Tracks, spots: Spots) -> np.ndarray:
    return _placed(pd.DataFrame({"track": tracks.labels}), spots, "diffusion")


def _labels(tracks: Tracks, spots: Spots, numbers: tuple[int, ...] | None) -> np.ndarray:
    values = _placed(pd.DataFrame({"track": tracks.labels[tracks.owners], "frame": tracks.frame}), spots, "state")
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


def _placed(keys: pd.DataFrame, spots: Spots, role: str) -> np.ndarray:
    """The answer for each row of the keys; NaN if there is none. An answer that fits no row is refused."""
    ids = spots.track if spots.names is None else np.where(spots.track < 0, "", spots.names[spots.track])
    keys = keys if spots.names is None else keys.astype({"track": str})
    table = pd.DataFrame({"track": ids, **spots.values})
    if table[role][spots.track < 0].notna().any():
        raise InputError("It has an answer in a row that names no track, such as a total or a mean. Remove that row.")
    table = table[spots.track >= 0].drop_duplicates()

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
