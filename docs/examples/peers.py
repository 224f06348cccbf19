"""Other packages as methods. They need `pip install trackpy hmmlearn`."""

import numpy as np
import pandas as pd


def trackpy_msd(positions, frames, dt):
    """A line through the first four points of trackpy's MSD."""
    import trackpy

    track = pd.DataFrame({"x": positions[:, 0], "y": positions[:, 1], "frame": frames})
    msd = trackpy.motion.msd(track, mpp=1, fps=1 / dt, max_lagtime=4).dropna(subset="msd")
    return np.polyfit(msd["lagt"], msd["msd"], 1)[0] / 4 if len(msd) > 1 else np.nan


def hmmlearn_states(tracks, states):
    """A Gaussian hidden Markov model, fitted to the steps of all tracks."""
    from hmmlearn.hmm import GaussianHMM

    paths = [np.diff(path, axis=0) for path in np.split(tracks.positions, tracks.starts[1:])]
    scale = np.concatenate(paths).std()
    model = GaussianHMM(states, "diag", n_iter=50, tol=0.1, init_params="st", random_state=0)
    model.means_ = np.zeros((states, tracks.dims))
    model.covars_ = np.outer(np.geomspace(2, 0.5, states), np.ones(tracks.dims))
    model.fit(np.concatenate(paths) / scale, tracks.lengths - 1)
    rank = np.argsort(np.argsort(-model.covars_.trace(axis1=1, axis2=2)))
    return lambda steps: rank[model.predict(steps / scale)]
