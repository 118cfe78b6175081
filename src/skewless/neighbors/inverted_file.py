"""Scanning the clusters of an inverted file for many queries at once.

faiss compares one query with one row at a time. Queries that lie close together probe the same
clusters, so a matrix product per cluster does the same comparisons several times as fast.
"""

from typing import NamedTuple

import numpy as np

from skewless.core.kernels import kernel
from skewless.core.types import Array

#: A query's nearest few clusters go first, which leaves the others little to add.
_FIRST = 6
_BLOCK = 512


class InvertedFile(NamedTuple):
    """Rows cluster by cluster, as float32 offsets from their centre, and their squared lengths."""

    centres: Array
    starts: Array
    offsets: Array
    norms: Array


def scan_clusters(index: InvertedFile, queries: Array, probed: Array, k: int) -> Array:
    """List the k nearest rows in each query's `probed` clusters, padded with -1."""
    distances = np.full((len(queries), 2 * k), np.inf, np.float32)
    neighbors = np.full(distances.shape, -1, np.int32)
    sizes = np.zeros(len(queries), np.int64)
    cutoffs = np.full(len(queries), np.inf, np.float32)
    for part in (probed[:, :_FIRST], probed[:, _FIRST:]):
        order = np.argsort(part.ravel().astype(np.uint16), kind="stable")
        query_order = order // max(part.shape[1], 1)
        queries_per_cluster = np.bincount(part.ravel(), minlength=len(index.centres))
        query_starts = np.append(0, np.cumsum(queries_per_cluster))
        _scan(index, queries, query_order, query_starts, distances, neighbors, sizes, cutoffs)
    return np.take_along_axis(neighbors, np.argsort(distances, axis=1)[:, :k], axis=1)


@kernel
def _scan(
    index: InvertedFile,
    queries: Array,
    query_order: Array,
    query_starts: Array,
    distances: Array,
    neighbors: Array,
    sizes: Array,
    cutoffs: Array,
) -> None:
    for cluster in np.flatnonzero(np.diff(query_starts)):
        members = query_order[query_starts[cluster] : query_starts[cluster + 1]]
        centred = np.empty((len(members), queries.shape[1]), np.float32)
        query_norms = np.zeros(len(members), np.float32)
        for at, query in enumerate(members):
            for column in range(queries.shape[1]):
                offset = queries[query, column] - index.centres[cluster, column]
                centred[at, column] = -2 * offset
                query_norms[at] += offset * offset
        for start in range(index.starts[cluster], index.starts[cluster + 1], _BLOCK):
            stop = min(start + _BLOCK, index.starts[cluster + 1])
            products = centred @ index.offsets[start:stop].T
            norms = index.norms[start:stop]
            for at, query in enumerate(members):
                row_products = products[at]
                limit = cutoffs[query] - query_norms[at]
                for place in range(len(norms)):
                    partial = row_products[place] + norms[place]
                    if partial < limit:
                        distances[query, sizes[query]] = partial + query_norms[at]
                        neighbors[query, sizes[query]] = start + place
                        sizes[query] += 1
                        if sizes[query] == distances.shape[1]:
                            cutoffs[query], sizes[query] = _halve(
                                distances[query], neighbors[query]
                            )
                            limit = cutoffs[query] - query_norms[at]


@kernel
def _halve(distances: Array, neighbors: Array) -> tuple[float, int]:
    """Keep the nearer half of a full list, and return its farthest distance and its size."""
    half = len(distances) // 2
    cutoff = np.partition(distances, half - 1)[half - 1]
    kept = 0
    ties = half - np.count_nonzero(distances < cutoff)
    for place in range(len(distances)):
        ties -= distances[place] == cutoff
        if distances[place] < cutoff or (distances[place] == cutoff and ties >= 0):
            distances[kept] = distances[place]
            neighbors[kept] = neighbors[place]
            kept += 1
    distances[half:] = np.inf
    neighbors[half:] = -1
    return cutoff, half
