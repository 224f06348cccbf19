"""Scores answers for ragged `Tracks` with the sums and metrics of a sweep. Each is paired with the first."""

from typing import Any

import numpy as np

from mcbench.core.errors import InputError
from mcbench.core.estimates import Estimate
from mcbench.core.tracks import Tracks
from mcbench.engine.backend import BACKENDS
from mcbench.engine.devices import choose_device
from mcbench.scoring.estimate_sums import COMMON, Answered, Reduction, Totals, differences
from mcbench.scoring.label_counts import codes, label_difference, label_metrics, paired
from mcbench.scoring.monte_carlo import Metric, Tally, columns

_WIDTH = 128


def score_estimates(tracks: Tracks, answers: list[np.ndarray]) -> list[dict[str, Any]]:
    """A row of metrics for each array of D by track. The true D of a track that switches is its mean over time."""
    spans, true = _spans(tracks), tracks.truth["true_diffusion"]
    durations, weighted = (np.bincount(tracks.owners, values) for values in (spans, spans * true))
    truth = np.where(durations > 0, weighted / np.maximum(durations, 1), true[tracks.starts])
    if not (truth > 0).all():
        raise InputError("Errors are measured over the true D, so it must be above 0 in every track.")

    def in_blocks(values: np.ndarray) -> Any:
        return np.pad(values.astype(float), (0, -len(truth) % _WIDTH)).reshape(-1, _WIDTH)

    backend, lengths = BACKENDS[choose_device("auto").platform], in_blocks(durations)
    reduction = Reduction({"diffusion": in_blocks(truth), "sigma": 0 * lengths}, 1.0, lengths, len(truth), backend)
    answered, rows = [Answered(Estimate.of(in_blocks(each)), 0) for each in answers], []
    for each, blocks in zip(answered, reduction.each(answered), strict=True):
        sums = np.asarray(blocks).sum(axis=0)
        totals = Totals.of(sums, ["diffusion"])
        metrics = totals.metrics(sums[-COMMON:])
        del metrics["coverage"], metrics["zero_sigma"]
        if len(answers) > 1:
            metrics |= differences(np.asarray(reduction.pair(each, answered[0])).sum(axis=0))
        rows.append(_row(totals.errors["diffusion"].answered, len(truth), metrics))
    return rows


def score_labels(tracks: Tracks, answers: list[np.ndarray]) -> list[dict[str, Any]]:
    """A row of metrics for each array of states by row, in which a negative value is no label."""
    spans, truth = _spans(tracks), tracks.truth["true_state"].astype(int)
    states = int(max(truth.max(), *(labels.max() for labels in answers))) + 1
    answers, owners = [np.where(spans > 0, labels, -1) for labels in answers], tracks.owners

    def count(labels: np.ndarray) -> np.ndarray:
        def by_track(code: np.ndarray, kinds: int) -> np.ndarray:
            return np.bincount((owners * kinds + code)[code >= 0], minlength=len(tracks) * kinds).reshape(-1, kinds)

        return np.hstack([by_track(*each) for each in codes(states, spans, truth, labels, np.min(answers, axis=0))])

    counts, rows = [count(labels).astype(float) for labels in answers], []
    for labels, each in zip(answers, counts, strict=True):
        metrics = label_metrics([Tally.of(each)], states, tracks.dt)
        metrics |= label_difference([Tally.of(paired(each, counts[0]))]) if len(answers) > 1 else {}
        rows.append(_row(np.sum(labels >= 0), np.sum(spans > 0), metrics))
    return rows


def _spans(tracks: Tracks) -> np.ndarray:
    """The frames of the step that leaves each row; 0 in a track's last."""
    spans = np.diff(tracks.frame, append=0)
    spans[np.cumsum(tracks.lengths) - 1] = 0
    return spans


def _row(answered: Any, wanted: Any, metrics: dict[str, Metric]) -> dict[str, Any]:
    counts = {"answered": int(answered), "missing": int(wanted - answered)}
    return counts | {name: float(value) for name, value in columns(metrics).items()}
