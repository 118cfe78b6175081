"""The exact k nearest neighbours of every row, visiting each pair once.

Each row gathers candidates by their float32 bounds alone. When its shortlist fills, it is thinned
to those that could still be among the k nearest. Exact distances are taken at the end, or
earlier where the bounds cannot tell the candidates apart.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from skewless.core.parallel.bits import kth_least, lowest_bit
from skewless.core.parallel.kernels import Rows, kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array
from skewless.neighbors.points import Points, distance

#: A k-d tree is quicker from this many rows, doubled for each column.
TREE_ROWS = 600
_MOST_SPARE = 64


class Lists(NamedTuple):
    """Each row's neighbours, nearest first. Empty places hold -1 at `max_distance`."""

    distances: Array
    indices: Array

    @classmethod
    def of(cls, distances: Array, indices: Array, k: int, max_distance: float) -> Self:
        """Keep the k nearest of each row's candidates, which come in any order."""
        order = np.argsort(distances, axis=1)[:, :k]
        distances = np.take_along_axis(distances, order, axis=1)
        indices = np.take_along_axis(indices, order, axis=1)
        return cls(
            np.minimum(distances, max_distance), np.where(distances < max_distance, indices, -1)
        )


class _Shortlists(NamedTuple):
    bounds: Array
    indices: Array
    sizes: Array
    cutoffs: Array
    slack: Array
    k: int
    max_distance: float


