"""What the benchmarks share: timing side by side, fresh processes, and the report."""

import itertools
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

ROUNDS = 7
OUT = "{out}"  # in a command line, a new folder or file

os.environ.setdefault("MCBENCH_CACHE", "off")  # compilation is measured, so none is kept unless a benchmark asks


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def side_by_side(contenders, rounds=ROUNDS):
    """For `{name: (run, items)}`, each one's median items a second, and the seconds that its first run took extra.

    The contenders take turns, so that a change in the machine's speed meets them all.
    """
    first = {name: seconds(run) for name, (run, _) in contenders.items()}
    turns = [{name: seconds(run) for name, (run, _) in contenders.items()} for _ in range(rounds)]
    warm = {name: statistics.median(turn[name] for turn in turns) for name in contenders}
    return {name: (items / warm[name], max(first[name] - warm[name], 0)) for name, (_, items) in contenders.items()}


def keep_to_cores(count):
    """Start this process again on its first `count` cores, before any library sizes its threads. Linux only."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) > count:
        os.sched_setaffinity(0, cores[:count])
        os.execv(sys.executable, sys.orig_argv)


def in_new_process(module, *arguments):
    """What `python -m module arguments` prints, read as JSON."""
    line = [sys.executable, "-m", module, *map(str, arguments)]
    return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)


def as_command(line, folder, cache):
    """Seconds, and the peak memory in MB."""
    out, start = folder / "out", time.perf_counter()
    line = [sys.executable, "-m", "mcbench", *(str(out / "run") if word == OUT else word for word in line)]
    # GNU time reports the command's own peak. A child's rusage would include this process's.
    line = ["/usr/bin/time", "-f", "%M", *line]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | {"MCBENCH_CACHE": str(cache)})
    taken = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    shutil.rmtree(out, ignore_errors=True)
    return taken, int(done.stderr.split()[-1]) // 1024


def machine():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, Python {platform.python_version()}, JAX {version('jax')}"


def print_table(header, *body, rows=()):
    """`rows` are printed as they come."""
    for row in itertools.chain([header, ["---"] * len(header)], body, rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
