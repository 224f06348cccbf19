"""`switching` on one core, beside dynamax, hmmlearn and ExTrack: python -m benchmarks.switching"""

import contextlib
import io
import json
import sys
import warnings

import jax
import numpy as np

import mcbench
from benchmarks import classifier_peers
from benchmarks.classifiers import CASE_A, POSITIONS, TRACKS
from benchmarks.timing import in_new_process, keep_to_cores, machine, print_table, seconds, side_by_side
from mcbench.classifiers import vbspt
from mcbench.classifiers.switching.classifier import Switching
from mcbench.engine.devices import choose_device
from mcbench.engine.track_data import TrackData
from tests.internals import drawn_data

EXTRACK_TRACKS = 50
DYNAMAX = "dynamax, autoregressive HMM"


def dynamax_models(positions):
    """Each model with its starting parameters and its data, on steps of order one."""
    from dynamax.hidden_markov_model import LinearAutoregressiveHMM, SphericalGaussianHMM

    steps = np.diff(positions, axis=1).astype("float32")
    steps = jax.numpy.asarray(steps / steps.std())
    plain, lagged = SphericalGaussianHMM(2, 2), LinearAutoregressiveHMM(2, 2, num_lags=3)
    common = {"key": jax.random.key(0), "transition_matrix": np.float32([[0.9, 0.1], [0.1, 0.9]])}
    start = {"emission_weights": np.zeros((2, 2, 6), "float32"), "emission_biases": np.zeros((2, 2), "float32")}
    start["emission_covariances"] = np.float32([1.5, 0.5])[:, None, None] * np.eye(2, dtype="float32")
    start, common["transition_matrix"] = jax.device_put((start, common["transition_matrix"]))
    return {
        "dynamax, Gaussian HMM": (plain, plain.initialize(**common), (steps,)),
        "dynamax, autoregressive HMM": (
            lagged,
            lagged.initialize(**common, **start),
            (steps, jax.vmap(lagged.compute_inputs)(steps)),
        ),
    }


def labelling(positions):
    data, switching = drawn_data(CASE_A, TRACKS, known=True), Switching()
    parameters = switching.fit(data, 2).parameters

    def ours():
        return list(data.map(lambda batch: switching.probabilities(batch, parameters).block_until_ready()))

    contenders = {"`switching`": (ours, POSITIONS)}
    for name, (model, (start, _), inputs) in dynamax_models(positions).items():
        smooth = jax.jit(
            jax.vmap(lambda *track, model=model, start=start: model.smoother(start, *track).smoothed_probs)
        )
        contenders[name] = (lambda smooth=smooth, inputs=inputs: smooth(*inputs).block_until_ready()), POSITIONS
    rates = side_by_side(contenders)
    rows = [
        (n, f"{rate / 1e6:.1f}", f"{rates['`switching`'][0] / rate:.1f}", f"{c:.1f}") for n, (rate, c) in rates.items()
    ]
    print_table(("State probabilities, float32", "M positions/s", "`switching` is faster by", "Compilation (s)"), *rows)


def fit_seconds(name, iterations):
    """One fit of 10⁶ positions in this new process, compilation included; ExTrack's is scaled up from fewer."""
    tracks = mcbench.simulate(CASE_A, TRACKS, device="cpu")
    positions = tracks.positions.reshape(TRACKS, -1, 2)
    if name == "`switching`":
        return seconds(lambda: Switching().fit(TrackData(tracks, choose_device("cpu")), 2))
    if name.startswith("`classify`"):
        classify = mcbench.classify
        return seconds(lambda: classify(tracks, device="cpu"))
    if name == "hmmlearn":
        import hmmlearn.hmm  # noqa: F401

        return seconds(lambda: classifier_peers.hmmlearn_labels(positions, vbspt.TOLERANCE))
    if name == "ExTrack":
        from extrack import tracking

        start = tracking.generate_params(
            nb_states=2, nb_dims=2, LocErr_bounds=[0.005, 0.1], D_max=1, estimated_Ds=[0.01, 0.08]
        )
        start["pBL"].vary = False
        few = {"50": positions[:EXTRACK_TRACKS].reshape(-1, 50, 2)}  # it is fastest on many short tracks
        options = {"params": start, "nb_states": 2, "frame_len": 6, "cell_dims": [], "verbose": 0}
        return seconds(lambda: tracking.param_fitting(few, CASE_A.dt, **options)) * TRACKS / EXTRACK_TRACKS
    model, start, inputs = dynamax_models(positions)[name]
    return seconds(
        lambda: jax.block_until_ready(model.fit_em(*start, *inputs, num_iters=int(iterations), verbose=False))
    )


def fitting(positions):
    """dynamax has no stopping rule. It gets the iterations that bring it within 1 of its final log-likelihood."""
    model, start, inputs = dynamax_models(positions)[DYNAMAX]
    heights = np.asarray(model.fit_em(*start, *inputs, num_iters=250, verbose=False)[1])
    iterations = 1 + np.argmax(heights > np.median(heights[-20:]) - 1)
    print(f"dynamax takes {iterations} iterations.\n")
    names = ["`switching`", "`classify`: the fit, its errors and labels", "hmmlearn", DYNAMAX, "ExTrack"]
    times = {name: in_new_process("benchmarks.switching", name, iterations) for name in names}
    rows = [(name, f"{time:.1f}", f"{time / times[names[0]]:.1f}") for name, time in times.items()]
    print_table(("Fit 10⁶ positions, with compilation", "Seconds", "Over `switching`"), *rows)


if __name__ == "__main__":
    keep_to_cores(1)
    warnings.simplefilter("ignore")
    if sys.argv[1:]:
        with contextlib.redirect_stdout(io.StringIO()):
            taken = fit_seconds(*sys.argv[1:])
        print(json.dumps(taken))
    else:
        print(f"One core of {machine()}\n")
        positions = mcbench.simulate(CASE_A, TRACKS, device="cpu").positions.reshape(TRACKS, -1, 2)
        labelling(positions)
        fitting(positions)
