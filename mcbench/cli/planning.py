"""Commands for before an experiment."""

from typing import Any

import mcbench
from mcbench.cli import output
from mcbench.cli.flags import Flags, take, with_flags
from mcbench.config.arguments import CORRECTNESS, DESIGN, PRECISION
from mcbench.config.experiment import Experiment
from mcbench.config.parameters import EXPERIMENT
from mcbench.config.states import WAYS
from mcbench.core.errors import InputError

_USUAL_FRAMES = 250


@with_flags(PRECISION)
def precision(flags: Flags, json: bool) -> None:
    """How precise D will be at your settings, and which estimator to use."""
    experiment = Experiment(**take(flags, EXPERIMENT))
    with output.running(experiment.describe(), flags["device"]) as progress:
        result = mcbench.precision(experiment, **flags, progress=progress)
    if json:
        answer = {"rows": output.records(result.table), "recommended": result.recommended, "reason": result.reason}
        output.print_json(answer | {"experiment": experiment.parameters(), "device": result.run["device"]})
        return
    from mcbench.io.results import further_metrics

    output.print_metrics(result.table, [*output.USUAL_METRICS, *further_metrics(result.table)])
    output.print_paragraph(f"Recommended: {result.recommended or 'none'}. {result.reason}")


@with_flags(CORRECTNESS)
def correctness(flags: Flags, json: bool) -> None:
    """How often a state label will be right at your settings, and which classifier and segment to use."""
    settings, occupancy = take(flags, EXPERIMENT), flags.pop("occupancy", None)
    ways = settings.keys() & WAYS
    if occupancy is not None and ways:
        raise InputError(f"--occupancy is for unknown lifetimes, so it cannot go with --{min(ways)}. Give one of them.")
    if occupancy is None and not ways:
        raise InputError("Give --lifetime for each state. If you know only the shares of time, give --occupancy.")
    implied: Flags = {"fraction": occupancy, "frames": None if "steps" in settings else _USUAL_FRAMES}
    experiment = Experiment(**implied | settings)
    echo = experiment.describe().replace("fraction", "occupancy" if occupancy else "fraction")
    with output.running(echo, flags["device"]) as progress:
        result = mcbench.correctness(experiment, **flags, any_lifetime=occupancy is not None, progress=progress)
    output.note("{replicates} data set(s) of {tracks:,} tracks".format(**result.run["spec"]))
    if "fraction" in settings:
        output.note("--fraction means that molecules never switch. If they do, at unknown rates, give --occupancy.")
    if json:
        answer: dict[str, Any] = {"rows": output.records(result.table), "recommended": result.recommended}
        answer |= {"recommended_segment": result.segment, "reason": result.reason}
        output.print_json(answer | {"experiment": experiment.parameters(), "device": result.run["device"]})
        return
    output.print_correctness(result.table)
    choice = f"{result.recommended or 'none'}{f' with segment {result.segment}' if result.segment else ''}"
    output.print_paragraph(f"Recommended: {choice}. {result.reason}")


@with_flags(DESIGN)
def design(flags: Flags, json: bool) -> None:
    """The frames or tracks that reach a precision or a correctness, or the best frame interval."""
    settings = take(flags, EXPERIMENT)
    has_length, has_target = bool(settings.keys() & {"frames", "steps"}), bool(flags.keys() & {"rmse", "correctness"})
    find = flags.setdefault("find", ("tracks" if has_length else "frames") if has_target else "dt")
    if find == "frames" and not has_length:
        settings["frames"] = _USUAL_FRAMES
    experiment = Experiment(**settings)
    with output.running(experiment.describe(without=() if has_length else ("frames",)), flags["device"]):
        result = mcbench.design(experiment, **flags)
    if json:
        output.print_json(
            {"rows": output.records(result.table), "find": result.find, "value": result.value, "reason": result.reason}
        )
        return
    output.print_metrics(result.table, output.USUAL_METRICS, (result.find, "sigma"))
    output.print_paragraph(result.reason)


COMMANDS = precision, correctness, design
