"""The threshold that best meets a policy on one label's held-out scores."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skewless.core.types import Array
from skewless.metrics.estimates import FEWEST_TO_TELL
from skewless.stats.intervals import (
    effective_blocks,
    is_above_chance,
    lower_bound,
    share_design_effect,
    share_of,
    upper_bound,
)
from skewless.thresholds.curve import ROUNDING, ScoreCurve, grid_sizes
from skewless.thresholds.policy import ThresholdPolicy

#: A threshold that no score passes. It is finite, so that it survives JSON.
NEVER = 1e300

#: A label that was not learnt gets its best F1 by flagging most rows. So unless a label is clearly
#: above chance, it may raise at most this many alerts for each of its positives.
MOST_UNPROVEN_ALERTS = 2
#: A label with under a `RARE` share of positives keeps its untuned threshold if it is not above
#: chance, or if its alerts are not `LEAST_LIFT` times as precise as chance.
RARE = 0.02
LEAST_LIFT = 5

#: Where a promise of precision starts its runs of tests, as multiples of the fewest alerts that
#: could prove it.
_STARTS = np.array([1, 3, 9, 27])


class Choice(NamedTuple):
    """A threshold, and whether it meets its policy's bound."""

    threshold: float
    reached: bool = True


@dataclass(frozen=True)
class Promise:
    """The `confidence` with which a bound must hold, and what the evidence for it is like.

    `unit` is what is independent: "rows", "entities" or "periods".
    """

    confidence: float
    unit: str = "rows"

    def design_effect(self, successes: Array, trials: Array, at: int) -> float:
        """Return how many rows are worth one independent row, for a share at one threshold.

        The share's counts, in effective rows, are blocks × thresholds arrays. `at` is the
        threshold's position.
        """
        if self.unit == "rows":
            return 1.0
        trials = np.broadcast_to(trials, successes.shape)
        positions = [at]
        if self.unit == "entities":
            # A share near 0 or 1 rests on few entities, and may by luck show too little spread.
            shares = share_of(successes.sum(axis=0), trials.sum(axis=0))
            positions.append(_first_best(1 - np.abs(shares - 0.5)))
        return max(1.0, *(self._measure(successes[:, one], trials[:, one]) for one in positions))

    def _measure(self, successes: Array, trials: Array) -> float:
        effect = share_design_effect(successes, trials, drifts=self.unit == "periods")
        if not math.isnan(effect):
            return effect
        # A share of 0 or 1 shows no spread, so each block counts as a single row.
        return float(trials.sum() / effective_blocks(trials)) if trials.any() else 1.0


def best_f1_threshold(
    curve: ScoreCurve, default: float, *, guarded: bool, design_effect: float = 1.0
) -> float:
    """Return the highest threshold with the best F1, or `default` if there is too little to go on.

    If `guarded`, a label that was not learnt raises few alerts; see `MOST_UNPROVEN_ALERTS`.
    `design_effect` is that of the label's AUC.
    """
    if len(curve.thresholds) == 1:
        return default
    f1 = _f1(curve)
    if not guarded:
        return (
            float(curve.thresholds[_first_best(f1)]) if curve.effective_positives >= 2 else default
        )
    if not _is_learnt(curve, design_effect):
        f1[~_has_few_alerts(curve)] = 0
        f1 *= not _is_rare_with_evidence(curve, design_effect)
    best = _first_best(f1)
    is_weak = _is_rare_and_weak(float(share_of(curve.positives, curve.rows)), curve.precision[best])
    if curve.effective_positives < 2 or not f1[best] or is_weak:
        return max(default, _lowest_unproven_threshold(curve, default))
    return float(curve.thresholds[best])


def expected_f1_threshold(probabilities: Array, weights: Array) -> float:
    """Return half of the best F1 that calibrated probabilities lead one to expect.

    That is steadier for a rare label than a search on its few positives. The rule is from Lipton,
    Elkan and Naryanaswamy, "Optimal Thresholding of Classifiers to Maximize F1 Measure".
    """
    order = np.argsort(-probabilities)
    flagged = np.cumsum(weights[order])
    found = np.cumsum((weights * probabilities)[order])
    f1 = 2 * found / (flagged + found[-1])
    best = f1.argmax()
    if not found[-1] or _is_rare_and_weak(found[-1] / flagged[-1], found[best] / flagged[best]):
        return 0.5
    return float(f1[best] / 2)


def guard_threshold(
    curve: ScoreCurve, threshold: float, default: float, design_effect: float
) -> float:
    """Raise the threshold of a label that was not learnt; see `MOST_UNPROVEN_ALERTS` and `RARE`."""
    if _is_learnt(curve, design_effect):
        return threshold
    if _is_rare_with_evidence(curve, design_effect):
        threshold = max(threshold, default)
    return max(threshold, _lowest_unproven_threshold(curve, default))


def _first_best(values: Array) -> int:
    """Return the position of the largest value; of those that only rounding parts, the first."""
    return int((values >= values.max() - ROUNDING * abs(values.max())).argmax())


def _f1(curve: ScoreCurve) -> Array:
    return share_of(2 * curve.true_positives, curve.flagged + curve.positives)


def _is_learnt(curve: ScoreCurve, design_effect: float) -> bool:
    best = _first_best(_f1(curve))
    negatives = curve.rows - curve.positives
    counts = curve.effective_weights(best).effective_counts(
        curve.true_positives[best], curve.flagged[best], curve.positives, negatives
    )
    return is_above_chance(curve.auc, *(counts / design_effect))


def _is_rare_with_evidence(curve: ScoreCurve, design_effect: float) -> bool:
    """Whether a label is rare, yet has enough positives that learning it would have shown."""
    has_evidence = curve.effective_positives >= FEWEST_TO_TELL * design_effect
    return has_evidence and curve.positives < RARE * curve.rows


