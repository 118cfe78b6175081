"""`Explainer`: the contributions of any predictor, by the best method that it allows."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.contributions.propagation import (
    Inputs,
    can_propagate,
    is_exact,
    multipliers,
    on_additive_scale,
)
from skewless.predictors.contributions.sampling import STEPS, sample_shapley

#: Up to this many groups of features, sampling is quick enough to be preferred to propagation.
MOST_SAMPLED_GROUPS = 12
#: The size of the largest arrays that one thread works on.
_BATCH_VALUES = 1_000_000


class Contributions(NamedTuple):
    """A CSR row of contributions for each score, and that score on the explainer's scale."""

    values: Matrix
    totals: Array


class Explainer:
    """Attributes to the features the difference between a row's score and the background's.

    Parameters
    ----------
    predictor : Predictor
    background : array or CSR matrix
    groups : int array
        A number from 0 for each feature. Features with the same number get one contribution.

    Attributes
    ----------
    scale : {"log odds", "raw score", "score"}
        See `on_additive_scale`.
    method : {"exact", "sampled", "propagated"}
    baseline : array of shape (outputs,)
        The background's mean score on that scale.
    """

    def __init__(self, predictor: Predictor, background: Matrix, groups: Array) -> None:
        with suppress(InputError):  # an estimator that cannot be reduced to arrays is sampled
            predictor = predictor.to_plain()
        self._predictor, self.scale = on_additive_scale(predictor)
        self._background = to_dense(background).astype(np.float64)
        self._groups = groups
        features = np.arange(len(groups))
        self._members = sparse.csr_matrix((np.ones(len(groups)), (features, groups)))
        self.baseline = self._predictor.scores(self._background).mean(axis=0)
        if is_exact(self._predictor):
            self.method = "exact"
        elif groups.max() >= MOST_SAMPLED_GROUPS and can_propagate(self._predictor):
            self.method = "propagated"
        else:
            self.method = "sampled"

    def explain(self, X: Matrix, rows: Array, outputs: Array) -> Contributions:
        """Explain the score `outputs[i]` of the row `rows[i]`, for each i. `rows` is sorted."""
        n_background, n_features = self._background.shape
        if self.method == "sampled":
            explain_batch = self._sampled
            filled = X.getnnz(axis=1).max(initial=0) if sparse.issparse(X) else n_features
            steps = max(STEPS, 2 * n_background * (filled + self._background.any(axis=0).sum()))
            size = np.clip(10 * _BATCH_VALUES // (steps * len(self.baseline)), 1, 64)
        else:
            explain_batch = self._propagated
            size = np.clip(_BATCH_VALUES // (n_background * n_features), 1, 256 // n_background + 1)

        def work(batch: slice) -> Contributions:
            distinct, positions = np.unique(rows[batch], return_inverse=True)
            own_rows = X[distinct].astype(np.float64)
            totals = self._predictor.scores(own_rows)[positions, outputs[batch]]
            return Contributions(explain_batch(own_rows, positions, outputs[batch]), totals)

        n_jobs = None if self._predictor.is_plain else 1
        parts = map_threads(work, spans(len(rows), int(size)), n_jobs)
        values = sparse.vstack([self._members[:0], *(part.values for part in parts)], format="csr")
        return Contributions(values, np.concatenate([np.empty(0), *(p.totals for p in parts)]))

    def _propagated(self, X: Matrix, rows: Array, outputs: Array) -> Matrix:
        inputs = Inputs(to_dense(X[rows]), self._background, self._groups)
        weights = np.zeros((len(rows), len(self._background), len(self.baseline)))
        weights[np.arange(len(rows)), :, outputs] = 1
        of_features = multipliers(self._predictor, inputs, weights) * inputs.differences()
        return sparse.csr_matrix(of_features.mean(axis=1)) @ self._members

    def _sampled(self, X: Matrix, rows: Array, outputs: Array) -> Matrix:
        of_rows = sample_shapley(self._predictor, X, self._background, self._groups)
        contributions = np.zeros((len(rows), self._members.shape[1]))
        for at, (row, output) in enumerate(zip(rows, outputs, strict=True)):
            groups, values = of_rows[row]
            contributions[at, groups] = values[:, output]
        return sparse.csr_matrix(contributions)
