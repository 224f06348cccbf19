"""Helpers that reach inside the package, so that a change there is met in one place. The benchmarks use some too."""

from collections import Counter
from dataclasses import replace
from functools import partial

import jax
import numpy as np

import mcbench
from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.core.blocks import Block, padded_length
from mcbench.core.methods import EXACT_TOLERANCE, Fitting
from mcbench.core.quantities import Units
from mcbench.engine import programs, simulated_data
from mcbench.engine.backend import BACKENDS
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.devices import Place, choose_device
from mcbench.engine.labelling import fit_classifier
from mcbench.engine.layout import EXACT, Layout
from mcbench.engine.track_data import TrackData
from mcbench.estimators.registry import ESTIMATORS
from mcbench.likelihood import frames, smoother
from mcbench.scoring import estimate_sums, estimates, fits, labels
from mcbench.sweeps import runners
from tests import oracles

PER_TRACK = [name for name, method in ESTIMATORS.items() if method.fitting is Fitting.NEVER]
PLAIN_ESTIMATORS = [name for name in PER_TRACK if not ESTIMATORS[name].is_limit]
PLAIN_CLASSIFIERS = [name for name, method in CLASSIFIERS.items() if not method.is_limit]


def mle2_shortfalls(rng, length, x, blinking, blur, dims, dtype, patterns, each):
    """How far mle2 falls below the best log-likelihood, on `each` tracks for every pattern of gaps."""
    lags = rng.geometric(1 - blinking, (patterns, length)).astype(float)
    steps = [oracles.draw_steps(rng, pattern, x, blur, dims, each) for pattern in lags]
    found = apply_method("mle2", np.concatenate(steps), lags.repeat(each, axis=0), blur, dtype)
    groups = zip(steps, lags, *(values.reshape(patterns, each) for values in found), strict=True)
    return np.concatenate([oracles.likelihood_shortfall(s, n, blur, d, v) for s, n, d, v in groups])


def to_batches(steps, lags, blur, layout):
    """Steps [track, step, dim] and lags [track, step] as the engine's batches."""
    for start in range(0, len(steps), layout.batch):
        part = slice(start, start + layout.batch)
        missing = [(0, layout.batch - len(steps[part])), (0, layout.rows - lags.shape[1]), (0, 0)]
        arrays = (np.pad(array[part], missing[: array.ndim]).astype(layout.dtype) for array in (steps, lags))
        blocks = (np.moveaxis(a.reshape(layout.blocks, layout.width, *a.shape[1:]), 1, -1) for a in arrays)
        with jax.enable_x64():
            block = jax.device_put(Block(*blocks, np.full(layout.blocks, blur, layout.dtype)))
        yield DeviceBatch(layout, len(steps[part]), Units(1.0, 1.0), block)


def estimated(name, steps, lags, blur=0.0, dtype="float64"):
    """Each quantity from an estimator's kernel, with frames as the unit of time."""
    layout = Layout.holding(*steps.shape, dtype, BACKENDS["cpu"])
    batches = to_batches(steps, lags, blur, layout)
    method = ESTIMATORS[name].with_options(tolerance=EXACT_TOLERANCE) if dtype == EXACT else ESTIMATORS[name]
    parts = [jax.tree.map(each.by_track, method.apply(each, None).estimate.values) for each in batches]
    return jax.tree.map(lambda *arrays: np.concatenate(arrays).astype(float), *parts)


def apply_method(name, steps, lags, blur=0.0, dtype="float64"):
    """D and, if the estimator gives it, σ²."""
    values = estimated(name, steps, lags, blur, dtype)
    return values["diffusion"], values.get("sigma", np.nan) ** 2


def one_track(steps, lags, blur, rows=None, dtype=float):
    """A padded block that holds this track alone."""
    missing = (rows or padded_length(len(lags))) - len(lags)
    arrays = np.pad(steps, ((0, missing), (0, 0)))[..., None], np.pad(lags, (0, missing))[:, None], blur
    return Block(*(np.asarray(array, dtype) for array in arrays))


