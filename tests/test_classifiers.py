import itertools
from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import mcbench
from mcbench import Experiment, Undetermined
from mcbench.classifiers import confinement, gyration, mle, msd, vbspt
from mcbench.core.registry import CLASSIFIERS
from mcbench.engine.devices import choose_device
from mcbench.engine.ragged import GivenTracks
from mcbench.likelihood.hmm import forward_backward
from mcbench.numerics import histogram, runs, windows
from tests import oracles
from tests.test_likelihood import one_track

A = Experiment(diffusion=(0.06, 0.015), lifetime=0.3, sigma=0.04, dt=0.04, frames=1000)
CLEAN = replace(A, sigma=0, frames=101)
THREE = replace(CLEAN, diffusion=(1, 0.1, 0.01), lifetime=0.6)
MEASURES = {module.__name__.split(".")[-1]: jax.jit(module.measure) for module in (gyration, confinement, msd, mle)}


@pytest.mark.parametrize(("dtype", "rows", "tolerance"), [("float32", 1000, 1e-5), ("float64", 20, 1e-9)])
@given(seed=st.integers(0, 2**32), segment=st.integers(2, 25), lags=st.integers(1, 5))
def test_each_measure_equals_a_plain_loop_for_a_track_1_mm_from_the_origin(dtype, rows, tolerance, seed, segment, lags):
    rng = np.random.default_rng(seed)
    gaps = rng.geometric(0.7, rng.integers(rows // 2, rows + 1)).astype(float)
    # In units of 50 nm, with a drift that carries the track far from where it starts.
    positions = 20_000 + np.cumsum(rng.normal(0.3, 1, (len(gaps) + 1, 2)), axis=0)
    steps = np.diff(positions, axis=0)
    expected = oracles.window_measures(positions, np.r_[0, gaps.cumsum()], segment, lags)
    variances, growth = np.array([[2, 1, 0.1], [1.5, 0.5, 0]], dtype)
    densities = stats.norm.logpdf(steps[..., None], 0, np.sqrt(variances + growth * (gaps[:, None, None] - 1))).sum(1)
    with jax.enable_x64():
        block = one_track(steps, gaps, 0, rows, dtype)
        valid = np.asarray(windows.complete(block, np.int32(segment)))[: len(gaps), 0]
        rest = {"msd": [(0,) * min(lags, segment - 1)]}
        found = {n: np.asarray(MEASURES[n](block, segment, *rest.get(n, [])))[: len(gaps), 0] for n in expected}
        ratios = np.asarray(MEASURES["mle"](block, segment, variances, growth))[: len(gaps), :, 0]
    for name, values in expected.items():
        np.testing.assert_array_equal(valid, ~np.isnan(values))
        np.testing.assert_allclose(found[name][valid], values[valid], rtol=10 * tolerance, atol=30 * tolerance)
    sums = [densities[start : start + segment - 1].sum(axis=0) for start in range(valid.sum())]
    sums = np.reshape(sums, (-1, 3))
    np.testing.assert_allclose(ratios[valid], sums[:, 1:] - sums[:, :1], rtol=tolerance, atol=10 * tolerance)


def test_histogram_quantiles_match_sorting():
    values = np.random.default_rng(0).standard_t(2, 200_000).astype("float32") * 30 + 5
    counts = np.asarray(histogram.count(values, np.arange(len(values)) % 2 == 0))
    shares = np.linspace(0.01, 0.99, 15)
    below = np.mean(values[::2, None] < histogram.quantiles(counts, shares), axis=0)
    np.testing.assert_allclose(below, shares, atol=5e-4)


def test_forward_backward_equals_all_paths_enumerated():
    rng = np.random.default_rng(0)
    logs, start, transition = 5 * rng.normal(size=(10, 3, 1)), rng.random(3), rng.random((3, 3))
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    weights = (
        start[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(1) * np.exp(logs[range(6), paths, 0].sum(1))
    )
    marks = np.eye(3)[paths]
    with jax.enable_x64():
        found = jax.jit(forward_backward)(logs, np.arange(10)[:, None] < 6, start, transition)
        found = jax.tree.map(lambda array: np.asarray(array)[..., 0], found)
    np.testing.assert_allclose(found.log_evidence, np.log(weights.sum()))
    np.testing.assert_allclose(found.states, np.pad(np.average(marks, 0, weights), ((0, 4), (0, 0))))
    pairs = np.einsum("pti,ptj->pij", marks[:, :-1], marks[:, 1:])
    np.testing.assert_allclose(found.transitions, np.average(pairs, 0, weights))


def given_data(experiment, tracks):
    return GivenTracks(mcbench.simulate(experiment, tracks), choose_device("cpu")).data


@pytest.mark.parametrize("states", [2, 3])
def test_the_bound_of_vbspt_never_falls(states):
    data = given_data(replace(A, frames=101, blinking=0.2), 100)
    prior = vbspt.Belief.prior(states, vbspt.typical_diffusion(data))
    belief, bounds = prior._replace(rate=prior.rate * np.arange(1, states + 1)), []
    for _ in range(60):
        belief, bound = vbspt.update(data, prior, belief)
        bounds.append(bound)
    accelerated = vbspt.optimise(data, states).history
    assert min(np.diff(bounds).min(), np.diff(accelerated).min()) > -1e-8
    assert accelerated[-1] > bounds[-1] - 0.01 > bounds[0] + 10


def test_the_bound_of_vbspt_is_the_exact_evidence_for_one_state():
    data = given_data(CLEAN, 20)
    count, squares = data.census.steps, 2 * data.census.steps * data.census.mean_square
    shape, rate = 5, 20 * vbspt.typical_diffusion(data)
    evidence = special.gammaln(shape + count) - special.gammaln(shape) + shape * np.log(rate)
    evidence -= (shape + count) * np.log(rate + squares) + count * np.log(np.pi)
    assert vbspt.optimise(data, 1).history[-1] == pytest.approx(evidence, abs=1e-7)


@pytest.mark.parametrize(
    "experiment", [replace(CLEAN, diffusion=0.06, lifetime=None), CLEAN, replace(THREE, diffusion=(10, 0.02, 0.001))]
)
def test_vbspt_finds_how_many_states_there_are(experiment):
    found = mcbench.classify(mcbench.simulate(experiment, 200), "vbspt", "auto")
    np.testing.assert_allclose(found.states["diffusion"], experiment.diffusions, rtol=0.06)
    assert len(found.evidence) == len(experiment.diffusions) + 1


@pytest.mark.parametrize(("dims", "blinking", "exposure"), [(1, 0, 0), (2, 0.3, 0.04), (3, 0, 0)])
def test_the_cdf_fit_recovers_populations(dims, blinking, exposure):
    experiment = Experiment(diffusion=(0.5, 0.05), fraction=(0.3, 0.7), sigma=0.03, dt=0.04, frames=21)
    tracks = mcbench.simulate(replace(experiment, dims=dims, blinking=blinking, exposure=exposure), 60_000)
    found = mcbench.fit_cdf(tracks)
    np.testing.assert_allclose(found.states[["diffusion", "occupancy"]].T, [[0.5, 0.05], [0.3, 0.7]], rtol=0.03)
    assert found.states["sigma"][1] == pytest.approx(0.03, rel=0.05)
    assert found.table["residual"].abs().max() < 0.002 < 0.03 < mcbench.fit_cdf(tracks, 1).table["residual"].abs().max()


def test_short_runs_take_the_state_of_a_long_neighbour():
    tracks = ["-1001110000100-", "-0101-----------"[:15], "100011011100001"]
    labels = np.array([[-1 if mark == "-" else int(mark) for mark in track] for track in tracks], np.int8).T
    found = ["".join("-01"[label + 1] for label in track) for track in np.asarray(runs.enforce_duration(labels, 3)).T]
    assert found == ["-1111110000000-", tracks[1], "000000011100000"]


def test_lifetimes_of_the_true_states_allow_for_short_tracks():
    experiment = replace(THREE, lifetime=(0.1, 0.3, 0.9), frames=5)
    states = mcbench.simulate(experiment, 100_000).truth["true_state"].reshape(-1, 5)
    counts = np.bincount((3 * states[:, :-1] + states[:, 1:]).ravel()).reshape(3, 3)
    exits = counts.sum(axis=1) - counts.diagonal()
    assert (np.abs(0.04 * runs.lifetimes(counts) / experiment.lifetime - 1) < 4.5 / np.sqrt(exits)).all()
    assert np.isnan(runs.lifetimes(np.array([[9.0, 0], [0, 5]]))).all()


@pytest.mark.parametrize("name", [name for name, method in CLASSIFIERS.items() if not method.is_limit])
class TestEveryClassifier:
    def test_given_tracks_score_as_in_a_sweep_whatever_their_units(self, name):
        experiment = replace(THREE, sigma=0.005, blinking=0.05, shortest=80)
        spec = {"methods": name, "experiment": experiment, "tracks": 300, "replicates": 1}
        (row,) = mcbench.sweep(spec).table.itertuples()
        tracks = mcbench.simulate(experiment, 300)
        found = mcbench.classify(replace(tracks, positions=1000 * tracks.positions + 1e6), name, 3)
        labelled = found.table.dropna(subset="state")
        assert np.mean(labelled["state"] == labelled["true_state"]) == pytest.approx(row.correctness, abs=0.004)
        assert len(labelled) / (len(tracks.frame) - 300) == pytest.approx(row.labelled)
        assert found.states["diffusion"][0] == pytest.approx(1e6, rel=0.2)
        assert row.correctness > 0.65

    def test_one_population_gets_a_statement_and_no_labels(self, name):
        with pytest.raises(Undetermined, match=r"one (population|state)"):
            mcbench.classify(mcbench.simulate(replace(CLEAN, diffusion=0.06, lifetime=None), 300), name)


def test_state_images_count_each_position_in_its_pixel(tmp_path):
    from mcbench.plots.images import count_pixels

    table = mcbench.simulate(replace(CLEAN, field=3), 50).table
    counts = count_pixels(table, "true_state", 0.03)
    assert counts[["state_0", "state_1"]].sum().tolist() == np.bincount(table["true_state"]).tolist()
    mean = np.average(counts["column"] + 0.5, weights=counts["state_1"]) * 0.03
    assert mean == pytest.approx(table.query("true_state == 1")["x_um"].mean(), abs=1e-3)
    assert [path.name for path in mcbench.state_images(table, tmp_path / "a", column="true_state")] == [
        "a.png",
        "a.pdf",
    ]
    with pytest.raises(mcbench.InputError, match="exists"):
        mcbench.state_images(table, tmp_path / "a", column="true_state")
