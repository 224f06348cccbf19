"""The fastest other way that we know to do each job on ragged tracks. Each returns a function to time."""

import math
from xml.etree import ElementTree

import numba
import numpy as np
import pandas as pd
import scipy.io
from scipy import optimize

from benchmarks import classifier_peers
from benchmarks.estimator_peers import GOLDEN


def moves(tracks):
    """Every step, its lag, and where each track's steps start."""
    inside = np.ones(len(tracks.frame) - 1, bool)
    inside[tracks.starts[1:] - 1] = False
    steps = np.diff(tracks.positions, axis=0).compress(inside, axis=0)
    return steps, np.diff(tracks.frame)[inside].astype(float), tracks.starts - np.arange(len(tracks))


def _table(tracks, diffusion):
    return pd.DataFrame({"track": tracks.labels, "steps": tracks.lengths - 1, "diffusion": diffusion / tracks.dt})


@numba.njit(fastmath=True)
def _profile(share, steps, lags):
    inverse = x = y = z = quadratic = logs = 0.0
    product = 1.0
    for k in range(lags.size):
        gain = share * inverse
        pivot = 2 * (1 - share) * lags[k] + 2 * share - share * gain
        inverse = 1 / pivot
        x, y = steps[k, 0] + gain * x, steps[k, 1] + gain * y
        z = steps[k, 2] + gain * z if steps.shape[1] == 3 else 0.0
        quadratic += (x * x + y * y + z * z) * inverse
        product *= pivot
        if k % 64 == 63:
            logs, product = logs + math.log(product), 1.0
    return lags.size * math.log(quadratic) + math.log(product) + logs, quadratic


@numba.njit(fastmath=True)
def _golden_section(steps, lags, starts):
    diffusion = np.empty(len(starts))
    for i in range(len(starts)):
        end = starts[i + 1] if i + 1 < len(starts) else len(lags)
        mine, spans = steps[starts[i] : end], lags[starts[i] : end]
        low, left, right, high = 0.0, GOLDEN, 1 - GOLDEN, 1.0
        at_left, at_right = _profile(left, mine, spans)[0], _profile(right, mine, spans)[0]
        for _ in range(14):
            if at_left < at_right:
                high, right, at_right = right, left, at_left
                left = low + GOLDEN * (high - low)
                at_left = _profile(left, mine, spans)[0]
            else:
                low, left, at_left = left, right, at_right
                right = high - GOLDEN * (high - low)
                at_right = _profile(right, mine, spans)[0]
        diffusion[i] = _profile(left, mine, spans)[1] * (1 - left) / (steps.shape[1] * len(spans))
    return diffusion


def yardstick(tracks):
    return lambda: _table(tracks, _golden_section(*moves(tracks)))


def mean_square(tracks):
    def run():
        steps, lags, starts = moves(tracks)
        sums = np.add.reduceat(np.einsum("ij,ij->i", steps, steps) / lags, starts)
        return _table(tracks, sums / (2 * tracks.dims * (tracks.lengths - 1)))

    return run


def pylake(method):
    def prepare(tracks):
        from lumicks.pylake.kymotracker.kymotrack import KymoTrack
        from lumicks.pylake.simulation import simulate_diffusive_tracks

        blank, cuts = simulate_diffusive_tracks(1, 2, 1.0)[0]._kymo, tracks.starts[1:]
        pairs = zip(np.split(tracks.frame, cuts), np.split(tracks.positions, cuts), strict=True)
        axes = [KymoTrack(t, axis, blank, "red", 1.0) for t, path in pairs for axis in path.T if len(t) > 5]
        return lambda: [axis.estimate_diffusion(method).value for axis in axes]

    return prepare


def _terms(tracks, motion, noise):
    """The quadratic form and log-determinant [trial, track], longest track first, with no padded work."""
    steps, lags, starts = moves(tracks)
    order = np.argsort(-tracks.lengths)
    counts, starts = tracks.lengths[order] - 1, starts[order]
    shape = np.broadcast_shapes(np.shape(motion), np.shape(noise), (1, len(order)))
    motion, noise = np.broadcast_to(motion, shape), np.broadcast_to(noise, shape)
    (quadratic, determinant, inverse), residual = np.zeros((3, *shape)), np.zeros((tracks.dims, *shape))
    for k, n in enumerate(np.searchsorted(-counts, -np.arange(counts[0]))):
        gain = noise[:, :n] * inverse[:, :n]
        pivot = motion[:, :n] * lags[starts[:n] + k] + noise[:, :n] * (2 - gain)
        inverse[:, :n] = 1 / pivot
        residual[..., :n] = steps[starts[:n] + k].T[:, None] + gain * residual[..., :n]
        quadratic[:, :n] += (residual[..., :n] ** 2).sum(axis=0) * inverse[:, :n]
        determinant[:, :n] += np.log(pivot)
    return quadratic, tracks.dims * determinant, tracks.dims * counts


