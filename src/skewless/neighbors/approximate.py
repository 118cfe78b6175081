"""Near neighbours from the cells of faiss's inverted file: one answer on any threads."""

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
from skewless.neighbors.cells import Cells, scan_cells

ALGORITHMS = ("exact", "approximate")
INSTALL = "install Skewless with its extra: pip install '.[approximate]'"

#: A search looks at enough cells to find this share of a sample's true neighbours, but at no
#: more than `MOST_COMPARED` rows. Below `POOR_RECALL` it warns.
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

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(before)


class Index:
    """Rows in cells around k-means centres. They are numbered cell by cell.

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
        self._scale = 2.0 ** (30 - np.frexp(max(X.max(), -X.min()))[1].clip(-900))
        self._cells = max(1, min(round(3 * math.sqrt(n_rows)), n_rows // 40))
        rows = self._as_float32(X)
        with _serial_faiss() as faiss:
            self._index = faiss.index_factory(width, f"IVF{self._cells},Flat")
            self._index.cp.min_points_per_centroid = 1
            self._index.cp.max_points_per_centroid = 40
            self._index.train(rows)
            centres = self._index.quantizer.reconstruct_n(0, self._cells)
        homes = map_threads(lambda part: self._probe(rows[part], 1), spans(n_rows, _BATCH), n_jobs)
        cells = np.concatenate(homes)[:, 0]
        self.order = np.argsort(cells, kind="stable")
        self._rows = rows[self.order]
        cells = cells[self.order]
        offsets = self._rows - centres[cells]
        starts = np.searchsorted(cells, np.arange(self._cells + 1))
        self._table = Cells(centres, starts, offsets, np.einsum("ij,ij->i", offsets, offsets))
        self._probes = self._cells

    def _as_float32(self, X: Matrix) -> Array:
        rows = np.empty(X.shape, np.float32)
        for part in spans(len(rows), 16 * _BATCH):
            rows[part] = (to_dense(X[part]) - self._centre) * self._scale
        return rows

    def tune(self, k: int) -> None:
        """Choose how many cells a search for k neighbours looks at."""
        sample = np.random.default_rng(0).permutation(len(self._rows))[:_SAMPLE]
        truth = self.neighbours(sample, min(k, len(self._rows) - 1), exactly=True)
        homes = np.searchsorted(self._table.starts, truth, "right") - 1
        # A neighbour is found if the search goes as far as its cell.
        places = np.argsort(self._probe(self._rows[sample], self._cells), axis=1)
        needs = np.append(1 + np.take_along_axis(places, homes, axis=1), 1)
        most = math.ceil(MOST_COMPARED * self._cells / len(self._rows))
        self._probes = min(most, math.ceil(np.quantile(needs, RECALL)))
        self.recall = float(np.mean(needs <= self._probes))
        if self.recall < POOR_RECALL:
            warnings.warn(
                f"The approximate search finds only about {self.recall:.0%} of the true "
                "neighbours, as these columns have little structure; select fewer first.",
                stacklevel=2,
            )

    def _probe(self, queries: Array, probes: int) -> Array:
        with _serial_faiss():
            return self._index.quantizer.search(queries, probes)[1]

    def _search(self, queries: Array, k: int, probes: int) -> Array:
        found = scan_cells(self._table, queries, self._probe(queries, probes), k)
        if (short := found[:, -1] < 0).any() and probes < self._cells:
            found[short] = self._search(queries[short], k, min(4 * probes, self._cells))
        return found

    def neighbours(self, numbers: Array, k: int, *, exactly: bool = False) -> Array:
        """List the k nearest other rows of some of its own, nearest first."""
        lists = np.empty((len(numbers), k), np.int32)

        def search(part: slice) -> None:
            probes = self._cells if exactly else self._probes
            found = self._search(self._rows[numbers[part]], k + 1, probes)
            own = found == numbers[part, None]
            own[:, -1] |= ~own.any(axis=1)  # it was crowded out by its copies
            lists[part] = found[~own].reshape(-1, k)

        map_threads(search, spans(len(numbers), 256 if exactly else _BATCH), self._n_jobs)
        return lists

    def nearest_to(self, queries: Matrix, k: int) -> Array:
        """List the k nearest of its rows to each query."""

        def search(part: slice) -> Array:
            return self._search(self._as_float32(queries[part]), k, self._probes)

        return np.vstack(map_threads(search, spans(queries.shape[0], _BATCH), self._n_jobs))
