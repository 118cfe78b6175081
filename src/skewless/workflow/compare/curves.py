"""What one threshold does to the test rows of all folds together.

A trained model has one threshold for each label. Letting each fold have its own would flatter it,
most of all at high recall, where one threshold must reach the lowest-scoring positive of any fold.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skewless.core.types import Array
from skewless.metrics.ranking import RECALLS
from skewless.thresholds.choice import Promise, choose_threshold
from skewless.thresholds.curve import ROUNDING, ScoreCurve
from skewless.thresholds.policy import ThresholdPolicy


class RecallFloors(NamedTuple):
    """What the policy "recall>=R" gives, for each R in `RECALLS`.

    `reached` is False where the positives are too few to promise that recall.
    """

    true_positives: list[float]
    flagged: list[float]
    reached: list[bool]


def pool(folds: Sequence[ScoreCurve]) -> ScoreCurve:
    """Return the curve of several folds' rows together."""
    scores = np.concatenate([fold.lowest_scores for fold in folds])
    rows = np.concatenate([np.diff(fold.flagged, prepend=0) for fold in folds])
    positives = np.concatenate([np.diff(fold.true_positives, prepend=0) for fold in folds])
    counts = np.concatenate([positives, rows - positives])
    truth = np.repeat([1.0, 0.0], len(scores))
    step = min(fold.step for fold in folds)
    pooled = ScoreCurve.of_counts(truth, np.tile(scores, 2), counts, step=step)
    if all(fold.false_alarm_weights is None for fold in folds):
        return pooled

    def false_alarm_weights(fold: ScoreCurve) -> Array:
        own = fold.effective_weights().false_alarm_weight
        return np.interp(-pooled.lowest_scores, -fold.lowest_scores, own)

    return replace(
        pooled,
        positive_weight=float(np.mean([fold.positive_weight for fold in folds])),
        false_alarm_weights=np.mean([false_alarm_weights(fold) for fold in folds], axis=0),
    )


def precision_at_recalls(repeats: Sequence[ScoreCurve]) -> Array:
    """Return the precision at the first threshold that reaches each of `RECALLS`.

    There is a curve for each repeat of the folds. The harmonic mean of their precisions goes with
    their mean number of alerts.
    """
    precisions = [
        curve.precision[np.searchsorted(curve.true_positives / curve.positives, RECALLS - ROUNDING)]
        for curve in repeats
        if curve.positives
    ]
    if not precisions:
        return np.full(len(RECALLS), np.nan)
    return 1 / np.mean(np.reciprocal(precisions), axis=0)


def recall_floors(
    repeats: Sequence[ScoreCurve], positives: float, confidence: float | None
) -> RecallFloors | None:
    """Choose thresholds as `train` does, and count their outcomes among so many `positives`.

    With under two positives there is nothing to choose a threshold on, and the result is None.
    """
    usable = [curve for curve in repeats if curve.effective_positives >= 2]
    if not usable:
        return None
    promise = None if confidence is None else Promise(confidence)
    counts = np.zeros((2, len(RECALLS)))
    reached = np.ones(len(RECALLS), bool)
    for curve in usable:
        for step, floor in enumerate(RECALLS):
            choice = choose_threshold(curve, ThresholdPolicy("recall", floor), 0, promise)
            counts[:, step] += curve.counts_at(choice.threshold).sum(axis=1)
            reached[step] &= choice.reached
    counts *= positives / sum(curve.positives for curve in usable)
    is_weighted = usable[0].false_alarm_weights is not None
    flagged, found = (counts if is_weighted else counts.round().astype(int)).tolist()
    return RecallFloors(found, flagged, reached.tolist())
