"""Three ways to scale the features before rows are compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize

from skewless.core.checks import column_ranges
from skewless.core.types import Array, Matrix


@dataclass(frozen=True)
class View:
    """Rows as (X − shift) × scale, and then of length 1 if `unit_length`."""

    shift: Array
    scale: Array
    unit_length: bool

    @classmethod
    def fit(cls, X: Matrix, *, unit_length: bool, weighted: bool = False) -> Self:
        """Centre the measurements and divide them by their range.

        Columns that are mostly zero are counts or flags instead: they stay sparse, and are at
        most 1. `weighted` standardises the measurements, and weighs the others by IDF.
        """
        n_rows = X.shape[0]
        (low, high) = column_ranges(X)
        filled = np.asarray((X != 0).sum(axis=0)).ravel()
        moments = StandardScaler(with_mean=False).fit(X)
        spread = moments.scale_ if weighted else np.where(high > low, high - low, 1)
        rarity = 1 + np.log((1 + n_rows) / (1 + filled)) if weighted else 1
        measured = filled > n_rows / 2
        scale = np.where(measured, 1 / spread, rarity / np.maximum(1, np.maximum(high, -low)))
        return cls(np.where(measured, moments.mean_, 0), scale, unit_length)

    def of(self, X: Matrix) -> Matrix:
        """Return any rows in this view."""
        if sparse.issparse(X):
            shifts = sparse.csr_matrix(np.ones((X.shape[0], 1))) @ sparse.csr_matrix(self.shift)
            X = (X - shifts).multiply(self.scale).tocsr()
        else:
            X = (X - self.shift) * self.scale
        return normalize(X, copy=False) if self.unit_length else X

    def fits(self, width: int) -> bool:
        """Whether it takes rows of this width."""
        return self.shift.shape == self.scale.shape == (width,)