def _mixture(heights, rounds):
    """EM for the weights of a grid, from [track, point]."""
    weights = np.full(heights.shape[1], 1 / heights.shape[1], heights.dtype)
    for _ in range(rounds):
        weights = weights * ((1 / (heights @ weights + 1e-30)) @ heights) / len(heights)
    return weights


def pooled(tracks):
    """Ten trials of σ with D integrated out, then each track's best of two grids of D."""

    def logs(diffusion, variance):
        quadratic, determinant, _ = _terms(tracks, 2 * diffusion, variance)
        return -(quadratic + determinant) / 2

    def cost(variance, grid):
        found = logs(grid, variance)
        heights = np.exp(found - found.max(axis=0)).T
        return -(np.log(heights @ _mixture(heights, 10)) + found.max(axis=0)).sum()

    def run():
        grid = np.geomspace(1e-5, 0.1, 32)[:, None]
        variance = optimize.minimize_scalar(cost, bounds=(0, 0.01), args=(grid,), options={"maxiter": 10}).x
        near = grid[logs(grid, variance).argmax(axis=0), 0] * np.geomspace(0.75, 1.33, 32)[:, None]
        return _table(tracks, np.take_along_axis(near, logs(near, variance).argmax(axis=0)[None], 0)[0])

    return run


def population(tracks):
    """The same grid of 40 × 28 points, with 100 rounds of EM."""

    def run():
        diffusion, ratios = 1e-5 * 1.25 ** np.arange(40)[:, None, None], 1.25 ** np.arange(-30, 37)[:, None]
        quadratic, determinant, counts = _terms(tracks, 2.0, ratios)
        diagonal = np.arange(28) + np.arange(40)[::-1, None]
        logs = -(quadratic[diagonal] / diffusion + determinant[diagonal] + counts * np.log(diffusion)) / 2
        heights = np.exp((logs - logs.max(axis=(0, 1))).astype("float32").clip(-40)).reshape(1120, -1).T
        weights = _mixture(heights, 100)
        return _table(tracks, np.exp(heights @ (weights * np.log(diffusion).repeat(28)) / (heights @ weights)))

    return run


def windowed(name):
    """For gapless tracks of one length: the CDF fit, the measure, its threshold and the table."""

    def fast_share(squares):
        levels = (np.arange(200) + 0.5) / 200
        points = np.sort(squares, axis=None)[(levels * squares.size).astype(int)]

        def curve(x, share, fast, slow):
            return 1 - share * np.exp(-x / fast) - (1 - share) * np.exp(-x / slow)

        return optimize.curve_fit(curve, points, levels, (0.5, points[150], points[50]))[0][0]

    def prepare(tracks):
        def run():
            positions = tracks.positions.reshape(len(tracks), -1, 2)
            moved = (positions[:, lag:] - positions[:, :-lag] for lag in (1, 2))
            share = np.mean([fast_share(np.einsum("tfa,tfa->tf", each, each)) for each in moved])
            values, labels = getattr(classifier_peers, name)(positions, 7), np.full(positions.shape[:2], -1)
            labels[:, 3:-3] = values < np.quantile(values, 1 - share)
            return tracks.table.assign(state=labels.ravel())

        return run

    return prepare


def hmmlearn(states):
    def prepare(tracks):
        from hmmlearn.hmm import GaussianHMM

        def run():
            steps, lengths = 1000 * moves(tracks)[0], tracks.lengths - 1
            options = {"implementation": "scaling", "means_prior": 0, "means_weight": 1e12, "init_params": ""}
            model = GaussianHMM(states, "spherical", n_iter=1000, tol=2e-8 * len(steps), **options)
            model.startprob_, model.transmat_ = np.full(states, 1 / states), 0.8 * np.eye(states) + 0.2 / states
            model.means_, model.covars_ = np.zeros((states, tracks.dims)), 1.5 * steps.var() / 5.0 ** np.arange(states)
            return model.fit(steps, lengths).predict_proba(steps, lengths)

        return run

    return prepare


def in_order(table, keys=("track", "frame")):
    return table.sort_values(list(keys)).to_numpy()


def element_tree(path, tag, keys):
    return np.array([[float(element.get(key)) for key in keys] for element in ElementTree.parse(path).iter(tag)])


def loadmat(path):
    struct = scipy.io.loadmat(path)["trackedPar"].ravel()
    return np.concatenate(struct["xy"]), np.concatenate(struct["Frame"], axis=1)


def score(truth, answers):
    true = pd.read_csv(truth, usecols=["track", "true_diffusion"]).groupby("track")["true_diffusion"].mean()
    errors = pd.read_csv(answers).set_index("track")["diffusion"] / true - 1
    return errors.mean(), errors.std()
