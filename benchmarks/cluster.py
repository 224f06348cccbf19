"""Saving, killing, size and Dask workers, with a scaling model: python -m benchmarks.cluster [SCALE]

SCALE, 1 by default, shrinks every sweep. The command fails if any results.csv differs from a plain run's.
"""

import json
import os
import pickle
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import mcbench
from benchmarks.loopback import loopback_cluster
from benchmarks.timing import in_new_process, keep_to_cores, machine, print_table, seconds
from mcbench.io import checkpoints
from mcbench.scoring.estimates import EstimateScorer
from mcbench.sweeps import cluster

KILLS = 20
BASE = {"methods": "mle2", "experiment": {"frames": 21, "blinking": 0.3}}


def grid(points, tracks, **keys):
    axis = {"from": 0.01, "to": 100, "points": max(1, int(points)), "scale": "log"}
    return BASE | {"sweep": {"x": axis}, "tracks": int(tracks)} | keys


def stored(spec, **options):
    """A sweep into a new folder: its results.csv, and the number of files that it left."""
    with tempfile.TemporaryDirectory() as folder:
        mcbench.sweep(spec, folder, figures=False, device="cpu", **options)
        return Path(folder, "results.csv").read_bytes(), sum(path.is_file() for path in Path(folder).rglob("*"))


def require_same(found, expected, what):
    if found != expected:
        sys.exit(f"results.csv differs for {what}.")


def saving(spec):
    """The time that a folder adds, between runs that take turns, and the time inside the calls that save."""
    inside = []
    originals = {name: getattr(checkpoints.Checkpoints, name) for name in ("save", "tidy")}
    for name, method in originals.items():
        setattr(
            checkpoints.Checkpoints,
            name,
            lambda *a, method=method, **k: inside.append(seconds(partial(method, *a, **k))),
        )
    turns = [(seconds(partial(mcbench.sweep, spec, device="cpu")), seconds(partial(stored, spec))) for _ in range(3)]
    for name, method in originals.items():
        setattr(checkpoints.Checkpoints, name, method)
    plain, kept = map(statistics.median, zip(*turns, strict=True))
    share = sum(inside) / sum(turn[1] for turn in turns)
    header = "Sweep without a folder (s)", "With one (s)", "Difference", "Time spent writing work"
    print_table(header, (f"{plain:.2f}", f"{kept:.2f}", f"{kept / plain - 1:+.1%}", f"{share:.2%}"))


def killed(spec, duration):
    """Each run is killed at a random moment after its first task. Saving is made frequent, so some die in it."""
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(KILLS):
            line = [sys.executable, "-m", "benchmarks.cluster", json.dumps(["victim", spec, folder])]
            with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                if not process.stdout.readline():
                    sys.exit("A run ended before it could be killed.")
                time.sleep(rng.uniform(0, 0.8 * duration / KILLS))
                process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        totals = [0]
        mcbench.sweep(spec, folder, figures=False, device="cpu", progress=lambda _, total: totals.append(total))
        return Path(folder, "results.csv").read_bytes(), totals[-1]


def victim(spec, folder):
    checkpoints.SAVE_SECONDS = 0.002
    mcbench.sweep(spec, folder, figures=False, device="cpu", progress=lambda *_: print(flush=True))


def size(spec):
    start, (_, files) = time.perf_counter(), stored(spec)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())  # getrusage would count the parent's
    return f"{time.perf_counter() - start:.1f}", int(peak[1]) // 1024, files


def timed(run, started):
    """A call's seconds, and the processor seconds that this process and the scheduler spent meanwhile."""
    processes = psutil.Process(), psutil.Process(started.scheduler.pid)

    def clocks():
        return np.array([time.perf_counter(), *(sum(each.cpu_times()[:2]) for each in processes)])

    before = clocks()
    run()
    return clocks() - before


def one_or_two(spec, expected, started):
    """The sweep's seconds, and the processor seconds that it costs beyond idling and beyond a sweep of one block."""

    def run():
        require_same(stored(spec, scheduler=started.address)[0], expected, f"{len(started.workers)} Dask worker(s)")

    stored(spec | {"tracks": 200_000}, scheduler=started.address)  # to load the programs
    idle = timed(partial(time.sleep, 3), started)
    more = -timed(partial(stored, spec | {"tracks": 500}, scheduler=started.address), started)
    more += (whole := timed(run, started))
    return whole[0], more[1:] - idle[1:] * more[0] / idle[0]


