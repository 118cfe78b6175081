"""Proximity graphs of the rows, as arrays of edges. A featureless row has none."""

import numpy as np

from skewless.core.arrays.copies import find_copies
from skewless.core.parallel.kernels import Rows, as_rows, kernel
from skewless.core.types import Array, Matrix
from skewless.neighbors.featureless import featureless_rows
from skewless.neighbors.points import CLOSER, distance, distances_from


def relative_neighbours(X: Matrix) -> Array:
    """Join two rows unless a third is closer to both. Of equal rows, only the first is used."""
    distinct = find_copies(X)[0]
    distinct = distinct[~featureless_rows(X)[distinct]]
    rows = as_rows(X[distinct])
    distances = np.array([distances_from(rows, row) for row in range(len(distinct))])
    return distinct[np.argwhere(_relative_adjacency(distances, np.argsort(distances, axis=1)))]


@kernel
def _relative_adjacency(distances: Array, order: Array) -> Array:
    adjacent = np.zeros(distances.shape, np.bool_)
    for i in range(len(distances)):
        for j in range(i + 1, len(distances)):
            limit = CLOSER * distances[i, j]
            for third in order[i]:
                if distances[i, third] >= limit or distances[j, third] < limit:
                    adjacent[i, j] = distances[i, third] >= limit
                    break
    return adjacent


def spanning_tree(X: Matrix) -> Array:
    """Return the edges of a minimum spanning tree, by Prim's method and with no n × n matrix."""
    usable = np.flatnonzero(~featureless_rows(X))
    return usable[_prim(as_rows(X[usable]), len(usable))]


@kernel
def _prim(rows: Rows, n_rows: int) -> Array:
    outside = np.arange(1, n_rows)
    tree_distances = np.full(n_rows, np.inf)
    parents = np.zeros(n_rows, np.int64)
    newest = 0
    for n_outside in range(n_rows - 1, 0, -1):
        closest = 0
        for place in range(n_outside):
            row = outside[place]
            candidate = distance(rows, newest, row)
            if candidate < tree_distances[row]:
                tree_distances[row] = candidate
                parents[row] = newest
            if tree_distances[row] < tree_distances[outside[closest]]:
                closest = place
        newest = outside[closest]
        outside[closest] = outside[n_outside - 1]
    return np.column_stack((parents[1:], np.arange(1, n_rows)))
