"""Approximate nearest neighbours, which are the same for any number of threads.

The index is an inverted file: faiss groups the rows into k-means clusters, and a query probes only
the clusters whose centres are nearest to it.

We scan those clusters ourselves, because faiss compares one query with one row at a time. Queries
that lie close together probe the same clusters, so one matrix product for each cluster makes the
same comparisons several times as fast.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.parallel.bits import kth_least, lowest_bit
from skewless.core.parallel.kernels import kernel, sum_kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix

ALGORITHMS = ("exact", "approximate")
INSTALL = "install Skewless with its extra: pip install '.[approximate]'"

#: A search probes enough clusters to find this share of a sample's true neighbours, but compares
#: at most `MOST_COMPARED` rows. Below `POOR_RECALL` it warns.
RECALL = 0.98
POOR_RECALL = 0.9
MOST_COMPARED = 100_000
#: The index holds dense rows, so sparse ones that are wider than this are searched exactly.
WIDEST_SPARSE = 1000
#: Rows in that sample, and queries that are scanned together.
TUNING_ROWS = 300
BATCH = 2048
_ROWS_PER_CENTRE = 40


#: A query's nearest few clusters are scanned first, so that its cutoff soon rejects most rows.
_FIRST = 6
#: Queries and rows in one product, which then stays in the cache.
_QUERIES = 256
_ROWS = 512
#: The key of an empty place, whose low half is the row -1.
_EMPTY = 2**63 - 1


def is_installed() -> bool:
    """Whether faiss is installed."""
    return find_spec("faiss") is not None


def require_index() -> None:
    """Raise an InputError if faiss is not installed."""
    if not is_installed():
        raise InputError(f"An approximate search needs faiss; {INSTALL}.")


def uses_index(X: Matrix, algorithm: str) -> bool:
    """Whether these rows are searched approximately. It warns if they should be, but cannot."""
    if algorithm != "approximate":
        return False
    too_wide = sparse.issparse(X) and X.shape[1] > WIDEST_SPARSE
    if too_wide:
        warnings.warn(
            f"Sparse rows with over {WIDEST_SPARSE:,} columns have no approximate search, so "
            "they are searched exactly, in time that grows with the square of the rows; select "
            "fewer columns first if that is too slow.",
            stacklevel=2,
        )
    return not too_wide


@contextmanager
def _serial_faiss() -> Iterator[Any]:
    require_index()
    import faiss

    previous_threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(previous_threads)


def warn_if_poor(recall: float) -> None:
    """Tell the user when a search misses many neighbours."""
    if recall < POOR_RECALL:
        warnings.warn(
            f"The approximate search finds only about {recall:.0%} of the true "
            "neighbours, as these columns have little structure; select fewer first.",
            stacklevel=3,
        )


class InvertedFile(NamedTuple):
    """Float32 rows, cluster by cluster.

    Attributes
    ----------
    centres, starts : each cluster's centre, and where its rows start
    offsets : each row less its centre, then the squared length of that, then 1
    first_row : the number of the first row, where the file is one of several
    """

    centres: Array
    starts: Array
    offsets: Array
    first_row: int

    @classmethod
    def of(cls, rows: Array, clusters: Array, centres: Array, first_row: int = 0) -> Self:
        """Build the file from rows that are sorted by cluster."""
        offsets = np.ones((len(rows), rows.shape[1] + 2), np.float32)
        centred = np.subtract(rows, centres[clusters], out=offsets[:, :-2])
        offsets[:, -2] = np.einsum("ij,ij->i", centred, centred)
        starts = np.searchsorted(clusters, np.arange(len(centres) + 1))
        return cls(centres, starts, offsets, first_row)


class Candidates(NamedTuple):
    """The nearest rows that each query has met so far, with room for twice the k that are wanted.

    A key has the bits of a float32 distance in its high half and the row in its low half, so
    that keys sort by distance and then by row. Rows beyond a query's cutoff are not wanted.
    """

    keys: Array
    sizes: Array
    cutoffs: Array

    @classmethod
    def none(cls, n_queries: int, k: int) -> Self:
        """Start a search for k neighbours."""
        keys = np.full((n_queries, 2 * k), _EMPTY)
        return cls(keys, np.zeros(n_queries, np.int64), np.full(n_queries, np.inf, np.float32))

    def scan(self, index: InvertedFile, queries: Array, probed: Array) -> Self:
        """Take in the rows of each query's `probed` clusters."""
        for part in (probed[:, :_FIRST], probed[:, _FIRST:]):
            clusters = part.astype(np.min_scalar_type(len(index.centres))).ravel()
            members = np.argsort(clusters, kind="stable") // max(part.shape[1], 1)
            ends = np.cumsum(np.bincount(clusters, minlength=len(index.centres)))
            _scan(index, queries, members, np.append(0, ends), self)
        return self

    def nearest(self) -> Array:
        """List each query's k nearest rows, nearest first, padded with -1."""
        return np.sort(self.keys, axis=1)[:, : self.keys.shape[1] // 2].astype(np.int32)


def without_self(neighbors: Array, rows: Array) -> Array:
    """Take each row out of its own list, which then has one place fewer."""
    is_self = neighbors == rows[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)  # it was crowded out by its copies
    return neighbors[~is_self].reshape(len(rows), neighbors.shape[1] - 1)


@kernel
def _scan(
    index: InvertedFile, queries: Array, members: Array, starts: Array, candidates: Candidates
) -> None:
    """Compare each cluster's rows with the queries that probe it, which `members` lists."""
    centred = np.empty((_QUERIES, index.offsets.shape[1]), np.float32)
    buffer = np.zeros(_QUERIES * _ROWS + 64, np.float32)
    for cluster in range(len(index.centres)):
        for first in range(starts[cluster], starts[cluster + 1], _QUERIES):
            batch = members[first : min(first + _QUERIES, starts[cluster + 1])]
            for start in range(index.starts[cluster], index.starts[cluster + 1], _ROWS):
                if start == index.starts[cluster]:
                    _centre(queries, batch, index.centres[cluster], centred)
                offsets = index.offsets[start : min(start + _ROWS, index.starts[cluster + 1])]
                distances = buffer[: len(batch) * len(offsets)].reshape(len(batch), len(offsets))
                np.dot(centred[: len(batch)], offsets.T, distances)
                _admit(buffer, batch, index.first_row + start, len(offsets), candidates)


@sum_kernel
def _centre(queries: Array, batch: Array, centre: Array, centred: Array) -> None:
    """Write the vectors whose products with a cluster's offsets are squared distances."""
    for at in range(len(batch)):
        query = np.uint64(batch[at])
        norm = np.float32(0)
        for column in range(len(centre)):
            offset = queries[query, column] - centre[column]
            centred[at, column] = np.float32(-2) * offset
            norm += offset * offset
        centred[at, len(centre)] = 1
        centred[at, len(centre) + 1] = norm


@kernel
def _admit(
    distances: Array, batch: Array, first_row: int, n_rows: int, candidates: Candidates
) -> None:
    """Add the rows within each query's cutoff. `distances` is flat, with 64 places to spare."""
    keys, sizes, cutoffs = candidates
    bits = distances.view(np.int32)
    for at in range(len(batch)):
        query = np.uint64(batch[at])
        size = sizes[query]
        cutoff = cutoffs[query]
        for row in range(0, n_rows, 64):
            # One word marks the near ones of 64 rows, so that only those cost a branch.
            start = np.uint64(at * n_rows + row)
            near = np.uint64(0)
            for bit in range(64):
                near |= np.uint64(distances[start + np.uint64(bit)] < cutoff) << np.uint64(bit)
            near &= ~np.uint64(0) >> np.uint64(max(0, row + 64 - n_rows))
            while near:
                place = lowest_bit(near)
                near &= near - np.uint64(1)
                distance_bits = np.int64(max(bits[start + np.uint64(place)], 0))
                keys[query, size] = (distance_bits << 32) + first_row + row + place
                size += 1
                if size == keys.shape[1]:
                    size, cutoff = _halve(keys[query])
        sizes[query] = size
        cutoffs[query] = cutoff


@kernel
def _halve(keys: Array) -> tuple[int, np.float32]:
    """Keep about the nearer half of a full list, and return its size and its cutoff."""
    limit = kth_least(keys, len(keys) // 2, len(keys) // 16)
    kept = 0
    for place in range(len(keys)):
        key = keys[place]
        keys[np.uint64(kept)] = key
        kept += key <= limit
    for place in range(kept, len(keys)):
        keys[np.uint64(place)] = _EMPTY
    return kept, np.int32(limit >> 32).view(np.float32)


class Clusters:
    """The k-means clusters of a table.

    Parameters
    ----------
    X : array or CSR matrix
        The table, or `training_rows` of its rows.
    n_rows, largest
        The rows of the whole table, and the greatest magnitude in it.
    """

    def __init__(self, X: Matrix, n_rows: int, largest: float) -> None:
        self._n_rows = n_rows
        self._middle = np.median(to_dense(X[:: max(1, X.shape[0] // 512)]), axis=0)
        self._scale = 2.0 ** (30 - np.frexp(largest)[1].clip(-900))
        n_clusters = self.training_rows(n_rows) // _ROWS_PER_CENTRE
        with _serial_faiss() as faiss:
            index = faiss.index_factory(X.shape[1], f"IVF{n_clusters},Flat")
            index.cp.min_points_per_centroid = 1
            index.cp.max_points_per_centroid = _ROWS_PER_CENTRE
            index.train(self.as_float32(X))
            centres = index.quantizer.reconstruct_n(0, n_clusters)
        # Near clusters get near numbers, so the rows of a batch probe mostly the same ones.
        self.centres = centres[KDTree(centres, leafsize=1).indices]
        # The centres are searched as rows are, in a file with one cluster at the origin.
        origin = np.zeros_like(self.centres[:1])
        self._filed_centres = InvertedFile.of(self.centres, np.zeros(n_clusters, int), origin)

    @staticmethod
    def training_rows(n_rows: int) -> int:
        """Return how many rows k-means learns from."""
        n_clusters = max(1, min(round(3 * math.sqrt(n_rows)), n_rows // _ROWS_PER_CENTRE))
        return n_clusters * _ROWS_PER_CENTRE

    def as_float32(self, X: Matrix) -> Array:
        """Move and scale rows as the centres were."""
        rows = np.empty(X.shape, np.float32)
        for part in spans(len(rows), 16 * BATCH):
            rows[part] = (to_dense(X[part]) - self._middle) * self._scale
        return rows

    def probe(self, queries: Array, n_probes: int, n_jobs: int | None = 1) -> Array:
        """List the clusters whose centres are nearest to each float32 query, nearest first."""

        def search(part: slice) -> Array:
            only_cluster = np.zeros((part.stop - part.start, 1), int)
            candidates = Candidates.none(len(only_cluster), n_probes)
            return candidates.scan(self._filed_centres, queries[part], only_cluster).nearest()

        return np.vstack(map_threads(search, spans(len(queries), BATCH), n_jobs))

    def tune(self, queries: Array, wanted: Array) -> tuple[int, float]:
        """Return how many clusters to probe, and the recall that this gives.

        `wanted` has the cluster of each of the true neighbours of some float32 queries.
        """
        # A neighbour is found if the search goes as far as its cluster.
        probe_order = np.argsort(self.probe(queries, len(self.centres)), axis=1)
        probes_needed = np.append(1 + np.take_along_axis(probe_order, wanted, axis=1), 1)
        max_probes = math.ceil(MOST_COMPARED * len(self.centres) / self._n_rows)
        n_probes = min(max_probes, math.ceil(np.quantile(probes_needed, RECALL)))
        return n_probes, float(np.mean(probes_needed <= n_probes))


class Index:
    """Rows in k-means clusters. They are numbered cluster by cluster.

    Attributes
    ----------
    order : int array
        The row of X that each number stands for.
    recall : float
        The share of the true neighbours that the last `tune` found.
    """

    def __init__(self, X: Matrix, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self.recall = 1.0
        self._clusters = Clusters(X, X.shape[0], max(X.max(), -X.min()))
        centres = self._clusters.centres
        rows = self._clusters.as_float32(X)
        assignments = self._clusters.probe(rows, 1, n_jobs)[:, 0]
        self.order = np.argsort(assignments, kind="stable")
        self._rows = rows[self.order]
        self._inverted_file = InvertedFile.of(self._rows, assignments[self.order], centres)
        self._n_clusters = self._n_probes = len(centres)

    def tune(self, k: int) -> None:
        """Choose how many clusters a search for k neighbours probes."""
        sample = np.random.default_rng(0).permutation(len(self._rows))[:TUNING_ROWS]
        truth = self.neighbors(sample, min(k, len(self._rows) - 1), exactly=True)
        wanted = np.searchsorted(self._inverted_file.starts, truth, "right") - 1
        self._n_probes, self.recall = self._clusters.tune(self._rows[sample], wanted)
        warn_if_poor(self.recall)

    def _search(self, queries: Array, k: int, n_probes: int) -> Array:
        probed = self._clusters.probe(queries, n_probes)
        candidates = Candidates.none(len(queries), k)
        neighbors = candidates.scan(self._inverted_file, queries, probed).nearest()
        short = neighbors[:, -1] < 0
        if short.any() and n_probes < self._n_clusters:
            neighbors[short] = self._search(queries[short], k, min(4 * n_probes, self._n_clusters))
        return neighbors

    def neighbors(self, positions: Array, k: int, *, exactly: bool = False) -> Array:
        """List the k nearest other rows of the indexed rows at `positions`, nearest first."""
        lists = np.empty((len(positions), k), np.int32)

        def search(part: slice) -> None:
            n_probes = self._n_clusters if exactly else self._n_probes
            neighbors = self._search(self._rows[positions[part]], k + 1, n_probes)
            lists[part] = without_self(neighbors, positions[part])

        map_threads(search, spans(len(positions), 256 if exactly else BATCH), self._n_jobs)
        return lists

    def nearest_to(self, queries: Matrix, k: int) -> Array:
        """List the k nearest of its rows to each query."""

        def search(part: slice) -> Array:
            return self._search(self._clusters.as_float32(queries[part]), k, self._n_probes)

        return np.vstack(map_threads(search, spans(queries.shape[0], BATCH), self._n_jobs))
