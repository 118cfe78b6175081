"""A finished linear model's scores on its training rows, to keep a promise about its alert rate.

Held-out scores come from models that had fewer rows, whose weights are shrunk further. The finished
model's scores are spread wider, so the same threshold flags more. A rate needs no labels, so the
finished model can be held to it as well. That would not do for trees, which give their own
training positives far higher scores than any new row gets.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skewless.classify.thresholds.curve import grid_sizes
from skewless.core.types import Array
from skewless.stats.intervals import upper_bound


@dataclass(frozen=True, eq=False)
class TrainingScores:
    """`thresholds`, sizes × labels, flag at most so many of the `rows` as `flagged` says."""

    rows: int
    flagged: Array
    thresholds: Array

    @classmethod
    def of(cls, scores: Array) -> Self:
        """Summarise rows × labels scores."""
        flagged = np.append(0, grid_sizes(len(scores))[:-1])
        return cls(len(scores), flagged, np.sort(scores, axis=0)[-1 - flagged])

    def lowest_threshold(self, label: int, ceiling: float, confidence: float) -> float:
        """Return the lowest threshold at which these rows bear out a ceiling on the rate."""
        allowed = upper_bound(self.flagged, self.rows, confidence) <= ceiling
        return float(self.thresholds[np.flatnonzero(allowed).max(initial=0), label])

    def is_consistent(self, n_labels: int) -> bool:
        """Whether it could have come from the scores of so many labels."""
        in_range = ((self.flagged >= 0) & (self.flagged < self.rows)).all()
        has_shape = self.thresholds.shape == (*self.flagged.shape, n_labels)
        return bool(in_range and has_shape and self.flagged.ndim == 1 and len(self.flagged))
