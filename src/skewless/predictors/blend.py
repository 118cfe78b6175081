"""A stack of two logistic models per label, over members that give log odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from skewless.core.arrays.checks import best_layout
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, require
from skewless.predictors.compositions import Composition

#: Up to this many labels, a dense product is quicker than setting up a sparse one.
_DENSE_LABELS = 32


@dataclass(frozen=True, eq=False)
class CoOccurrence(Predictor):
    """The log ratio by which the other labels' probabilities make each label more likely.

    Attributes
    ----------
    rates : array
        Each label's share of positives; exactly 0 or 1 for a constant label.
    conditional : CSR matrix, labels × labels
        The probability of each column's label on a row that has the row's label.
    shrinkage, prior, floor : float
        The estimate is shrunk towards the rate, with a weight of `prior` plus `shrinkage` times the
        sum of the other labels' probabilities. `floor` keeps it above 0.
    """

    kind: ClassVar = "co_occurrence"
    rates: Array
    conditional: Matrix
    shrinkage: float
    prior: float
    floor: float

    def scores(self, X: Array) -> Array:
        return self._log_probability(X) - self._at_base_rates

    @cached_property
    def _at_base_rates(self) -> Array:
        return self._log_probability(self.rates[None])

    @cached_property
    def _transposed(self) -> Matrix:
        is_small = len(self.rates) <= _DENSE_LABELS
        return self.conditional.T.toarray() if is_small else self.conditional.T.tocsr()

    def _log_probability(self, probabilities: Array) -> Array:
        probabilities = probabilities * (self.rates % 1 > 0)
        others = probabilities.sum(axis=1, keepdims=True) - probabilities
        implied = (self._transposed @ probabilities.T).T
        smoothed = implied + (self.shrinkage * others + self.prior) * self.rates + self.floor
        return np.log(smoothed / (others + self.prior))

    def count_outputs(self, n_features: int) -> int:
        require(self.rates.shape == (n_features,), "label rates")
        require(0 <= self.rates.min() <= self.rates.max() <= 1, "label rates")
        require(sparse.issparse(self.conditional), "pairs of labels")
        require(self.conditional.shape == (n_features, n_features), "pairs of labels")
        require(self.conditional.min() >= 0, "pairs of labels")
        require(min(self.shrinkage, self.prior, self.floor) > 0, "smoothing weights")
        return n_features


@dataclass(frozen=True, eq=False)
class Blend(Composition):
    """Probabilities from a logistic model of the members, and a second that adds other labels.

    Attributes
    ----------
    first, second : arrays with a row for each label
        A weight for each member, and then an intercept. Before its intercept, `second` has one more
        weight, for the `co_occurrence` score of the first model's probabilities.
    """

    kind: ClassVar = "blend"
    first: Array
    co_occurrence: CoOccurrence
    second: Array

    def scores(self, X: Matrix) -> Array:
        X = best_layout(X) if sparse.issparse(X) else X
        return self.combine([member.scores(X) for member in self.members])

    def combine(self, log_odds: Sequence[Array]) -> Array:
        """Turn the members' scores into probabilities."""
        from_other_labels = self.co_occurrence.scores(logistic(log_odds, self.first))
        probabilities = logistic([*log_odds, from_other_labels], self.second)
        rates = self.co_occurrence.rates
        return np.where(rates % 1 == 0, rates, probabilities)

    def count_outputs(self, n_features: int) -> int:
        n_labels = self.co_occurrence.count_outputs(len(self.first))
        counts = {member.count_outputs(n_features) for member in self.members}
        require(counts == {n_labels}, "a blend's members")
        require(self.first.shape == (n_labels, len(self.members) + 1), "a blend's weights")
        require(self.second.shape == (n_labels, len(self.members) + 2), "a blend's weights")
        return n_labels


def logistic(inputs: Sequence[Array], weights: Array) -> Array:
    """Return rows × labels probabilities, from a weight per label and input, and an intercept."""
    return expit(sum((one * weights[:, at] for at, one in enumerate(inputs)), weights[:, -1]))
