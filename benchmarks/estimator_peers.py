"""Other ways to get D for each track. Steps are [track, step, axis] and lags [track, step]."""

import math

import numba
import numpy as np
from scipy import optimize

from tests import oracles

GOLDEN = (3 - math.sqrt(5)) / 2


def numba_loop(guarded):
    """The yardstick: one track at a time, 16 golden-section evaluations and a last one, with no global search.

    A raw product of pivots overflows on long tracks. The guard costs time, so only they get it.
    """

    @numba.njit(fastmath=True)
    def profile(share, steps, lags):
        inverse = x = y = quadratic = logs = 0.0
        product = 1.0
        for k in range(lags.size):
            gain = share * inverse
            pivot = 2 * (1 - share) * lags[k] + 2 * share - share * gain
            inverse = 1 / pivot
            x, y = steps[k, 0] + gain * x, steps[k, 1] + gain * y
            quadratic += (x * x + y * y) * inverse
            product *= pivot
            if guarded and k % 64 == 63:
                logs, product = logs + math.log(product), 1.0
        return lags.size * math.log(quadratic) + math.log(product) + logs, quadratic

    @numba.njit(fastmath=True)
    def fit(steps, lags):
        diffusion = np.empty(len(lags))
        for i in range(len(lags)):
            low, left, right, high = 0.0, GOLDEN, 1 - GOLDEN, 1.0
            at_left, at_right = profile(left, steps[i], lags[i])[0], profile(right, steps[i], lags[i])[0]
            for _ in range(14):
                if at_left < at_right:
                    high, right, at_right = right, left, at_left
                    left = low + GOLDEN * (high - low)
                    at_left = profile(left, steps[i], lags[i])[0]
                else:
                    low, left, at_left = left, right, at_right
                    right = high - GOLDEN * (high - low)
                    at_right = profile(right, steps[i], lags[i])[0]
            diffusion[i] = profile(left, steps[i], lags[i])[1] * (1 - left) / (2 * lags.shape[1])
        return diffusion

    return fit


def scipy_dense(steps, lags):
    """A general optimiser on the dense likelihood."""

    def cost(parameters, *track):
        return -oracles.dense_log_likelihood(*track, *parameters, 0)

    bounds = [(1e-9, None), (0, None)]
    tracks = zip(steps, lags, strict=True)
    return np.array([optimize.minimize(cost, [1, 1], track, bounds=bounds).x[0] for track in tracks])


def pylake(steps, lags, method):
    """A function that runs Pylake's estimator on each axis of tracks built beforehand."""
    from lumicks.pylake.kymotracker.kymotrack import KymoTrack
    from lumicks.pylake.simulation import simulate_diffusive_tracks

    blank = simulate_diffusive_tracks(1, 2, 1.0)[0]._kymo
    frames = np.pad(lags.cumsum(axis=1), ((0, 0), (1, 0))).astype(int)
    paths = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    tracks = [[KymoTrack(f, axis, blank, "red", 1.0) for axis in path.T] for f, path in zip(frames, paths, strict=True)]
    return lambda: np.array([np.mean([axis.estimate_diffusion(method).value for axis in track]) for track in tracks])
