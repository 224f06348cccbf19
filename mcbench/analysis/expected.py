"""How well a method does on simulated tracks like the user's, if the model holds."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcbench.analysis.displacements import sample
from mcbench.config.experiment import Experiment
from mcbench.config.parameters import MAX_X
from mcbench.core.methods import Classifier, Fit
from mcbench.core.model import Model
from mcbench.core.tracks import Tracks
from mcbench.engine.drawing import simulate_tracks
from mcbench.engine.estimating import FittedEstimator
from mcbench.engine.labelling import label_tracks
from mcbench.engine.track_data import TrackData
from mcbench.scoring.monte_carlo import UNDEFINED, Metric, Moments, Tally, columns
from mcbench.simulation.redraw import redraw_tracks

_ROWS = 100_000
_FEWEST_TRACKS, _MOST_TRACKS = 8, 10_000
_LENGTHS = np.array([1, 2, 5, 10, 20, 50, 100, 1000, np.inf])  # edges of the classes, in steps


def expected_precision(
    fitter: FittedEstimator, tracks: Tracks, diffusion: float, sigma: float, seed: int
) -> dict[str, Any]:
    """The errors of single tracks' D, with the tracks' own lengths and gaps: over all of them, and by length."""
    # The tracks that can be fitted are repeated if they are few.
    tracks = replace(tracks, exposure=tracks.assumed_exposure)
    tracks = sample(tracks.select(np.flatnonzero(tracks.lengths > fitter.method.min_steps)), _ROWS)
    copies = max(min(_ROWS // len(tracks.frame), _MOST_TRACKS // len(tracks)), _FEWEST_TRACKS // len(tracks), 1)
    drawn = redraw_tracks(tracks.select(np.tile(np.arange(len(tracks)), copies)), diffusion, sigma, seed)
    errors, steps = fitter.estimate(drawn)[0].values["diffusion"] / diffusion - 1, drawn.lengths - 1
    classes = np.searchsorted(_LENGTHS, steps, side="right")
    by_length = [
        {"steps": float(steps[classes == kind].mean())} | _accuracy(errors[classes == kind])
        for kind in np.unique(classes)
    ]
    return _accuracy(errors) | {"by_length": by_length}


def expected_correctness(data: TrackData, classifier: Classifier, fit: Fit, model: Model, seed: int) -> Metric:
    """The share of right labels when `fit` labels tracks that follow `model`."""
    drawn = _simulated(data, model, seed)
    labels, _ = label_tracks(classifier, TrackData(drawn, data.device, data), fit)
    counts = np.column_stack(
        [np.bincount(drawn.owners, each) for each in (labels == drawn.truth["true_state"], labels >= 0)]
    )
    if np.count_nonzero(counts[:, 1]) < 2:
        return UNDEFINED
    return Metric(*map(float, Tally.of(counts).metrics(lambda totals: {"": totals[:, 0] / totals[:, 1]})[""]))


def _accuracy(errors: np.ndarray) -> dict[str, float]:
    moments = Moments.of(errors)
    metrics = {"bias": moments.bias, "rmse": moments.rmse}
    return {name: float(value) if moments.number > 1 else np.nan for name, value in columns(metrics).items()}


def _simulated(data: TrackData, model: Model, seed: int) -> Tracks:
    """Tracks are lost as the model says. With the file's own lengths, fast molecules would last too long."""
    experiment, rng = _experiment(data, model), np.random.default_rng(seed)
    mean_frames = min(experiment.most_frames, 1 / (np.mean(experiment.bleaching) + 1e-9))
    count = min(int(_ROWS / mean_frames), 50 * _ROWS // experiment.most_frames)
    drawn = simulate_tracks(experiment, count, seed, data.device)
    drawn = drawn.select(np.flatnonzero(drawn.lengths > 1))
    # The simulator starts each chain at its equilibrium. Thinning gives it the fitted starting shares instead.
    odds = (model.start / np.array(experiment.states.start))[drawn.truth["true_state"][drawn.starts]]
    lengths = data.tracks.lengths
    shortest = min(lengths[lengths > 1].min(), np.quantile(drawn.lengths, 0.8))
    drawn = drawn.select(np.flatnonzero((rng.random(len(drawn)) * odds.max() < odds) & (drawn.lengths >= shortest)))
    if data.tracks.errors is None:
        return drawn
    errors = rng.choice(data.tracks.errors, len(drawn.frame))
    noise = errors[:, None] * rng.standard_normal(drawn.positions.shape)
    return replace(drawn, positions=drawn.positions + noise, errors=errors)


def _experiment(data: TrackData, model: Model) -> Experiment:
    assert model.rates is not None
    tracks, census, unit = data.tracks, data.census, data.units.length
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
        blinking=min(1 - 1 / census.mean_span, 0.99),
        mislinks=share,
        mislink_distance=np.sqrt(variance) * unit,
        dims=tracks.dims,
    )
