"""A decision tree that splits on weighted sums of features."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.kernels import Rows, as_rows, kernel
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, are_indices, require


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
        planes = as_rows(self.planes)
        leaves = _find_leaves(as_rows(X), X.shape[1], planes, self.intercepts, self.children)
        return self.values[leaves]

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
