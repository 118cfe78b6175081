"""The threshold that best meets a policy on one label's held-out scores."""

import math
from typing import NamedTuple

import numpy as np

from skewless.classify.thresholds.curve import ScoreCurve, grid_sizes
from skewless.classify.thresholds.policy import ThresholdPolicy
from skewless.core.types import Array
from skewless.stats.intervals import lower_bound, upper_bound

#: A threshold that no score passes. It is finite, so that it survives JSON.
NEVER = 1e300

#: A rare label that was not learnt gets its best F1, near 0, by flagging most rows. So below this
#: share of positives, a threshold tuned for F1 must be `LEAST_LIFT` times as precise as chance.
RARE = 0.02
LEAST_LIFT = 5

#: Where a promise of precision starts its runs of tests, as multiples of the fewest alerts that
#: could prove it.
_STARTS = np.array([1, 3, 9, 27])


class Choice(NamedTuple):
    """A threshold, and whether it meets its policy's bound."""

    threshold: float
    reached: bool = True


def best_f1_threshold(curve: ScoreCurve, default: float, *, guard_rare: bool) -> float:
    """Return the highest threshold with the best F1, or `default` if there is too little to go on.

    With `guard_rare`, a rare label that was not learnt keeps its default too; see `RARE`.
    """
    if curve.positives < 2 or len(curve.thresholds) == 1:
        return default
    best = (2 * curve.hits / (curve.flagged + curve.positives)).argmax()
    if guard_rare and _is_rare_and_unlearnt(curve.positives / curve.rows, curve.precision[best]):
        return default
    return float(curve.thresholds[best])


def expected_f1_threshold(probabilities: Array, weights: Array) -> float:
    """Return half of the best F1 that calibrated probabilities lead one to expect.

    That is steadier for a rare label than a search on its few positives. The rule is from Lipton,
    Elkan and Naryanaswamy, "Optimal Thresholding of Classifiers to Maximize F1 Measure".
    """
    order = np.argsort(-probabilities)
    flagged = np.cumsum(weights[order])
    hits = np.cumsum((weights * probabilities)[order])
    f1 = 2 * hits / (flagged + hits[-1])
    best = f1.argmax()
    if not hits[-1] or _is_rare_and_unlearnt(hits[-1] / flagged[-1], hits[best] / flagged[best]):
        return 0.5
    return float(f1[best] / 2)


def _is_rare_and_unlearnt(base_rate: float, precision: float) -> bool:
    return base_rate < RARE and precision < LEAST_LIFT * base_rate


def choose_threshold(
    curve: ScoreCurve, policy: ThresholdPolicy, default: float, confidence: float | None = None
) -> Choice:
    """Meet any policy but "f1", whose rule belongs to the classifier."""
    match policy.goal:
        case "off":
            return Choice(NEVER)
        case "fixed":
            return Choice(policy.value)
        case "precision":
            return _precision_floor(curve, policy.value, confidence)
        case "recall":
            return _recall_floor(curve, policy.value, default, confidence)
        case "rate":
            return _rate_ceiling(curve, policy.value, confidence)
    # "balanced" is the cost at which both classes weigh the same.
    negatives = curve.rows - curve.positives
    cost = policy.value if policy.goal == "cost" else negatives / max(curve.positives, 1)
    savings = cost * curve.hits - (curve.flagged - curve.hits)
    if not negatives:
        return Choice(default)
    return Choice(float(curve.thresholds[savings.argmax()]) if savings.max() > 0 else NEVER)


def _precision_floor(curve: ScoreCurve, floor: float, confidence: float | None) -> Choice:
    """Take the most recall at the floor. If it cannot be reached, flag nothing."""
    if confidence is None:
        allowed = (curve.precision >= floor) & (curve.positives >= 2)
    else:
        allowed = _proven_precise(curve, floor, confidence)
    if not allowed.any():
        return Choice(NEVER, reached=False)
    return Choice(float(curve.thresholds[np.where(allowed, curve.hits, -1).argmax()]))


def _proven_precise(curve: ScoreCurve, floor: float, confidence: float) -> Array:
    """Mark thresholds whose true precision, for all of them at once, is at least `floor`.

    Precision need not fall with the threshold, so each one is a binomial test. They are tested in
    falling order until one fails, from a few starts that share the allowed error: the fixed
    sequence testing of Angelopoulos, Bates, Candès, Jordan and Lei, "Learn then Test".
    """
    proven = np.zeros(len(curve.thresholds), bool)
    if floor == 1 or not curve.rows:
        return proven
    error = (1 - confidence) / len(_STARTS)
    grid = np.unique(np.searchsorted(curve.flagged, grid_sizes(curve.rows)))
    passes = lower_bound(curve.hits[grid], curve.flagged[grid], 1 - error) >= floor
    fewest = math.ceil(math.log(error) / math.log(floor))
    for start in np.searchsorted(curve.flagged[grid], fewest * _STARTS):
        proven[grid[start:]] |= np.logical_and.accumulate(passes[start:])
    return proven


def best_precision(curve: ScoreCurve, confidence: float | None) -> float:
    """Return the highest floor, in whole percent, that could be reached; 0 if there is none."""
    floors = np.arange(100, 0, -1) / 100
    return next((f for f in floors.tolist() if _precision_floor(curve, f, confidence).reached), 0.0)


def _recall_floor(
    curve: ScoreCurve, floor: float, default: float, confidence: float | None
) -> Choice:
    """Take the most precision at the floor. With too few positives to prove it, catch them all."""
    if curve.positives < 2:
        return Choice(default, reached=False)
    recall = curve.hits / curve.positives
    if confidence is not None:
        recall = lower_bound(curve.hits, curve.positives, confidence)
    allowed = recall >= min(floor, recall[-1])
    best = np.where(allowed, curve.precision, -1).argmax()
    return Choice(float(curve.thresholds[best]), bool(recall[-1] >= floor))


def _rate_ceiling(curve: ScoreCurve, ceiling: float, confidence: float | None) -> Choice:
    """Flag as many rows as the ceiling allows."""
    rates = curve.flagged / max(curve.rows, 1)
    if confidence is not None:
        rates = upper_bound(curve.flagged, curve.rows, confidence)
    allowed = np.flatnonzero(rates <= ceiling)
    if len(allowed) == 0 or not curve.rows:
        return Choice(NEVER, reached=False)
    return Choice(float(curve.thresholds[allowed[-1]]))
