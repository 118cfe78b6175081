"""Graphs that join rows to their closest company, as arrays of edges."""

import numpy as np

from skewless.core.copies import find_copies
from skewless.core.kernels import Rows, as_rows, kernel
from skewless.core.types import Array, Matrix
from skewless.neighbors.points import CLOSER, distance, distances_from


def relative_neighbours(X: Matrix) -> Array:
    """Join two rows unless a third is closer to both. The first of some copies stands for all."""
    distinct = find_copies(X)[0]
    rows = as_rows(X[distinct])
    apart = np.array([distances_from(rows, row) for row in range(len(distinct))])
    return distinct[np.argwhere(_unblocked(apart, np.argsort(apart, axis=1)))]


@kernel
def _unblocked(apart: Array, order: Array) -> Array:
    joined = np.zeros(apart.shape, np.bool_)
    for i in range(len(apart)):
        for j in range(i + 1, len(apart)):
            limit = CLOSER * apart[i, j]
            for third in order[i]:
                if apart[i, third] >= limit or apart[j, third] < limit:
                    joined[i, j] = apart[i, third] >= limit
                    break
    return joined


def spanning_tree(X: Matrix) -> Array:
    """Return the edges of a minimum spanning tree, by Prim's method and with no n × n matrix."""
    return _prim(as_rows(X), X.shape[0])


@kernel
def _prim(rows: Rows, n_rows: int) -> Array:
    waiting = np.arange(1, n_rows)
    gaps = np.full(n_rows, np.inf)
    parents = np.zeros(n_rows, np.int64)
    newest = 0
    for left in range(n_rows - 1, 0, -1):
        closest = 0
        for place in range(left):
            row = waiting[place]
            apart = distance(rows, newest, row)
            if apart < gaps[row]:
                gaps[row] = apart
                parents[row] = newest
            if gaps[row] < gaps[waiting[closest]]:
                closest = place
        newest = waiting[closest]
        waiting[closest] = waiting[left - 1]
    return np.column_stack((parents[1:], np.arange(1, n_rows)))
