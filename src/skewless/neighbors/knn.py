"""A few nearest neighbours by Euclidean distance, with ties going to the earlier row."""

import numpy as np
from scipy import sparse

from skewless.core.checks import check_choice, to_dense
from skewless.core.kernels import Rows, kernel
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.neighbors.approximate import ALGORITHMS, Index, uses_index
from skewless.neighbors.nearest import nearest
from skewless.neighbors.points import CLOSER, TILE, Points, distance, rescale


def k_nearest(X: Matrix, k: int, algorithm: str, n_jobs: int | None) -> Array:
    """List each row's nearest other rows, nearest first: k of them, or all that there are."""
    check_choice("algorithm", algorithm, ALGORITHMS)
    n_rows = X.shape[0]
    k = min(k, X.shape[0] - 1)
    if k < 1:
        return np.empty((n_rows, 0), np.int32)
    if uses_index(X, algorithm):
        index = Index(X, n_jobs)
        index.tune(k)
        return index.order[index.neighbours(np.argsort(index.order), k)]
    # In sorted rows every next pair would be a new nearest one, so they are searched shuffled.
    order = np.random.default_rng(0).permutation(n_rows)
    points = Points(*rescale(X[order], "euclidean"))
    lists = nearest(points, k + 1, n_jobs)
    found = order[lists.indices[:, :k]]
    tied = np.flatnonzero((lists.distances[:, :-1] >= CLOSER * lists.distances[:, 1:]).any(axis=1))
    found[tied] = _among(points, tied, order, k, n_jobs)
    return found[np.argsort(order)]


def k_nearest_to(queries: Matrix, X: Matrix, k: int, algorithm: str, n_jobs: int | None) -> Array:
    """List the k rows of X that are nearest to each query. X must have that many."""
    if k < 1:
        return np.empty((queries.shape[0], 0), np.int32)
    if uses_index(X, algorithm):
        index = Index(X, n_jobs)
        index.tune(k)
        return index.order[index.nearest_to(queries, k)]
    if sparse.issparse(X):
        both = sparse.vstack([X, sparse.csr_matrix(queries)], format="csr")
    else:
        both = np.vstack([X, to_dense(queries)])
    points = Points(*rescale(both, "euclidean"))
    n_rows = X.shape[0]
    return _among(points, np.arange(n_rows, len(points)), np.arange(n_rows), k, n_jobs)


def _among(points: Points, queries: Array, names: Array, k: int, n_jobs: int | None) -> Array:
    found = np.empty((len(queries), k), np.int32)
    scan(points, queries, names, np.full(found.shape, np.inf), found, n_jobs)
    return found


def scan(
    points: Points, queries: Array, names: Array, apart: Array, found: Array, n_jobs: int | None
) -> None:
    """Offer the first points, which `names` numbers, to the queries' lists `apart` and `found`."""

    def search(part: slice) -> None:
        tiles = zip(range(0, len(names), TILE), points.tiles(queries[part]), strict=False)
        for left, tile in tiles:
            _offer(tile, queries[part], left, points.rows, names, apart[part], found[part])

    map_threads(search, spans(len(queries), TILE // 2), n_jobs)


@kernel
def _offer(
    tile: Array, queries: Array, left: int, rows: Rows, names: Array, apart: Array, found: Array
) -> None:
    last = found.shape[1] - 1
    for a, i in enumerate(queries):
        cutoff = apart[a, last] / CLOSER
        for b in range(min(tile.shape[1], len(names) - left)):
            if tile[a, b] > cutoff or left + b == i:
                continue
            name = names[left + b]
            if cutoff == 0 and name > found[a, last]:
                continue
            gap = distance(rows, i, left + b)
            place = last + 1
            while place and (
                gap < CLOSER * apart[a, place - 1]
                or (CLOSER * gap <= apart[a, place - 1] and name < found[a, place - 1])
            ):
                place -= 1
            for moved in range(last, place, -1):
                apart[a, moved] = apart[a, moved - 1]
                found[a, moved] = found[a, moved - 1]
            if place <= last:
                apart[a, place] = gap
                found[a, place] = name
                cutoff = apart[a, last] / CLOSER
