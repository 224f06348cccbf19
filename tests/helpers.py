"""Helpers that several test modules share. They use only the public API; `internals` has those that reach inside."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcbench
from tests.experiments import FILMED_STATES, ONE_STATE, SHORT_CASE_A

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "docs/examples/my_methods.py"
HOSTILE = '=1+1<img src=x onerror="document.title=1">$\\frac{$'


def close_to(samples, expected):
    """Whether the mean of independent samples is within four standard errors of `expected`."""
    samples = np.asarray(samples, float)
    return abs(samples.mean() - expected) <= 4 * samples.std() / np.sqrt(samples.size)


def steps_of(tracks):
    """Steps [track, step, dim] of tracks that all have one length."""
    return np.diff(tracks.positions.reshape(len(tracks), -1, tracks.dims), axis=1)


def as_tracks(*paths):
    positions = np.concatenate(paths).astype(float)
    frames = np.concatenate([np.arange(len(path)) for path in paths])
    return mcbench.Tracks(np.array([len(path) for path in paths]), frames, positions, dt=1.0, exposure=0.0)


def contents(folder):
    """Each file's bytes by its name. A subfolder stands as False."""
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def strict_json(done):
    """What a command that succeeded printed, which must be JSON with no NaN or infinity."""
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout, parse_constant=pytest.fail)


def sweep_estimates(methods="mle1,mle2", experiment=None, **spec):
    return mcbench.sweep({"methods": methods, "experiment": experiment or {"frames": 21, "blinking": 0.3}, **spec})


def sweep_labels(experiment=SHORT_CASE_A, methods="gyration", **keys):
    return mcbench.sweep({"methods": methods, "experiment": experiment, "tracks": 300} | keys)


def sweep_methods(methods, experiment=ONE_STATE, **keys):
    """The table of a small sweep, indexed by method."""
    return mcbench.sweep({"methods": methods, "experiment": experiment, "tracks": 300} | keys).table.set_index("method")


def fresh_bytes(spec):
    """The table of a sweep that has no folder, as results.csv would hold it."""
    return mcbench.sweep(spec).table.to_csv(index=False, lineterminator="\n").encode()


def saved_bytes(spec, folder, **options):
    """The results.csv of a sweep into this folder."""
    mcbench.sweep(spec, folder, figures=False, **options)
    return (folder / "results.csv").read_bytes()


def numpy_cve(positions, frames, dt, exposure):
    """The covariance-based estimator, as a user would write it."""
    steps = np.diff(positions, axis=0)
    product = np.mean(steps[1:] * steps[:-1])
    diffusion = (np.mean(steps**2) / 2 + product) / (frames[-1] / len(steps) * dt)
    variance = diffusion * exposure / 3 - product
    return diffusion, np.sign(variance) * np.sqrt(abs(variance))


def by_size(steps, states):
    """A user's classifier for `TWO_STATES`."""
    return np.sum(steps**2, axis=1) < 0.008


def write_reports(folder):
    """Write the three reports, with names of files, tracks and conditions that would run as code."""
    sheet = []
    for number in range(12):
        condition, day = number % 2, number // 4
        experiment = replace(FILMED_STATES, diffusion=((0.5 + 0.1 * day) * (1 + condition), 0.02))
        rows = mcbench.simulate(experiment, 600, number).table
        path = folder / f"={number}<img src=x onerror=alert(1)>.csv"
        rows.assign(track="@" + rows["track"].astype(str)).to_csv(path, index=False)
        sheet.append({"file": path, "condition": ("wt", HOSTILE)[condition], "day": day})
    files = [row["file"] for row in sheet[:3:2]]
    mcbench.estimate(files, out=folder / "estimate", paper_filter=True)
    mcbench.classify(files, out=folder / "classify")
    return mcbench.compare(pd.DataFrame(sheet), out=folder / "compare")


def write_sheet(folder, conditions, days=3, cells=2):
    """A sheet of simulated cells, from each condition's experiment. No day differs from another."""
    lines = ["file,condition,day"]
    for seed, (condition, day, _) in enumerate(itertools.product(conditions, range(days), range(cells))):
        mcbench.simulate(conditions[condition], 600, seed, out=folder / f"cell{seed}.csv")
        lines.append(f"cell{seed}.csv,{condition},day {day}")
    (folder / "sheet.csv").write_text("\n".join(lines))
    return folder / "sheet.csv"
