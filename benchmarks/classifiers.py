"""Switching simulation and classifiers on one core, beside their peers: python -m benchmarks.classifiers"""

from functools import partial

import jax
import numpy as np

import mcbench
from benchmarks import classifier_peers as peers
from benchmarks.timing import keep_to_cores, machine, print_table, seconds, side_by_side
from mcbench.classifiers import mle, vbspt
from mcbench.classifiers.registry import CLASSIFIERS
from tests.experiments import CASE_A
from tests.internals import drawn_data

TRACKS = 1000
POSITIONS = TRACKS * CASE_A.frames


def draw():
    data = drawn_data(CASE_A, TRACKS)

    def finished(batch):
        jax.block_until_ready(batch.block)
        return batch

    return list(data.map(finished))


def measures(positions):
    batches = draw()
    variances = np.array([[3.3, 1.8], [2, 0.5]])

    def ours(name, segment):
        method = CLASSIFIERS[name].with_options(segment=segment, lags=3)
        call = (mle.measure, segment, *variances) if name == "mle" else (method.measure, method.measured_window)
        return lambda: [batch.run(*call).block_until_ready() for batch in batches]

    pairs = {"Simulation": (draw, partial(peers.simulate, CASE_A, TRACKS))}
    for name in ("msd", "confinement", "gyration", "mle"):
        for segment in (7, 51):
            pairs[f"`{name}`, segment {segment}"] = (
                ours(name, segment),
                partial(getattr(peers, name), positions, segment),
            )
    rows = []
    jax.clear_caches()
    for name, runs in pairs.items():
        (rate, first), (base, _) = side_by_side({run: (run, POSITIONS) for run in runs}).values()
        rows.append((name, f"{rate / 1e6:.0f}", f"{base / 1e6:.1f}", f"{rate / base:.1f}", f"{first:.1f}"))
    print_table(("10⁶ positions", "M positions/s", "NumPy", "Ratio", "Compilation (s)"), *rows)


def hidden_markov_models(tracks, positions):
    """Both stop at the same gain in log-likelihood for each step of data. hmmlearn is run once: it takes a while."""
    truth, labels = tracks.truth["true_state"].reshape(TRACKS, -1)[:, :-1].ravel(), {}

    def ours():
        labels["`vbspt`"] = mcbench.classify(tracks, "vbspt", device="cpu").table["state"].dropna().to_numpy()

    def theirs():
        labels["hmmlearn"] = peers.hmmlearn_labels(positions, vbspt.TOLERANCE)

    cold, warm, base = seconds(ours), seconds(ours), seconds(theirs)
    cases = ("`vbspt`", ", with compilation", cold), ("`vbspt`", "", warm), ("hmmlearn", "", base)
    rows = [
        (n + how, f"{time:.1f}", f"{base / time:.1f}", f"{np.mean(labels[n] == truth):.1%}") for n, how, time in cases
    ]
    print_table(("Fit and label 10⁶ positions, float64", "Seconds", "× hmmlearn", "Right"), *rows)


if __name__ == "__main__":
    keep_to_cores(1)
    print(f"One core of {machine()}\n")
    tracks = mcbench.simulate(CASE_A, TRACKS, device="cpu")
    positions = tracks.positions.reshape(TRACKS, -1, 2)
    measures(positions)
    hidden_markov_models(tracks, positions)
