"""`correctness`: how often each classifier's label is right at one setting, and which to use."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.api.sweep import sweep
from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.config.arguments import CORRECTNESS
from mcbench.config.experiment import Experiment
from mcbench.core.errors import InputError
from mcbench.core.methods import LEAST_LABELLED, MOST_ABSTENTION, Method
from mcbench.engine.devices import Progress
from mcbench.io.results import Results
from mcbench.plugins.lookup import Methods, find_methods
from mcbench.sweeps.spec import Spec

_SEGMENTS = (3, 4, 5, 7, 9, 11, 15, 21, 31, 51, 81)
_LIFETIME_FRAMES = (2, 6, 20, 60)


@dataclass(frozen=True, eq=False)
class Correctness:
    """What `correctness` found.

    Attributes:
        table: A row for each classifier and segment: `correctness` (the share of right labels) and the other metrics
            of a sweep, each with its `_mcse`. Over a range of lifetimes it has those rows for each `lifetime`, which
            is the shorter one, in seconds.
        recommended: The classifier to use, or None. Over a range of lifetimes, it is the one that falls least behind
            the best anywhere in the range.
        segment: The positions in its window, if it has one.
        reason: Why, in words.
        run: What a sweep's run.json holds.
    """

    table: pd.DataFrame
    recommended: str | None
    segment: int | None
    reason: str
    run: dict[str, Any]


def correctness(
    experiment: Experiment,
    method: Methods | None = None,
    segment: int | str | Iterable[int] | None = None,
    *,
    tracks: int = 1000,
    replicates: int | None = None,
    known: bool = False,
    any_lifetime: bool = False,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
    **options: Any,
) -> Correctness:
    """Simulate data sets, and recommend the classifier that is right most often.

    Args:
        experiment: How the molecules move and how they are filmed.
        method: Names, `file.py:function` or functions. By default, every classifier.
        segment: The lengths of window to try, in positions. By default, a range that suits the tracks.
        tracks: The number of tracks in one data set.
        replicates: The number of data sets. By default, small ones are repeated more often.
        known: Whether the classifiers are given the true parameters.
        any_lifetime: Whether the lifetimes run over a range. The experiment's `fraction` is then the share of time in
            each state.
        seed: Of the random numbers.
        device: `auto`, `cpu` or `gpu`.
        progress: A function that is told the tracks done and the tracks in all.
        **options: The classifiers' own, such as `lags` or `min_duration`.

    Returns:
        Each classifier's correctness, and the one to use.
    """
    tracks, options = CORRECTNESS.parse("tracks", tracks), CORRECTNESS.check_keywords(options)
    methods = list(CLASSIFIERS.values() if method is None else find_methods(method, CLASSIFIERS))
    methods += [each for each in CLASSIFIERS.values() if each.is_limit and each not in methods]
    axes: dict[str, Any] = {"rates": _rates(experiment)} if any_lifetime else {}
    if any_lifetime:
        experiment = replace(experiment, fraction=None, rates=axes["rates"][-1])
    if any("segment" in each.options for each in methods):
        sizes = (
            segment.split(",") if isinstance(segment, str) else segment if isinstance(segment, Iterable) else [segment]
        )
        axes["segment"] = _usual_segments(experiment) if segment is None else sizes
    if replicates is None and not known and not any_lifetime:
        # Small data sets scatter the most, and are cheap.
        replicates = min(max(400_000 // (tracks * (experiment.most_steps + 1)), 4), 16)
    settings: dict[str, Any] = {"tracks": tracks, "replicates": replicates, "known": known, "seed": seed}
    settings |= {"methods": methods, **options}

    results = sweep(Spec(experiment=experiment, sweep=axes, **settings), device=device, progress=progress)
    by_name = {each.name: each for each in methods}
    table = _rows(results, experiment, by_name)
    return Correctness(table, *_recommend(table, known, by_name), results.run)


def _usual_segments(experiment: Experiment) -> list[int]:
    """Up to half a typical track, and to a few lifetimes."""
    length = experiment.most_steps + 1
    positions = (length + (experiment.shortest or length)) / 2 * (1 - experiment.blinking if experiment.frames else 1)
    positions = min(positions, 1 / (float(np.mean(experiment.by_state("bleaching"))) + 1e-9))
    rates = experiment.states.rates
    stay = math.inf if rates is None else -1 / (rates.diagonal().max() * experiment.interval)
    return [size for size in _SEGMENTS if size <= max(3, min(positions / 2, 7 + 3 * stay))]


def _rates(experiment: Experiment) -> list[Any]:
    """Chains with the given shares, whose shortest lifetime is each of `_LIFETIME_FRAMES`."""
    if experiment.fraction is None or experiment.dt is None or not min(experiment.states.start) > 0:
        raise InputError("A range of lifetimes needs dt, and a share above 0 for each state.")
    shares = np.array(experiment.states.start)
    jumps = shares * (1 - np.eye(len(shares))) / (1 - shares.min())
    return [(jumps / (frames * experiment.dt)).tolist() for frames in _LIFETIME_FRAMES]


def _rows(results: Results, experiment: Experiment, methods: Mapping[str, Method]) -> pd.DataFrame:
    """A method without windows gets one row, with no segment."""
    full = results.table
    windowed = full["method"].map(lambda name: "segment" in methods[name].options)
    table = full.loc[:, "method":].copy()
    table.insert(1, "segment", full.get("segment", pd.Series(0, full.index)).where(windowed).astype("Int64"))
    if "rates" in results.axes:
        lifetimes = (float(f"{frames * experiment.interval:.12g}") for frames in _LIFETIME_FRAMES)
        table.insert(0, "lifetime", full["rates"].map(dict(zip(results.axes["rates"], lifetimes, strict=True))))
    return table.drop_duplicates([key for key in ("lifetime", "method", "segment") if key in table], ignore_index=True)


def _recommend(table: pd.DataFrame, known: bool, methods: Mapping[str, Method]) -> tuple[str | None, int | None, str]:
    silent = table[table["correctness"].isna()].groupby("note", sort=False)["method"]
    notes = " ".join(f"No answer from {', '.join(names.unique())}: {note}" for note, names in silent)
    rows = table[table["correctness"].notna() & ~table["method"].map(lambda name: methods[name].is_limit)]
    if rows.empty:
        return None, None, notes
    rows = rows[rows["labelled"] >= min(LEAST_LABELLED, rows["labelled"].max())]
    case = rows["lifetime"] if "lifetime" in rows else pd.Series(0, rows.index)
    rows = rows[rows["failed"] <= rows["failed"].groupby(case).transform("min") + MOST_ABSTENTION]
    behind = rows["correctness_common"].groupby(case).transform("max") - rows["correctness_common"]
    choices = rows.assign(behind=behind.fillna(0)).groupby(["method", "segment"], dropna=False)
    best = min((group for _, group in choices), key=lambda group: (-len(group), group["behind"].max()))
    if best["correctness_mcse"].isna().all():
        return None, None, "One track is too few to rank the methods. Give more tracks or replicates."
    useful = best["correctness"] - best["baseline"] > np.maximum(2 * best["correctness_mcse"], 0.005)
    if not useful.any():
        return None, None, f"No method beats the commoner state's share of {best['baseline'].max():.1%}. {notes}"
    if not useful.all():
        lifetimes = " or ".join(f"{lifetime:g} s" for lifetime in best["lifetime"][~useful])
        notes = f"At a lifetime of {lifetimes} the labels are no better than that. {notes}".strip()
    first = best.iloc[0]
    segment = None if pd.isna(first["segment"]) else int(first["segment"])
    parts = _explain(best, rows[rows["method"] != first["method"]], known, methods[first["method"]])
    return first["method"], segment, " ".join(filter(None, [*parts, notes]))


def _explain(best: pd.DataFrame, others: pd.DataFrame, known: bool, method: Method) -> list[str]:
    first, last = best.iloc[0], best.iloc[-1]
    parts = [f"{method.name} {method.summary}."]
    if "lifetime" in best:
        parts.append(
            f"It is right {first['correctness']:.1%} of the time if the shortest lifetime is {first['lifetime']:g} s, "
            f"and {last['correctness']:.1%} if it is {last['lifetime']:g} s. No other choice stays closer to the best."
        )
    else:
        parts.append(
            f"It is right on {first['correctness']:.1%} of the steps it labels ({first['labelled']:.0%} of all)."
        )
        for second in others.nlargest(1, "correctness_common").itertuples():
            lead = first["correctness_common"] - second.correctness_common
            clear = lead > 2 * math.hypot(first["correctness_common_mcse"], second.correctness_common_mcse)
            within = "" if clear else ", which is within the Monte Carlo error"
            parts.append(f"On the same steps it leads {second.method} by {100 * lead:.1f} points{within}.")
        if first["correctness_sd"] > 0:
            parts.append(f"Between data sets of this size that varies by {100 * first['correctness_sd']:.1f} points.")
    if last["ceiling"] > 0 and "lifetime" not in best:
        parts.append(f"No method can do better than {last['ceiling']:.1%} over all steps.")
    if best["failed"].max() > 0:
        parts.append(f"It had no answer for {best['failed'].max():.0%} of the data sets.")
    parts += [best["note"].max(), "The methods were given the true parameters." * known]
    return [*parts, f"Always answering the commoner state is right {last['baseline']:.1%} of the time."]
