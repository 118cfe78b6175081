"""Linear maps: weights, constants and the scaling of columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import squared_lengths
from skewless.core.arrays.products import is_one_wide_row, product
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, require


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    """X · coefᵀ + intercept. `coef` is outputs × features, dense or sparse."""

    kind: ClassVar = "linear"
    coef: Matrix
    intercept: Array

    def scores(self, X: Matrix) -> Array:
        if sparse.issparse(X) or is_one_wide_row(X):
            return product(X, self._by_feature) + self.intercept
        return X @ self.coef.T + self.intercept

    @cached_property
    def _by_feature(self) -> Matrix:
        """The weights as SciPy needs them, which it would otherwise copy for every product."""
        if sparse.issparse(self.coef):
            return self.coef.T.tocsr().astype(float)
        return np.ascontiguousarray(self.coef.T, float)

    def count_outputs(self, n_features: int) -> int:
        require(self.coef.shape == (*self.intercept.shape, n_features), "linear weights")
        return len(self.intercept)


def weighted_sums(coef: Matrix) -> Linear:
    """Return a linear map without an intercept."""
    coef = coef if sparse.issparse(coef) else np.array(coef, dtype=float, ndmin=2)
    return Linear(coef, np.zeros(coef.shape[0]))


def both_classes(total: float) -> Linear:
    """Turn the score of the second class into scores for both, which add up to `total`."""
    return Linear(np.array([[-1.0], [1.0]]), np.array([total, 0.0]))


@dataclass(frozen=True, eq=False)
class Constant(Predictor):
    """The same scores for every row."""

    kind: ClassVar = "constant"
    values: Array

    def scores(self, X: Matrix) -> Array:
        return np.tile(self.values.astype(float), (np.shape(X)[0], 1))

    def count_outputs(self, n_features: int) -> int:
        require(self.values.ndim == 1, "constants")
        return len(self.values)


@dataclass(frozen=True, eq=False)
class Scaler(Predictor):
    """(X − shift) × scale, with rows then normalised if `unit_length`. Sparse X stays sparse.

    With a `divisor` the result is also divided by that. Dividing rounds otherwise than multiplying
    by the inverse, which matters to a tree that splits exactly on a value.
    """

    kind: ClassVar = "scaler"
    shift: Array
    scale: Array
    unit_length: bool = False
    divisor: Array | None = None

    def scores(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            shifts = sparse.csr_matrix(np.ones((X.shape[0], 1))) @ sparse.csr_matrix(self.shift)
            X = (X - shifts).multiply(self.scale).tocsr()
        else:
            X = (X - self.shift) * self.scale
        if self.divisor is not None and sparse.issparse(X):
            X.data /= self.divisor[X.indices]
        elif self.divisor is not None:
            X /= self.divisor
        if not self.unit_length:
            return X
        lengths = np.sqrt(squared_lengths(X))
        lengths[lengths < 10 * np.finfo(float).eps] = 1
        if sparse.issparse(X):
            X.data /= lengths.repeat(np.diff(X.indptr))
            return X
        return X / lengths[:, None]

    def count_outputs(self, n_features: int) -> int:
        require(self.shift.shape == self.scale.shape == (n_features,), "a scaler's arrays")
        if self.divisor is not None:
            is_plain = self.divisor.shape == (n_features,) and not self.unit_length
            require(is_plain and self.divisor.all(), "a scaler's arrays")
        return n_features
