"""Rows of different lengths, and sparse matrices, for which ONNX has no operators of its own."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import to_dense
from skewless.core.types import Matrix
from skewless.deploy.onnx.graph import Tensor, stack

#: A sparse matrix of up to this many cells is stored dense, which is quicker to multiply by.
_DENSE_CELLS = 20_000


def bincount(bins: Tensor, weights: Tensor, length: Tensor) -> Tensor:
    """Add up the weights in each of `length` bins."""
    zeros = bins.graph.full(length, weights.dtype.type(0))
    return zeros.op("ScatterElements", bins, weights, reduction="add")


def ranges(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """List the integers of several ranges in turn: which range each is of, and the integer.

    The starts [7, 3] and the lengths [1, 2] give [0, 1, 1] and [7, 3, 4].
    """
    graph = starts.graph
    total = lengths.op("ReduceSum", keepdims=0)
    ends = lengths.cumsum()
    ranges_ending = bincount(ends, graph.full(ends.length(), 1), total + 1)
    owners = ranges_ending.cumsum()[:-1]
    return owners, graph.arange(total) + (starts - (ends - lengths))[owners]


class Entries(NamedTuple):
    """The entries of a sparse matrix."""

    rows: Tensor
    columns: Tensor
    values: Tensor

    def dense(self, n_rows: Tensor, width: int) -> Tensor:
        """Return the matrix. Entries in the same place are added up."""
        cells = bincount(self.rows * width + self.columns, self.values, n_rows * width)
        return cells.op("Reshape", stack([n_rows, n_rows.like(width)]), allowzero=1)


def entries_of(matrix: Matrix, chosen: Tensor) -> Entries:
    """Return the chosen rows of a constant CSR matrix."""
    bounds = chosen.like(matrix.indptr)
    starts = bounds[chosen]
    rows, places = ranges(starts, bounds[chosen + 1] - starts)
    values = chosen.graph.constant(matrix.data)[places]
    return Entries(rows, chosen.like(matrix.indices)[places], values)


def product(X: Tensor, weights: Matrix) -> Tensor:
    """Multiply by a constant matrix. A large sparse one stays sparse, in the file and in memory."""
    if not sparse.issparse(weights) or np.prod(weights.shape) <= _DENSE_CELLS:
        return X @ to_dense(weights)
    n_features, width = weights.shape
    cells = X.flatten()
    filled = cells.astype(bool).nonzero()
    rows = filled / n_features
    terms = entries_of(sparse.csr_matrix(weights), filled - rows * n_features)
    values = cells[filled][terms.rows] * terms.values.astype(float)
    return Entries(rows[terms.rows], terms.columns, values).dense(X.length(), width)