def _is_rare_and_weak(base_rate: float, precision: float) -> bool:
    return base_rate < RARE and precision < LEAST_LIFT * base_rate


def _has_few_alerts(curve: ScoreCurve) -> Array:
    return curve.flagged <= MOST_UNPROVEN_ALERTS * curve.positives * (1 + ROUNDING)


def _lowest_unproven_threshold(curve: ScoreCurve, default: float) -> float:
    allowed = _has_few_alerts(curve)
    return float(curve.thresholds[allowed].min(initial=max(curve.lowest_scores[0], default)))


def choose_threshold(
    curve: ScoreCurve, policy: ThresholdPolicy, default: float, promise: Promise | None = None
) -> Choice:
    """Meet any policy but "f1", whose rule depends on the kind of scores."""
    match policy.goal:
        case "off":
            return Choice(NEVER)
        case "fixed":
            return Choice(policy.value)
        case "precision":
            return _precision_floor(curve, policy.value, promise)
        case "recall":
            return _recall_floor(curve, policy.value, default, promise)
        case "rate":
            return _rate_ceiling(curve, policy.value, promise)
    # "balanced" is the cost at which both classes weigh the same.
    negatives = curve.rows - curve.positives
    cost = policy.value if policy.goal == "cost" else share_of(negatives, curve.positives)
    savings = cost * curve.true_positives - (curve.flagged - curve.true_positives)
    if not negatives:
        return Choice(default)
    return Choice(float(curve.thresholds[_first_best(savings)]) if savings.max() > 0 else NEVER)


def stricter_choice(policy: ThresholdPolicy, first: Choice, second: Choice) -> Choice:
    """Return the threshold that keeps a bound on both of two sets of rows."""
    stricter = min if policy.goal == "recall" else max
    return Choice(stricter(first.threshold, second.threshold), first.reached and second.reached)


def _precision_floor(curve: ScoreCurve, floor: float, promise: Promise | None) -> Choice:
    """Take the most recall at the floor. If it cannot be reached, flag nothing."""
    allowed = (curve.precision >= floor - ROUNDING) & (curve.effective_positives >= 2)
    if promise is not None and allowed.any():
        at = np.flatnonzero(allowed)[-1]
        weights = curve.effective_weights().of_precision(floor)
        counts = (curve.block_true_positives / weights, curve.block_flagged / weights)
        effects = weights * promise.design_effect(*counts, at)
        allowed = _proven_precise(curve, floor, promise.confidence, effects)
    if not allowed.any():
        return Choice(NEVER, reached=False)
    return Choice(float(curve.thresholds[np.where(allowed, curve.true_positives, -1).argmax()]))


def _proven_precise(curve: ScoreCurve, floor: float, confidence: float, effects: Array) -> Array:
    """Mark thresholds whose true precision, for all of them at once, is at least `floor`.

    Precision need not fall with the threshold, so each one is a binomial test. They are tested in
    falling order until one fails, from a few starts that share the allowed error: the fixed
    sequence testing of Angelopoulos, Bates, Candès, Jordan and Lei, "Learn then Test".

    `effects` has, for each threshold, the weight of the alerts that are worth one independent row.
    """
    proven = np.zeros(len(curve.thresholds), bool)
    if floor == 1:
        return proven
    error = (1 - confidence) / len(_STARTS)
    grid = np.unique(np.searchsorted(curve.flagged, grid_sizes(curve.rows, curve.step)))
    flagged = (curve.flagged / effects)[grid]
    passes = lower_bound((curve.true_positives / effects)[grid], flagged, 1 - error) >= floor
    fewest = math.ceil(math.log(error) / math.log(floor))
    for start in np.searchsorted(np.maximum.accumulate(flagged), fewest * _STARTS * (1 - ROUNDING)):
        proven[grid[start:]] |= np.logical_and.accumulate(passes[start:])
    return proven


def _recall_floor(
    curve: ScoreCurve, floor: float, default: float, promise: Promise | None
) -> Choice:
    """Take the most precision at the floor. With too few positives to prove it, catch them all."""
    if curve.effective_positives < 2:
        return Choice(default, reached=False)
    recall = curve.true_positives / curve.positives
    if promise is not None:
        found = curve.block_true_positives / curve.positive_weight
        at = int((recall >= floor - ROUNDING).argmax())
        effect = curve.positive_weight * promise.design_effect(found, found[:, -1:], at)
        counts = (curve.true_positives / effect, curve.positives / effect)
        recall = lower_bound(*counts, promise.confidence)
    allowed = recall >= min(floor, recall[-1]) - ROUNDING
    best = _first_best(np.where(allowed, curve.precision, -1))
    return Choice(float(curve.thresholds[best]), bool(recall[-1] >= floor))


def _rate_ceiling(curve: ScoreCurve, ceiling: float, promise: Promise | None) -> Choice:
    """Flag as many rows as the ceiling allows."""
    allowed = np.flatnonzero(curve.flagged <= ceiling * curve.rows * (1 + ROUNDING))
    if promise is not None and len(allowed):
        weights = curve.effective_weights().of_alert_rate(ceiling, curve.precision)
        counts = (curve.block_flagged / weights, curve.block_flagged[:, -1:] / weights)
        effect = weights * promise.design_effect(*counts, allowed[-1])
        rates = upper_bound(curve.flagged / effect, curve.rows / effect, promise.confidence)
        allowed = np.flatnonzero(rates <= ceiling)
    if len(allowed) == 0 or not curve.rows:
        return Choice(NEVER, reached=False)
    return Choice(float(curve.thresholds[allowed[-1]]))
