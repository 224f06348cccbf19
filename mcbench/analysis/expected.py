"""How well a method does on simulated tracks like the user's, if the model holds."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcbench.analysis.displacements import sample
from mcbench.analysis.per_step import label
from mcbench.analysis.per_track import TrackFitter
from mcbench.config.experiment import Experiment
from mcbench.config.parameters import MAX_X
from mcbench.core.fitting import Fit, Model
from mcbench.core.tracks import Tracks
from mcbench.engine.drawing import simulate_tracks
from mcbench.engine.ragged import GivenTracks
from mcbench.engine.variants import Variant
from mcbench.simulation.motion import blurred_steps

_ROWS = 100_000
_MOST_TRACKS = 10_000
_LENGTHS = np.array([1, 2, 5, 10, 20, 50, 100, 1000, np.inf])  # edges of the classes, in steps


def expected_precision(
    fitter: TrackFitter, tracks: Tracks, diffusion: float, sigma: float, seed: int
) -> dict[str, Any]:
    """The errors of single tracks' D, with the tracks' own lengths and gaps: over all of them, and by length."""
    drawn = _redrawn(tracks, fitter.method.min_steps, diffusion, sigma, seed)
    fits = fitter.columns(drawn)
    errors, steps = fits["diffusion"] / diffusion - 1, fits["steps"]
    classes = np.searchsorted(_LENGTHS, steps, side="right")
    by_length = [
        {"steps": float(steps[classes == kind].mean())} | _moments(errors[classes == kind])
        for kind in np.unique(classes)
    ]
    return _moments(errors) | {"by_length": by_length}


def expected_correctness(
    given: GivenTracks, variant: Variant, fit: Fit, model: Model, seed: int
) -> tuple[float, float]:
    """The share of right labels, and its Monte Carlo error, when `fit` labels tracks that follow `model`."""
    drawn = _simulated(given, model, seed)
    labels, _ = label(GivenTracks(drawn, given.device, given), variant, fit)
    right, labelled = (np.bincount(drawn.owners, marks) for marks in (labels == drawn.truth["true_state"], labels >= 0))
    if np.count_nonzero(labelled) < 2:
        return np.nan, np.nan
    share = right.sum() / labelled.sum()
    return float(share), float(np.linalg.norm(right - share * labelled) / labelled.sum())


def _redrawn(tracks: Tracks, min_steps: int, diffusion: float, sigma: float, seed: int) -> Tracks:
    """Free diffusion through the frames of the tracks that can be fitted, which are repeated if they are few."""
    tracks = sample(tracks.select(np.flatnonzero(tracks.lengths > min_steps)), _ROWS)
    copies = max(min(_ROWS // len(tracks.frame), _MOST_TRACKS // len(tracks)), 1)
    tracks = tracks.select(np.tile(np.arange(len(tracks)), copies))
    free, shared, noise = np.random.default_rng(seed).standard_normal((3, *tracks.positions.shape))
    # As one long walk. The steps from one track to the next are not seen.
    steps = blurred_steps(free[1:], shared, np.diff(tracks.frame).clip(1), np.float64(tracks.blur))
    path = np.sqrt(2 * diffusion * tracks.dt) * np.vstack([0 * steps[:1], steps]).cumsum(axis=0)
    return replace(tracks, positions=path + noise * (sigma if tracks.errors is None else tracks.errors[:, None]))


def _moments(errors: np.ndarray) -> dict[str, float]:
    errors = errors[np.isfinite(errors)]
    if len(errors) < 2:
        return dict.fromkeys(("bias", "bias_mcse", "rmse", "rmse_mcse"), np.nan)
    rmse, root = np.sqrt(np.mean(errors**2)), np.sqrt(len(errors) - 1)
    return {
        "bias": errors.mean(),
        "bias_mcse": errors.std() / root,
        "rmse": rmse,
        "rmse_mcse": np.std(errors**2) / (2 * rmse * root),
    }


def _simulated(given: GivenTracks, model: Model, seed: int) -> Tracks:
    """Tracks are lost as the model says. With the file's own lengths, fast molecules would last too long."""
    experiment, rng = _experiment(given, model), np.random.default_rng(seed)
    mean_frames = min(experiment.most_frames, 1 / (np.mean(experiment.bleaching) + 1e-9))
    count = min(int(_ROWS / mean_frames), 50 * _ROWS // experiment.most_frames)
    drawn = simulate_tracks(experiment, count, seed, given.device)
    drawn = drawn.select(np.flatnonzero(drawn.lengths > 1))
    # The simulator starts each chain at its equilibrium. Thinning gives it the fitted starting shares instead.
    odds = (model.start / np.array(experiment.states.start))[drawn.truth["true_state"][drawn.starts]]
    lengths = given.tracks.lengths
    shortest = min(lengths[lengths > 1].min(), np.quantile(drawn.lengths, 0.8))
    drawn = drawn.select(np.flatnonzero((rng.random(len(drawn)) * odds.max() < odds) & (drawn.lengths >= shortest)))
    if given.tracks.errors is None:
        return drawn
    errors = rng.choice(given.tracks.errors, len(drawn.frame))
    noise = errors[:, None] * rng.standard_normal(drawn.positions.shape)
    return replace(drawn, positions=drawn.positions + noise, errors=errors)


def _experiment(given: GivenTracks, model: Model) -> Experiment:
    assert model.rates is not None
    tracks, census, unit = given.tracks, given.data.census, given.unit
    diffusion = np.maximum(model.diffusion, 2 * model.variance.max() / MAX_X * (np.arange(len(model.diffusion)) == 0))
    loss = np.full(len(diffusion), census.loss) if model.hazards is None else -np.expm1(-model.hazards)
    frames = min(census.longest_frames + 1, 101 if census.loss > 0.02 else 1001)
    # Where states are never left, the faint rates that join them keep the fitted shares.
    rates = (model.rates.clip(0) + 1e-6 * (model.start + 0.01)) * (1 - np.eye(len(diffusion))) / tracks.dt
    share, variance = model.mislinks or (0, 0)
    return Experiment(
        diffusion=tuple(diffusion * unit**2 / tracks.dt),
        sigma=tuple(np.sqrt(model.variance) * unit),
        rates=rates.tolist(),
        dt=tracks.dt,
        exposure=tracks.exposure or 0,
        frames=frames,
        bleaching=tuple(loss.clip(0, 0.99)),
        blinking=min(1 - 1 / census.mean_lag, 0.99),
        mislinks=share,
        mislink_distance=np.sqrt(variance) * unit,
        dims=tracks.dims,
    )
