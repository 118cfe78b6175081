"""Predictors that compare a row with stored centres."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.checks import to_dense
from skewless.core.threads import spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, require
from skewless.predictors.linear import squared_lengths

#: Distances that are worked on at once: few enough to stay in the processor's cache.
_BLOCK = 100_000


class Centres:
    """Stored rows, laid out so that one matrix product gives squared distances over `scale`."""

    def __init__(self, rows: Matrix, scale: float = 1.0) -> None:
        rows = rows.astype(np.float64)
        self._count = rows.shape[0]
        parts = [-2 * rows, np.ones((self._count, 1)), squared_lengths(rows)[:, None]]
        self._weights = _side_by_side(parts, transposed=True) / scale

    def squared_distances(self, X: Matrix) -> Iterator[tuple[slice, Array]]:
        """Yield a few rows at a time, with their squared distances to every centre."""
        X = _side_by_side([X, squared_lengths(X)[:, None], np.ones((X.shape[0], 1))])
        for rows in spans(X.shape[0], max(X.shape[1] // 2, _BLOCK // self._count, 16)):
            squares = to_dense(X[rows] @ self._weights)
            yield rows, np.maximum(squares, 0, out=squares)

    def similarities(self, X: Matrix, shape: str) -> Iterator[tuple[slice, Array]]:
        """Yield a few rows at a time, with their kernel values; see `Kernel`."""
        for rows, values in self.squared_distances(X):
            if shape == "exponential":
                np.sqrt(values, out=values)
            yield rows, np.exp(np.negative(values, out=values), out=values)


def _side_by_side(blocks: list[Matrix], *, transposed: bool = False) -> Matrix:
    if sparse.issparse(blocks[0]):
        joined = sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
        return joined.T.tocsr() if transposed else joined
    joined = np.hstack(blocks)
    return np.ascontiguousarray(joined.T) if transposed else joined


@dataclass(frozen=True, eq=False)
class Kernel(Predictor):
    """A weighted sum of similarities to centres. `coef` is centres × outputs.

    With d the squared distance over `bandwidth`, the "gaussian" similarity is exp(−d) and the
    "exponential" one exp(−√d).
    """

    kind: ClassVar = "kernel"
    shape: str
    bandwidth: float
    centres: Matrix
    coef: Array

    @cached_property
    def _prepared(self) -> tuple[Centres, Array]:
        return Centres(self.centres, self.bandwidth), self.coef.astype(np.float64)

    def scores(self, X: Matrix) -> Array:
        centres, coef = self._prepared
        return np.vstack([block @ coef for _, block in centres.similarities(X, self.shape)])

    def count_outputs(self, n_features: int) -> int:
        n_centres, n_outputs = self.coef.shape
        is_known = self.shape in ("gaussian", "exponential") and self.bandwidth > 0
        require(is_known and n_centres and self.centres.shape == (n_centres, n_features), "kernels")
        return n_outputs


@dataclass(frozen=True, eq=False)
class Distances(Predictor):
    """The Euclidean distance to each centre."""

    kind: ClassVar = "distances"
    centres: Matrix

    def scores(self, X: Matrix) -> Array:
        blocks = Centres(self.centres).squared_distances(X)
        return np.sqrt(np.vstack([block for _, block in blocks]))

    def count_outputs(self, n_features: int) -> int:
        n_centres, width = self.centres.shape
        require(n_centres and width == n_features, "centres")
        return n_centres
