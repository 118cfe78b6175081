"""One label's held-out scores, reduced to the thresholds worth choosing between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skewless.core.types import Array

#: A corner is a threshold that takes in another positive. A curve keeps at most this many.
MOST_CORNERS = 5000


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
    """

    thresholds: Array
    lowest_scores: Array
    block_flagged: Array
    block_true_positives: Array

    @classmethod
    def of(
        cls,
        truth: Array,
        scores: Array,
        repeats: Array | None = None,
        blocks: Array | None = None,
        exact_at: Sequence[float] = (),
    ) -> Self:
        """Summarise the rows whose label and score are both known.

        Each row counts `repeats` times, in the block whose number `blocks` gives. `counts_at` will
        be exact for the thresholds in `exact_at`.
        """
        repeats = np.ones(len(truth), np.int64) if repeats is None else repeats
        blocks = np.zeros(len(truth), np.int64) if blocks is None else blocks
        n_blocks = blocks.max(initial=0) + 1
        known = np.flatnonzero(~np.isnan(truth) & ~np.isnan(scores))
        if len(known) == 0:
            return cls(np.zeros(1), np.zeros(1), *np.zeros((2, n_blocks, 1), np.int32))
        order = known[np.argsort(-scores[known])]
        scores = scores[order].astype(float)
        counted = repeats[order]
        found = counted * (truth[order] == 1)
        ends = _last_rows_to_keep(scores, counted, found, exact_at)

        # Each row is first flagged by one of the kept thresholds, and stays flagged by the rest.
        cells = blocks[order] * len(ends) + np.searchsorted(ends, np.arange(len(order)))

        def accumulate(counts: Array) -> Array:
            added = np.bincount(cells, counts, n_blocks * len(ends)).reshape(n_blocks, -1)
            return added.cumsum(axis=1).astype(np.int32)

        next_scores = np.append(scores[1:], scores[-1] - 2)
        midpoints = (scores[ends] + next_scores[ends]) / 2
        return cls(midpoints, scores[ends], accumulate(counted), accumulate(found))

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
        return self.block_flagged.sum(axis=0, dtype=np.int64)

    @cached_property
    def true_positives(self) -> Array:
        """The positives among them."""
        return self.block_true_positives.sum(axis=0, dtype=np.int64)

    @property
    def rows(self) -> int:
        """The number of rows that were scored."""
        return int(self.flagged[-1])

    @property
    def positives(self) -> int:
        """The number of positives among them."""
        return int(self.true_positives[-1])

    @property
    def precision(self) -> Array:
        """The precision at each threshold."""
        return self.true_positives / np.maximum(self.flagged, 1)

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
        return bool(((found >= 0) & (found <= flagged)).all())


def _last_rows_to_keep(
    scores: Array, counted: Array, found: Array, exact_at: Sequence[float]
) -> Array:
    """Return, for each threshold to keep, the last row that it flags. Scores are falling."""
    ends = np.flatnonzero(np.append(scores[1:] < scores[:-1], True))
    flagged = np.cumsum(counted)[ends]
    corners = np.flatnonzero(np.diff(np.cumsum(found)[ends], prepend=0))
    corners = corners[:: -(1 + len(corners) // MOST_CORNERS)]
    on_grid = np.searchsorted(flagged, grid_sizes(flagged[-1]))
    asked = np.searchsorted(-scores[ends], np.negative(exact_at)) - 1
    return ends[np.unique(np.concatenate([corners, on_grid, asked[asked >= 0]]))]


def scale_odds(share: ArrayLike, odds_ratio: ArrayLike) -> Array:
    """Multiply a share's odds. Precision changes so when the odds of the label do."""
    scaled = np.multiply(share, odds_ratio)
    return scaled / (scaled + np.subtract(1, share))


def grid_sizes(n_rows: int) -> Array:
    """Return numbers of rows to flag that do not depend on labels: 3% apart, and round shares."""
    steady = 1.03 ** np.arange(np.log(n_rows) / np.log(1.03))
    round_shares = np.outer(10.0 ** np.arange(-4, 0), np.arange(1, 10)).ravel()
    sizes = np.concatenate([steady, round_shares * n_rows + 1e-9, [n_rows]])
    return np.unique(np.maximum(sizes.astype(np.int64), 1))
