"""Products with weights that stay quick for one row of text, which is dense but mostly zeros."""

import numpy as np

from skewless.core.arrays.checks import to_dense
from skewless.core.parallel.kernels import Demand, kernel
from skewless.core.types import Array, Matrix

#: Of one row with more features than this, only those that are not zero are multiplied.
WIDE = 500

_demand = Demand()


def is_one_wide_row(X: Matrix) -> bool:
    """Whether X is a dense row that probably holds a text."""
    return isinstance(X, np.ndarray) and len(X) == 1 and X.shape[1] > WIDE


def product(X: Matrix, weights: Matrix) -> Array:
    """Return X @ weights as an array. `weights` is an array or a CSR matrix."""
    if not is_one_wide_row(X):
        return to_dense(X @ weights)
    (filled,) = (X[0] != 0).nonzero()
    if isinstance(weights, np.ndarray):
        return X.take(filled, axis=1) @ weights.take(filled, axis=0)
    if _demand.needs_kernel(1):
        sums = np.zeros((1, weights.shape[1]))
        _add_rows(X[0, filled], filled, weights.data, weights.indices, weights.indptr, sums[0])
        return sums
    starts = weights.indptr[filled]
    sizes = weights.indptr[filled + 1] - starts
    entries = np.arange(sizes.sum()) + (starts + sizes - np.cumsum(sizes)).repeat(sizes)
    terms = weights.data[entries] * X[0, filled].repeat(sizes)
    return np.bincount(weights.indices[entries], terms, weights.shape[1])[None].astype(float)


@kernel
def _add_rows(
    factors: Array, rows: Array, values: Array, columns: Array, starts: Array, sums: Array
) -> None:
    """Add some rows of a CSR matrix to `sums`, each times its factor."""
    for at, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            sums[columns[entry]] += values[entry] * factors[at]
