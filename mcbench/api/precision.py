"""`precision`: how well each estimator finds D at one setting, and which to use."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mcbench.api.sweep import sweep
from mcbench.config.arguments import PRECISION
from mcbench.config.experiment import Experiment
from mcbench.core.methods import MOST_ABSTENTION, Fitting
from mcbench.engine.devices import Progress
from mcbench.estimators.registry import ESTIMATORS
from mcbench.io.results import SHAKY, Results, is_shaky
from mcbench.plugins.lookup import Methods, find_methods
from mcbench.sweeps.spec import Spec

_FEWEST_ANSWERS = 100


@dataclass(frozen=True, eq=False)
class Precision:
    """What `precision` found.

    Attributes:
        table: A row for each estimator and for the bound: `bias`, `rsd`, `rmse` and the other metrics of a sweep, as
            shares of the true D, each with its Monte Carlo error as `_mcse`.
        recommended: The estimator to use, or None if none can be ranked.
        reason: Why, in words.
        run: What a sweep's run.json holds.
    """

    table: pd.DataFrame
    recommended: str | None
    reason: str
    run: dict[str, Any]


def precision(
    experiment: Experiment,
    method: Methods | None = None,
    tracks: int = 100_000,
    seed: int = 0,
    *,
    device: str = "auto",
    progress: Progress | None = None,
) -> Precision:
    """Simulate the experiment, and recommend the estimator with the lowest rmse on the tracks that all answered.

    Args:
        experiment: How the molecules move and how they are filmed.
        method: Names, `file.py:function` or functions. By default, the estimators that fit each track by itself,
            without those of a motion that the experiment lacks.
        tracks: The number of tracks to simulate.
        seed: Of the random numbers.
        device: `auto`, `cpu` or `gpu`.
        progress: A function that is told the tracks done and the tracks in all.

    Returns:
        Each estimator's errors, and the one to use.
    """
    tracks, seed = PRECISION.parse("tracks", tracks), PRECISION.parse("seed", seed)
    alone = (each for each in ESTIMATORS.values() if each.fitting is Fitting.NEVER)
    usual = [each for each in alone if set(each.quantities) <= set(experiment.quantities)]
    chosen = usual if method is None else find_methods(method, ESTIMATORS)
    limits = [name for name, each in ESTIMATORS.items() if each.is_limit and experiment.is_plain]
    names = [each.name for each in chosen if not each.is_limit]

    by_name = ESTIMATORS | {each.name: each for each in chosen}

    def score(names: list[str]) -> Results:
        methods = [by_name[name] for name in names]
        coverage = any(each.has_intervals for each in methods)
        spec = Spec(methods=methods, experiment=experiment, tracks=tracks, seed=seed, coverage=coverage)
        return sweep(spec, device=device, progress=progress)

    results = score(names + limits)
    table = results.table.loc[:, "method":]
    estimators = table[table["method"].isin(names) & (table["failed"] < 1)]
    if estimators.empty:
        why = f"Tracks are too short: {', '.join(f'{n} needs {by_name[n].min_steps} steps' for n in names)}."
        why = " ".join(filter(None, table.get("note", ()))) or why
        return Precision(table, None, why if names else "No estimator was asked for.", results.run)
    ranked = estimators[estimators["failed"] <= estimators["failed"].min() + MOST_ABSTENTION]
    passed_over = [name for name in names if name not in set(ranked["method"])]
    if passed_over:
        # Otherwise the others would be ranked only on the long tracks that these could answer.
        ranked = score(list(ranked["method"])).table
    if (1 - ranked["failed"].min()) * results.run["spec"]["tracks"] < _FEWEST_ANSWERS:
        return Precision(table, None, f"Ranking needs {_FEWEST_ANSWERS} fitted tracks. Simulate more.", results.run)
    best, *others = ranked.sort_values("rmse_common").itertuples()
    reason = _explain(experiment, best, by_name[best.method].summary, others[:1], passed_over)
    if shaky := ", ".join(table["method"][is_shaky(table)]):
        reason += f" For {shaky} a few tracks make up much of the rmse: {SHAKY}"
    return Precision(table, best.method, reason, results.run)


def _explain(experiment: Experiment, best: Any, summary: str, runners_up: list[Any], passed_over: list[str]) -> str:
    states = zip(experiment.sigmas, experiment.diffusions, strict=True)
    xs = " and ".join(f"{sigma**2 / (diffusion * experiment.interval):.3g}" for sigma, diffusion in states)
    where = f"At x = {xs}" if len(experiment.diffusions) == 1 else f"Over all the states together, at x = {xs},"
    parts = [
        f"{best.method} {summary}. {where} its D for one track "
        f"is off by {best.rmse_common:.1%} (rmse), with a bias of {best.bias:+.1%}."
    ]
    for second in runners_up:
        if second.rmse_common - best.rmse_common > 2 * math.hypot(best.rmse_common_mcse, second.rmse_common_mcse):
            parts.append(f"That is the lowest on the same tracks; next is {second.method} at {second.rmse_common:.1%}.")
        else:
            parts.append(f"{second.method}, at {second.rmse_common:.1%}, is as good within the Monte Carlo error.")
    if passed_over:
        parts.append(f"Not ranked, for leaving more tracks unanswered: {', '.join(passed_over)}.")
    if abs(best.bias) > 0.1 + 2 * best.bias_mcse:
        parts.append("Averaging over tracks does not remove the bias.")
    if best.failed >= 0.01:
        parts.append(f"{best.failed:.0%} of the tracks are too short to fit, or failed.")
    if best.rmse_common >= 1:
        parts.append("The error is as large as D itself: use longer tracks, a longer dt or a smaller sigma.")
    if experiment.sigma and experiment.error >= 1:
        parts.append(f"sigma was read as {experiment.error:g} µm; for nanometres write {experiment.error:g}nm.")
    return " ".join(parts)
