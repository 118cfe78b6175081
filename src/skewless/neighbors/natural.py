"""Natural neighbours: mutual nearest neighbours, with a k that the data chooses."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skewless.core.arrays.checks import check_choice, column_ranges
from skewless.core.arrays.copies import find_copies
from skewless.core.arrays.targets import check_target
from skewless.core.arrays.validation import check_features
from skewless.core.errors import InputError
from skewless.core.parallel.kernels import kernel
from skewless.core.parallel.partitioned import gathered, is_partitioned
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix, TableLike
from skewless.neighbors.approximate import ALGORITHMS, uses_index
from skewless.neighbors.approximate_graph import Graph, approximate_graph
from skewless.neighbors.exact import LocalRows, SearchRows, keep_ties, search
from skewless.neighbors.featureless import featureless_rows
from skewless.neighbors.mutual import Pairs, Ties
from skewless.neighbors.points import Points, rescale

#: Pairs of tied rows that are kept, per distinct row. More are found afresh by each `count`.
KEPT_TIES_PER_ROW = 256

#: Above this share of rows without a natural neighbour, results say so.
MANY_ISOLATED = 0.2

_COUNTED_AT_ONCE = 2**22
_CACHE_LINE = 64


class NaturalNeighbors(BaseEstimator):
    """Find each row's natural neighbours.

    Two rows are natural neighbours when each is among the other's λ nearest. Equal distances
    share the lowest rank, so row order does not matter. The search runs on the distinct rows;
    copies then share their row's neighbours and are neighbours of each other.

    A row with no features, such as an empty text, has no neighbours and is no row's neighbour.
    That is a row of zeros where the other rows are normalised, or where it would be the nearest
    neighbour of over a quarter of them. Elsewhere a row of zeros is an ordinary point.

    Parameters
    ----------
    rule : {"sqrt", "stable"}, default="sqrt"
        "sqrt" takes λ = ⌈√β⌉, where β is the least k at which every row has a mutual
        k-neighbour. "stable" grows k until the number of rows without one stops falling; an
        outlier moves it little, but it is erratic on 0/1 data.
    metric : {"euclidean", "cosine"}, default="euclidean"
        X is used as given, so scale it first. Under "cosine", rows without a positive
        similarity are never neighbours.
    algorithm : {"exact", "approximate"}, default="exact"
        Exact time grows with the square of the rows, unless there are few columns. "approximate"
        needs the extra of that name, and always uses the stable rule. Memory grows with rows × λ.
        Under either, X may be a Dask array or frame.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    beta_ : int or None
        β, or None under the stable rule.
    lambda_ : int
        λ.
    recall_ : float
        The share of a sample's true nearest neighbours that the search found.
    degrees_ : int array of shape (rows,)
        The number of neighbours of each row.
    isolated_share_ : float
        The share of rows without a neighbour.
    copy_sets_ : int array of shape (rows,)
        Equal rows have the same number here.

    References
    ----------
    Palit and Sadhukhan, "Parameter-Free Undersampling for Multi-Label Data".

    Zhu, Feng and Huang, "Natural Neighbor: A Self-Adaptive Neighborhood Method without Parameter
    K".

    Examples
    --------
    >>> neighbors = NaturalNeighbors().fit([[0], [1], [3], [7], [15]])
    >>> neighbors.beta_, neighbors.lambda_, neighbors.degrees_.tolist()
    (4, 2, [2, 2, 2, 0, 0])
    """

    def __init__(
        self,
        *,
        rule: str = "sqrt",
        metric: str = "euclidean",
        algorithm: str = "exact",
        n_jobs: int | None = None,
    ) -> None:
        self.rule = rule
        self.metric = metric
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: TableLike = None) -> Self:
        """Search the rows of X. `y` is ignored."""
        check_choice("rule", self.rule, ("sqrt", "stable"))
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        # β needs exact ranks of far rows, which no index gives.
        rule = self.rule if self.algorithm == "exact" else "stable"
        self.beta_: int | None = 1 if rule == "sqrt" else None
        self.lambda_ = 1
        self.recall_ = 1.0
        self._pairs: list[Pairs] = []
        self._tied: Ties | None = None
        search_rows = self._search_distributed if is_partitioned(X) else self._search_local
        searched = search_rows(X, rule)
        nodes = np.full(self.copy_sets_.max() + 1, -1)
        nodes[searched] = np.arange(len(searched))
        self._nodes = nodes[self.copy_sets_]
        self._n_nodes = len(searched)
        self.degrees_ = self._count(np.ones((len(self._nodes), 1), bool), copies=True)[:, 0]
        self.isolated_share_ = float(np.mean(self.degrees_ == 0))
        return self

    def _search_local(self, X: TableLike, rule: str) -> Array:
        """Search the distinct rows, and return their sets in the order that numbers them."""
        X = check_features(self, X)
        distinct, self.copy_sets_ = find_copies(X)
        searched = np.flatnonzero(~featureless_rows(X)[distinct])
        # In sorted rows every next pair would be a new nearest one, so they are searched shuffled.
        searched = np.random.default_rng(0).permutation(searched)
        if self.metric == "cosine":
            searched = searched[column_ranges(abs(X[distinct[searched]]).T)[1] > 0]
        if len(searched) < 2:
            return searched
        if uses_index(X, self.algorithm):
            graph = approximate_graph(X, distinct[searched], self.metric, self.n_jobs)
            return searched[self._keep(graph)]
        points = Points(*rescale(X[distinct[searched]], self.metric))
        self._search(LocalRows(points, self.n_jobs), rule, KEPT_TIES_PER_ROW)
        return searched

    def _search_distributed(self, X: TableLike, rule: str) -> Array:
        from skewless.neighbors.distributed import DistributedRows, distributed_graph

        rows, self.copy_sets_, searched = DistributedRows.of(X, self.metric)
        self.n_features_in_ = X.shape[1]
        if len(searched) < 2:
            return searched
        if self.algorithm == "approximate":
            return searched[self._keep(distributed_graph(rows))]
        self._search(rows, rule, np.inf)  # the cluster may be gone by the time of `count`
        return searched

    def _keep(self, graph: Graph) -> Array:
        """Take the result of an approximate search, and return the order that numbers its rows."""
        self.lambda_ = graph.size
        self._pairs = graph.pairs
        self.recall_ = graph.recall
        return graph.order

    def _search(self, rows: SearchRows, rule: str, ties_per_row: float) -> None:
        self.beta_, self.lambda_, pairs, tied = search(rows, rule, self.n_jobs)
        kept = [] if tied is None else keep_ties(tied, ties_per_row * len(rows), self.n_jobs)
        self._pairs = [pairs, *(kept or ())]
        self._tied = tied if kept is None else None

    def _visit_pairs(self, visit: Callable[[Pairs], None]) -> None:
        for pairs in self._pairs:
            visit(pairs)
        if self._tied is not None:
            self._tied.visit(lambda pairs, _: visit(pairs), self.n_jobs)

    def count(self, Y: TableLike, *, copies: bool = True) -> Array:
        """Count, for each row, the neighbours that have each label.

        Parameters
        ----------
        Y : label matrix or 1-D target
            One entry per fitted row. Unknown labels are not counted.
        copies : bool, default=True
            Whether a row's own copies count.

        Returns
        -------
        int array of shape (rows, labels)
            A 1-D target has a column per class, or with two classes one for the second.
        """
        check_is_fitted(self)
        return self._count(check_target(gathered(Y), len(self._nodes)).matrix == 1, copies)

    def _count(self, positive: Array, copies: bool) -> Array:
        totals = np.empty(positive.shape, np.int32, order="F")
        # On many rows and labels the time goes on fetching counts, so they are made small.
        is_large = positive.size > _COUNTED_AT_ONCE and positive.shape[1] > 1
        dtype = np.min_scalar_type(self.degrees_.max() + 1) if is_large else np.dtype(np.int32)

        def count(labels: slice) -> None:
            block = positive[:, labels] & (self._nodes >= 0)[:, None]
            # Rows outside the search have node -1: the extra last row, which stays zero.
            node_counts = np.zeros((self._n_nodes + 1, block.shape[1]), dtype)
            counts = np.zeros_like(node_counts)
            _add_by_node(self._nodes, block, node_counts)
            self._visit_pairs(lambda pairs: _add_over_pairs(pairs, node_counts, counts))
            totals[:, labels] = (
                (counts + node_counts)[self._nodes] - block if copies else counts[self._nodes]
            )

        # A few labels at a time spare memory, unless each pass must find tied pairs afresh.
        per_line = _CACHE_LINE // dtype.itemsize
        width = per_line * max(1, _COUNTED_AT_ONCE // len(positive) // per_line)
        width = width if self._tied is None else positive.shape[1]
        map_threads(count, spans(positive.shape[1], width), self.n_jobs)
        return totals

    def graph(self, max_edges: int = 50_000_000) -> Matrix:
        """Build the symmetric rows × rows CSR matrix that has 1 for each pair of neighbours.

        Copies and ties can make it quadratic, so it refuses to store more than `max_edges`
        entries. `count` has no such limit.
        """
        check_is_fitted(self)
        edges = int(self.degrees_.sum(dtype=np.int64))
        if edges > max_edges:
            raise InputError(
                f"The graph has {edges:,} edges, more than max_edges={max_edges:,}; "
                "use count, which does not build it."
            )
        nodes = np.arange(self._n_nodes)
        batches = [Pairs(nodes, nodes)]
        self._visit_pairs(lambda pairs: batches.extend([pairs, Pairs(*pairs[::-1])]))
        first, second = map(np.concatenate, zip(*batches, strict=True))
        rows = np.flatnonzero(self._nodes >= 0)
        links = _ones_at(first, second, (self._n_nodes, self._n_nodes))
        members = _ones_at(rows, self._nodes[rows], (len(self._nodes), self._n_nodes))
        graph = members @ links @ members.T - _ones_at(rows, rows, (len(self._nodes),) * 2)
        return graph.sorted_indices()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def search_for(
    X: Matrix, neighbors: BaseEstimator | None, algorithm: str, n_jobs: int | None
) -> NaturalNeighbors:
    """Fit a copy of an estimator's `neighbors` argument. A frozen one is checked and reused."""
    search = clone(
        NaturalNeighbors(algorithm=algorithm, n_jobs=n_jobs) if neighbors is None else neighbors
    )
    search.fit(X, None)
    if not is_partitioned(X) and len(search.degrees_) != X.shape[0]:
        raise InputError(
            f"The frozen neighbors were fitted on {len(search.degrees_)} rows, but X has "
            f"{X.shape[0]}; a search can be shared only on the same rows."
        )
    return search


def _ones_at(rows: Array, columns: Array, shape: tuple[int, ...]) -> Matrix:
    return sparse.csr_matrix((np.ones(len(rows), np.int32), (rows, columns)), shape=shape)


@kernel
def _add_by_node(nodes: Array, block: Array, totals: Array) -> None:
    for row, node in enumerate(nodes):
        for label in range(block.shape[1]):
            totals[node, label] += block[row, label]


@kernel
def _add_over_pairs(pairs: Pairs, node_counts: Array, counts: Array) -> None:
    for pair in range(len(pairs.first)):
        i = pairs.first[pair]
        j = pairs.second[pair]
        for label in range(node_counts.shape[1]):
            counts[i, label] += node_counts[j, label]
        for label in range(node_counts.shape[1]):
            counts[j, label] += node_counts[i, label]
