"""The programs that a GPU would get: they lower for CUDA, and give the CPU's numbers when the CPU runs them."""

import numpy as np
import pytest

import mcbench
from mcbench.classifiers.switching import programs as smoothing
from mcbench.core.blocks import Block
from mcbench.core.registry import CLASSIFIERS, ESTIMATORS
from mcbench.engine import drawing, layout, programs
from mcbench.engine.batches import Batch
from mcbench.estimators import common, goodness
from mcbench.likelihood.smoother import Chain, Reach
from mcbench.scoring import scores, summing
from mcbench.simulation.noise import source_keys
from mcbench.simulation.setting import Setting
from tests.internals import PER_TRACK, lower, lower_each_program, use_gpu_form

pytestmark = pytest.mark.slow


def test_the_gpu_form_of_the_programs_gives_the_cpu_result(monkeypatch):
    spec = mcbench.Spec(methods=PER_TRACK, experiment={"frames": 50, "blinking": 0.3, "x": 1}, tracks=1500)
    expected = mcbench.sweep(spec, device="cpu").table
    use_gpu_form(monkeypatch)
    found = mcbench.sweep(spec, device="cpu").table
    for metric in ("bias", "rsd", "failed"):
        np.testing.assert_allclose(found[metric], expected[metric], atol=1e-4)


def test_the_programs_for_given_tracks_lower_for_cuda():
    shape = layout.Layout.of_lanes(10**5, 320, 2, "gpu")
    rows, used = np.zeros((shape.blocks, shape.rows, shape.width)), np.int32(1)
    block = Block(np.stack([rows, rows], axis=2), rows, np.zeros(shape.blocks))
    chain, reach = Chain(*np.ones((3, 2, 1)), np.ones((2, 2, 1)), *np.ones((2, 2, 1))), Reach(1.0, 1.0)
    lower(programs.function_program(shape, common._statistics), used, block, np.ones(2))
    lower(programs.function_program(shape, goodness._statistics), used, block, np.ones(2), used)
    lanes, parameters = block._replace(lost=rows), smoothing.Parameters(chain, reach, (None, None), (None,))
    lower(programs.function_program(shape, smoothing.gradients(2, True)), used, lanes, chain, reach)
    lower(programs.function_program(shape, smoothing.probabilities), used, lanes, parameters)


@pytest.mark.parametrize(("steps", "dtype"), [(20, "float32"), (100, "float64")])
def test_every_program_lowers_for_cuda(steps, dtype):
    shape = layout.Layout.holding(10**6, steps, 2, dtype, "gpu")
    used, one = Batch(shape, 0, 0, 0, 1).used, np.ones((), dtype)
    setting = Setting.of(mcbench.Experiment(steps=steps)).for_device()
    tracks = np.zeros((shape.blocks, shape.width), np.uint32)
    walk = lower(programs.walk_program(shape, 0), used, tracks, source_keys(0, 0), setting)
    lower(drawing.path_program(shape._replace(precision="float64")), used, walk, one, one)
    block, _ = lower(programs.observe_program(shape), used, walk, one, one)
    outcomes = tuple(
        lower(programs.trial_program(shape, method), used, walk, one) for method in map(ESTIMATORS.get, PER_TRACK)
    )
    for sums, other in ((scores.block_sums, outcomes[1].status), (scores.pair_sums, outcomes[1])):
        left = np.zeros(shape.blocks, np.int32)
        lower(summing.sums_program(shape._replace(precision="float64"), sums), used, (outcomes[0], other, left))
    for method in map(ESTIMATORS.get, PER_TRACK):
        if not method.is_limit:
            lower(programs.estimate_program(shape, method, method.intervals and steps == 20), used, block)


TWO = {"diffusion": (0.1, 0.01), "sigma": 0.02, "dt": 0.04, "frames": 21, "blinking": 0.2}


FITTED = [
    (list(CLASSIFIERS), {"lifetime": 0.3, "min_duration": 2}, "correctness"),
    (["mle"], {"stripes": (0.6, 0.12), "substeps": 3}, "correctness"),
    (["pooled", "population"], {"fraction": (0.5, 0.5)}, "rmse"),
]


@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_programs_of_fitted_methods_lower_for_cuda(methods, states, metric, monkeypatch):
    lowered = lower_each_program(monkeypatch)
    found = mcbench.sweep({"methods": methods, "experiment": TWO | states, "tracks": 1500, "replicates": 1}).table
    assert len(lowered) > 4 and found[metric].notna().all()


@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_gpu_form_of_fitted_methods_gives_the_cpu_result(methods, states, metric, monkeypatch):
    spec = mcbench.Spec(methods=methods, experiment=TWO | states, tracks=1500, replicates=1)
    expected = mcbench.sweep(spec, device="cpu").table
    use_gpu_form(monkeypatch)
    np.testing.assert_allclose(mcbench.sweep(spec, device="cpu").table[metric], expected[metric], atol=3e-3)
