"""Times every case, and prints one table. Arguments are patterns that choose among the cases, such as "mle2*".

Each case starts with an empty cache of compiled programs. One process makes the Python calls, at the usual size first;
then each command runs as a process of its own, with what that left in the cache, and once more with none.
"""

import fnmatch
import json
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks.everything.cases import CASES, quickest
from benchmarks.timing import as_command, in_new_process, machine, print_table, seconds

SIZES = {"usual": 1, "small": 0.05, "large": 10}
HEADER = "Case", "Size", "Python, first", "again", "Command, cold", "warm", "Peak (MB)", "Peer", "Its time", "Ratio"


def in_python(name, folder):
    warnings.simplefilter("ignore")
    logging.disable()
    found = {}
    for size, factor in SIZES.items():
        job = CASES[name].job(round(CASES[name].usual * factor), Path(folder))
        first, again = seconds(job.python), quickest(job.python)
        found[size] = first, again, job.peer and job.peer(), list(map(str, job.line))
    return found


def rows_of(name, folder):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["MCBENCH_CACHE"] = cache
        found = in_new_process("benchmarks.everything", "--in-python", name, folder)
        for size in sorted(SIZES, key=SIZES.get):
            first, again, peer, line = found[size]
            cold = f"{as_command(line, folder, Path(cache, 'new'))[0]:.1f}" if size == "usual" else ""
            before = set(Path(cache).rglob("*"))
            warm, memory = as_command(line, folder, cache)
            if set(Path(cache).rglob("*")) != before:  # it had something more to compile
                warm, memory = as_command(line, folder, cache)
            case, times = CASES[name], (f"{first:.2f}", f"{again:.3g}", cold, f"{warm:.1f}")
            versus = (case.peer, f"{peer:.3g}", f"{float(f'{peer / again:.2g}'):g}") if peer else ("",) * 3
            yield name, f"{round(case.usual * SIZES[size]):,}", *times, memory, *versus


if __name__ == "__main__":
    if sys.argv[1:2] == ["--in-python"]:
        print(json.dumps(in_python(*sys.argv[2:])))
    else:
        start_up = min(seconds(lambda: subprocess.run([sys.executable, "-c", "import jax"])) for _ in range(3))
        print(f"{os.cpu_count()} cores of {machine()}; importing JAX takes {start_up:.2f} s. Times are in seconds.\n")
        names = [name for name in CASES if any(fnmatch.fnmatch(name, pattern) for pattern in sys.argv[1:] or "*")]
        with tempfile.TemporaryDirectory() as scratch:
            print_table(HEADER, rows=(row for name in names for row in rows_of(name, Path(scratch))))
