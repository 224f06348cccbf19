"""This checkout beside an earlier commit, and its cache beside JAX's own: python -m benchmarks.regression COMMIT

Both sides use only the public commands and functions, in new processes that take turns.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import mcbench
from benchmarks.timing import machine, print_table, seconds

ROOT = Path(__file__).parent.parent
TURNS = 3
X = {"x": {"from": 0.01, "to": 100, "points": 25, "scale": "log"}}
BLINKING = {"frames": 21, "blinking": 0.3}
CASE_A = {"diffusion": (0.06, 0.015), "lifetime": 0.3, "sigma": 0.04, "dt": 0.04, "frames": 1000}
FILMED = CASE_A | {"frames": 100, "exposure": 0.02, "sigma": 0.02, "bleaching": 0.08, "blinking": 0.1}
PLAN = "--diffusion 0.06 --sigma 40nm --dt 40ms --frames 21 --blinking 0.3"
COMMANDS = {
    "`precision`": f"precision {PLAN}",
    "`estimate --no-report`, 500 tracks": "estimate tracks.csv --no-report",
    "`classify --no-report`, 500 tracks": "classify tracks.csv --no-report",
}


def warm_seconds():
    """The quickest of three calls of each job, after the one that compiles."""
    tracks = mcbench.simulate(mcbench.Experiment(**FILMED), 40_000, device="cpu")

    def sweep(methods, experiment, tracks, **keys):
        spec = {"methods": methods, "experiment": experiment, "tracks": tracks} | keys
        return partial(mcbench.sweep, spec, device="cpu")

    jobs = {
        "Sweep of `mle2`, 20 steps": sweep("mle2", {"steps": 20}, 300_000, sweep=X),
        "Sweep of `mle2`, 200 steps": sweep("mle2", {"steps": 200}, 10_000, sweep=X),
        "Sweep of `mle1`, `cve` and `olsf`, with blinking": sweep("mle1,cve,olsf", BLINKING, 30_000, sweep=X),
        "Sweep of `cve`": sweep("cve", BLINKING, 600_000, sweep=X),
        "Sweep of 1,000 small cells": sweep("mle2", BLINKING, 1000, sweep={"x": X["x"] | {"points": 1000}}),
        "`switching` labels, true parameters": sweep("switching", CASE_A, 8000, known=True, replicates=1),
        "Case A with `gyration`, `vbspt` and `switching`": sweep(
            "gyration,vbspt,switching", CASE_A, 1000, replicates=1
        ),
        "`estimate`, 40,000 tracks": lambda: mcbench.estimate(tracks, report=False, device="cpu").summary,
        "`classify`, 40,000 tracks": lambda: mcbench.classify(tracks, report=False, device="cpu").summary,
    }
    return {name: min([seconds(job) for _ in range(4)][1:]) for name, job in jobs.items()}


def python(checkout, folder, *arguments, **environment):
    """What Python prints with the package of this checkout."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (checkout, ROOT)))} | environment
    line = [sys.executable, *arguments]
    return subprocess.run(line, cwd=folder, env=environment, capture_output=True, check=True).stdout


def command_seconds(sides, folder, line):
    """For each side, the first run with an empty cache, and the quickest of the runs after it."""
    runs = [
        partial(python, checkout, folder, "-m", "mcbench", *line.split(), **dict.fromkeys(keys, cache), **more)
        for checkout, keys, more in sides
        for cache in [tempfile.mkdtemp(dir=folder)]
    ]
    first, *later = ([seconds(run) for run in runs] for _ in range(1 + 2 * TURNS))
    return first, [min(times) for times in zip(*later, strict=True)]


def main(commit, folder):
    earlier = folder / "earlier"
    earlier.mkdir()
    subprocess.run(["git", "archive", "-o", folder / "earlier.tar", commit, "mcbench"], cwd=ROOT, check=True)
    subprocess.run(["tar", "-xf", folder / "earlier.tar", "-C", earlier], check=True)
    print(machine(), end="\n\n")

    def jobs(checkout):
        return json.loads(python(checkout, folder, "-m", "benchmarks.regression", MCBENCH_CACHE=str(folder / "cache")))

    turns, rows = [(jobs(earlier), jobs(ROOT)) for _ in range(TURNS)], []
    for name in turns[0][0]:
        before, now = ([turn[side][name] for turn in turns] for side in (0, 1))
        spread = max(max(times) / min(times) for times in (before, now)) - 1
        rows.append((name, f"{min(before):.3f}", f"{min(now):.3f}", f"{min(now) / min(before):.2f}", f"{spread:.0%}"))
    print_table(("Job, compiled", f"{commit} (s)", "Now (s)", "Ratio", "Spread between turns"), *rows)

    mcbench.simulate(mcbench.Experiment(**FILMED), 500, out=folder / "tracks.csv")
    everything = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0", "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1"}
    sides = [(each, ["MCBENCH_CACHE"], {}) for each in (earlier, ROOT)]
    sides.append((ROOT, ["JAX_COMPILATION_CACHE_DIR"], everything | {"MCBENCH_CACHE": "off"}))
    rows = []
    for name, line in COMMANDS.items():
        first, again = command_seconds(sides, folder, line)
        rows.append((name, *(f"{time:.2f}" for time in (*first[:2], *again))))
    header = f"First run, {commit} (s)", "Now", f"Again, {commit}", "Now", "Now, with JAX's cache instead"
    print_table(("Command", *header), *rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            main(sys.argv[1], Path(scratch))
    else:
        print(json.dumps(warm_seconds()))
