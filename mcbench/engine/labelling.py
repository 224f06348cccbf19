"""Runs a classifier on a data set."""

import numpy as np
from jaxtyping import Array, Int8

from mcbench.core.errors import InputError
from mcbench.core.methods import MAX_CLASSES, UNLABELLED, Classifier, Fit, Parameters
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.dataset import DataSet
from mcbench.engine.track_data import TrackData
from mcbench.numerics.runs import enforce_duration


def fit_classifier(method: Classifier[Parameters], data: DataSet, states: int) -> Fit[Parameters]:
    data.require_motion()
    return method.fit(data, states)


def score_state_counts(method: Classifier, data: DataSet) -> dict[int, float]:
    """The evidence for one state, two and so on, until it falls. The highest is the method's choice."""
    if not method.chooses_states:
        raise InputError(f"{method.name} cannot choose the number of states. Give a number.")
    data.require_motion()
    scores: dict[int, float] = {}
    for states in range(1, MAX_CLASSES + 1):
        scores[states] = method.evidence(data, states)
        if scores[states] < max(scores.values()):
            break
    return scores


def label_batch(
    method: Classifier[Parameters], batch: DeviceBatch, fit: Fit[Parameters]
) -> Int8[Array, "block step track"]:
    labels = method.label(batch, fit.parameters)
    return labels if method.min_duration == 1 else batch.run_on(labels, enforce_duration, method.min_duration)


def label_tracks(
    method: Classifier[Parameters], data: TrackData, fit: Fit[Parameters]
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's label, and its states' probabilities if the method has them."""
    chances = data.by_row(lambda batch: method.probabilities(batch, fit.parameters), np.nan, method.by_frame)
    if chances is None or method.min_duration > 1:
        return data.by_row(lambda batch: label_batch(method, batch, fit), UNLABELLED), chances
    return np.where(np.isnan(chances[:, 0]), UNLABELLED, chances.argmax(axis=1)), chances
