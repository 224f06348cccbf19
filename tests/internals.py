"""Helpers that reach inside the package, so that a change there is met in one place. The benchmarks use some too."""

from collections import Counter
from functools import partial

import jax
import numpy as np

import mcbench
from mcbench.core.blocks import Block, padded_length
from mcbench.core.registry import CLASSIFIERS, ESTIMATORS, METHODS
from mcbench.engine import datasets, programs
from mcbench.engine.devices import choose_device
from mcbench.engine.layout import _BATCH_ELEMENTS, Layout
from mcbench.engine.programs import estimate_program
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.likelihood import frames, smoother
from mcbench.sweeps import runners, strands
from tests import oracles

PER_TRACK = [name for name, method in ESTIMATORS.items() if not method.has_fit]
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
    """Steps [track, step, dim] and lags [track, step] as the engine's batches, with the blocks in use."""
    for start in range(0, len(steps), layout.batch):
        part = slice(start, start + layout.batch)
        missing = [(0, layout.batch - len(steps[part])), (0, layout.rows - lags.shape[1]), (0, 0)]
        arrays = (np.pad(array[part], missing[: array.ndim]).astype(layout.dtype) for array in (steps, lags))
        blocks = (np.moveaxis(a.reshape(layout.blocks, layout.width, *a.shape[1:]), 1, -1) for a in arrays)
        yield layout.used(len(steps[part])), Block(*blocks, np.full(layout.blocks, blur, layout.dtype))


def apply_method(name, steps, lags, blur=0.0, dtype="float64", rows=None):
    """D and σ² from the program that sweeps compile."""
    layout = Layout.holding(len(steps), rows or padded_length(lags.shape[1]), steps.shape[2], dtype, "cpu")
    program = estimate_program(layout, METHODS[name])
    found = [program(*batch)[0] for batch in to_batches(steps, lags, blur, layout)]
    return [np.concatenate([np.ravel(part[i]) for part in found])[: len(steps)].astype(float) for i in (0, 1)]


def one_track(steps, lags, blur, rows=None, dtype=float):
    """A padded block that holds this track alone."""
    missing = (rows or padded_length(len(lags))) - len(lags)
    arrays = np.pad(steps, ((0, missing), (0, 0)))[..., None], np.pad(lags, (0, missing))[:, None], blur
    return Block(*(np.asarray(array, dtype) for array in arrays))


def given_data(experiment, tracks):
    """Simulated tracks as the data set that a method is fitted to."""
    return GivenTracks(mcbench.simulate(experiment, tracks), choose_device("cpu")).data


def lower(program, *arguments):
    """Lower a program for CUDA, and return the shapes of its results."""
    with jax.enable_x64(program.wide):
        exported = jax.export.export(program.compiled, platforms=["cuda"])(*arguments)
        assert exported.platforms == ("cuda",)
        return jax.eval_shape(program.compiled, *arguments)


@partial(jax.jit, static_argnames="history")
def _smooth(block, chain, history):
    framed, reach = frames.by_frame(block, 20), smoother.Reach(99.0, 99.0)
    found = smoother.state_probabilities(framed, chain, reach, history)
    return smoother.log_likelihood(framed, chain, reach, history), frames.by_step((found, block.lags))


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
    """Each program that a sweep runs on the CPU is also built for a GPU, and lowered for the same arguments."""
    lowered = set()

    def lowering(build):
        def program(shape, *key):
            if (twin := build(shape._replace(platform="gpu"), *key)) in lowered:
                return build(shape, *key)
            lowered.add(twin)
            return lambda *arguments: (lower(twin, *arguments), build(shape, *key)(*arguments))[1]

        return program

    for name in ("data_program", "function_program", "trial_program"):
        monkeypatch.setattr(programs, name, lowering(getattr(programs, name)))
    return lowered


def use_gpu_form(monkeypatch):
    """Run the programs that a GPU would get, on the CPU."""
    holding = Layout.holding
    monkeypatch.setattr(Layout, "holding", lambda *shape: holding(*shape[:-1], "gpu"))


def set_batch_elements(monkeypatch, elements):
    """Group the blocks of tracks into batches of another size."""
    monkeypatch.setitem(_BATCH_ELEMENTS, "cpu", elements)


def keep_no_data_set(monkeypatch):
    """Draw a data set again for every pass over it."""
    monkeypatch.setattr(datasets, "KEPT_BYTES", 0)


def count_work(monkeypatch):
    """Count the tracks that each estimator meets and the data sets that each classifier fits, in one thread."""
    counts, run_task, fit = Counter(), strands.run_task, Variant.fit

    def counted(task, place):
        strand, first = task
        for method in strand.methods:
            counts[method.name] += sum(batch.size for batch in strand.batches(first)) * len(strand.cells)
        return run_task(task, place)

    monkeypatch.setattr(strands, "run_task", counted)
    monkeypatch.setattr(Variant, "fit", lambda self, *rest: counts.update([self.method.name]) or fit(self, *rest))
    monkeypatch.setattr(runners, "thread_count", lambda device: 1)
    return counts
