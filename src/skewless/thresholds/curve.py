"""One label's held-out scores, reduced to the thresholds worth choosing between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skewless.core.types import Array
from skewless.stats.intervals import share_of
from skewless.stats.weights import EffectiveWeights, effective_weight, running_effective_weights

#: A corner is a threshold that takes in another positive. A curve keeps at most this many.
MOST_CORNERS = 5000
#: Sums of weights that differ by less than this share are taken to be equal.
ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """The alerts and true positives at falling thresholds, of which the last flags every row.

    It keeps the corners of the precision-recall curve, on which every best threshold lies, and the
    thresholds that flag `grid_sizes` rows. Rows are counted by block, so that a threshold can be
    chosen on some blocks and measured on another.

    Attributes
    ----------
    thresholds : array
        Each lies midway between two distinct scores.
    lowest_scores : array
        The lowest score that each threshold flags.
    block_flagged, block_true_positives : arrays of shape (blocks, thresholds)
        Counts of rows, or sums of their weights.
    step : float
        The smallest weight of a row; see `grid_sizes`.
    positive_weight : float
    false_alarm_weights : array or None
        If the rows are weighted, the effective weight of the positives, and of the false alarms at
        each threshold; see `EffectiveWeights`.
    """

    thresholds: Array
    lowest_scores: Array
    block_flagged: Array
    block_true_positives: Array
    step: float = 1.0
    positive_weight: float = 1.0
    false_alarm_weights: Array | None = None

    @classmethod
    def of(
        cls,
        truth: Array,
        scores: Array,
        weights: Array | None = None,
        blocks: Array | None = None,
        exact_at: Sequence[float] = (),
    ) -> Self:
        """Summarise the rows whose label and score are both known.

        Each row counts by its weight, in the block whose number `blocks` gives. `counts_at` will
        be exact for the thresholds in `exact_at`.
        """
        if weights is None:
            return cls.of_counts(truth, scores, np.ones(len(truth), np.int32), blocks, exact_at)
        weights = np.where(np.isnan(truth) | np.isnan(scores), 0.0, weights)
        usual = effective_weight(weights)
        of_positives = effective_weight(weights[truth == 1], usual)
        negatives = np.flatnonzero((truth == 0) & (weights > 0))
        negatives = negatives[np.argsort(-scores[negatives])]
        step = float(weights[weights > 0].min(initial=usual))
        curve = cls.of_counts(truth, scores, weights, blocks, exact_at, step)
        n_false_alarms = np.searchsorted(-scores[negatives], -curve.lowest_scores, "right")
        of_false_alarms = running_effective_weights(weights[negatives], n_false_alarms, usual)
        return replace(curve, positive_weight=of_positives, false_alarm_weights=of_false_alarms)

    @classmethod
    def of_counts(
        cls,
        truth: Array,
        scores: Array,
        counts: Array,
        blocks: Array | None = None,
        exact_at: Sequence[float] = (),
        step: float = 1.0,
    ) -> Self:
        """Do the same for entries that each stand for some rows. `step` is as in `grid_sizes`."""
        blocks = np.zeros(len(truth), np.int64) if blocks is None else blocks
        n_blocks = blocks.max(initial=0) + 1
        known = np.flatnonzero(~np.isnan(truth) & ~np.isnan(scores) & (counts > 0))
        if len(known) == 0:
            return cls(np.zeros(1), np.zeros(1), *np.zeros((2, n_blocks, 1), np.int32))
        order = known[np.argsort(-scores[known])]
        scores = scores[order].astype(float)
        counted = counts[order]
        found = counted * (truth[order] == 1)
        ends = _last_rows_to_keep(scores, counted, found, exact_at, step)

        # Each row is first flagged by one of the kept thresholds, and stays flagged by the rest.
        cells = blocks[order] * len(ends) + np.searchsorted(ends, np.arange(len(order)))

        def accumulate(of_rows: Array) -> Array:
            added = np.bincount(cells, of_rows, n_blocks * len(ends)).reshape(n_blocks, -1)
            return added.cumsum(axis=1).astype(counts.dtype)

        next_scores = np.append(scores[1:], scores[-1] - 2)
        midpoints = (scores[ends] + next_scores[ends]) / 2
        return cls(midpoints, scores[ends], accumulate(counted), accumulate(found), step)

    def take_blocks(self, blocks: Array | list[int]) -> Self:
        """Return the curve of the rows in some blocks."""
        return replace(
            self,
            block_flagged=self.block_flagged[blocks],
            block_true_positives=self.block_true_positives[blocks],
        )

    @cached_property
    def flagged(self) -> Array:
        """The rows flagged at each threshold."""
        return self.block_flagged.sum(axis=0)

    @cached_property
    def true_positives(self) -> Array:
        """The positives among them."""
        return self.block_true_positives.sum(axis=0)

    @property
    def rows(self) -> float:
        """The number of rows that were scored."""
        return self.flagged.item(-1)

    @property
    def positives(self) -> float:
        """The number of positives among them."""
        return self.true_positives.item(-1)

    @property
    def precision(self) -> Array:
        """The precision at each threshold."""
        return share_of(self.true_positives, self.flagged)

    @property
    def effective_positives(self) -> float:
        """The number of unweighted positives that would hold as much evidence."""
        return round(self.positives / self.positive_weight, 6)

    def effective_weights(self, at: int | slice = slice(None)) -> EffectiveWeights:
        """Return the effective weights at one threshold, by its position, or at all of them."""
        of_false_alarms = self.false_alarm_weights
        if of_false_alarms is None:
            of_false_alarms = np.ones(len(self.thresholds))
        return EffectiveWeights(self.positive_weight, of_false_alarms[at], of_false_alarms[-1])

    def pr_auc(self, odds_ratio: float = 1.0) -> float:
        """Return the average precision, if the label's odds were multiplied by `odds_ratio`.

        It is NaN unless both classes occur.
        """
        if not 0 < self.positives < self.rows:
            return np.nan
        precision = scale_odds(self.precision, odds_ratio)
        return float(np.diff(self.true_positives, prepend=0) @ precision / self.positives)

    @property
    def auc(self) -> float:
        """The area under the ROC curve through the kept thresholds; NaN without both classes."""
        if not 0 < self.positives < self.rows:
            return np.nan
        false_alarms = np.append(0, self.flagged - self.true_positives)
        area = np.trapezoid(np.append(0, self.true_positives), false_alarms)
        return float(area / self.positives / false_alarms[-1])

    def counts_at(self, thresholds: Array | float) -> Array:
        """Return the alerts and the true positives of each block, as a 2 × blocks array.

        Each block may have its own threshold. One that was not kept may miss 3% of its alerts.
        """
        blocks = np.arange(len(self.block_flagged))
        passed = np.searchsorted(-self.lowest_scores, np.negative(thresholds))
        both = (self.block_flagged, self.block_true_positives)
        return np.array([counts[blocks, passed - 1] * (passed > 0) for counts in both])

    def is_consistent(self, n_blocks: int) -> bool:
        """Whether its arrays could have come from scores in so many blocks."""
        size = self.thresholds.size
        flagged = self.block_flagged
        found = self.block_true_positives
        if not self.thresholds.shape == self.lowest_scores.shape == (size,):
            return False
        if not flagged.size or not flagged.shape == found.shape == (n_blocks, size):
            return False
        weights = self.effective_weights().false_alarm_weight
        if weights.shape != (size,) or min(weights.min(), self.positive_weight, self.step) <= 0:
            return False
        return bool(((found >= 0) & (found <= flagged)).all())


def _last_rows_to_keep(
    scores: Array, counted: Array, found: Array, exact_at: Sequence[float], step: float
) -> Array:
    """Return, for each threshold to keep, the last row that it flags. Scores are falling."""
    ends = np.flatnonzero(np.append(scores[1:] < scores[:-1], True))
    last = [len(ends) - 1]
    flagged = np.cumsum(counted)[ends]
    corners = np.flatnonzero(np.diff(np.cumsum(found)[ends], prepend=0))
    corners = corners[:: -(1 + len(corners) // MOST_CORNERS)]
    on_grid = np.searchsorted(flagged, grid_sizes(flagged[-1], step))
    asked = np.searchsorted(-scores[ends], np.negative(exact_at)) - 1
    return ends[np.unique(np.concatenate([corners, on_grid, asked[asked >= 0], last]))]


def scale_odds(share: ArrayLike, odds_ratio: ArrayLike) -> Array:
    """Multiply a share's odds. Precision changes so when the odds of the label do."""
    scaled = np.multiply(share, odds_ratio)
    return scaled / (scaled + np.subtract(1, share))


def grid_sizes(total: float, step: float = 1.0) -> Array:
    """Return how much to flag, whatever the labels are: sizes 3% apart, and round shares.

    `total` is the number of rows or their weight. The sizes are whole multiples of `step`, less a
    margin for rounding errors.
    """
    n_steps = total / step
    steady = 1.03 ** np.arange(np.log(n_steps) / np.log(1.03))
    round_shares = np.outer(10.0 ** np.arange(-4, 0), np.arange(1, 10)).ravel()
    sizes = np.floor(np.concatenate([steady, round_shares * n_steps * (1 + ROUNDING)])).clip(1)
    return np.unique(np.append(sizes * step, total).clip(max=total)) * (1 - ROUNDING)
