"""Compare a GPU's results with the CPU's, and measure its throughput. Run it through scripts/gpu-check."""

import argparse
import json
import os
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

import mcbench
from benchmarks.timing import print_table, seconds
from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.engine.devices import choose_device, describe_device
from tests.internals import PER_TRACK, drawn_data

BLINKING = {"frames": 21, "blinking": 0.3}
EVERYTHING = {
    **{"diffusion": [1, 0.1], "fraction": [0.5, 0.5], "dt": 0.01, "exposure": 0.01, "sigma_spread": 0.3, "dims": 3},
    **{"frames": 100, "shortest": 10, "bleaching": 0.01, "blinking": 0.3, "dark_run": 2, "max_gap": 5},
}
CASE_A = {"diffusion": [0.06, 0.015], "lifetime": 0.3, "dt": 0.04, "frames": 1000}
STRIPES = {"diffusion": [0.1, 0.01], "stripes": [0.6, 0.12], "dt": 0.04, "frames": 100, "blinking": 0.2, "substeps": 3}
LABELS = {"sweep": {"x": [0.1, 0.5]}, "tracks": 1000, "replicates": 2}
COMPARISONS = {
    "every classifier": {"methods": list(CLASSIFIERS), "experiment": CASE_A} | LABELS,
    "stripes, with gaps": {"methods": "gyration", "experiment": STRIPES, "min_duration": 2} | LABELS,
    "pooled and population": {
        "methods": "pooled,population",
        "experiment": BLINKING,
        "tracks": 5000,
        "sweep": {"x": [1]},
    },
    "21 frames, float32": {"experiment": BLINKING, "coverage": True},
    "21 frames, float64": {"experiment": BLINKING, "precision": "float64"},
    "every option of the simulator": {"experiment": EVERYTHING, "tracks": 20_000},
}
THROUGHPUTS = {
    "mle2, 20 steps": {"methods": "mle2", "experiment": {"steps": 20}},
    "mle2, 20 steps, float64": {"methods": "mle2", "experiment": {"steps": 20}, "precision": "float64"},
    "mle2, 21 frames, blinking 0.3": {"methods": "mle2", "experiment": BLINKING},
    "mle2, 200 steps": {"methods": "mle2", "experiment": {"steps": 200}},
    "cve, 20 steps": {"methods": "cve", "experiment": {"steps": 20}},
    "olsf, 20 steps": {"methods": "olsf", "experiment": {"steps": 20}},
    **{
        f"{name}, 1,000 frames": {"methods": name, "experiment": CASE_A, "known": True, "replicates": 1}
        for name in ("gyration", "vbspt", "ceiling")
    },
}


def largest_difference(spec, device):
    """Between the devices, over all cells and metrics, in Monte Carlo errors. Both see the same tracks."""
    spec = {
        "methods": PER_TRACK,
        "sweep": {"x": [0, 1, 100]},
        "tracks": 200_000,
    } | spec
    ours, theirs = (mcbench.sweep(spec, device=name) for name in (device, "cpu"))
    found, expected = ours.table[ours.metrics].to_numpy(), theirs.table[ours.metrics].to_numpy()
    if (np.isnan(found) != np.isnan(expected)).any():
        return float("inf")
    # A bound without gaps has no Monte Carlo error, and a share of 0 has none to speak of.
    errors = np.maximum(theirs.table[[f"{metric}_mcse" for metric in ours.metrics]].to_numpy(), 1e-4)
    return float(np.nanmax(np.abs(found - expected) / errors))


def given_tracks(device):
    """The same for `estimate` and `classify`, in each result's own standard errors."""
    experiment = mcbench.Experiment(**CASE_A | {"frames": 100}, sigma=0.02, bleaching=(0.1, 0.05), blinking=0.1)
    tracks, found = mcbench.simulate(experiment, 5000, device="cpu"), []
    for verb in (mcbench.estimate, mcbench.classify):
        ours, theirs = (verb(tracks, report=verb is mcbench.estimate, device=name).summary for name in (device, "cpu"))
        found += [
            np.max(np.abs(np.subtract(ours[key], theirs[key])) / theirs[f"{key}_se"]) for key in ("diffusion", "sigma")
        ]
    return float(max(found))


def throughput(spec, device):
    """Tracks a second in a whole sweep that grows until it takes over a second, and its compilation time."""
    tracks, xs = (500, [0.5]) if "known" in spec else (20_000, np.geomspace(0.01, 100, 25))
    while True:
        run = partial(mcbench.sweep, spec | {"sweep": {"x": xs}, "tracks": tracks}, device=device)
        first, warm = seconds(run), seconds(run)
        yield {"tracks_per_s": round(len(xs) * tracks / warm), "compile_s": round(max(first - warm, 0), 1)}
        if warm > 1:
            return
        tracks = int(tracks * min(60, 2 / warm))


def labelling(device):
    """Tracks of 1,000 frames a second, on one batch that is already on the device."""
    data = drawn_data(mcbench.Experiment(**CASE_A, x=0.67), 1000 if device == "cpu" else 60_000, True, device)
    switching = CLASSIFIERS["switching"]
    parameters = switching.fit(data, 2).parameters

    def run():
        return list(data.map(lambda batch: switching.label(batch, parameters).block_until_ready()))

    first, warm = seconds(run), min(seconds(run) for _ in range(3))
    return {"tracks_per_s": round(data.census.tracks / warm), "compile_s": round(first - warm, 1)}


def main():
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("--device", default="gpu", help="cpu rehearses the check without a card")
    parser.add_argument("--out", type=Path, default=Path(os.environ.get("OUT", "runs")), help="folder for the report")
    options = parser.parse_args()
    try:
        name = describe_device(choose_device(options.device))
    except mcbench.InputError as error:
        parser.error(str(error))

    differences = {case: largest_difference(spec, options.device) for case, spec in COMPARISONS.items()}
    differences["given tracks"] = given_tracks(options.device)
    print_table((f"{name} against the CPU", "Monte Carlo errors"), *((c, f"{d:.3f}") for c, d in differences.items()))
    speeds = {}
    for case, spec in THROUGHPUTS.items():
        sizes = list(throughput(spec, options.device))
        speeds[case] = sizes[-1] | {"compile_s": max(size["compile_s"] for size in sizes)}
    speeds["switching, labelling alone"] = labelling(options.device)
    print_table((name, "Tracks/s", "Compilation (s)"), *((case, *speed.values()) for case, speed in speeds.items()))

    agrees = max(differences.values()) < 1
    report = {"device": name, "jax": version("jax"), "agrees": agrees, "differences": differences, "speeds": speeds}
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / f"gpu-check-{time.strftime('%Y%m%d-%H%M%S')}.json"
    path.write_text(json.dumps(report, indent=1) + "\n")
    print(f"The devices {'agree' if agrees else 'DISAGREE'}. Written to {path}")
    sys.exit(not agrees)


if __name__ == "__main__":
    main()
