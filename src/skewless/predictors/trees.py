"""Decision trees that split on one feature at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from skewless.core import limits
from skewless.core.arrays.checks import to_dense
from skewless.core.parallel.kernels import Demand, Rows, as_rows, kernel
from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, are_indices, require

#: `SmallTrees` is used from this many rows, up to this many nodes in the mean tree, and from this
#: many nodes for each feature. Otherwise walking the trees is quicker.
FEWEST_ROWS = 32
MOST_NODES = 150
_NODES_PER_FEATURE = 30
_LARGEST_RANK = np.iinfo(np.uint16).max
_BLOCK = 1024


_ALL_VOTE = np.empty((0, 0), bool)
#: Pairs of a row and a tree that NumPy walks at once.
_WALKS = 20_000
#: Up to so many features for each tree, a sparse row is quicker to make dense than to search.
_DENSE_FEATURES_PER_TREE = 100
_DENSE_CELLS = 1_000_000
#: Trees that one row walks together: few enough for their nodes to stay in the nearest cache.
_TREES_AT_ONCE = 64


class Tree(NamedTuple):
    """One tree's nodes, as in `Trees`, with a row of `values` for each leaf in their order."""

    features: Array
    thresholds: Array
    left: Array
    right: Array
    values: Matrix


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """The sum, or the mean, of the leaves that a row reaches in several trees.

    Attributes
    ----------
    roots : int array
        The first node of each tree.
    features, thresholds, left, right : arrays over nodes
        A row goes to `left` if its feature is at most the threshold, and otherwise to `right`.
        Children come after their parent. At a leaf the feature is -1, and `right` is its row of
        `leaves`.
    leaves : CSR matrix, leaves × outputs
    average : bool
    """

    kind: ClassVar = "trees"
    roots: Array
    features: Array
    thresholds: Array
    left: Array
    right: Array
    leaves: Matrix
    average: bool

    @classmethod
    def join(cls, trees: Sequence[Tree], *, average: bool) -> Self:
        """Put trees one after the other."""
        sizes = [len(tree.features) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        *nodes, values = zip(*trees, strict=True)
        features, thresholds, left, right = map(np.concatenate, nodes)
        is_leaf = features < 0
        if sparse.issparse(values[0]):
            leaves = sparse.vstack(values, format="csr")
        else:
            leaves = sparse.csr_matrix(np.vstack(values))
        return cls(
            roots.astype(np.int32),
            np.where(is_leaf, -1, features).astype(np.int32),
            np.where(is_leaf, 0.0, thresholds),
            np.where(is_leaf, 0, left + roots.repeat(sizes)).astype(np.int32),
            np.where(is_leaf, np.cumsum(is_leaf) - 1, right + roots.repeat(sizes)).astype(np.int32),
            leaves,
            average,
        )

    @classmethod
    def constant(cls, values: Array) -> Self:
        """Return one tree that is only a leaf."""
        leaf = np.full(1, -1)
        return cls.join([Tree(leaf, leaf, leaf, leaf, values[None])], average=False)

    @classmethod
    def sum_of(cls, parts: Sequence["Trees"]) -> Self:
        """Make one sum of trees from several."""
        whole = [Tree(p.features, p.thresholds, p.left, p.right, p.leaves) for p in parts]
        joined = cls.join(whole, average=False)
        roots = [part.roots + start for part, start in zip(parts, joined.roots, strict=True)]
        return replace(joined, roots=np.concatenate(roots))

    def scores(self, X: Matrix) -> Array:
        if not self._demand.needs_kernel(X.shape[0]):
            sums = np.zeros((X.shape[0], self.leaves.shape[1]))
            for rows in spans(X.shape[0], 1 + _WALKS // len(self.roots)):
                self._add_leaves_in_numpy(X[rows], sums[rows])
        elif isinstance(X, np.ndarray) and len(X) == 1:
            roots, nodes, thresholds, leaves = self._packed
            sums = np.zeros((1, self.leaves.shape[1]))
            _add_leaves_of_row(
                np.array(X[0], float), roots, nodes, thresholds, *leaves[:3], sums[0]
            )
        elif X.shape[0] >= FEWEST_ROWS and self._small:
            sums = self._small.sum_leaves(X)
        else:
            sums = self.sum_leaves(X, _ALL_VOTE)
        return sums / len(self.roots) if self.average else sums

    def sum_leaves(self, X: Matrix, voting: Array) -> Array:
        """Add up the leaves of the trees that `voting`, trees × rows, marks for each row."""
        X = X.astype(np.float64, copy=False)
        n_rows, n_features = X.shape
        sums = np.zeros((n_rows, self.leaves.shape[1]))
        if sparse.issparse(X) and n_features <= _DENSE_FEATURES_PER_TREE * len(self.roots):
            for rows in spans(n_rows, 1 + _DENSE_CELLS // n_features):
                dense = as_rows(X[rows].toarray())
                _add_leaves(dense, *self._packed, np.array(voting[:, rows], order="C"), sums[rows])
            return sums
        if sparse.issparse(X) and not X.has_sorted_indices:
            X = X.sorted_indices()
        _add_leaves(as_rows(X), *self._packed, np.array(voting, order="C"), sums)
        return sums

    def _add_leaves_in_numpy(self, X: Matrix, sums: Array) -> None:
        """Walk all rows down all trees a level at a time, adding leaves in the kernel's order."""
        rows = np.arange(X.shape[0]).repeat(len(self.roots))
        reached = np.tile(self.roots, X.shape[0]).astype(np.int64)
        walking = np.flatnonzero(self.features[reached] >= 0)
        while len(walking):
            nodes = reached[walking]
            goes_right = values_at(X, rows[walking], self.features[nodes]) > self.thresholds[nodes]
            reached[walking] = np.where(goes_right, self.right[nodes], self.left[nodes])
            walking = walking[self.features[reached[walking]] >= 0]
        walks, outputs, values = entries_of(self.leaves, self.right[reached])
        np.add.at(sums, (rows[walks], outputs), values)

    @cached_property
    def _small(self) -> "SmallTrees | None":
        return SmallTrees.of(self)

    @cached_property
    def _demand(self) -> Demand:
        return Demand()

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array, Rows]:
        """The arrays in the types that the kernel is compiled for, a node's numbers together."""
        nodes = np.column_stack([self.left, self.right, self.features]).astype(np.int32)
        leaves = as_rows(self.leaves.astype(np.float64))
        return self.roots.astype(np.int32), nodes, self.thresholds.astype(np.float64), leaves

    def count_outputs(self, n_features: int) -> int:
        n_nodes = len(self.thresholds)
        arrays = (self.features, self.thresholds, self.left, self.right)
        require(all(array.shape == (n_nodes,) for array in arrays), "a tree's nodes")
        require(sparse.issparse(self.leaves) and len(self.roots), "a tree's leaves")
        is_leaf = self.features < 0
        low = np.where(is_leaf, 0, np.arange(1, n_nodes + 1))
        high = np.where(is_leaf, self.leaves.shape[0], n_nodes)
        require(
            are_indices(self.roots, 0, n_nodes)
            and are_indices(self.features, -1, n_features)
            and are_indices(self.left, low, high)
            and are_indices(self.right, low, high)
            and self.leaves.shape[1] <= limits.LABELS,
            "a tree's branches",
        )
        return self.leaves.shape[1]


@kernel
def _add_leaves(
    X: Rows, roots: Array, nodes: Array, thresholds: Array, leaves: Rows, voting: Array, sums: Array
) -> None:
    """Walk all rows down a tree one level at a time, so that no step waits for the one before."""
    n_rows = len(sums)
    walking = np.empty(n_rows, np.uint32)
    reached = np.empty(n_rows, np.uint32)
    values = X.values
    starts = X.starts
    for tree, root in enumerate(roots):
        count = 0
        for row in range(n_rows):
            reached[row] = root
            walking[count] = row
            count += nodes[root, 2] >= 0 and (len(voting) == 0 or voting[tree, row])
        while count:
            still_walking = 0
            for at in range(count):
                row = walking[at]
                node = reached[row]
                if X.dense:
                    value = values[np.uint64(starts[row] + nodes[node, 2])]
                else:
                    value = _sparse_value(X, row, nodes[node, 2])
                node = np.uint32(nodes[node, np.uint32(value > thresholds[node])])
                reached[row] = node
                walking[np.uint32(still_walking)] = row
                still_walking += nodes[node, 2] >= 0
            count = still_walking
        for row in range(n_rows):
            if len(voting) == 0 or voting[tree, row]:
                leaf = nodes[reached[row], 1]
                for entry in range(leaves.starts[leaf], leaves.starts[leaf + 1]):
                    sums[row, leaves.columns[entry]] += leaves.values[entry]


@kernel
def _add_leaves_of_row(
    row: Array,
    roots: Array,
    nodes: Array,
    thresholds: Array,
    values: Array,
    outputs: Array,
    starts: Array,
    sums: Array,
) -> None:
    """Walk one row down many trees a level at a time, so that their reads of memory overlap."""
    walking = np.empty(_TREES_AT_ONCE, np.uint32)
    reached = np.empty(_TREES_AT_ONCE, np.uint32)
    for first in range(0, len(roots), _TREES_AT_ONCE):
        n_trees = min(_TREES_AT_ONCE, len(roots) - first)
        count = 0
        for tree in range(n_trees):
            reached[tree] = roots[first + tree]
            walking[count] = tree
            count += nodes[reached[tree], 2] >= 0
        while count:
            still_walking = 0
            for at in range(count):
                tree = walking[at]
                node = reached[tree]
                goes_right = row[np.uint32(nodes[node, 2])] > thresholds[node]
                node = np.uint32(nodes[node, np.uint32(goes_right)])
                reached[tree] = node
                walking[np.uint32(still_walking)] = tree
                still_walking += nodes[node, 2] >= 0
            count = still_walking
        for tree in range(n_trees):
            leaf = np.uint32(nodes[reached[tree], 1])
            for entry in range(starts[leaf], starts[leaf + 1]):
                sums[outputs[np.uint64(entry)]] += values[np.uint64(entry)]


@kernel
def _sparse_value(X: Rows, row: int, feature: int) -> float:
    low = X.starts[row]
    high = stop = X.starts[row + 1]
    while low < high:
        middle = (low + high) // 2
        if X.columns[middle] < feature:
            low = middle + 1
        else:
            high = middle
    return X.values[low] if low < stop and X.columns[low] == feature else 0.0


@dataclass(frozen=True, eq=False)
class SmallTrees:
    """A faster layout of `Trees`, for the many small one-output trees that boosting grows.

    Walking a row down a tree waits for memory at each step. Here each node tests all the rows at
    once instead. That vectorises, since each value is first replaced by its 16-bit rank among the
    feature's thresholds.

    Attributes
    ----------
    features : int array
        The features that are split on.
    cuts : list of arrays
        The distinct thresholds of each, in order.
    starts, outputs : int arrays
        Each tree's first node, with the number of nodes last; and each tree's output.
    nodes : uint16 array, nodes × 4
        A position in `features`, a position in its `cuts`, and the children counted from the root.
        A leaf has zeros.
    values : array over nodes
    """

    features: Array
    cuts: list[Array]
    starts: Array
    outputs: Array
    nodes: Array
    values: Array
    n_outputs: int

    @classmethod
    def of(cls, trees: Trees) -> Self | None:
        """Lay the trees out, or return None if they do not suit this layout."""
        starts = np.append(trees.roots, len(trees.features)).astype(np.int64)
        sizes = np.diff(starts)
        is_small = sizes.min() > 0 and sizes.mean() <= MOST_NODES and sizes.max() < _LARGEST_RANK
        if starts[0] or not is_small or trees.leaves.getnnz(axis=1).max() > 1:
            return None
        tree_of_node = np.arange(len(sizes)).repeat(sizes)
        splits = np.flatnonzero(trees.features >= 0)
        leaves = np.flatnonzero(trees.features < 0)
        entries = trees.leaves[trees.right[leaves]].tocoo()
        tree_of_entry = tree_of_node[leaves[entries.row]]
        outputs = np.zeros(len(sizes), np.int64)
        outputs[tree_of_entry] = entries.col
        values = np.zeros(len(tree_of_node))
        values[leaves[entries.row]] = entries.data

        children = np.column_stack([trees.left[splits], trees.right[splits]])
        children = children - starts[tree_of_node[splits], None]
        features, positions = np.unique(trees.features[splits], return_inverse=True)
        is_apart = (children < sizes[tree_of_node[splits], None]).all()
        is_narrow = 0 < len(features) <= min(len(splits) // _NODES_PER_FEATURE, _LARGEST_RANK)
        if not (is_apart and is_narrow and (outputs[tree_of_entry] == entries.col).all()):
            return None
        cuts, ranks = _ranked(trees.thresholds[splits].astype(np.float64), positions)
        if ranks.max() >= _LARGEST_RANK:
            return None
        nodes = np.zeros((len(values), 4), np.uint16)
        nodes[splits] = np.column_stack([positions, ranks, children])
        return cls(features, cuts, starts, outputs, nodes, values, trees.leaves.shape[1])

    def sum_leaves(self, X: Matrix) -> Array:
        """Add up the leaves that each row reaches, in the order of the trees."""
        sums = np.empty((X.shape[0], self.n_outputs))
        for rows in spans(X.shape[0], _BLOCK):
            columns = to_dense(X[rows][:, self.features]).T
            ranks = np.array(list(map(np.searchsorted, self.cuts, columns)), np.uint16)
            block = np.zeros((self.n_outputs, ranks.shape[1]))
            _add_small_leaves(ranks, self.starts, self.outputs, self.nodes, self.values, block)
            sums[rows] = block.T
        return sums


def _ranked(thresholds: Array, positions: Array) -> tuple[list[Array], Array]:
    """Return each feature's distinct thresholds, and the rank of each threshold among them."""
    order = np.argsort(positions, kind="stable")
    ranks = np.empty(len(order), np.int64)
    cuts = []
    for own in np.split(order, np.cumsum(np.bincount(positions))[:-1]):
        distinct, ranks[own] = np.unique(thresholds[own], return_inverse=True)
        cuts.append(distinct)
    return cuts, ranks


@kernel
def _add_small_leaves(
    ranks: Array, starts: Array, outputs: Array, nodes: Array, values: Array, sums: Array
) -> None:
    """Move the rows that have reached each node on to its children, which come after it."""
    n_rows = ranks.shape[1]
    reached = np.empty(n_rows, np.uint16)
    for tree in range(len(outputs)):
        root = starts[tree]
        for row in range(n_rows):
            reached[row] = 0
        for node in range(root, starts[tree + 1]):
            left = nodes[node, 2]
            if left == 0:
                continue
            right = nodes[node, 3]
            cut = nodes[node, 1]
            column = ranks[nodes[node, 0]]
            here = np.uint16(node - root)
            for row in range(n_rows):
                child = right if column[row] > cut else left
                current = reached[row]
                reached[row] = child if current == here else current
        own_values = values[root:]
        own_sums = sums[outputs[tree]]
        for row in range(n_rows):
            own_sums[row] += own_values[reached[row]]


def values_at(X: Matrix, rows: Array, columns: Array) -> Array:
    """Return the entry of a dense or CSR matrix at each pair of a row and a column."""
    if len(rows) == 0:
        return np.empty(0)
    return np.asarray(X[rows, columns], np.float64).ravel()


def entries_of(matrix: Matrix, rows: Array) -> tuple[Array, Array, Array]:
    """List the entries of some CSR rows in order: their positions in `rows`, columns and values."""
    chosen = matrix[rows]
    places = np.arange(len(rows)).repeat(np.diff(chosen.indptr))
    return places, chosen.indices, chosen.data.astype(np.float64)
