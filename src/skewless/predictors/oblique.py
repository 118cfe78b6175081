"""A decision tree that splits on weighted sums of features."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.parallel.kernels import Demand, Rows, as_rows, kernel
from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, are_indices, require
from skewless.predictors.trees import entries_of, values_at

#: Weights of planes that NumPy works on at once.
_WEIGHTS = 1_000_000


@dataclass(frozen=True, eq=False)
class ObliqueTree(Predictor):
    """The values of the leaf that a row reaches.

    Attributes
    ----------
    planes, intercepts : CSR matrix and array, with a row for each node
    children : int array over nodes
        A row goes to this node, or to the one after it if it is above the plane. 0 at a leaf.
    values : array, nodes × outputs
    """

    kind: ClassVar = "oblique_tree"
    planes: Matrix
    intercepts: Array
    children: Array
    values: Array

    def scores(self, X: Matrix) -> Array:
        if self._demand.needs_kernel(X.shape[0]):
            planes = as_rows(self.planes)
            leaves = _find_leaves(as_rows(X), X.shape[1], planes, self.intercepts, self.children)
        else:
            leaves = np.zeros(X.shape[0], np.int64)
            for rows in spans(X.shape[0], 1 + _WEIGHTS // X.shape[1]):
                leaves[rows] = self._find_leaves_in_numpy(X[rows])
        return self.values[leaves]

    def _find_leaves_in_numpy(self, X: Matrix) -> Array:
        """Walk all rows down a level at a time, adding up each height in the kernel's order."""
        reached = np.zeros(X.shape[0], np.int64)
        walking = np.flatnonzero(self.children[reached])
        while len(walking):
            nodes = reached[walking]
            places, features, weights = entries_of(self.planes, nodes)
            heights = self.intercepts[nodes].astype(np.float64)
            np.add.at(heights, places, weights * values_at(X, walking[places], features))
            reached[walking] = self.children[nodes] + (heights > 0)
            walking = walking[self.children[reached[walking]] != 0]
        return reached

    @cached_property
    def _demand(self) -> Demand:
        return Demand()

    def count_outputs(self, n_features: int) -> int:
        n_nodes, n_outputs = self.values.shape
        require(sparse.issparse(self.planes) and n_nodes, "a tree's planes")
        require(self.planes.shape == (n_nodes, n_features), "a tree's planes")
        require(self.intercepts.shape == self.children.shape == (n_nodes,), "a tree's nodes")
        splits = np.flatnonzero(self.children)
        require(are_indices(self.children[splits], splits + 1, n_nodes - 1), "a tree's branches")
        return n_outputs


@kernel
def _find_leaves(X: Rows, width: int, planes: Rows, intercepts: Array, children: Array) -> Array:
    leaves = np.zeros(len(X.starts) - 1, np.int64)
    values = np.zeros(width)
    for row in range(len(leaves)):
        start = X.starts[row]
        stop = X.starts[row + 1]
        for entry in range(start, stop):
            values[entry - start if X.dense else np.int64(X.columns[entry])] = X.values[entry]
        node = 0
        while children[node]:
            height = intercepts[node]
            for entry in range(planes.starts[node], planes.starts[node + 1]):
                height += planes.values[entry] * values[planes.columns[entry]]
            node = children[node] + (height > 0)
        leaves[row] = node
        for column in X.columns[start:stop]:
            values[column] = 0
    return leaves
