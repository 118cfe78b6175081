"""Distances and interpolation between rows that have nominal columns and missing values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core.arrays.checks import best_layout, canonical, to_dense
from skewless.core.arrays.nominal import fill_missing
from skewless.core.types import Array, Matrix


@dataclass(frozen=True)
class FeatureSpace:
    """Rows as `check_mixed` returns them, and which columns are nominal."""

    values: Matrix
    nominal: Array

    @cached_property
    def points(self) -> Matrix:
        """The rows to search: missing values at the median, and two nominal values 1 apart."""
        if not self.nominal.any():
            return fill_missing(self.values)
        rows = np.arange(self.values.shape[0])
        blocks = [sparse.csr_matrix(fill_missing(self.values[:, ~self.nominal]))]
        for codes in self._nominal_columns():
            one_hot = np.full(len(rows), 0.5**0.5), (rows, pd.factorize(codes)[0])
            blocks.append(sparse.csr_matrix(one_hot))
        return best_layout(canonical(sparse.hstack(blocks, format="csr")))

    def _nominal_columns(self) -> list[Array]:
        return list(to_dense(self.values[:, self.nominal]).T)

    def interpolate(
        self,
        seeds: Array,
        partners: Array,
        rng: np.random.Generator | None = None,
        steps: Array | None = None,
    ) -> Matrix:
        """Move each seed towards its partner: by its step, or by a random one in each column.

        A nominal column takes the nearer parent's value. Where either parent's value is missing,
        the seed's is kept.
        """
        moves = _differences(self.values[partners], self.values[seeds])
        if rng is not None:
            shares = rng.random(moves.nnz)
        else:
            shares = np.repeat(np.asarray(steps), np.diff(moves.indptr))
        moves.data *= np.where(self.nominal[moves.indices], shares.round(), shares)
        return self._moved(self.values[seeds], moves)

    def with_modal_categories(self, new: Matrix, pools: Array) -> Matrix:
        """Give each new row the commonest nominal values of its pool, in which -1 is no row."""
        if not self.nominal.any():
            return new
        modes = []
        for column in self._nominal_columns():
            pool_values = np.where(pools < 0, np.nan, column[pools])
            votes = sum(pool_values == pool_values[:, [at]] for at in range(pools.shape[1]))
            modes.append(pool_values[np.arange(len(pool_values)), np.argmax(votes, axis=1)])
        moves = sparse.csr_matrix(np.column_stack(modes) - to_dense(new[:, self.nominal]))
        return self._moved(new, moves @ sparse.eye(len(self.nominal), format="csr")[self.nominal])

    def distances(self, new: Matrix, rows: Array) -> Array:
        """Return the distance from each new row to one of the old."""
        differences = _differences(new, self.values[rows])
        differences.data = np.where(self.nominal[differences.indices], 1, differences.data**2)
        return np.sqrt(np.asarray(differences.sum(axis=1)).ravel())

    @staticmethod
    def _moved(rows: Matrix, moves: Matrix) -> Matrix:
        return canonical(rows + (moves if sparse.issparse(rows) else moves.toarray()))


def _differences(to: Matrix, start: Matrix) -> Matrix:
    """Return the known, non-zero differences, which are the same for dense and sparse rows."""
    differences = sparse.csr_matrix(to - start)
    differences.data = np.nan_to_num(differences.data, nan=0)
    return canonical(differences)
