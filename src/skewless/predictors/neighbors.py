"""Scores from the labels of a row's nearest training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from skewless.core.types import Array, Matrix
from skewless.neighbors.approximate import ALGORITHMS
from skewless.neighbors.knn import NearestRows
from skewless.predictors.base import Predictor, require


@dataclass(frozen=True, eq=False)
class NeighborCounts(Predictor):
    """For each label, a score looked up by how many of the k nearest rows have it.

    Attributes
    ----------
    rows : array or CSR matrix
    labels : int array, rows × labels
        1, 0, or -1 for unknown.
    table : array, labels × (k + 1)
    algorithm : {"exact", "approximate"}
    """

    kind: ClassVar = "neighbor_counts"
    rows: Matrix
    labels: Array
    table: Array
    algorithm: str

    def scores(self, X: Matrix) -> Array:
        return self.table[np.arange(len(self.table)), count_labels(self.labels, self._search(X))]

    @cached_property
    def _search(self) -> NearestRows:
        return NearestRows(self.rows, self.table.shape[1] - 1, self.algorithm)

    def count_outputs(self, n_features: int) -> int:
        n_rows, n_labels = self.labels.shape
        require(self.rows.shape == (n_rows, n_features), "neighbours")
        require(len(self.table) == n_labels and 0 < self.table.shape[1] <= n_rows, "neighbours")
        require(self.algorithm in ALGORITHMS and self.rows.dtype == np.float64, "neighbours")
        return n_labels


def count_labels(labels: Array, neighbors: Array) -> Array:
    """Count the neighbours with each label, scaled up for those on which it is unknown."""
    positive, known = np.zeros((2, len(neighbors), labels.shape[1]), np.int32)
    for column in neighbors.T:
        positive += labels[column] == 1
        known += labels[column] >= 0
    return (positive * neighbors.shape[1] + known // 2) // np.maximum(known, 1)
