"""Vectorised NumPy for gapless two-state tracks [track, frame, axis], and hmmlearn's model."""

import numpy as np


def simulate(experiment, tracks):
    """In float32, which is the faster for NumPy too."""
    rng, frames = np.random.default_rng(0), experiment.frames
    to_slow = experiment.states.transition(experiment.dt)[:, 1].astype("float32")
    chances, states = rng.random((frames, tracks), "float32"), np.empty((frames, tracks), np.int8)
    states[0] = chances[0] < experiment.states.start[1]
    for frame in range(1, frames):
        states[frame] = chances[frame] < to_slow[states[frame - 1]]
    sizes = np.sqrt(2 * experiment.dt * np.array(experiment.diffusions, "float32"))
    kicks, errors = rng.standard_normal((2, frames, 2, tracks), "float32")
    return (kicks * sizes[states][:, None]).cumsum(axis=0) + np.float32(experiment.sigma) * errors, states


def _window_means(values, terms):
    totals = np.zeros((len(values), values.shape[1] + 1, *values.shape[2:]))
    np.cumsum(values, axis=1, out=totals[:, 1:])
    return (totals[:, terms:] - totals[:, :-terms]) / terms


def _squares(vectors):
    return np.einsum("tfa,tfa->tf", vectors, vectors)


def gyration(positions, segment):
    return _window_means(_squares(positions), segment) - _squares(_window_means(positions, segment))


def confinement(positions, segment):
    count, middle = positions.shape[1] - segment + 1, (segment - 1) // 2
    distances = squares = 0
    for offset in set(range(segment)) - {middle}:
        square = _squares(positions[:, offset : offset + count] - positions[:, middle : middle + count])
        distances, squares = distances + np.sqrt(square), squares + square
    return squares / segment - (distances / segment) ** 2


def msd(positions, segment):
    """Without gaps the middle of three points has no weight in the slope."""
    first, third = (_window_means(_squares(positions[:, m:] - positions[:, :-m]), segment - m) for m in (1, 3))
    return (third - first) / 2


def mle(positions, segment):
    return _window_means(_squares(np.diff(positions, axis=1)), segment - 1)


def hmmlearn_labels(positions, tolerance):
    """A spherical Gaussian HMM on steps in nm, with means held at zero and a start as good as vbspt's."""
    from hmmlearn.hmm import GaussianHMM

    steps, lengths = 1000 * np.diff(positions, axis=1).reshape(-1, 2), [positions.shape[1] - 1] * len(positions)
    options = {"implementation": "scaling", "means_prior": 0, "means_weight": 1e12, "init_params": ""}
    model = GaussianHMM(2, "spherical", n_iter=1000, tol=tolerance * len(steps), **options)
    model.startprob_, model.transmat_ = np.array([0.5, 0.5]), np.array([[0.9, 0.1], [0.1, 0.9]])
    model.means_, model.covars_ = np.zeros((2, 2)), steps.var() * np.array([1.5, 0.5])
    return model.fit(steps, lengths).predict_proba(steps, lengths).argmax(axis=1)
