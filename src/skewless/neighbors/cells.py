"""Scanning the cells of an inverted file for many queries at once.

faiss compares one query with one row at a time. Queries that lie close together look at the same
cells, so a matrix product per cell does the same comparisons several times as fast.
"""

from typing import NamedTuple

import numpy as np

from skewless.core.kernels import kernel
from skewless.core.types import Array

#: A query's nearest few cells go first, which leaves the others little to add.
_FIRST = 6
_BLOCK = 512


class Cells(NamedTuple):
    """Rows cell by cell, as float32 offsets from their cell's centre, and their squared lengths."""

    centres: Array
    starts: Array
    offsets: Array
    norms: Array


def scan_cells(cells: Cells, queries: Array, probed: Array, k: int) -> Array:
    """List the k nearest rows in each query's `probed` cells, ending in -1 if there are fewer."""
    apart = np.full((len(queries), 2 * k), np.inf, np.float32)
    found = np.full(apart.shape, -1, np.int32)
    sizes = np.zeros(len(queries), np.int64)
    cutoffs = np.full(len(queries), np.inf, np.float32)
    for part in (probed[:, :_FIRST], probed[:, _FIRST:]):
        order = np.argsort(part.ravel().astype(np.uint16), kind="stable")
        visits = np.append(0, np.cumsum(np.bincount(part.ravel(), minlength=len(cells.centres))))
        _visit(cells, queries, order // max(part.shape[1], 1), visits, apart, found, sizes, cutoffs)
    return np.take_along_axis(found, np.argsort(apart, axis=1)[:, :k], axis=1)


@kernel
def _visit(
    cells: Cells,
    queries: Array,
    visitors: Array,
    visits: Array,
    apart: Array,
    found: Array,
    sizes: Array,
    cutoffs: Array,
) -> None:
    for cell in np.flatnonzero(np.diff(visits)):
        own = visitors[visits[cell] : visits[cell + 1]]
        moved = np.empty((len(own), queries.shape[1]), np.float32)
        lengths = np.zeros(len(own), np.float32)
        for at, query in enumerate(own):
            for column in range(queries.shape[1]):
                offset = queries[query, column] - cells.centres[cell, column]
                moved[at, column] = -2 * offset
                lengths[at] += offset * offset
        for start in range(cells.starts[cell], cells.starts[cell + 1], _BLOCK):
            stop = min(start + _BLOCK, cells.starts[cell + 1])
            products = moved @ cells.offsets[start:stop].T
            norms = cells.norms[start:stop]
            for at, query in enumerate(own):
                line = products[at]
                room = cutoffs[query] - lengths[at]
                for place in range(len(norms)):
                    if line[place] + norms[place] < room:
                        apart[query, sizes[query]] = line[place] + norms[place] + lengths[at]
                        found[query, sizes[query]] = start + place
                        sizes[query] += 1
                        if sizes[query] == apart.shape[1]:
                            cutoffs[query], sizes[query] = _halve(apart[query], found[query])
                            room = cutoffs[query] - lengths[at]


@kernel
def _halve(apart: Array, found: Array) -> tuple[float, int]:
    """Keep the nearer half of a full list, and return its farthest distance and its size."""
    half = len(apart) // 2
    cutoff = np.partition(apart, half - 1)[half - 1]
    kept = 0
    ties = half - np.count_nonzero(apart < cutoff)
    for place in range(len(apart)):
        ties -= apart[place] == cutoff
        if apart[place] < cutoff or (apart[place] == cutoff and ties >= 0):
            apart[kept] = apart[place]
            found[kept] = found[place]
            kept += 1
    apart[half:] = np.inf
    found[half:] = -1
    return cutoff, half
