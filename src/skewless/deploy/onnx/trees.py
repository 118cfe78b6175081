"""`Trees` as the operator TreeEnsemble, which compares in float64 as they do.

In boosted `Trees`, a split on a set of categories, or one that sends missing values their own way,
is several nodes that share their children. ONNX Runtime refuses a shared node, and copying each
would take exponential space. So such a split becomes one node again, on a feature that is added.
"""

import numpy as np
from scipy import sparse

from skewless.core.types import Array
from skewless.deploy.onnx.graph import Tensor, concatenate, where
from skewless.deploy.onnx.ragged import entries_of, product
from skewless.predictors.trees import Trees

#: The operator's code for "the true branch is taken if the feature is at most the threshold".
_AT_MOST = 0


def sum_of_leaves(trees: Trees, X: Tensor) -> Tensor:
    """Add up the leaves that each row reaches.

    A leaf of the operator adds to one output only. So where a leaf has several values, each tree
    outputs the number of its leaf, and the values are looked up afterwards.
    """
    nodes = _Nodes(trees, X)
    nodes.merge_category_tests()  # first, since it multiplies the features, and the next adds NaN
    nodes.merge_missing_tests()
    n_leaves, n_outputs = trees.leaves.shape
    leaf_of_node = np.where(nodes.is_leaf, trees.right, 0)
    if trees.leaves.getnnz(axis=1).max() <= 1:
        entries = trees.leaves.tocoo()
        outputs, values = np.zeros(n_leaves, int), np.zeros(n_leaves)
        outputs[entries.row], values[entries.row] = entries.col, entries.data
        return nodes.ensemble(outputs[leaf_of_node], values[leaf_of_node], n_outputs)
    n_trees = len(trees.roots)
    tree_of_node = np.searchsorted(trees.roots, np.arange(len(leaf_of_node)), "right") - 1
    reached = nodes.ensemble(tree_of_node, leaf_of_node, n_trees)
    found = entries_of(trees.leaves, reached.flatten().astype(int))
    found = found._replace(rows=found.rows / n_trees, values=found.values.astype(float))
    return found.dense(X.length(), n_outputs)


class _Nodes:
    """A copy of the nodes of `Trees`, in which a leaf is its own child on both sides.

    Attributes
    ----------
    X : Tensor
        The features that are split on, which `features` are positions in.
    is_split : bool array
        False for a leaf, and for a node that has been merged into another.
    """

    def __init__(self, trees: Trees, X: Tensor) -> None:
        self.roots = trees.roots
        self.is_leaf = trees.features < 0
        self.is_split = ~self.is_leaf
        used, self.features = np.unique(trees.features.clip(0), return_inverse=True)
        self.X = X.take(used, axis=1)
        self.width = len(used)
        self.thresholds = trees.thresholds.astype(float)
        own = np.arange(len(self.is_leaf))
        self.left = np.where(self.is_leaf, own, trees.left)
        self.right = np.where(self.is_leaf, own, trees.right)
        self.missing_goes_left = np.zeros(len(own), bool)

    def merge_missing_tests(self) -> None:
        """Merge each "below the fill value?", "the fill value?" and the test that both lead to.

        The added feature is NaN in the place of the fill value.
        """
        first = np.flatnonzero(self.is_split & (self.left == self.right[self.right]))
        first = np.setdiff1d(first, self.right[first])  # a second test can look like a first
        if len(first) == 0:
            return
        second, test = self.right[first], self.left[first]
        fills = np.column_stack([self.features[second], self.thresholds[second]])
        fills, added = np.unique(fills, axis=0, return_inverse=True)
        values = self.X.take(fills[:, 0].astype(int), axis=1)
        self.features[first] = self._add(where(values.equals(fills[:, 1]), np.nan, values), added)
        self.missing_goes_left[first] = self.left[second] == self.left[test]
        for array in (self.thresholds, self.left, self.right):
            array[first] = array[test]
        self.is_split[second] = self.is_split[test] = False

    def merge_category_tests(self) -> None:
        """Merge each run of tests of one-hot features that lead to the same right child.

        The added feature is the sum of those features.
        """
        goes_on = self.is_split & self.is_split[self.left] & (self.right == self.right[self.left])
        changes = np.diff(goes_on.astype(int), prepend=0)
        first, last = np.flatnonzero(changes > 0), np.flatnonzero(changes < 0)
        if len(first) == 0:
            return
        features = self.features.tolist()
        sets: dict[tuple[int, ...], int] = {}
        added = [
            sets.setdefault(tuple(features[a : b + 1]), len(sets))
            for a, b in zip(first, last, strict=True)
        ]
        members = np.concatenate(list(sets))
        bounds = np.cumsum([0, *map(len, sets)])
        sums = sparse.csc_matrix(
            (np.ones(len(members), np.int8), members, bounds), (self.width, len(sets))
        )
        self.features[first] = self._add(product(self.X, sums), np.array(added))
        self.is_split[self.left[goes_on]] = False
        self.left[first] = self.left[last]

    def _add(self, columns: Tensor, chosen: Array) -> Array:
        """Add features, and turn positions among them into positions in `X`."""
        self.X = concatenate([self.X, columns], axis=1)
        positions = self.width + chosen
        self.width = int(positions.max()) + 1
        return positions

    def ensemble(self, outputs: Array, values: Array, n_outputs: int) -> Tensor:
        """Add the operator. Given an output and a value for each node, a leaf adds its own."""
        is_split = self.is_split.copy()
        is_split[self.roots] = True  # a tree that is one leaf needs a split that leads to it
        splits = np.flatnonzero(is_split)
        split_numbers = np.cumsum(is_split) - 1
        roots = split_numbers[self.roots]

        # Splits and leaves are numbered apart.
        children = np.array([self.left[splits], self.right[splits]])
        is_leaf = self.is_leaf[children]
        leaves = children[is_leaf]
        numbers = split_numbers[children]
        numbers[is_leaf] = np.arange(len(leaves))
        # ONNX Runtime 1.21 takes a root for a leaf if its two children have the same number.
        clashes = roots[numbers[0, roots] == numbers[1, roots]]
        sides = is_leaf[1, clashes].astype(int)
        numbers[sides, clashes] = len(leaves) + np.arange(len(clashes))
        leaves = np.append(leaves, children[sides, clashes])

        return self.X.op(
            "TreeEnsemble",
            n_targets=n_outputs,
            tree_roots=roots.tolist(),
            nodes_modes=np.full(len(splits), _AT_MOST, np.uint8),
            nodes_featureids=self.features[splits].tolist(),
            nodes_splits=self.thresholds[splits],
            nodes_missing_value_tracks_true=self.missing_goes_left[splits].astype(int).tolist(),
            nodes_truenodeids=numbers[0].tolist(),
            nodes_trueleafs=is_leaf[0].astype(int).tolist(),
            nodes_falsenodeids=numbers[1].tolist(),
            nodes_falseleafs=is_leaf[1].astype(int).tolist(),
            leaf_targetids=outputs[leaves].tolist(),
            leaf_weights=values[leaves].astype(float),
        )
