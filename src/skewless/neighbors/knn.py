"""A few nearest neighbours by Euclidean distance, with ties going to the earlier row.

A featureless row, such as an empty text, is no other row's neighbour while there are enough others.
Nothing is near it either, so it lists the other featureless rows, and then rows from all over X.
"""

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import check_choice, squared_lengths, to_dense
from skewless.core.parallel.kernels import Demand, Rows, kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.neighbors.approximate import ALGORITHMS, Index, uses_index
from skewless.neighbors.featureless import featureless_rows, zero_rows, zeros_are_featureless
from skewless.neighbors.points import CLOSER, TILE, Points, distance, rescale

#: Distances, or differences of features, that are held at once.
_BLOCK = 2_000_000


def k_nearest(X: Matrix, k: int, algorithm: str, n_jobs: int | None) -> Array:
    """List each row's nearest other rows, nearest first: k of them, or all that there are."""
    check_choice("algorithm", algorithm, ALGORITHMS)
    n_rows = X.shape[0]
    k = min(k, X.shape[0] - 1)
    if k < 1:
        return np.empty((n_rows, 0), np.int32)
    featureless = featureless_rows(X)
    usable = np.flatnonzero(~featureless)
    if len(usable) == n_rows or len(usable) <= k:
        return _search_within(X, k, algorithm, n_jobs)
    neighbors = np.empty((n_rows, k), np.int32)
    neighbors[usable] = usable[_search_within(X[usable], k, algorithm, n_jobs)]
    fallback = _fallback_neighbors(featureless, k + 1)
    neighbors[featureless] = fallback[:k]
    for place in np.flatnonzero(featureless[fallback[:k]]):
        neighbors[fallback[place]] = np.delete(fallback, place)  # no row lists itself
    return neighbors


def _fallback_neighbors(featureless: Array, k: int) -> Array:
    """List k neighbours for a featureless row: featureless rows first, spread evenly over X."""
    chosen = []
    for rows in (np.flatnonzero(featureless), np.flatnonzero(~featureless)):
        count = min(k, len(rows))
        chosen.append(rows[np.linspace(0, len(rows) - 1, count).astype(int)])
        k -= count
    return np.concatenate(chosen)


def _search_within(X: Matrix, k: int, algorithm: str, n_jobs: int | None) -> Array:
    from skewless.neighbors.nearest import nearest  # it loads numba, which prediction may lack

    if uses_index(X, algorithm):
        index = Index(X, n_jobs)
        index.tune(k)
        return index.order[index.neighbors(np.argsort(index.order), k)]
    # In sorted rows every next pair would be a new nearest one, so they are searched shuffled.
    order = np.random.default_rng(0).permutation(X.shape[0])
    points = Points(*rescale(X[order], "euclidean"))
    lists = nearest(points, k + 1, n_jobs)
    neighbors = order[lists.indices[:, :k]]
    ties_next = lists.distances[:, :-1] >= CLOSER * lists.distances[:, 1:]
    tied = np.flatnonzero(ties_next.any(axis=1))
    neighbors[tied] = _nearest_among(points, tied, order, k, n_jobs)
    return neighbors[np.argsort(order)]


class NearestRows:
    """Lists the k rows of X that are nearest to new rows. X must have that many.

    An approximate search builds its index once, here.
    """

    def __init__(self, X: Matrix, k: int, algorithm: str, n_jobs: int | None = None) -> None:
        self._k = k
        self._n_jobs = n_jobs
        self._featureless = zero_rows(X) if zeros_are_featureless(X) else None
        self._usable = np.arange(X.shape[0])
        if self._featureless is not None and np.count_nonzero(~self._featureless) >= k:
            self._usable = np.flatnonzero(~self._featureless)
        self._X = X if len(self._usable) == X.shape[0] else X[self._usable]
        self._demand = Demand()
        self._index = None
        if k and uses_index(self._X, algorithm):
            self._index = Index(self._X, n_jobs)
            self._index.tune(k)

    def __call__(self, queries: Matrix) -> Array:
        """Return each query's neighbours, nearest first."""
        if self._k < 1:
            return np.empty((queries.shape[0], 0), np.int32)
        if self._index is None and not self._demand.needs_kernel(queries.shape[0]):
            neighbors = self._usable[nearest_in_numpy(queries, self._X, self._k)]
        elif self._index is None:
            neighbors = self._usable[_search_from(queries, self._X, self._k, self._n_jobs)]
        else:
            neighbors = self._usable[self._index.order[self._index.nearest_to(queries, self._k)]]
        if self._featureless is not None:
            neighbors[zero_rows(queries)] = _fallback_neighbors(self._featureless, self._k)
        return neighbors


