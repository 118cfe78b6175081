"""Checks of arguments, and operations that work alike on dense and sparse matrices."""

from collections.abc import Collection
from fractions import Fraction
from numbers import Integral, Real

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix, TableLike

#: Below this share of non-zero entries, `best_layout` is sparse.
SPARSE_BELOW = 0.08


def canonical(X: Matrix) -> Matrix:
    """Give a sparse matrix sorted indices and no stored zeros, leaving the caller's as it was."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_matrix(X)
    if not (X.has_canonical_format and X.data.all()):
        X = X.copy()
        X.sum_duplicates()
        X.eliminate_zeros()
    return X


def to_dense(X: Matrix) -> Array:
    """Return a small matrix as an array."""
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def best_layout(X: Matrix) -> Matrix:
    """Return X as CSR if it is mostly zeros, and otherwise as an array, however it came.

    One row is an array, since making a sparse matrix takes longer than working on its zeros.
    """
    if X.shape[0] == 1:
        return to_dense(X)
    n_nonzero = X.nnz if sparse.issparse(X) else np.count_nonzero(X)
    return sparse.csr_matrix(X) if n_nonzero < SPARSE_BELOW * np.prod(X.shape) else to_dense(X)


def full_columns(X: Matrix) -> Array:
    """Mark the columns of a CSR matrix that are mostly filled, such as embeddings beside words.

    Products over them are far quicker as dense arrays. If they are few, none is marked.
    """
    is_full = X.getnnz(axis=0) > X.shape[0] / 4
    return is_full & (is_full.sum() >= 16)


def column_ranges(X: Matrix) -> tuple[Array, Array]:
    """Return the least and the greatest value of each column."""
    return to_dense(X.min(axis=0)).ravel(), to_dense(X.max(axis=0)).ravel()


def squared_lengths(X: Matrix) -> Array:
    """Return the squared Euclidean length of each row."""
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def count_rows(table: TableLike) -> int:
    """Return the number of rows in any container."""
    return table.shape[0] if hasattr(table, "shape") else len(np.asarray(table, dtype=object))


def take_rows(table: TableLike, rows: Array) -> TableLike:
    """Pick rows by position, keeping the container, its names and its types."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[rows]
    if sparse.issparse(table):
        return table.tocsr()[rows].asformat(table.format)
    if isinstance(table, list | tuple):
        return type(table)(table[row] for row in rows)
    return table[rows] if hasattr(table, "__getitem__") else np.asarray(table)[rows]


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse an argument that is not one of `choices`."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def is_count(value: object, least: int = 1) -> bool:
    """Whether `value` is a whole number of at least `least`."""
    return isinstance(value, Integral) and int(value) >= least


def check_count(name: str, value: object) -> None:
    """Refuse an argument that is not a whole number from 1."""
    if not is_count(value):
        raise InputError(f"{name} must be a whole number from 1, not {value!r}.")


def check_positive(name: str, value: object) -> None:
    """Refuse an argument that is not a finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")


def check_share(name: str, value: object) -> None:
    """Refuse an argument that is not a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")


def exact_share(share: float) -> Fraction:
    """Return a share as it was typed, so that 0.57 of 100 is 57 and not just under it."""
    return Fraction(float(share)).limit_denominator(10**6)
