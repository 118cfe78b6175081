"""Approximate nearest neighbours, which are the same for any number of threads.

The index is faiss's inverted file: rows are grouped into k-means clusters, and a query probes only
the clusters whose centres are nearest to it.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse

from skewless.core.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.neighbors.inverted_file import InvertedFile, scan_clusters

ALGORITHMS = ("exact", "approximate")
INSTALL = "install Skewless with its extra: pip install '.[approximate]'"

#: A search probes enough clusters to find this share of a sample's true neighbours, but compares
#: at most `MOST_COMPARED` rows. Below `POOR_RECALL` it warns.
RECALL = 0.985
POOR_RECALL = 0.9
MOST_COMPARED = 100_000
#: The index holds dense rows, so sparse ones that are wider than this are searched exactly.
WIDEST_SPARSE = 1000
_SAMPLE = 300
_BATCH = 2048


def is_installed() -> bool:
    """Whether the index library is there."""
    return find_spec("faiss") is not None


def require_index() -> None:
    """Refuse to go on without the index library."""
    if not is_installed():
        raise InputError(f"An approximate search needs faiss; {INSTALL}.")


def uses_index(X: Matrix, algorithm: str) -> bool:
    """Whether these rows are searched approximately."""
    return algorithm == "approximate" and not (sparse.issparse(X) and X.shape[1] > WIDEST_SPARSE)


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
        n_rows, width = X.shape
        self._n_jobs = n_jobs
        self.recall = 1.0
        self._centre = np.median(to_dense(X[:: max(1, n_rows // 512)]), axis=0)
        _, exponent = np.frexp(max(X.max(), -X.min()))
        self._scale = 2.0 ** (30 - exponent.clip(-900))
        self._n_clusters = max(1, min(round(3 * math.sqrt(n_rows)), n_rows // 40))
        rows = self._as_float32(X)
        with _serial_faiss() as faiss:
            self._index = faiss.index_factory(width, f"IVF{self._n_clusters},Flat")
            self._index.cp.min_points_per_centroid = 1
            self._index.cp.max_points_per_centroid = 40
            self._index.train(rows)
            centres = self._index.quantizer.reconstruct_n(0, self._n_clusters)
        assignments = map_threads(
            lambda part: self._probe(rows[part], 1), spans(n_rows, _BATCH), n_jobs
        )
        clusters = np.concatenate(assignments)[:, 0]
        self.order = np.argsort(clusters, kind="stable")
        self._rows = rows[self.order]
        clusters = clusters[self.order]
        offsets = self._rows - centres[clusters]
        starts = np.searchsorted(clusters, np.arange(self._n_clusters + 1))
        norms = np.einsum("ij,ij->i", offsets, offsets)
        self._inverted_file = InvertedFile(centres, starts, offsets, norms)
        self._n_probes = self._n_clusters

    def _as_float32(self, X: Matrix) -> Array:
        rows = np.empty(X.shape, np.float32)
        for part in spans(len(rows), 16 * _BATCH):
            rows[part] = (to_dense(X[part]) - self._centre) * self._scale
        return rows

    def tune(self, k: int) -> None:
        """Choose how many clusters a search for k neighbours probes."""
        sample = np.random.default_rng(0).permutation(len(self._rows))[:_SAMPLE]
        truth = self.neighbours(sample, min(k, len(self._rows) - 1), exactly=True)
        assignments = np.searchsorted(self._inverted_file.starts, truth, "right") - 1
        # A neighbour is found if the search goes as far as its cluster.
        probe_order = np.argsort(self._probe(self._rows[sample], self._n_clusters), axis=1)
        probes_needed = np.append(1 + np.take_along_axis(probe_order, assignments, axis=1), 1)
        max_probes = math.ceil(MOST_COMPARED * self._n_clusters / len(self._rows))
        self._n_probes = min(max_probes, math.ceil(np.quantile(probes_needed, RECALL)))
        self.recall = float(np.mean(probes_needed <= self._n_probes))
        if self.recall < POOR_RECALL:
            warnings.warn(
                f"The approximate search finds only about {self.recall:.0%} of the true "
                "neighbours, as these columns have little structure; select fewer first.",
                stacklevel=2,
            )

    def _probe(self, queries: Array, n_probes: int) -> Array:
        with _serial_faiss():
            return self._index.quantizer.search(queries, n_probes)[1]

    def _search(self, queries: Array, k: int, n_probes: int) -> Array:
        neighbors = scan_clusters(self._inverted_file, queries, self._probe(queries, n_probes), k)
        short = neighbors[:, -1] < 0
        if short.any() and n_probes < self._n_clusters:
            neighbors[short] = self._search(queries[short], k, min(4 * n_probes, self._n_clusters))
        return neighbors

    def neighbours(self, positions: Array, k: int, *, exactly: bool = False) -> Array:
        """List the k nearest other rows of some of its own, nearest first."""
        lists = np.empty((len(positions), k), np.int32)

        def search(part: slice) -> None:
            n_probes = self._n_clusters if exactly else self._n_probes
            neighbors = self._search(self._rows[positions[part]], k + 1, n_probes)
            is_self = neighbors == positions[part, None]
            is_self[:, -1] |= ~is_self.any(axis=1)  # it was crowded out by its copies
            lists[part] = neighbors[~is_self].reshape(-1, k)

        map_threads(search, spans(len(positions), 256 if exactly else _BATCH), self._n_jobs)
        return lists

    def nearest_to(self, queries: Matrix, k: int) -> Array:
        """List the k nearest of its rows to each query."""

        def search(part: slice) -> Array:
            return self._search(self._as_float32(queries[part]), k, self._n_probes)

        return np.vstack(map_threads(search, spans(queries.shape[0], _BATCH), self._n_jobs))
