"""The threshold that best meets a policy on one label's held-out scores."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skewless.core.types import Array
from skewless.stats.intervals import lower_bound, upper_bound
from skewless.thresholds.policy import ThresholdPolicy

# One label's held-out scores, boiled down to the thresholds worth choosing between.


#: The most thresholds that are kept because they take in another positive.
MOST_CORNERS = 5000


@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """Falling thresholds, with the rows `flagged` and the `true_positives` at each.

    The last flags every row. Each lies midway between two distinct scores. It keeps the corners
    of the precision-recall curve, on which every best threshold lies, and those at `grid_sizes`.
    """

    thresholds: Array
    flagged: Array
    true_positives: Array

    @classmethod
    def of(cls, truth: Array, scores: Array, repeats: Array | None = None) -> Self:
        """Summarise the rows whose label and score are both known, each counted `repeats` times."""
        known = ~np.isnan(truth) & ~np.isnan(scores)
        if not known.any():
            return cls(np.zeros(1), np.zeros(1, np.int64), np.zeros(1, np.int64))
        order = np.argsort(-scores[known])
        scores = scores[known][order].astype(float)
        next_scores = np.append(scores[1:], scores[-1] - 2)
        ends = np.flatnonzero(np.append(scores[1:] < scores[:-1], True))
        repeats = np.ones(len(order), np.int64) if repeats is None else repeats[known][order]
        flagged = np.cumsum(repeats)[ends]
        true_positives = np.cumsum(repeats * (truth[known][order] == 1))[ends]
        corners = np.flatnonzero(np.diff(true_positives, prepend=0))
        corners = corners[:: -(1 + len(corners) // MOST_CORNERS)]
        kept = np.union1d(corners, np.searchsorted(flagged, grid_sizes(flagged[-1])))
        ends = ends[kept]
        return cls((scores[ends] + next_scores[ends]) / 2, flagged[kept], true_positives[kept])

    @property
    def rows(self) -> int:
        """The rows that were scored."""
        return int(self.flagged[-1])

    @property
    def positives(self) -> int:
        """The positives among them."""
        return int(self.true_positives[-1])

    @property
    def precision(self) -> Array:
        """The precision at each threshold."""
        return self.true_positives / np.maximum(self.flagged, 1)

    @property
    def pr_auc(self) -> float:
        """The average precision; NaN unless both classes occur."""
        if not 0 < self.positives < self.rows:
            return np.nan
        return float(np.diff(self.true_positives, prepend=0) @ self.precision / self.positives)

    @property
    def auc(self) -> float:
        """The area under the ROC curve through the kept thresholds; NaN without both classes."""
        if not 0 < self.positives < self.rows:
            return np.nan
        false_alarms = np.append(0, self.flagged - self.true_positives)
        area = np.trapezoid(np.append(0, self.true_positives), false_alarms)
        return float(area / self.positives / false_alarms[-1])

    def counts_at(self, threshold: float) -> tuple[int, int]:
        """Return the alerts and true positives; between two kept thresholds, an estimate."""
        flagged, true_positives = (
            round(float(np.interp(-threshold, -self.thresholds, counts, left=0)))
            for counts in (self.flagged, self.true_positives)
        )
        return flagged, true_positives

    def is_consistent(self) -> bool:
        """Whether its arrays could have come from scores."""
        same_size = self.thresholds.shape == self.flagged.shape == self.true_positives.shape
        if not same_size or self.true_positives.ndim != 1 or len(self.true_positives) == 0:
            return False
        return bool(((self.true_positives >= 0) & (self.true_positives <= self.flagged)).all())


def grid_sizes(n_rows: int) -> Array:
    """Return numbers of rows to flag that do not depend on labels: 3% apart, and round shares."""
    steady = 1.03 ** np.arange(np.log(n_rows) / np.log(1.03))
    round_shares = np.outer(10.0 ** np.arange(-4, 0), np.arange(1, 10)).ravel()
    sizes = np.concatenate([steady, round_shares * n_rows + 1e-9, [n_rows]])
    return np.unique(np.maximum(sizes.astype(np.int64), 1))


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
    best = (2 * curve.true_positives / (curve.flagged + curve.positives)).argmax()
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
    true_positives = np.cumsum((weights * probabilities)[order])
    f1 = 2 * true_positives / (flagged + true_positives[-1])
    best = f1.argmax()
    if not true_positives[-1] or _is_rare_and_unlearnt(
        true_positives[-1] / flagged[-1], true_positives[best] / flagged[best]
    ):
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
    savings = cost * curve.true_positives - (curve.flagged - curve.true_positives)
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
    return Choice(float(curve.thresholds[np.where(allowed, curve.true_positives, -1).argmax()]))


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
    passes = lower_bound(curve.true_positives[grid], curve.flagged[grid], 1 - error) >= floor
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
    recall = curve.true_positives / curve.positives
    if confidence is not None:
        recall = lower_bound(curve.true_positives, curve.positives, confidence)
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