def nearest(points: Points, k: int, n_jobs: int | None) -> Lists:
    """List each row's k nearest other rows. Which of several tied rows ends a list is arbitrary."""
    n = len(points)
    if points.rows.dense and n >= TREE_ROWS * 2 ** min(points.X.shape[1], 40) and n > k:
        return _by_tree(points, k, n_jobs)
    distances = np.empty((n, k))
    shortlists = _Shortlists(
        bounds=distances.view(np.float32),  # the exact distances replace the bounds in place
        indices=np.empty((n, k + min(k, _MOST_SPARE)), np.int32),
        sizes=np.zeros(n, np.int32),
        cutoffs=np.full(n, points.max_distance, np.float32),
        slack=points.slack,
        k=k,
        max_distance=points.max_distance,
    )

    def shortlist(tile: Array, top: int, left: int) -> None:
        flags = np.zeros((tile.shape[1] + 63) // 64 * 64, np.uint8)
        _shortlist_tile(tile, top, left, points.rows, shortlists, flags)

    points.visit_tiles(shortlist, n_jobs)
    lists = Lists(distances, shortlists.indices[:, :k])

    def finish(block: slice) -> None:
        exact = np.full(shortlists.indices[block].shape, np.inf)
        _measure(block.start, points.rows, shortlists, exact)
        filled = max(k, shortlists.sizes[block].max())
        kept = Lists.of(
            exact[:, :filled], shortlists.indices[block, :filled], k, points.max_distance
        )
        lists.distances[block], lists.indices[block] = kept

    map_threads(finish, points.blocks, n_jobs)
    return lists


def _by_tree(points: Points, k: int, n_jobs: int | None) -> Lists:
    tree = KDTree(points.X, leafsize=32, balanced_tree=False)
    lists = Lists(np.empty((len(points), k)), np.empty((len(points), k), np.int32))

    def search(block: slice) -> None:
        # In the tree's own order, one query warms the cache for the next.
        rows = tree.indices[block]
        candidates = tree.query(points.X[rows], k + 1)[1]
        exact = distances_to(points.rows, rows, candidates)
        lists.distances[rows], lists.indices[rows] = Lists.of(
            exact, candidates, k, points.max_distance
        )

    map_threads(search, spans(len(points), 4096), n_jobs)
    return lists


@kernel
def distances_to(rows: Rows, sources: Array, indices: Array) -> Array:
    """Return the distances from each source to its row of `indices`, and infinity to itself."""
    distances = np.empty(indices.shape)
    for at, i in enumerate(sources):
        for place, j in enumerate(indices[at]):
            distances[at, place] = np.inf if i == j else distance(rows, i, j)
    return distances


@kernel
def _shortlist_tile(
    tile: Array, top: int, left: int, rows: Rows, shortlists: _Shortlists, flags: Array
) -> None:
    """Add a tile's promising pairs to the shortlists of both their rows."""
    bounds = shortlists.bounds
    indices = shortlists.indices
    sizes = shortlists.sizes
    cutoffs = shortlists.cutoffs
    width = tile.shape[1]
    capacity = indices.shape[1]
    words = flags.view(np.uint64)
    column_cutoffs = cutoffs[left : left + width]
    for a in range(tile.shape[0]):
        i = top + a
        cutoff = cutoffs[i]
        for b in range(width):
            flags[b] = (tile[a, b] <= cutoff) | (tile[a, b] <= column_cutoffs[b])
        for start in range(0, len(words), 8):
            # Fold 64 flags into one word, so that only the few set ones cost a branch.
            bits = np.uint64(0)
            for word in range(8):
                bits |= words[np.uint64(start + word)] << np.uint64(word)
            while bits:
                bit = int(lowest_bit(bits))
                bits &= bits - np.uint64(1)
                b = 8 * (start + (bit & 7)) + (bit >> 3)
                j = left + b
                bound = tile[a, b]
                if j <= i:
                    continue
                for row, other in ((i, j), (j, i)):
                    if bound <= cutoffs[row]:
                        bounds[row, sizes[row]] = bound
                        indices[row, sizes[row]] = other
                        sizes[row] += 1
                        if sizes[row] == capacity:
                            _thin(row, rows, shortlists)


@kernel
def _thin(i: int, rows: Rows, shortlists: _Shortlists) -> None:
    """Make room in a full shortlist, and lower its cutoff."""
    _drop_beaten(i, shortlists, (shortlists.indices.shape[1] - shortlists.k) // 8)
    size = shortlists.sizes[i]
    if 2 * size < shortlists.k + shortlists.indices.shape[1]:
        return
    exact = np.empty(size)
    for place in range(size):
        exact[place] = distance(rows, i, np.int64(shortlists.indices[i, place]))
    limit = kth_least(exact.view(np.int64), shortlists.k, np.int64(0))
    cutoff = np.int64(limit).view(np.float64)
    places_for_ties = shortlists.k
    for place in range(size):
        places_for_ties -= exact[place] < cutoff
    kept = 0
    for place in range(size):
        places_for_ties -= exact[place] == cutoff
        chosen = exact[place] < cutoff or (exact[place] == cutoff and places_for_ties >= 0)
        shortlists.bounds[i, kept] = shortlists.bounds[i, place]
        shortlists.indices[i, kept] = shortlists.indices[i, place]
        kept += chosen and exact[place] < shortlists.max_distance
    shortlists.sizes[i] = kept
    if kept == shortlists.k:
        shortlists.cutoffs[i] = min(shortlists.cutoffs[i], cutoff)


@kernel
def _drop_beaten(i: int, shortlists: _Shortlists, leeway: int | np.int64) -> None:
    """Drop the candidates that k others, or up to `leeway` more, are sure to be nearer than."""
    size = shortlists.sizes[i]
    bounds = shortlists.bounds[i]
    indices = shortlists.indices[i]
    if size <= shortlists.k:
        return
    uppers = np.empty(size, np.float32)
    for place in range(size):
        uppers[place] = (
            bounds[place] + shortlists.slack[i] + shortlists.slack[np.uint32(indices[place])]
        )
    limit = kth_least(uppers.view(np.int32), shortlists.k, leeway)
    cutoff = min(shortlists.cutoffs[i], np.int32(limit).view(np.float32))
    shortlists.cutoffs[i] = cutoff

    kept = 0
    for place in range(size):
        bounds[kept] = bounds[place]
        indices[kept] = indices[place]
        kept += bounds[place] <= cutoff
    shortlists.sizes[i] = kept


@kernel
def _measure(start: int, rows: Rows, shortlists: _Shortlists, exact: Array) -> None:
    """Fill `exact` with the distances of the shortlists, from row `start` on."""
    for i in range(start, start + len(exact)):
        _drop_beaten(i, shortlists, np.int64(0))
        # Touching each cache line first lets memory fetch many rows at once, not one by one.
        touched = 0.0
        for j in shortlists.indices[i, : shortlists.sizes[i]]:
            for entry in range(rows.starts[j], min(rows.starts[j + 1], rows.starts[j] + 128), 8):
                touched += rows.values[np.uint64(entry)]
        exact[i - start, 0] = touched if shortlists.sizes[i] else np.inf
        for place in range(shortlists.sizes[i]):
            exact[i - start, place] = distance(rows, i, np.int64(shortlists.indices[i, place]))
