"""A Gibbs sampler of the exact posterior over two states, for gapless 2-D tracks without blur."""

import numba
import numpy as np


@numba.njit(fastmath=True)
def _slow_chance(track, motion, noise, transition, start, sweeps):
    """Each state is drawn given all the others, with the true positions integrated out by a filter from each side."""
    steps = len(track) - 1
    states, total = np.random.randint(0, 2, steps), np.zeros(steps)  # noqa: NPY002 (Numba's own generator)
    later, later_variance, weights = track.copy(), np.full(steps + 1, noise), np.empty(2)
    for sweep in range(sweeps):
        for k in range(steps - 1, 0, -1):
            keep = noise / (noise + later_variance[k + 1] + motion[states[k]])
            later_variance[k] = noise * (1 - keep)
            for axis in range(2):
                later[k, axis] = track[k, axis] + keep * (later[k + 1, axis] - track[k, axis])
        x, y, variance = track[0, 0], track[0, 1], noise
        for k in range(steps):
            square = (later[k + 1, 0] - x) ** 2 + (later[k + 1, 1] - y) ** 2
            for state in range(2):
                width = variance + motion[state] + later_variance[k + 1]
                prior = transition[states[k - 1], state] if k else start[state]
                prior *= transition[state, states[k + 1]] if k + 1 < steps else 1
                weights[state] = np.log(prior / width) - square / (2 * width)
            slow = 1 / (1 + np.exp(min(weights[0] - weights[1], 50)))
            states[k] = np.random.random() < slow  # noqa: NPY002
            total[k] += slow * (sweep >= sweeps // 10)
            keep = noise / (noise + variance + motion[states[k]])
            x, y = track[k + 1, 0] + keep * (x - track[k + 1, 0]), track[k + 1, 1] + keep * (y - track[k + 1, 1])
            variance = noise * (1 - keep)
    return total / (sweeps - sweeps // 10)


@numba.njit
def _seed(seed):
    np.random.seed(seed)  # noqa: NPY002


def slow_chances(experiment, positions, sweeps):
    """[track, step], from positions [track, frame, axis]."""
    _seed(0)
    motion, states = 2 * experiment.dt * np.array(experiment.diffusions), experiment.states
    model = motion, experiment.error**2, states.transition(experiment.dt), np.array(states.start)
    return np.array([_slow_chance(track, *model, sweeps) for track in positions])
