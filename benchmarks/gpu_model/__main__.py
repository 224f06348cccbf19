"""What an H100 would make of each program and job, by a model: python -m benchmarks.gpu_model

It needs no card, but Python 3.12 or later and `pip install -e ".[cuda]"`. Nothing that it prints is measured.
"""

import argparse
import json
import os
import re
from collections import Counter
from functools import partial
from unittest.mock import patch

os.environ["JAX_PLATFORMS"] = "cpu"

import jax

import mcbench
from benchmarks.gpu_model import card
from benchmarks.timing import print_table
from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.engine import compiling
from mcbench.engine.backend import BACKENDS
from mcbench.engine.compiling import Program
from mcbench.engine.drawing import ObservedWalk, TrackRange
from mcbench.engine.layout import Layout
from mcbench.estimators.registry import ESTIMATORS
from mcbench.numerics.schedule import following
from tests.experiments import CASE_A
from tests.internals import drawn_data

PAPER_TRACKS = 1000
UNKNOWN_TURNS = 10


def calls_of(job, computed=False):
    """How often the job calls each program with each shape. Unless it is `computed`, programs return only shapes."""
    calls, call = Counter(), Program.__call__

    def record(program, *arguments):
        with jax.enable_x64(program.wide):
            leaves, structure = jax.tree.flatten(jax.eval_shape(lambda *each: each, *arguments))
            calls[program, structure, tuple(leaves)] += 1
            return call(program, *arguments) if computed else jax.eval_shape(program.jitted, *arguments)

    # The CPU computes by its own schedule, and what was traced with that is then forgotten.
    schedule = BACKENDS["cpu" if computed else "gpu"].schedule
    with (
        patch.object(Program, "__call__", record),
        patch.object(compiling, "following", lambda _: following(schedule)),
        patch.dict(BACKENDS, cpu=BACKENDS["gpu"]),
    ):
        job()
    jax.clear_caches()
    return calls


def batch_of(experiment, tracks=10**9):
    layout = Layout.of(experiment, tracks, "float32", BACKENDS["gpu"])
    return TrackRange(layout, 0, 0, 0, min(tracks, layout.batch))


def unrecorded(job):
    """The shapes that a job returns."""
    results = []
    calls_of(lambda: results.append(job()))
    return results[0]


def drawing(steps):
    experiment = mcbench.Experiment(steps=steps, x=1)
    tracks = batch_of(experiment)
    return calls_of(partial(tracks.walk, experiment)), tracks.size, "tracks"


def estimating(name, steps):
    experiment = mcbench.Experiment(steps=steps, x=1)
    tracks = batch_of(experiment)
    batch = ObservedWalk(tracks, unrecorded(partial(tracks.walk, experiment)), experiment)
    return calls_of(partial(ESTIMATORS[name].apply, batch, None)), tracks.size, "fits"


def labelling(tracks):
    switching, tracks = CLASSIFIERS["switching"], batch_of(CASE_A, tracks)
    parameters = switching.fit(drawn_data(CASE_A, 100, known=True), 2).parameters
    batch = unrecorded(partial(tracks.batch, CASE_A, 1.0, CASE_A.units))
    vars(batch)["frames"] = batch.block  # there are no gaps
    return calls_of(partial(switching.label, batch, parameters)), tracks.size * CASE_A.frames, "positions"


def cell():
    spec = {"methods": "gyration,vbspt,switching", "experiment": CASE_A, "tracks": PAPER_TRACKS, "replicates": 1}
    return calls_of(partial(mcbench.sweep, spec, threads=1), computed=True), 1, "cells"


CASES = {
    **{f"draw_{steps}": partial(drawing, steps) for steps in (20, 200)},
    **{f"mle2_{steps}": partial(estimating, "mle2", steps) for steps in (20, 200)},
    **{f"{name}_20": partial(estimating, name, 20) for name in ("mle1", "cve", "olsf", "directed")},
    "label": partial(labelling, 10**9),
    "label_paper": partial(labelling, PAPER_TRACKS),
    "cell_paper": cell,
}


def title(program):
    """The functions of mcbench that a program was built from."""
    functions = re.findall(r"'mcbench[\w.]*\.(\w+)', '(\w+(?:\.\w+)*)[^']*', \d", program.name)
    return ", ".join(dict.fromkeys(map(".".join, functions)))


def modelled(case):
    calls, items, unit = case()
    programs = []
    for (program, structure, leaves), count in calls.items():
        cost = card.cost(program, jax.tree.unflatten(structure, leaves), UNKNOWN_TURNS)
        programs.append({"program": title(program), "calls": count} | cost._asdict())
    kernels, moved, seconds = (sum(each["calls"] * each[key] for each in programs) for key in card.Cost._fields[:3])
    return {
        "kernels": kernels,
        "bytes": moved,
        "per_second": items / seconds,
        "unit": unit,
        "peak_bytes": max(each["peak_bytes"] for each in programs),
        "compile_seconds": sum(each["compile_seconds"] for each in programs),
        "programs": programs,
    }


def cells(each):
    return f"{each['kernels']:,}", *(f"{each[key] / 1e6:,.0f}" for key in ("bytes", "peak_bytes"))


def print_tables(results):
    print(f"Modelled for an H100 with JAX {jax.__version__}, in float32. Nothing here is measured on a card.\n")
    header = "Kernels", "Moved (MB)", "Peak (MB)", "Compilation (s)"
    rows = (
        (name, *cells(each), f"{each['compile_seconds']:.0f}", f"{each['per_second']:,.3g} {each['unit']}")
        for name, each in results.items()
    )
    print_table(("Case", *header, "Modelled, each second"), *rows)
    for name, result in results.items():
        rows = [
            (
                each["program"],
                each["calls"],
                *cells(each),
                f"{each['compile_seconds']:.1f}",
                f"{1e3 * each['seconds']:.2f}",
            )
            for each in result["programs"]
        ]
        if len(rows) > 1:
            print_table((f"A call in {name}", "Calls", *header, "Modelled (ms)"), *rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu_model", description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CASES, help="all of them, if none is named")
    parser.add_argument("--json", action="store_true", help="print an object by case")
    options = parser.parse_args()
    results = {name: modelled(CASES[name]) for name in options.cases or CASES}
    if options.json:
        print(json.dumps(results, indent=1))
    else:
        print_tables(results)


if __name__ == "__main__":
    main()
