"""Steps that derive features: a subset of the given ones, or combinations of pairs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import best_layout, to_dense
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, are_indices, require

#: How two numbers can be combined. A ratio is a / (|a| + |b|), which has the order of a / |b| and
#: stays finite.
OPERATIONS = ("difference", "product", "ratio")
#: Numbers are clipped to this, so that their products stay finite.
LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Subset(Predictor):
    """Some of the features, in their order."""

    kind: ClassVar = "subset"
    features: Array

    def scores(self, X: Matrix) -> Matrix:
        return best_layout(X[:, self.features])

    def count_outputs(self, n_features: int) -> int:
        is_in_range = are_indices(self.features, 0, n_features) and len(self.features)
        require(is_in_range and (np.diff(self.features) > 0).all(), "some features")
        return len(self.features)


@dataclass(frozen=True, eq=False)
class Pairs(Predictor):
    """The features, followed by a difference, product or ratio for each chosen pair.

    Attributes
    ----------
    first, second : int arrays
        The two features of each pair.
    operations : int array
        Each pair's position in `OPERATIONS`.
    low, span : arrays over features
        What is combined is feature × span + low.
    """

    kind: ClassVar = "pairs"
    first: Array
    second: Array
    operations: Array
    low: Array
    span: Array

    def scores(self, X: Matrix) -> Matrix:
        combined = self.combinations(X)
        if sparse.issparse(X):
            return sparse.hstack([X, sparse.csr_matrix(combined)], format="csr")
        return np.concatenate([X, combined], axis=1)

    def combinations(self, X: Matrix) -> Array:
        """Return a column for each pair."""
        return self.combine(to_dense(X[:, self.first]), to_dense(X[:, self.second]))

    def combine(self, first: Array, second: Array) -> Array:
        """Combine the values of each pair's first feature and of its second."""
        a = self._in_own_unit(first, self.first)
        b = self._in_own_unit(second, self.second)
        ratio = a / (np.abs(a) + np.abs(b) + 1e-300)
        return np.where(self.operations == 0, a - b, np.where(self.operations == 1, a * b, ratio))

    def _in_own_unit(self, values: Array, features: Array) -> Array:
        with np.errstate(over="ignore"):
            return (values * self.span[features] + self.low[features]).clip(-LARGEST, LARGEST)

    def count_outputs(self, n_features: int) -> int:
        require(
            self.first.shape == self.second.shape == self.operations.shape
            and are_indices(self.first, 0, n_features)
            and are_indices(self.second, 0, n_features)
            and are_indices(self.operations, 0, len(OPERATIONS))
            and self.low.shape == self.span.shape == (n_features,),
            "pairs of features",
        )
        return n_features + len(self.first)
