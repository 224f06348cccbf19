"""Cores, memory and compilations of a sweep, each case in a new process: python -m benchmarks.scaling"""

import json
import logging
import resource
import statistics
import sys
from functools import partial

import mcbench
from benchmarks.timing import in_new_process, keep_to_cores, machine, print_table, seconds

BASE = {"methods": "mle2", "experiment": {"frames": 21, "blinking": 0.3}}
CASE_A = {"diffusion": [0.06, 0.015], "lifetime": 0.3, "sigma": 0.04, "dt": 0.04, "frames": 1000}
LARGE = {"methods": "msd,confinement,gyration,mle", "experiment": CASE_A, "tracks": 100_000, "replicates": 1}


def x_axis(points):
    return {"sweep": {"x": {"from": 0.01, "to": 100, "points": points, "scale": "log"}}}


def measure(spec, cores, repeats):
    keep_to_cores(cores)
    messages = []
    logger = logging.getLogger("jax._src.dispatch")
    logger.setLevel(logging.DEBUG)
    logger.addFilter(lambda record: messages.append(record.getMessage()))
    run = partial(mcbench.sweep, spec, device="cpu")
    times = [seconds(run) for _ in range(1 + repeats)]
    return {
        "seconds": statistics.median(times[1:] or times),
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "compilations": sum("Finished XLA compilation" in message for message in messages),
    }


def case(spec, cores=2, repeats=0):
    return in_new_process("benchmarks.scaling", json.dumps([BASE | spec, cores, repeats]))


def main():
    print(machine(), end="\n\n")
    spec = x_axis(25) | {"tracks": 1_000_000}
    ratios = sorted(case(spec, 1, 3)["seconds"] / case(spec, 2, 3)["seconds"] for _ in range(3))
    print(f"Two cores give {ratios[1]:.2f} times one (three pairs: {ratios[0]:.2f} to {ratios[-1]:.2f}).\n")
    every = {"methods": "mle1,mle2,olsf,cve,bound"} | x_axis(3)
    cases = {
        "Five methods, 3 cells of 10⁶ tracks": every | {"tracks": 10**6},
        "Five methods, 3 cells of 10⁷ tracks": every | {"tracks": 10**7},
        "`mle2`, 10 cells of 10⁴ tracks": x_axis(10),
        "`mle2`, 1,000 cells of 10⁴ tracks": x_axis(1000),
        "`mle2`, `frames` from 5 to 50": {"experiment": {"x": 1}, "sweep": {"frames": list(range(5, 51))}},
        "Four windowed classifiers, one data set of 10⁸ positions": LARGE,
        "`switching`, one data set of 10⁷ positions": LARGE | {"methods": "switching", "tracks": 10_000},
    }
    found = {name: case(spec) for name, spec in cases.items()}
    rows = [(n, f"{f['seconds']:.1f}", f"{f['megabytes']:.0f}", f["compilations"]) for n, f in found.items()]
    print_table(("Sweep on two cores", "Seconds, with compilation", "Peak memory (MB)", "Compilations"), *rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*json.loads(sys.argv[1]))))
    else:
        main()