def flooding(spec, started):
    held = [0]

    def look(done, total):
        if done * 100 > total * len(held):
            held.append(started.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))

    start, (_, files) = time.perf_counter(), stored(spec, scheduler=started.address, progress=look)
    header = "Cells on two workers", "Seconds", "Most tasks on the scheduler", "Files"
    print_table(header, (f"{spec['sweep']['x']['points']:,}", f"{time.perf_counter() - start:.0f}", max(held), files))


def workers(spec, expected, many):
    """Returns the client's and the scheduler's processor time for a second of a worker's."""
    cores = sorted(os.sched_getaffinity(0))
    with loopback_cluster(1, cores) as started:
        one, _ = one_or_two(spec, expected, started)
    with loopback_cluster(2, cores) as started:
        two, spent = one_or_two(spec, expected, started)
        print_table(("One Dask worker (s)", "Two (s)", "Gain"), (f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"))
        flooding(many, started)

        def kill(done, total):
            return done > 0.6 * total and started.workers[0].kill()

        require_same(stored(spec, scheduler=started.address, progress=kill)[0], expected, "a killed worker")
    print("One worker, two, and two with one killed midway give the same results.csv.\n")
    return spent / one


def task_sizes(spec):
    """Seconds of one core and bytes of result, for each task."""
    found, run_task = [], EstimateScorer.statistics

    def measured(scorer, task, place):
        start, result = time.perf_counter(), run_task(scorer, task, place)
        found.append((time.perf_counter() - start, len(pickle.dumps(result))))
        return result

    EstimateScorer.statistics = measured
    mcbench.sweep(spec, device="cpu", threads=1)
    EstimateScorer.statistics = run_task
    return map(statistics.median, zip(*found, strict=True))


def model(spec, client, scheduler):
    """Workers scale until the client or the scheduler, each a single process, is busy all the time."""
    task, result = task_sizes(spec | {"tracks": 200_000})
    limit = 1 / max(client, scheduler, 1e-4)
    print_table(
        ("Measured", "Value"),
        ("A task", f"{1e3 * task:.0f} ms, with a result of {result / 1e3:.0f} kB"),
        ("A bundle of tasks", f"about {cluster.BUNDLE_SECONDS} s"),
        ("The client's time for a second of work", f"{1e3 * client:.1f} ms"),
        ("The scheduler's time for a second of work", f"{1e3 * scheduler:.1f} ms"),
    )
    counts = (10, 100, 1000)
    rows = [(n, f"{min(n, limit):.0f}", f"{min(n, limit) * result / task / 1e6:.0f}") for n in counts]
    print_table(("Model: workers of one core", "Times one worker", "Results (MB/s)"), *rows)
    print(f"In this model the {'client' if client > scheduler else 'scheduler'} is the limit, at {limit:.0f} cores.")


def main(scale):
    keep_to_cores(2)
    print(machine(), end="\n\n")
    spec, many = grid(25, 3e6 * scale), grid(1e5 * scale, 500, methods="cve")
    stored(spec | {"tracks": 100_000}, method="mle2,cve")  # to compile
    start, (expected, _) = time.perf_counter(), stored(spec)
    duration = time.perf_counter() - start
    saving(grid(25, 1.5e6 * scale))
    found, left = killed(spec, duration)
    require_same(found, expected, f"a run killed {KILLS} times")
    print(
        f"Killed {KILLS} times, with {left / (25 * spec['tracks']):.0%} left for the last run: the same results.csv.\n"
    )
    cases = {f"25 cells, {n * scale:,.0f} tracks in all": grid(25, n * scale / 25, methods="cve") for n in (1e8, 1e9)}
    rows = [(name, *in_new_process("benchmarks.cluster", json.dumps(["size", case]))) for name, case in cases.items()]
    print_table(("Sweep of `cve` on two cores", "Seconds", "Peak memory (MB)", "Files"), *rows)
    model(spec, *workers(spec, expected, many))


if __name__ == "__main__":
    argument = json.loads(sys.argv[1]) if sys.argv[1:] else 1
    if isinstance(argument, list):
        print(json.dumps({"victim": victim, "size": size}[argument[0]](*argument[1:])))
    else:
        main(argument)
