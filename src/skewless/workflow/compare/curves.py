"""What one threshold does to the test rows of all folds together.

A trained model has one threshold for each label. Letting each fold have its own would flatter it,
most of all at high recall, where one threshold must reach the lowest-scoring positive of any fold.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewless.core.types import Array
from skewless.metrics.ranking import RECALLS
from skewless.thresholds.choice import Promise, choose_threshold
from skewless.thresholds.curve import ScoreCurve
from skewless.thresholds.policy import ThresholdPolicy


class RecallFloors(NamedTuple):
    """What the policy "recall>=R" gives, for each R in `RECALLS`.

    `reached` is False where the positives are too few to promise that recall.
    """

    true_positives: list[int]
    flagged: list[int]
    reached: list[bool]


def pool(folds: Sequence[ScoreCurve]) -> ScoreCurve:
    """Return the curve of several folds' rows together."""
    scores = np.concatenate([fold.lowest_scores for fold in folds])
    rows = np.concatenate([np.diff(fold.flagged, prepend=0) for fold in folds])
    positives = np.concatenate([np.diff(fold.true_positives, prepend=0) for fold in folds])
    counts = np.concatenate([positives, rows - positives])
    truth = np.repeat([1.0, 0.0], len(scores))
    return ScoreCurve.of(truth[counts > 0], np.tile(scores, 2)[counts > 0], counts[counts > 0])


def precision_at_recalls(repeats: Sequence[ScoreCurve]) -> Array:
    """Return the precision at the first threshold that reaches each of `RECALLS`.

    There is a curve for each repeat of the folds. The harmonic mean of their precisions goes with
    their mean number of alerts.
    """
    precisions = [
        curve.precision[np.searchsorted(curve.true_positives, RECALLS * curve.positives - 1e-9)]
        for curve in repeats
        if curve.positives
    ]
    if not precisions:
        return np.full(len(RECALLS), np.nan)
    return 1 / np.mean(np.reciprocal(precisions), axis=0)


def recall_floors(
    repeats: Sequence[ScoreCurve], positives: int, confidence: float | None
) -> RecallFloors | None:
    """Choose thresholds as `train` does, and count their outcomes among so many `positives`.

    With under two positives there is nothing to choose a threshold on, and the result is None.
    """
    usable = [curve for curve in repeats if curve.positives >= 2]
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
    flagged, found = counts.round().astype(int).tolist()
    return RecallFloors(found, flagged, reached.tolist())
