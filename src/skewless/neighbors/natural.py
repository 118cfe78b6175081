"""Natural neighbours: mutual nearest neighbours, with a k that the data chooses."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skewless.core.checks import check_choice, check_features, column_ranges
from skewless.core.copies import find_copies
from skewless.core.kernels import kernel
from skewless.core.targets import check_target
from skewless.core.types import Array, Matrix, Table
from skewless.neighbors.mutual import Pairs, TiedRows, first_mutual_ranks, mutual_pairs
from skewless.neighbors.nearest import nearest
from skewless.neighbors.points import Points, rescale
from skewless.neighbors.rules import find_beta, stable_round

#: Neighbours listed per row at first. It settles most rows, and covers λ while β is under 4,000.
FIRST_LIST = 64

#: Pairs of tied rows that are kept, per distinct row. More are found afresh by each `count`.
KEPT_TIES_PER_ROW = 256


class NaturalNeighbors(BaseEstimator):
    """Find each row's natural neighbours, exactly.

    Two rows are natural neighbours when each is among the other's λ nearest. Equal distances
    share the lowest rank, so row order does not matter. The search runs on the distinct rows;
    copies then share their row's neighbours and are neighbours of each other.

    Parameters
    ----------
    rule : {"sqrt", "stable"}, default="sqrt"
        "sqrt" takes λ = ⌈√β⌉, where β is the least k at which every row has a mutual
        k-neighbour. "stable" grows k until the number of rows without one stops falling; an
        outlier moves it little, but it is erratic on 0/1 data.
    metric : {"euclidean", "cosine"}, default="euclidean"
        X is used as given, so scale it first. Under "cosine", rows without a positive
        similarity are never neighbours.
    algorithm : {"exact"}, default="exact"
        Time grows with the square of the rows, and memory with rows × λ.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    beta_ : int or None
        β, or None under the stable rule.
    lambda_ : int
        λ.
    degrees_ : int array of shape (rows,)
        The number of neighbours of each row.
    isolated_share_ : float
        The share of rows without a neighbour.
    copy_sets_ : int array of shape (rows,)
        Equal rows have the same number here.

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

    def fit(self, X: Table, y: Table = None) -> Self:
        """Search the rows of X. `y` is ignored."""
        check_choice("rule", self.rule, ("sqrt", "stable"))
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        check_choice("algorithm", self.algorithm, ("exact",))
        X = check_features(self, X)
        distinct, self.copy_sets_ = find_copies(X)

        # In sorted rows every next pair would be a new nearest one, so they are searched shuffled.
        searched = np.random.default_rng(0).permutation(len(distinct))
        if self.metric == "cosine":
            searched = searched[column_ranges(abs(X[distinct[searched]]).T)[1] > 0]
        nodes = np.full(len(distinct), -1)
        nodes[searched] = np.arange(len(searched))
        self._nodes = nodes[self.copy_sets_]
        self._n_nodes = len(searched)

        self.beta_: int | None = 1 if self.rule == "sqrt" else None
        self.lambda_ = 1
        self._pairs: list[Pairs] = []
        self._tied: TiedRows | None = None
        if len(searched) > 1:
            self._search(Points(*rescale(X[distinct[searched]], self.metric)))
        self.degrees_ = self._count(np.ones((X.shape[0], 1), bool), copies=True)[:, 0]
        self.isolated_share_ = float(np.mean(self.degrees_ == 0))
        return self

    def _search(self, points: Points) -> None:
        length = min(FIRST_LIST, len(points))
        lists = nearest(points, length, self.n_jobs)
        first_ranks = first_mutual_ranks(points, lists, self.n_jobs)
        if self.rule == "sqrt":
            self.beta_ = find_beta(points, lists, first_ranks, self.n_jobs)
            self.lambda_ = math.isqrt(self.beta_ - 1) + 1
            if self.lambda_ >= length:
                del lists
                lists = nearest(points, self.lambda_ + 1, self.n_jobs)
        else:
            while (stop := stable_round(first_ranks, length - 1)) is None:
                length = min(2 * length, len(points))
                lists = nearest(points, length, self.n_jobs)
                first_ranks = first_mutual_ranks(points, lists, self.n_jobs)
            self.lambda_ = stop
        pairs, self._tied = mutual_pairs(points, lists, self.lambda_)
        self._pairs = [pairs]
        self._keep_ties_if_few()

    def _keep_ties_if_few(self) -> None:
        if self._tied is None:
            return
        found: list[Pairs] = []
        room = KEPT_TIES_PER_ROW * self._n_nodes

        def keep(pairs: Pairs, _: Array) -> None:
            nonlocal room
            room -= len(pairs.first)
            if room < 0:
                raise OverflowError
            found.append(pairs)

        try:
            self._tied.visit(keep, self.n_jobs)
        except OverflowError:
            return
        self._pairs, self._tied = self._pairs + found, None

    def _visit_pairs(self, visit: Callable[[Pairs], None]) -> None:
        for pairs in self._pairs:
            visit(pairs)
        if self._tied is not None:
            self._tied.visit(lambda pairs, _: visit(pairs), self.n_jobs)

    def count(self, Y: Table, *, copies: bool = True) -> Array:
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
        return self._count(check_target(Y, len(self._nodes)).matrix == 1, copies)

    def _count(self, marked: Array, copies: bool) -> Array:
        marks = marked.astype(np.int32)
        marks[self._nodes < 0] = 0
        # Rows outside the search have node -1: the extra last line, which stays zero.
        own = np.zeros((self._n_nodes + 1, marks.shape[1]), np.int32)
        _add_by_node(self._nodes, marks, own)
        counts = np.zeros_like(own)
        self._visit_pairs(lambda pairs: _add_across(pairs, own, counts))
        return (counts + own)[self._nodes] - marks if copies else counts[self._nodes]

    def graph(self, max_edges: int = 50_000_000) -> Matrix:
        """Build the symmetric rows × rows CSR matrix that has 1 for each pair of neighbours.

        Copies and ties can make it quadratic, so it refuses to store more than `max_edges`
        entries. `count` has no such limit.
        """
        check_is_fitted(self)
        if (edges := int(self.degrees_.sum(dtype=np.int64))) > max_edges:
            raise ValueError(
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


def search_for(X: Matrix, neighbors: BaseEstimator | None, n_jobs: int | None) -> NaturalNeighbors:
    """Fit a copy of an estimator's `neighbors` argument. A frozen one is checked and reused."""
    search = NaturalNeighbors(n_jobs=n_jobs) if neighbors is None else clone(neighbors)
    search.fit(X, None)
    if len(search.degrees_) != X.shape[0]:
        raise ValueError(
            f"The frozen neighbors were fitted on {len(search.degrees_)} rows, but X has "
            f"{X.shape[0]}; a search can be shared only on the same rows."
        )
    return search


def _ones_at(rows: Array, columns: Array, shape: tuple[int, ...]) -> Matrix:
    return sparse.csr_matrix((np.ones(len(rows), np.int32), (rows, columns)), shape=shape)


@kernel
def _add_by_node(nodes: Array, marks: Array, totals: Array) -> None:
    for row, node in enumerate(nodes):
        for label in range(marks.shape[1]):
            totals[node, label] += marks[row, label]


@kernel
def _add_across(pairs: Pairs, own: Array, counts: Array) -> None:
    for pair in range(len(pairs.first)):
        i, j = pairs.first[pair], pairs.second[pair]
        for label in range(own.shape[1]):
            counts[i, label] += own[j, label]
        for label in range(own.shape[1]):
            counts[j, label] += own[i, label]
