"""Columns of numbers."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from skewless.columns.base import ColumnEncoder
from skewless.core.arrays.checks import column_ranges
from skewless.core.types import Array, Matrix
from skewless.table.table import Table

#: A new value is held within this many training ranges, so that its square still fits a float32.
FARTHEST = 1e15


@dataclass(frozen=True)
class NumberEncoder(ColumnEncoder):
    """Fills gaps with the mean, and scales to [0, 1]. Sparse columns are not shifted."""

    kind: ClassVar = "number"
    fill: Array
    low: Array
    span: Array

    @classmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        from sklearn.impute import SimpleImputer

        imputer = SimpleImputer(keep_empty_features=True)
        low, high = column_ranges(imputer.fit_transform(cls.values(table, columns)))
        span = np.where(high > low, high - low, 1)
        unshifted = table.is_sparse and cls.kind == "number"
        return cls(columns, imputer.statistics_, np.zeros_like(low) if unshifted else low, span)

    @staticmethod
    def values(table: Table, columns: list[str]) -> Matrix:
        """Return the features before they are filled and scaled."""
        return table.numbers(columns)

    def feature_names(self) -> list[str]:
        return self.columns

    def sources(self) -> list[str]:
        return self.columns

    def is_consistent(self) -> bool:
        return super().is_consistent() and bool((self.span > 0).all())

    def transform(self, table: Table) -> Matrix:
        X = self.values(table, self.columns)
        if sparse.issparse(X) and not self.low.any():
            values = np.where(np.isnan(X.data), self.fill[X.indices], X.data) / self.span[X.indices]
            values = np.clip(values, -FARTHEST, FARTHEST)
            return sparse.csr_matrix((values, X.indices, X.indptr), shape=X.shape)
        return self.scaled(X.toarray() if sparse.issparse(X) else X)

    def scaled(self, X: Array) -> Array:
        """Fill and scale dense `values`."""
        with np.errstate(over="ignore"):
            scaled = (np.where(np.isnan(X), self.fill, X) - self.low) / self.span
        return np.clip(scaled, -FARTHEST, FARTHEST, out=scaled)
