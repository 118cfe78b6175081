"""Predictors that compare a row with stored centres."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import squared_lengths, to_dense
from skewless.core.arrays.products import product
from skewless.core.parallel.kernels import FEW_ROWS, can_compile, fused_kernel, kernel
from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, require

#: Distances that are worked on at once: few enough to stay in the processor's cache.
_BLOCK = 50_000
#: Taylor's series of exp(−d/64), with the highest power first.
_SERIES = tuple((-1 / 64) ** power / math.factorial(power) for power in range(9, -1, -1))
#: Beyond this exponent a similarity is below 1e-27, and is taken for 0.
_FARTHEST = 64.0
#: Below this a squared distance from a matrix product has too few correct digits for a square root.
_NEAR = 1e-8
#: With so few features a block takes microseconds, and threads would only wait for the GIL.
_NARROW = 64


class Centres:
    """Stored rows, laid out so that one matrix product gives squared distances over `scale`."""

    def __init__(self, rows: Matrix, scale: float = 1.0) -> None:
        rows = (
            rows.astype(np.float64) if sparse.issparse(rows) else np.array(rows, float, order="C")
        )
        self._rows = rows
        self._scale = scale
        self._count = rows.shape[0]
        parts = [-2 * rows, np.ones((self._count, 1)), squared_lengths(rows)[:, None]]
        self._weights = _hstack(parts, transposed=True) / scale

    def squared_distances(self, X: Matrix) -> Iterator[tuple[slice, Array]]:
        """Yield a few rows at a time, with their squared distances to every centre."""
        for rows, squares in self._products(X):
            yield rows, np.maximum(squares, 0, out=squares)

    def similarities(self, X: Matrix, shape: str) -> Iterator[tuple[slice, Array]]:
        """Yield a few rows at a time, with their kernel values; see `Kernel`."""
        decay = _decay if _uses_numba(X) else _decay_in_numpy
        for rows, values in self._products(X):
            is_exponential = shape == "exponential"
            if decay(values.reshape(-1), is_exponential) and is_exponential:
                self._recompute_nearest(X[rows], values)
            yield rows, values

    def weighted_sums(self, X: Matrix, shape: str, coef: Array) -> Array:
        """Return `similarities` times `coef`."""
        is_wide = sparse.issparse(X) or sparse.issparse(self._rows) or X.shape[1] > _NARROW
        if is_wide or not _uses_numba(X):
            return np.vstack([block @ coef for _, block in self.similarities(X, shape)])
        centres = (self._rows, self._weights, self._scale)
        return _narrow_sums(_extended(X), *centres, shape == "exponential", coef)

    def _recompute_nearest(self, X: Matrix, similarities: Array) -> None:
        """Recompute, by subtraction, the similarities of rows that almost coincide with a centre.

        A square root magnifies the product's rounding near zero, which varies with the batch.
        """
        pairs = np.flatnonzero(similarities > math.exp(-math.sqrt(_NEAR)))
        for some in spans(len(pairs), 1 + _BLOCK * 20 // X.shape[1]):
            rows, centres = np.divmod(pairs[some], self._count)
            sides = [X[rows], self._rows[centres]]
            left, right = sides if all(map(sparse.issparse, sides)) else map(to_dense, sides)
            squares = squared_lengths(left - right) / self._scale
            similarities[rows, centres] = np.exp(-np.sqrt(squares))

    def _products(self, X: Matrix) -> Iterator[tuple[slice, Array]]:
        """Yield squared distances as they come, which rounding can leave below zero."""
        X = _extended(X)
        for rows in spans(X.shape[0], max(X.shape[1] // 2, _BLOCK // self._count, 16)):
            yield rows, np.ascontiguousarray(product(X[rows], self._weights))


def _uses_numba(X: Matrix) -> bool:
    """Choose by size alone, since the paths round differently and a call must be repeatable."""
    return X.shape[0] > FEW_ROWS and can_compile()


def _decay_in_numpy(squares: Array, take_root: bool) -> int:
    """The NumPy version of `_decay`."""
    n_near = np.count_nonzero(squares < _NEAR)
    if n_near:
        np.maximum(squares, 0, out=squares)
    exponents = np.sqrt(squares, out=squares) if take_root else squares
    is_far = exponents > _FARTHEST
    exponents[is_far] = 0  # exp is slow where it underflows
    np.exp(np.negative(exponents, out=exponents), out=squares)
    squares[is_far] = 0
    return int(n_near)


@fused_kernel
def _decay(squares: Array, take_root: bool) -> int:
    """Replace each d by exp(−d), or by exp(−√d), to within 1e-13. Count those below `_NEAR`.

    exp(−d) is the 64th power of exp(−d/64), for which a short series is enough. Unlike a call of
    exp, that vectorises on any processor, and it needs one pass over the block in place of four.
    """
    n_near = 0
    for at in range(len(squares)):
        n_near += squares[at] < _NEAR
        exponent = max(squares[at], 0.0)
        exponent = np.sqrt(exponent) if take_root else exponent
        value = _SERIES[0]
        for coefficient in _SERIES[1:]:
            value = value * exponent + coefficient
        for _ in range(6):
            value *= value
        squares[at] = 0.0 if exponent > _FARTHEST else value
    return n_near


@kernel
def _narrow_sums(
    X: Array, centres: Array, weights: Array, scale: float, take_root: bool, coef: Array
) -> Array:
    """Do the steps of `Centres.weighted_sums` without the interpreter. X is `_extended`."""
    sums = np.empty((len(X), coef.shape[1]))
    step = max(_BLOCK // len(centres), 16)
    for start in range(0, len(X), step):
        values = X[start : start + step] @ weights
        for row in range(len(values)):
            if _decay(values[row], take_root) and take_root:
                _recompute_row(X[start + row, :-2], centres, scale, values[row])
        np.dot(values, coef, sums[start : start + step])
    return sums


@kernel
def _recompute_row(row: Array, centres: Array, scale: float, similarities: Array) -> None:
    nearest = math.exp(-math.sqrt(_NEAR))
    for at in range(len(centres)):
        if similarities[at] > nearest:
            square = 0.0
            for feature in range(len(row)):
                square += (row[feature] - centres[at, feature]) ** 2
            similarities[at] = math.exp(-math.sqrt(square / scale))


def _extended(X: Matrix) -> Matrix:
    """Add each row's squared length and a 1, to match the weights of `Centres`."""
    extended = _hstack([X, squared_lengths(X)[:, None], np.ones((X.shape[0], 1))])
    return extended if sparse.issparse(X) else np.ascontiguousarray(extended)


def _hstack(blocks: list[Matrix], *, transposed: bool = False) -> Matrix:
    if sparse.issparse(blocks[0]):
        joined = sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
        return joined.T.tocsr() if transposed else joined
    joined = np.concatenate(blocks, axis=1)
    return np.ascontiguousarray(joined.T) if transposed else joined


@dataclass(frozen=True, eq=False)
class Kernel(Predictor):
    """A weighted sum of similarities to centres. `coef` is centres × outputs.

    With d the squared distance over `bandwidth`, the "gaussian" similarity is exp(−d) and the
    "exponential" one exp(−√d). `rows_per_centre` is the fewest training rows that a centre is
    made from. Before format 5 it was 1: the centres were training rows.
    """

    kind: ClassVar = "kernel"
    shape: str
    bandwidth: float
    centres: Matrix
    coef: Array
    rows_per_centre: int = 1

    @cached_property
    def _prepared(self) -> tuple[Centres, Array]:
        return Centres(self.centres, self.bandwidth), np.array(self.coef, float, order="C")

    def scores(self, X: Matrix) -> Array:
        centres, coef = self._prepared
        return centres.weighted_sums(X, self.shape, coef)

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
