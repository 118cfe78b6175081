"""Squared distances: quick float32 lower bounds for whole tiles, and exact ones for single pairs.

The bound for rows a and b is (1 − γ)(|a|² + |b|²) − 2 a·b, where γ covers every float32 rounding.
The true distance is at most 2γ(|a|² + |b|²) above it. Bounds only ever rule pairs in or out;
close calls go to `distance`.
"""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import column_ranges, full_columns
from skewless.core.parallel.kernels import Rows, as_rows, kernel, sum_kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix

#: One distance is strictly closer than another when it is below this multiple of it.
CLOSER = 1 - 1e-9

#: Rows along each side of a tile.
TILE = 512

#: `rescale` keeps values below this, and so every square within float32.
LARGEST = 2.0**40

_UNDERFLOW = 1e-30
_HEAD = 2**14


class Entries(NamedTuple):
    """The non-zero entries of some sparse rows, sorted by column, and each row's norm term."""

    columns: Array
    rows: Array
    values: Array
    norm_terms: Array


class Points:
    """Rows prepared for distance work.

    Parameters
    ----------
    X : array or CSR matrix
        Rows as `rescale` returns them.
    max_distance : float
        Rows at this squared distance or beyond are never neighbours.

    Attributes
    ----------
    norms : array
        Each row's squared distance from the centre that the bounds use.
    slack : float32 array
        `bound + slack[i] + slack[j]` is an upper bound.
    """

    def __init__(self, X: Matrix, max_distance: float = np.inf) -> None:
        self.X = X
        self.max_distance = max_distance
        self.rows = as_rows(X)
        if self.rows.dense:
            # A median centre keeps norms, and so errors, small for all but the outliers.
            centred = X - np.median(X[:: max(1, len(X) // 512)], axis=0)
            self.norms = np.einsum("ij,ij->i", centred, centred)
            terms = X.shape[1]
        else:
            self.norms = np.asarray(X.multiply(X).sum(axis=1)).ravel()
            terms = np.diff(X.indptr).max()
        error = (terms + 16) * 2.0**-23 * self.norms + _UNDERFLOW
        self.slack = (2 * error).astype(np.float32)
        self._norm_terms = (self.norms - error).astype(np.float32)
        if self.rows.dense:
            # Two more columns make the product add both rows' norm terms.
            ones = np.ones_like(self._norm_terms)
            self._left = np.column_stack([centred.astype(np.float32), self._norm_terms, ones])
            self._right = np.column_stack([-2 * self._left[:, :-2], ones, self._norm_terms])
        else:
            self._is_full = full_columns(X)
            self._full = X[:, self._is_full].astype(np.float32).toarray()
        self.blocks = spans(len(self), TILE)
        self._sparse_blocks = [] if self.rows.dense else [*map(self._entries, self.blocks)]

    def __len__(self) -> int:
        return self.X.shape[0]

    @cached_property
    def distance_step(self) -> float:
        """A unit that all squared distances are multiples of, as with counts; otherwise 0."""
        values = self.rows.values
        head = np.abs(values[:_HEAD])
        unit = head.min(initial=LARGEST, where=head > 0)
        parts = (values[part] for part in spans(len(values), _HEAD))
        return 0.0 if any(np.fmod(part, unit).any() for part in parts) else float(unit**2)

    def __reduce__(self) -> tuple[type, tuple[Matrix, float]]:
        return Points, (self.X, self.max_distance)

    def _entries(self, rows: slice | Array) -> Entries:
        part = self.X[rows].tocoo()
        order = np.argsort(part.col, kind="stable")
        order = order[~self._is_full[part.col[order]]]
        return Entries(
            part.col[order].astype(np.uint32),
            part.row[order].astype(np.uint32),
            part.data[order].astype(np.float32),
            self._norm_terms[rows],
        )

    def tiles(self, rows: slice | Array, first: int = 0) -> Iterator[Array]:
        """Yield lower bounds from up to `TILE` rows to each block, from block `first` on.

        A tile is overwritten by the next, so that its memory stays in the cache.
        """
        if not self.rows.dense:
            entries = self._entries(rows)
            twice_full = 2 * self._full[rows]
            for block, other in zip(self.blocks[first:], self._sparse_blocks[first:], strict=True):
                tile = _sparse_bounds(entries, other)
                if twice_full.size:
                    tile -= twice_full @ self._full[block].T
                yield tile
            return
        left = self._left[rows]
        buffer = np.empty(TILE * TILE, np.float32)
        for block in self.blocks[first:]:
            tile = buffer[: len(left) * (block.stop - block.start)].reshape(len(left), -1)
            yield np.matmul(left, self._right[block].T, out=tile)

    def visit_tiles(self, visit: Callable[[Array, int, int], None], n_jobs: int | None) -> None:
        """Call `visit(bounds, first row, first column)` on each tile of the upper triangle.

        Calls that run at once never share a row, so `visit` may update both sides.
        """
        locks = [threading.RLock() for _ in self.blocks]

        def visit_row(a: int) -> None:
            for b, tile in enumerate(self.tiles(self.blocks[a], a), start=a):
                with locks[a], locks[b]:
                    visit(tile, self.blocks[a].start, self.blocks[b].start)

        map_threads(visit_row, range(len(self.blocks)), n_jobs)


def rescale(X: Matrix, metric: str, largest: float | None = None) -> tuple[Matrix, float]:
    """Return rows whose Euclidean distances order pairs as `metric` does, and `max_distance`.

    If X is a part of the rows, `largest` is the greatest magnitude among all of them.
    """
    if metric == "cosine":
        # Dividing by the largest entry first makes multiples of a row exactly equal.
        X = _divide_rows(X, column_ranges(abs(X).T)[1])
        squares = X.multiply(X) if sparse.issparse(X) else X * X
        lengths = np.sqrt(np.asarray(squares.sum(axis=1)).ravel())
        return _divide_rows(X, lengths), 2 - 1e-12
    # Scaling by a power of two is exact.
    exponent = np.log2(LARGEST) - np.frexp(largest or max(X.max(), -X.min()))[1]
    return X * 2.0 ** min(int(exponent), 1000), np.inf


def _divide_rows(X: Matrix, by: Array) -> Matrix:
    if not sparse.issparse(X):
        return X / by[:, None]
    values = X.data / np.repeat(by, np.diff(X.indptr))
    return sparse.csr_matrix((values, X.indices, X.indptr), shape=X.shape)


@sum_kernel
def distance(rows: Rows, i: int, j: int | np.int64) -> float:
    """Return the squared distance between two rows, from float64 differences."""
    a = np.uint64(rows.starts[i])
    a_end = np.uint64(rows.starts[i + 1])
    b = np.uint64(rows.starts[j])
    b_end = np.uint64(rows.starts[j + 1])
    values = rows.values
    columns = rows.columns
    total = 0.0
    if rows.dense:
        for offset in range(a_end - a):
            total += (values[a + np.uint64(offset)] - values[b + np.uint64(offset)]) ** 2
        return total
    while a < a_end and b < b_end:
        in_a = columns[a] <= columns[b]
        in_b = columns[b] <= columns[a]
        total += (values[a] * in_a - values[b] * in_b) ** 2
        a += np.uint64(in_a)
        b += np.uint64(in_b)
    for rest in range(a, a_end):
        total += values[rest] ** 2
    for rest in range(b, b_end):
        total += values[rest] ** 2
    return total


@kernel
def distances_from(rows: Rows, i: int) -> Array:
    """Return the squared distances from one row to all rows."""
    distances = np.empty(len(rows.starts) - 1)
    for j in range(len(distances)):
        distances[j] = distance(rows, i, j)
    return distances


@kernel
def _sparse_bounds(left: Entries, right: Entries) -> Array:
    tile = np.empty((len(left.norm_terms), len(right.norm_terms)), np.float32)
    for i in range(len(left.norm_terms)):
        for j in range(len(right.norm_terms)):
            tile[i, j] = left.norm_terms[i] + right.norm_terms[j]
    start = 0
    stop = 0
    for a in range(len(left.columns)):
        column = left.columns[a]
        if a == 0 or column != left.columns[a - 1]:
            start = stop
            while start < len(right.columns) and right.columns[start] < column:
                start += 1
            stop = start
            while stop < len(right.columns) and right.columns[stop] == column:
                stop += 1
        row = left.rows[a]
        twice = np.float32(2) * left.values[a]
        for b in range(np.uint64(start), np.uint64(stop)):
            tile[row, right.rows[b]] -= twice * right.values[b]
    return tile
