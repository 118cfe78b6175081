"""Telling rows that have no features from rows that merely lie at the origin.

An empty text is a row of zeros. Texts share few words, so most are nearer to it than to each other,
and it becomes every row's nearest neighbour: a hub. Searches leave such rows out. Among
measurements or flags a row of zeros is an ordinary point, and stays in. Zero rows are featureless
when either of these holds:

- The other rows are normalised, as TF-IDF and embeddings are.
- The origin is a hub: the nearest neighbour of over a quarter of the distinct rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import to_dense
from skewless.core.arrays.copies import find_copies
from skewless.core.parallel.threads import serial_blas, spans
from skewless.core.types import Array, Matrix
from skewless.neighbors.points import rescale

#: A hub is the nearest neighbour of more than this share of the rows, and more than this many.
#: In up to four dimensions no point can be the nearest to more than 24.
HUB_SHARE = 0.25
HUB_ROWS = 24
_SAMPLE = 128
_BLOCK = 16_384


class RowSummary(NamedTuple):
    """What the test needs to know of each row. `keys` give an order that shuffling keeps."""

    is_normalised: Array
    has_fractions: Array
    keys: Array


def featureless_rows(X: Matrix) -> Array:
    """Mark the rows that no search should use. Dense and sparse rows give the same answer."""
    is_zero = zero_rows(X)
    return is_zero if is_zero.any() and zeros_are_featureless(X) else np.zeros_like(is_zero)


def zero_rows(X: Matrix) -> Array:
    """Mark the rows that are all zero."""
    return _row_sums(X != 0) == 0


def zeros_are_featureless(X: Matrix) -> bool:
    """Whether a row of zeros would be featureless among the rows of X."""
    others = X[~zero_rows(X)]
    if others.shape[0] == 0:
        return False
    others = others[find_copies(others)[0]]

    def count_nearer(sample: Array) -> Array:
        scaled, _ = rescale(others, "euclidean")
        return count_nearer_than_origin(scaled[sample], scaled)

    return is_origin_featureless(summarise_rows(others), count_nearer)


def is_origin_featureless(rows: RowSummary, count_nearer: Callable[[Array], Array]) -> bool:
    """Apply the two tests to the distinct non-zero rows, wherever they are held.

    `count_nearer` is `count_nearer_than_origin` from some of those rows to all of them.
    """
    if rows.is_normalised.all() and rows.has_fractions.any():
        return True
    n_rows = len(rows.keys)
    if n_rows <= HUB_ROWS:
        return False
    evenly_spaced = np.linspace(0, n_rows - 1, min(n_rows, _SAMPLE)).astype(int)
    sample = np.argsort(rows.keys)[evenly_spaced]
    share = np.mean(count_nearer(sample) <= 1)  # each row counts itself
    return bool(share > HUB_SHARE and share * n_rows > HUB_ROWS)


def summarise_rows(X: Matrix) -> RowSummary:
    """Describe each row. Each normalised text in a row adds 1 to its squared length."""
    with np.errstate(over="ignore", invalid="ignore"), serial_blas():
        is_normalised = np.isin(_squared_lengths(X).round(4), np.arange(1, 20))
        rounded = X.rint() if sparse.issparse(X) else np.rint(X)
        has_fractions = _row_sums(rounded != X) > 0
        keys = X @ np.cos(np.arange(X.shape[1]))
    return RowSummary(is_normalised, has_fractions, keys)


def count_nearer_than_origin(queries: Matrix, X: Matrix) -> Array:
    """Count the rows b of X that are as near to each query a as the origin is: 2 a·b ≥ b·b."""
    counts = np.zeros(queries.shape[0], int)
    with serial_blas():
        for block in spans(X.shape[0], _BLOCK):
            products = to_dense(queries @ X[block].T)
            counts += (2 * products >= (1 - 1e-9) * _squared_lengths(X[block])).sum(axis=1)
    return counts


def _squared_lengths(X: Matrix) -> Array:
    return _row_sums(X.multiply(X) if sparse.issparse(X) else X * X)


def _row_sums(X: Matrix) -> Array:
    return np.asarray(X.sum(axis=1)).ravel()
