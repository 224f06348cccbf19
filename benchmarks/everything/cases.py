"""What is timed. A case makes a `Job` for each size, which is a number of positions."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import mcbench
from benchmarks import classifier_peers
from benchmarks.everything import data, peers
from benchmarks.everything.data import Shape
from benchmarks.timing import OUT, seconds


class Job(NamedTuple):
    python: Callable[[], Any]
    line: list[Any]  # the same on the command line; OUT stands for a new folder
    peer: Callable[[], float] | None = None  # gives its seconds


class Case(NamedTuple):
    job: Callable[..., Job]
    peer: str = ""
    usual: int = 200_000


SHORT = {"diffusion": 0.06, "sigma": 0.04, "dt": 0.04, "frames": 21, "blinking": 0.3}
TWO = {"diffusion": "0.06,0.015", "lifetime": 0.3, "sigma": 0.04, "dt": 0.04, "frames": 250}
GAPLESS = Shape(99, states=2, blinking=0)


def flags(settings):
    return [text for name, value in settings.items() for text in (f"--{name}", value)]


def saved(shape, rows, folder, write=data.write_csv, seed=0):
    path = folder / f"{write.__name__}-{'-'.join(map(str, shape))}-{rows}-{seed}"
    if not path.exists():
        write(shape.draw(rows, seed), path)
    return path


def quickest(run):
    first = seconds(run)
    return first if first > 1 else min(first, seconds(run), seconds(run))


@cache
def peer_seconds(prepare, shape, rows, most=10**9):
    """A slow peer is timed on `most` positions, and scaled up."""
    prepare(shape.draw(500))()
    return quickest(prepare(shape.draw(min(rows, most)))) * max(rows / most, 1)


def estimating(method, prepare, peer, shape=Shape(), most=10**9):  # noqa: B008
    def job(rows, folder):
        line = [
            "estimate",
            saved(shape, rows, folder),
            "--method",
            method,
            "--no-intervals",
            "--no-report",
            "--out",
            OUT,
        ]
        python = partial(mcbench.estimate, shape.draw(rows), method, intervals=False)
        return Job(python, line, partial(peer_seconds, prepare, shape, rows, most))

    return Case(job, peer)


def classifying(method, prepare, peer, shape, most=10**9):
    def job(rows, folder):
        line = ["classify", saved(shape, rows, folder), "--method", method, "--states", shape.states, "--no-report"]
        python = partial(mcbench.classify, shape.draw(rows), method, shape.states)
        return Job(python, [*line, "--out", OUT], partial(peer_seconds, prepare, shape, rows, most))

    return Case(job, peer)


def switching(shape):
    return classifying("switching", peers.hmmlearn(shape.states), "hmmlearn", shape, 20_000)


def reading(write, read, peer, usual=200_000):
    def job(rows, folder):
        path = saved(Shape(), rows, folder, write)
        return Job(partial(mcbench.read, path), ["inspect", path], partial(quickest, partial(read, path)))

    return Case(job, peer, usual)


def reporting(verb, shape):
    def job(rows, folder):
        path = saved(shape, rows, folder)
        return Job(partial(getattr(mcbench, verb), path, out=folder / verb, overwrite=True), [verb, path, "--out", OUT])

    return Case(job, usual=65_000)


def precision(rows, _):
    def peer():
        rivals = (peers.yardstick, 10**9), (peers.pylake("cve"), 20_000), (peers.pylake("ols"), 5000)
        return sum(peer_seconds(prepare, Shape(14, blinking=0.3), 15 * (rows // 20), most) for prepare, most in rivals)

    python = partial(mcbench.precision, mcbench.Experiment(**SHORT), tracks=rows // 20)
    return Job(python, ["precision", *flags(SHORT), "--tracks", rows // 20], peer)


def correctness(rows, _):
    """Four data sets. The peers fit and label each once; NumPy's windows are left out, in their favour."""
    python = partial(mcbench.correctness, mcbench.Experiment(**TWO), tracks=rows // 250, replicates=4)
    line = ["correctness", *flags(TWO), "--tracks", rows // 250, "--replicates", 4]
    return Job(python, line, lambda: 4 * peer_seconds(peers.hmmlearn(2), GAPLESS, rows, 50_000))


def sweep(rows, folder):
    path = folder / "spec.toml"
    path.write_text('methods = ["mle2"]\n[experiment]\nsteps = 7\ndims = 3\n[sweep]\nx = [0.01, 0.1, 1, 10, 100]')
    line = ["sweep", path, "--tracks", rows // 8, "--no-figures", "--out", OUT]
    return Job(
        partial(mcbench.sweep, path, tracks=rows // 8),
        line,
        lambda: 5 * peer_seconds(peers.yardstick, Shape(7, 3), rows),
    )


def plot(rows, folder):
    """Here the size is the number of cells."""
    axes = {"x": np.geomspace(0.01, 100, round(rows**0.5)), "blinking": np.linspace(0, 0.5, round(rows**0.5))}
    run = folder / f"plot-{rows}"
    mcbench.sweep({"methods": "mle1,cve", "experiment": {"steps": 5}, "sweep": axes, "tracks": 200}, run, figures=False)
    return Job(partial(mcbench.plot, run, metric="rmse"), ["plot", run, "--metric", "rmse"])


def simulate(rows, _):
    experiment, tracks = mcbench.Experiment(**TWO), rows // 250

    def peer():
        positions, states = classifier_peers.simulate(experiment, tracks)
        return positions.transpose(2, 0, 1).astype(float, order="C"), states.T.ravel()

    line = ["simulate", *flags(TWO), "--tracks", tracks, "--out", OUT]
    return Job(partial(mcbench.simulate, experiment, tracks), line, partial(quickest, peer))


def design(rows, _):
    """The size sets the target, and so the frames that are needed."""
    settings, target = (
        {name: SHORT[name] for name in ("diffusion", "sigma", "dt")},
        round(0.3 * (200_000 / rows) ** 0.2, 2),
    )
    python = partial(mcbench.design, mcbench.Experiment(**settings, frames=250), rmse=target, method="mle2")
    return Job(python, ["design", *flags(settings), "--rmse", target, "--method", "mle2"])


def reproduce(rows, folder):
    tracks = max(rows // 20, 100)
    python = partial(mcbench.reproduce, "shuang", tracks=tracks, out=folder / "papers", overwrite=True)
    return Job(python, ["reproduce", "shuang", "--tracks", tracks, "--out", OUT])


def compare(rows, folder):
    """Twelve cells."""
    files = [saved(Shape(), rows // 12, folder, seed=seed) for seed in range(12)]
    pd.DataFrame({"file": files, "condition": [*"ab"] * 6, "day": [*"123"] * 4}).to_csv(folder / f"{rows}.csv")
    return Job(partial(mcbench.compare, folder / f"{rows}.csv"), ["compare", folder / f"{rows}.csv", "--out", OUT])


def score(rows, folder):
    files = [saved(Shape(), rows, folder, write) for write in (data.write_truth, data.write_answers)]
    return Job(partial(mcbench.score, *files), ["score", *files], partial(quickest, partial(peers.score, *files)))


def pandas_table(read, keys=("track", "frame"), **options):
    return lambda path: peers.in_order(read(path, **options), keys)


SPOT = ["TRACK_ID", "FRAME", "POSITION_X", "POSITION_Y", "POSITION_T"]
SHAPES = {"3-D": Shape(dims=3), "7 steps": Shape(7), "5,000 steps": Shape(5000)}
SHAPES |= {"heavy-tailed lengths": Shape("heavy"), "five very long tracks": Shape("long")}
STATES = {"3-D": Shape(dims=3, states=2), "3 states": Shape(states=3), "4 states": Shape(states=4)}
STATES |= {name: shape._replace(states=2) for name, shape in list(SHAPES.items())[2:]}

CASES = {
    "precision": Case(precision, "Numba, Pylake", 2_000_000),
    "correctness": Case(correctness, "hmmlearn", 100_000),
    "design": Case(design),
    "sweep, 7 steps in 3-D": Case(sweep, "Numba", 1_000_000),
    "plot": Case(plot, usual=400),
    "simulate": Case(simulate, "NumPy", 1_000_000),
    "reproduce shuang": Case(reproduce, usual=100_000),
    "estimate, with report": reporting("estimate", Shape()),
    "classify, with report": reporting("classify", Shape(states=2)),
    "compare": Case(compare, usual=120_000),
    "score": Case(score, "pandas"),
    "mle1": estimating("mle1", peers.mean_square, "NumPy"),
    "cve": estimating("cve", peers.pylake("cve"), "Pylake", most=20_000),
    "olsf": estimating("olsf", peers.pylake("ols"), "Pylake", most=5000),
    "pooled": estimating("pooled", peers.pooled, "NumPy", most=200_000),
    "population": estimating("population", peers.population, "NumPy", most=200_000),
    "mle2": estimating("mle2", peers.yardstick, "Numba"),
    **{f"mle2, {name}": estimating("mle2", peers.yardstick, "Numba", shape) for name, shape in SHAPES.items()},
    **{
        name: classifying(name, peers.windowed(name), "NumPy", GAPLESS)
        for name in ("msd", "confinement", "gyration", "mle")
    },
    "vbspt": classifying("vbspt", peers.hmmlearn(2), "hmmlearn", Shape(states=2), 20_000),
    "switching": switching(Shape(states=2)),
    **{f"switching, {name}": switching(shape)._replace(usual=50_000) for name, shape in STATES.items()},
    "read CSV": reading(data.write_csv, pandas_table(pd.read_csv), "pandas"),
    "read semicolons": reading(data.write_semicolons, pandas_table(pd.read_csv, sep=";", decimal=","), "pandas"),
    "read TrackMate CSV": reading(
        data.write_trackmate, pandas_table(pd.read_csv, SPOT[:2], skiprows=[1, 2, 3], usecols=SPOT), "pandas"
    ),
    "read Parquet": reading(data.write_parquet, pandas_table(pd.read_parquet), "pandas"),
    "read Excel": reading(data.write_workbook, pandas_table(pd.read_excel), "pandas", 10_000),
    "read Tracks XML": reading(
        data.write_tracks_xml, partial(peers.element_tree, tag="detection", keys="txy"), "ElementTree", 50_000
    ),
    "read model XML": reading(
        data.write_model_xml, partial(peers.element_tree, tag="Spot", keys=["ID", *SPOT[1:]]), "ElementTree", 50_000
    ),
    "read MAT": reading(data.write_matlab, peers.loadmat, "SciPy", 50_000),
}
