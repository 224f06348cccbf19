"""`design`: the settings that reach a stated precision or correctness."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from mcbench.api.design_criterion import MOST_POSITIONS, Criterion, Row
from mcbench.config.arguments import DESIGN
from mcbench.config.experiment import Experiment
from mcbench.core.errors import InputError
from mcbench.engine.devices import choose_device, describe_device
from mcbench.io.folder import OutputFolder, new_record
from mcbench.io.summaries import with_error
from mcbench.plugins.lookup import renewed

MOST_FRAMES = 2401

_INTERVALS = 2.0 ** np.arange(-3, 3.1, 0.5)
_AS_GOOD = {"rmse": 0.02, "correctness": 0.002}


@dataclass(frozen=True, eq=False)
class Design:
    """What `design` found.

    Attributes:
        find: What was searched for: `frames`, `tracks` or `dt`.
        value: The number of frames or tracks to use, or the frame interval in seconds. None if none will do.
        reason: Why, in words.
        table: A row for every setting that was tried, with its `rmse` or `correctness` and that metric's `_mcse`.
    """

    find: str
    value: float | None
    reason: str
    table: pd.DataFrame


def design(
    experiment: Experiment,
    find: str = "frames",
    *,
    rmse: float | str | None = None,
    correctness: float | str | None = None,
    method: str | list[str] | None = None,
    tracks: int = 1000,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Design:
    """Find the `frames` or `tracks` that reach a precision or a correctness, or the best `dt` for a photon budget.

    Args:
        experiment: How the molecules move and how they are filmed.
        find: `frames`, `tracks` or `dt`. The first two need one target, and `dt` takes none.
        rmse: The error of D to reach, as a share of D. For `frames` it is one track's, and otherwise the data set's.
        correctness: The share of right labels to reach.
        method: The methods of which the best counts. By default `switching`, or `mle1` and `mle2`.
        tracks: The number of tracks in the data set.
        seed: Of the random numbers.
        out: A folder for design.csv and its plot.
        device: `auto`, `cpu` or `gpu`.
        overwrite: Whether to replace a different run in `out`.

    Returns:
        The value to use, and every setting that was tried.
    """
    find = DESIGN.parse("find", find)
    if (rmse is not None) + (correctness is not None) != (find != "dt"):
        wanted = "takes no target" if find == "dt" else "needs one target: rmse or correctness"
        raise InputError(f"Finding {find} {wanted}.")
    labels = correctness is not None or (find == "dt" and experiment.states.switches)
    if method is not None and not (labels or find == "frames"):
        raise InputError("The data set's D comes from the exact likelihood, so method does not apply.")
    target = DESIGN.parse("correctness", correctness) if labels else DESIGN.parse("rmse", rmse)
    criterion = Criterion(
        labels, method or ("switching" if labels else "mle1,mle2"), DESIGN.parse("seed", seed), device
    )
    tracks = DESIGN.parse("tracks", tracks)
    checked = criterion.spec(experiment, tracks)
    if checked.classifies != labels:
        raise InputError("correctness is for classifiers, and rmse for estimators. Choose another method.")
    criterion = replace(criterion, methods=[renewed(each, overwrite) for each in checked.methods])

    if out is None:
        return _search(experiment, find, tracks, target, criterion)
    from mcbench.plots.folders import design_figures  # Matplotlib is slow to import

    spec = {"design": find, "target": target} | checked.to_dict()
    with OutputFolder(out, new_record(spec, describe_device(choose_device(device))), overwrite).claimed() as folder:
        result = _search(experiment, find, tracks, target, criterion)
        table = result.table.assign(chosen=result.table[find] == result.value)
        folder.save({"design.csv": table}, figures=design_figures)
    return result


def _search(experiment: Experiment, find: str, tracks: int, target: float | None, criterion: Criterion) -> Design:
    if target is None:
        return _best_interval(experiment, tracks, criterion)
    if find == "frames":
        return _frames(experiment, tracks, target, criterion)
    return _tracks(experiment, target, criterion)


def _frames(experiment: Experiment, tracks: int, target: float, criterion: Criterion) -> Design:
    def measure(frames: int) -> Row:
        count = tracks if criterion.labels else max(2000, 2_000_000 // max(frames, 20))
        return criterion.best_method(replace(experiment, frames=frames, steps=None), count)

    most = min(MOST_FRAMES, max(MOST_POSITIONS // tracks, 6)) if criterion.labels else MOST_FRAMES
    least = max(3, experiment.shortest or 0)
    ladder = sorted({frames for frames in (6, 21, 61, 241, 1001) if least <= frames < most} | {max(most, least)})
    return _smallest("frames", measure, least, ladder, target, criterion)


def _tracks(experiment: Experiment, target: float, criterion: Criterion) -> Design:
    if criterion.labels:
        most = max(MOST_POSITIONS // (experiment.most_steps + 1), 10)
        ladder = [count for count in (10 * 4**power for power in range(10)) if count < most] + [most]
        return _smallest("tracks", lambda count: criterion.best_method(experiment, count), 1, ladder, target, criterion)
    one = criterion.common_error(experiment, 1)
    if math.isnan(one["rmse"]):
        return Design("tracks", None, "Tracks are too short to tell D from σ.", pd.DataFrame([{"tracks": 1} | one]))
    needed = math.ceil((one["rmse"] / target) ** 2)
    counts = sorted({max(1, round(needed * factor)) for factor in _INTERVALS})
    table = pd.DataFrame([{"tracks": count} | {key: one[key] / math.sqrt(count) for key in one} for count in counts])
    doubt = 2 * needed * one["rmse_mcse"] / one["rmse"]
    reason = (
        f"{needed:,} ± {math.ceil(doubt):,} tracks give the data set's D a standard error of {target:.3g} of itself."
    )
    return Design("tracks", needed, reason, table)


def _smallest(
    find: str, measure: Callable[[int], Row], least: int, ladder: list[int], target: float, criterion: Criterion
) -> Design:
    """Climb the ladder until the target is met, then bisect to within 2% (10% for fitted classifiers)."""
    rows: dict[int, Row] = {}
    low, high = least - 1, None
    for value in ladder:
        rows[value] = measure(value)
        if criterion.reaches(rows[value], target):
            high = value
            break
        low = value
        if criterion.labels and find == "tracks" and rows[value]["ceiling"] + 4 * rows[value]["ceiling_mcse"] < target:
            break
    while high and high - low > max(1, (0.1 if criterion.labels else 0.02) * high):
        middle = max(low + 1, round(math.sqrt(max(low, 1) * high)))
        rows[middle] = measure(middle)
        low, high = (low, middle) if criterion.reaches(rows[middle], target) else (middle, high)
    table = pd.DataFrame([{find: value} | rows[value] for value in sorted(rows)])
    last = rows[high or low]
    metric = criterion.metric
    result = f"{last['method']} has {metric} {with_error(last[metric], last[metric + '_mcse'])}"
    result = f"{last['method']} often has no answer" if math.isnan(last[metric]) else result
    result += f", and no method can pass {last['ceiling']:.3f}" if last.get("ceiling", math.nan) > 0 else ""
    lead = f"With {high:,} {find}" if high else f"The target was not reached. With {low:,} {find}"
    short = (
        f" {last['failed']:.0%} of the tracks are too short to fit."
        if last["failed"] >= 0.01 and not criterion.labels
        else ""
    )
    return Design(find, high, f"{lead}, {result}.{short}", table)


def _best_interval(experiment: Experiment, tracks: int, criterion: Criterion) -> Design:
    if not (experiment.exposure and experiment.error and experiment.diffusion):
        raise InputError(
            "A photon budget starts from diffusion, and from the sigma that you get at one dt and exposure."
        )
    measure = criterion.best_method if criterion.labels else criterion.common_error
    rows = []
    for factor in _INTERVALS.tolist():
        try:
            changed = _at_interval(experiment, factor)
        except InputError:
            continue  # past a parameter's range
        settings = {"dt": changed.dt, "exposure": changed.exposure, "sigma": changed.error, "frames": changed.frames}
        rows.append(settings | measure(changed, tracks))
    table, metric = pd.DataFrame(rows), criterion.metric
    if table.empty or table[metric].isna().all():
        return Design("dt", None, "No frame interval near this one gives an answer.", table)
    best = table.loc[table[metric].idxmax() if criterion.labels else table[metric].idxmin()]
    close = table[(table[metric] - best[metric]).abs() <= _AS_GOOD[metric] * (1 if criterion.labels else best[metric])]
    chosen = close.iloc[-1]
    reason = (
        f"At dt = {chosen['dt']:.3g} s, with σ = {1000 * chosen['sigma']:.3g} nm, {tracks:,} molecules give {metric} "
        f"{with_error(chosen[metric], chosen[metric + '_mcse'])}."
    )
    if len(close) > 1:
        reason += f" Shorter intervals, down to {close['dt'].min():.3g} s, are as good."
    if chosen["dt"] in (table["dt"].min(), table["dt"].max()):
        reason += " That is the end of the range that was tried, so the best may lie beyond it."
    return Design("dt", float(chosen["dt"]), reason, table)


def _at_interval(experiment: Experiment, factor: float) -> Experiment:
    """The same light and duty cycle: σ² falls as 1/exposure, and a molecule lasts the same time."""
    if experiment.frames is None:
        raise InputError("A photon budget needs frames.")
    losses = [-math.expm1(factor * math.log1p(-chance)) for chance in experiment.by_state("bleaching")]
    changes: dict[str, Any] = {
        "dt": float(f"{experiment.interval * factor:.12g}"),
        "sigma": [sigma / math.sqrt(factor) for sigma in experiment.sigmas],
        "bleaching": losses,
        "frames": round(experiment.frames / factor),
        "shortest": experiment.shortest and max(1, round(experiment.shortest / factor)),
        "dark_run": experiment.dark_run and max(1, experiment.dark_run / factor),
    }
    changes["exposure"] = min(experiment.exposure * factor, changes["dt"])
    return replace(experiment, x=None, **changes)