def given_data(experiment, tracks):
    """Simulated tracks as the data set that a method is fitted to."""
    return TrackData(mcbench.simulate(experiment, tracks), choose_device("cpu"))


def drawn_data(experiment, tracks, known=False, device="cpu"):
    """The data set that a sweep draws."""
    return simulated_data.SimulatedData(experiment, tracks, 0, 0, "float32", Place.whole(choose_device(device)), known)


def lower(program, *arguments):
    """Lower a program for CUDA, and return the shapes of its results."""
    with jax.enable_x64(program.wide):
        exported = jax.export.export(program.jitted, platforms=["cuda"])(*arguments)
        assert exported.platforms == ("cuda",)
        return jax.eval_shape(program.jitted, *arguments)


@partial(jax.jit, static_argnames="history")
def _smooth(block, chain, history):
    framed, reach = frames.by_frame(block, 20), smoother.Reach(99.0, 99.0)
    found = smoother.state_probabilities(framed, chain, reach, history)
    return smoother.log_likelihood(framed, chain, reach, history), frames.by_step((found, block.spans))


def smoothed(case, history):
    """Log-likelihood and each step's state probabilities, through the block with a row for each frame."""
    steps, lags, blur, chain, variances = case
    pad = [(0, 10 - len(lags))]
    ends = None if variances is None else np.pad(np.c_[variances[:-1], variances[1:]], [*pad, (0, 0)])[..., None]
    block = Block(np.pad(steps, [*pad, (0, 0)])[..., None], np.pad(lags, pad)[:, None], np.array(blur), ends)

    with jax.enable_x64():
        value, found = _smooth(block, smoother.Chain(*(array[..., None] for array in chain)), history)
        return value.item(), np.asarray(found)[: len(lags), :, 0]


def lower_each_program(monkeypatch):
    """Each program that runs on the CPU is also built for a GPU, and lowered for the same arguments."""
    lowered = set()

    def lowering(build):
        def program(layout, *key):
            if (twin := build(layout._replace(backend=BACKENDS["gpu"]), *key)) in lowered:
                return build(layout, *key)
            lowered.add(twin)
            return lambda *arguments: (lower(twin, *arguments), build(layout, *key)(*arguments))[1]

        return program

    for name in ("data", "kernel", "observed", "position", "scan", "walk"):
        monkeypatch.setattr(programs, f"{name}_program", lowering(getattr(programs, f"{name}_program")))
    monkeypatch.setattr(estimate_sums, "sums_program", lowering(estimate_sums.sums_program))
    return lowered


def use_gpu_form(monkeypatch):
    """Run the programs that a GPU would get, on the CPU."""
    monkeypatch.setitem(BACKENDS, "cpu", BACKENDS["gpu"])


def set_batch_elements(monkeypatch, elements):
    """Group the blocks of tracks into batches of another size."""
    monkeypatch.setitem(BACKENDS, "cpu", replace(BACKENDS["cpu"], batch_elements=elements))


def keep_no_data_set(monkeypatch):
    """Draw a data set again for every pass over it."""
    monkeypatch.setattr(simulated_data, "STORED_BYTES", 0)


def count_work(monkeypatch):
    """Count the tracks that each estimator meets and the data sets that each classifier fits, in one thread."""
    counts, statistics = Counter(), estimates.EstimateScorer.statistics

    def counted(scorer, task, place):
        for method in {method for entry in task.entries for method in entry.methods}:
            counts[method.name] += (task.stop - task.first) * sum(map(len, task.experiments))
        return statistics(scorer, task, place)

    def fit(method, *rest):
        counts[method.name] += 1
        return fit_classifier(method, *rest)

    monkeypatch.setattr(estimates.EstimateScorer, "statistics", counted)
    for scoring in (fits, labels):
        monkeypatch.setattr(scoring, "fit_classifier", fit)
    monkeypatch.setattr(runners, "thread_count", lambda device: 1)
    return counts
