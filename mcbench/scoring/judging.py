"""Scores answers that were found elsewhere, with the sums and metrics of a sweep. Each is paired with the first."""

from typing import Any

import numpy as np

from mcbench.core.blocks import Estimate
from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import choose_device
from mcbench.scoring.label_scores import Score, Tally, Trial, codes, paired
from mcbench.scoring.metrics import differences, metrics
from mcbench.scoring.scores import Outcome, Pair, Sums, status_of
from mcbench.scoring.summing import sum_each, sum_pair

_WIDTH = 128
_UNKNOWN = ("coverage", "zero_sigma", "correctness_sd", "note")


def judge_estimates(tracks: Tracks, answers: list[np.ndarray]) -> list[dict[str, Any]]:
    """A row of metrics for each array of D by track. The true D of a track that switches is its mean over time."""
    lags, true = _lags(tracks), tracks.truth["true_diffusion"]
    spans, weighted = (np.bincount(tracks.owners, values) for values in (lags, lags * true))
    truth = np.where(spans > 0, weighted / np.maximum(spans, 1), true[tracks.starts])
    if not (truth > 0).all():
        raise InputError("Errors are measured over the true D, so it must be above 0 in every track.")

    def outcome(diffusion: np.ndarray) -> Outcome:
        status = status_of(Estimate(diffusion, np.nan), spans, 0, np)  # type: ignore[arg-type]
        arrays = diffusion / truth - 1, status, np.zeros(len(truth), bool), spans
        blocks: Any = (np.pad(array, (0, -len(truth) % _WIDTH)).reshape(-1, _WIDTH) for array in arrays)
        return Outcome(*blocks)

    outcomes, platform, rows = list(map(outcome, answers)), choose_device("auto").platform, []
    for each, terms in zip(outcomes, sum_each(outcomes, len(truth), platform).sum(axis=-1), strict=True):
        sums = Sums(*terms)
        row = _counts(sums.answered, sums.tracks) | metrics(sums, np.array(False))
        if len(answers) > 1:
            pair = sum_pair(each, outcomes[0], len(truth), platform).sum(axis=-1)
            row |= differences(Pair(*pair), np.array(False))
        rows.append({name: np.asarray(value).item() for name, value in _known(row).items()})
    return rows


def judge_labels(tracks: Tracks, answers: list[np.ndarray]) -> list[dict[str, Any]]:
    """A row of metrics for each array of states by row, in which a negative value is no label."""
    lags, truth = _lags(tracks), tracks.truth["true_state"].astype(int)
    states = int(max(truth.max(), *(labels.max() for labels in answers))) + 1
    answers = [np.where(lags > 0, labels, -1) for labels in answers]

    def count(labels: np.ndarray) -> np.ndarray:
        def by_track(code: np.ndarray, kinds: int) -> np.ndarray:
            places = (tracks.owners * kinds + code)[code >= 0]
            return np.bincount(places, minlength=len(tracks) * kinds).reshape(-1, kinds)

        found = codes(np, states, lags, truth, labels, np.min(answers, axis=0))
        return np.hstack([by_track(*each) for each in found]).astype(float)

    def score(counts: np.ndarray) -> Score:
        return Score([Trial(Tally.of(counts))], states, fitted=False)

    counts, rows = list(map(count, answers)), []
    for labels, each in zip(answers, counts, strict=True):
        row = _counts(np.sum(labels >= 0), np.sum(lags > 0)) | score(each).row(tracks.dt)
        row |= score(paired(each, counts[0])).difference() if len(answers) > 1 else {}
        rows.append(_known(row, "failed"))
    return rows


def _lags(tracks: Tracks) -> np.ndarray:
    """The frames of the step that leaves each row; 0 in a track's last."""
    lags = np.diff(tracks.frame, append=0)
    lags[np.cumsum(tracks.lengths) - 1] = 0
    return lags


def _counts(answered: Any, wanted: Any) -> dict[str, Any]:
    return {"answered": int(answered), "missing": int(wanted - answered)}


def _known(row: dict[str, Any], *idle: str) -> dict[str, Any]:
    """Without the metrics that a table of answers cannot give."""
    return {name: value for name, value in row.items() if not name.startswith((*_UNKNOWN, *idle))}
