"""ReliefF's Manhattan distances, from a block of rows to all rows."""

import numpy as np

from skewless.core.kernels import Rows, kernel, sum_kernel
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array

#: Rows in a block.
BLOCK = 32


def all_distances(X: Array, n_jobs: int | None) -> Array:
    """Return the distances between all dense rows, computing each just once."""
    all_pairs = np.empty((len(X), len(X)), np.float32)

    def fill(block: slice) -> None:
        distances = dense_distances(X, np.arange(block.start, block.stop), block.start)[
            : len(X) - block.start
        ]
        all_pairs[block, block.start :] = distances[:, block.start :]
        all_pairs[block.start :, block] = distances[:, block.start :].T

    map_threads(fill, spans(len(X), BLOCK), n_jobs)
    return all_pairs


@kernel
def capped_difference(a: float, b: float) -> float:
    """Return |a − b|, but at most 1, the distance between any two nominal codes."""
    difference = abs(a - b)
    return difference if difference < 1 else 1.0


@sum_kernel
def dense_distances(X: Array, block: Array, first: int) -> Array:
    """Take two rows against four at a time, so that eight sums stay in registers."""
    distances = np.empty((BLOCK, len(X)), np.float32)
    for j in range(first, len(X), 4):
        p = X[j]
        q = X[j + 1]
        r = X[j + 2]
        s = X[j + 3]
        for i in range(0, len(block), 2):
            a = X[block[i]]
            b = X[block[min(i + 1, len(block) - 1)]]
            ap = aq = ar = as_ = bp = bq = br = bs = np.float32(0)
            for f in range(X.shape[1]):
                ap += abs(a[f] - p[f])
                bp += abs(b[f] - p[f])
                aq += abs(a[f] - q[f])
                bq += abs(b[f] - q[f])
                ar += abs(a[f] - r[f])
                br += abs(b[f] - r[f])
                as_ += abs(a[f] - s[f])
                bs += abs(b[f] - s[f])
            for place, (from_a, from_b) in enumerate(((ap, bp), (aq, bq), (ar, br), (as_, bs))):
                distances[i, j + place] = from_a
                distances[i + 1, j + place] = from_b
    return distances


@kernel
def sparse_distances(rows: Rows, columns: Rows, lengths: Array, block: Array) -> Array:
    """Start from the sum of two rows' `lengths`, and correct it for the columns they share."""
    distances = np.empty((len(block), len(lengths)), np.float32)
    for at, i in enumerate(block):
        row_distances = lengths + lengths[i]
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            column = rows.columns[entry]
            a = rows.values[entry]
            for other in range(columns.starts[column], columns.starts[column + 1]):
                b = columns.values[other]
                row_distances[columns.columns[other]] += (
                    capped_difference(a, b) - capped_difference(a, 0.0) - capped_difference(b, 0.0)
                )
        for j in range(len(row_distances)):
            distances[at, j] = row_distances[j] if row_distances[j] > 1e-11 else 0
    return distances