def nearest_in_numpy(queries: Matrix, X: Matrix, k: int) -> Array:
    """List the k rows of X that are nearest to each query, without loading numba."""
    queries = sparse.csr_matrix(queries) if sparse.issparse(X) else to_dense(queries)
    largest = max(abs(queries).max(), abs(X).max())
    queries, _ = rescale(queries, "euclidean", largest)
    X, _ = rescale(X, "euclidean", largest)
    neighbors = np.empty((queries.shape[0], k), np.int32)
    for block in spans(queries.shape[0], 1 + _BLOCK // X.shape[0]):
        for query, is_candidate in enumerate(_candidates(queries[block], X, k), block.start):
            candidates = np.flatnonzero(is_candidate)
            distances = _distances(queries[query : query + 1], X[candidates])
            neighbors[query] = candidates[_nearest_first(distances)[:k]]
    return neighbors


def _candidates(queries: Matrix, X: Matrix, k: int) -> Array:
    """Mark the rows that could be among each query's nearest, given a matrix product's rounding."""
    lengths = squared_lengths(queries)[:, None] + squared_lengths(X)
    estimates = lengths - 2 * to_dense(queries @ X.T)
    errors = (X.shape[1] + 16) * np.finfo(float).eps * lengths
    cutoffs = np.partition(estimates + errors, k - 1, axis=1)[:, k - 1 : k]
    return estimates - errors <= cutoffs / CLOSER


def _distances(query: Matrix, rows: Matrix) -> Array:
    """Return squared distances by subtraction, which loses no digits."""
    if sparse.issparse(rows):
        query = query[np.zeros(rows.shape[0], int)]
    return squared_lengths(rows - query)


def _nearest_first(distances: Array) -> Array:
    """Sort positions by distance, and tied ones by position."""
    order = np.argsort(distances)
    is_farther = distances[order[:-1]] < CLOSER * distances[order[1:]]
    ranks = np.append(0, np.cumsum(is_farther))
    return order[np.lexsort((order, ranks))]


def _search_from(queries: Matrix, X: Matrix, k: int, n_jobs: int | None) -> Array:
    if sparse.issparse(X):
        stacked = sparse.vstack([X, sparse.csr_matrix(queries)], format="csr")
    else:
        stacked = np.vstack([X, to_dense(queries)])
    points = Points(*rescale(stacked, "euclidean"))
    n_rows = X.shape[0]
    return _nearest_among(points, np.arange(n_rows, len(points)), np.arange(n_rows), k, n_jobs)


def _nearest_among(
    points: Points, queries: Array, row_ids: Array, k: int, n_jobs: int | None
) -> Array:
    neighbors = np.empty((len(queries), k), np.int32)
    scan(points, queries, row_ids, np.full(neighbors.shape, np.inf), neighbors, n_jobs)
    return neighbors


def scan(
    points: Points,
    queries: Array,
    row_ids: Array,
    distances: Array,
    neighbors: Array,
    n_jobs: int | None,
) -> None:
    """Merge the first points, numbered by `row_ids`, into the queries' sorted lists."""

    def search(part: slice) -> None:
        tiles = zip(range(0, len(row_ids), TILE), points.tiles(queries[part]), strict=False)
        for first_column, tile in tiles:
            _insert_tile(
                tile,
                queries[part],
                first_column,
                points.rows,
                row_ids,
                distances[part],
                neighbors[part],
            )

    map_threads(search, spans(len(queries), TILE // 2), n_jobs)


@kernel
def _insert_tile(
    tile: Array,
    queries: Array,
    first_column: int,
    rows: Rows,
    row_ids: Array,
    distances: Array,
    neighbors: Array,
) -> None:
    last = neighbors.shape[1] - 1
    for a, i in enumerate(queries):
        cutoff = distances[a, last] / CLOSER
        for b in range(min(tile.shape[1], len(row_ids) - first_column)):
            if tile[a, b] > cutoff or first_column + b == i:
                continue
            row_id = row_ids[first_column + b]
            if cutoff == 0 and row_id > neighbors[a, last]:
                continue
            pair_distance = distance(rows, i, first_column + b)
            place = last + 1
            while place and (
                pair_distance < CLOSER * distances[a, place - 1]
                or (
                    CLOSER * pair_distance <= distances[a, place - 1]
                    and row_id < neighbors[a, place - 1]
                )
            ):
                place -= 1
            for moved in range(last, place, -1):
                distances[a, moved] = distances[a, moved - 1]
                neighbors[a, moved] = neighbors[a, moved - 1]
            if place <= last:
                distances[a, place] = pair_distance
                neighbors[a, place] = row_id
                cutoff = distances[a, last] / CLOSER
