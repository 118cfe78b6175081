"""Shapley values of any predictor, estimated from random orders of the groups of features.

A walk turns a background row into the row, one group at a time, and credits each group with the
change of score at its step. So the values add up however few the walks are. See Štrumbelj and
Kononenko, "Explaining Prediction Models and Individual Predictions with Feature Contributions".
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import sparse

from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor

#: How many mixed rows are scored to explain one row. It is more if one walk from each background
#: row needs more.
STEPS = 200
#: Values of mixed rows that are held at once.
_BATCH_VALUES = 1_000_000


def sample_shapley(
    predictor: Predictor, X: Matrix, background: Array, groups: Array, steps: int = STEPS
) -> list[tuple[Array, Array]]:
    """Return for each row the groups that differ from the background, and their values.

    The values are groups × outputs. They depend on that row alone, and not on the others.
    """
    rows = X.toarray() if sparse.issparse(X) else X
    walks = [_Walks.of(row, background, groups, steps) for row in rows]
    blocks = (block for one in walks for block in one.mixed_rows(sparse.issparse(X)))
    inner_scores = [predictor.scores(batch) for batch in _batches(blocks)]
    ends = predictor.scores(X)
    starts = predictor.scores(sparse.csr_matrix(background) if sparse.issparse(X) else background)
    cuts = np.cumsum([one.n_mixed_rows for one in walks])[:-1]
    inner = np.split(np.vstack([ends[:0], *inner_scores]), cuts)
    return [
        (one.groups, one.values(starts, scores, end))
        for one, scores, end in zip(walks, inner, ends, strict=True)
    ]


@dataclass(frozen=True)
class _Walks:
    """The walks to one row.

    Attributes
    ----------
    groups : int array
        The groups in which the row differs from some background row.
    features, places : int arrays
        The features of those groups, and the place of each one's group in `groups`.
    turns : int array, walks × groups
        The step at which each group takes the row's values. The background rows take turns to be
        a walk's start.
    """

    row: Array
    background: Array
    groups: Array
    features: Array
    places: Array
    turns: Array

    @classmethod
    def of(cls, row: Array, background: Array, groups: Array, steps: int) -> Self:
        features = np.flatnonzero((background != row).any(axis=0))
        differing, places = np.unique(groups[features], return_inverse=True)
        turns = _turns(len(differing), len(background), steps)
        return cls(row, background, differing, features, places, turns)

    @property
    def n_mixed_rows(self) -> int:
        """How many rows lie on the walks between their ends."""
        return len(self.turns) * max(len(self.groups) - 1, 0)

    def mixed_rows(self, is_sparse: bool) -> Iterator[Matrix]:
        """Yield those rows, a block at a time."""
        is_filled = (self.row != 0) | self.background.any(axis=0) | (not is_sparse)
        filled = np.flatnonzero(is_filled)
        changing = np.searchsorted(filled, self.features)
        for block in spans(self.n_mixed_rows, 1 + _BATCH_VALUES // max(len(filled), 1)):
            walk, step = np.divmod(np.arange(block.start, block.stop), len(self.groups) - 1)
            mixed = self.background[:, filled][walk % len(self.background)]
            is_taken = self.turns[:, self.places][walk] <= step[:, None]
            mixed[:, changing] = np.where(is_taken, self.row[self.features], mixed[:, changing])
            if is_sparse:
                narrow = sparse.csr_matrix(mixed)
                arrays = (narrow.data, filled[narrow.indices], narrow.indptr)
                mixed = sparse.csr_matrix(arrays, shape=(len(mixed), len(self.row)))
            yield mixed

    def values(self, starts: Array, inner: Array, end: Array) -> Array:
        """Return each group's mean change, given the scores along the walks."""
        n_walks, n_groups = self.turns.shape
        scores = np.empty((n_walks, n_groups + 1, len(end)))
        scores[:, 0] = starts[np.arange(n_walks) % len(starts)]
        scores[:, 1:-1] = inner.reshape(scores[:, 1:-1].shape)
        scores[:, -1] = end
        changes = np.diff(scores, axis=1)
        return changes[np.arange(n_walks)[:, None], self.turns].mean(axis=0)


@lru_cache(maxsize=64)
def _turns(n_groups: int, n_background: int, steps: int) -> Array:
    """Draw as many walks from each background row, with each order also in reverse.

    An order and its reverse give exact values where groups interact at most in pairs.
    """
    random = np.random.default_rng(n_groups)
    n_rounds = steps // (2 * n_background * max(n_groups - 1, 1))
    if n_rounds == 0 and n_background % 2 == 0:
        # Each background row gets one walk, and its neighbour gets the reverse.
        orders = random.random((n_background // 2, 1, 1, n_groups))
    else:
        orders = random.random((max(n_rounds, 1), 1, n_background, n_groups))
    both = np.concatenate([orders, -orders], axis=1)
    return both.argsort().argsort().reshape(np.prod(both.shape[:3]), n_groups)


def _batches(blocks: Iterable[Matrix]) -> Iterator[Matrix]:
    """Stack small blocks, since each call of a predictor has a cost of its own."""
    waiting: list[Matrix] = []
    size = 0
    for block in blocks:
        waiting.append(block)
        size += block.size
        if size >= _BATCH_VALUES:
            yield _stacked(waiting)
            waiting = []
            size = 0
    if waiting:
        yield _stacked(waiting)


def _stacked(blocks: list[Matrix]) -> Matrix:
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)
