"""Products with weights that stay quick for one row of text, which is dense but mostly zeros."""

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import to_dense
from skewless.core.types import Array, Matrix

#: Of one row with more features than this, only those that are not zero are multiplied.
WIDE = 500


def is_one_wide_row(X: Matrix) -> bool:
    """Whether X is a dense row that probably holds a text."""
    return isinstance(X, np.ndarray) and len(X) == 1 and X.shape[1] > WIDE


def product(X: Matrix, weights: Matrix) -> Array:
    """Return X @ weights as an array. `weights` is an array or a CSR matrix."""
    if not is_one_wide_row(X):
        return to_dense(X @ weights)
    filled = np.flatnonzero(X[0] != 0)
    if not sparse.issparse(weights):
        return X[:, filled] @ weights[filled]
    starts = weights.indptr[filled]
    sizes = weights.indptr[filled + 1] - starts
    entries = np.arange(sizes.sum()) + (starts + sizes - np.cumsum(sizes)).repeat(sizes)
    terms = weights.data[entries] * X[0, filled].repeat(sizes)
    return np.bincount(weights.indices[entries], terms, weights.shape[1])[None].astype(float)
