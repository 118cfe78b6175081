"""Link functions, which take scores from one scale to another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit, softmax

from skewless.core.types import Array
from skewless.predictors.base import Predictor, require


def sum_to_one(scores: Array) -> Array:
    """Scale each row to add up to 1. A row of zeros gets equal shares."""
    scores = np.where(scores.any(axis=1, keepdims=True), scores, 1)
    return scores / scores.sum(axis=1, keepdims=True)


def mark_highest(scores: Array) -> Array:
    """Return 1 for the first of each row's highest scores, and 0 for the others."""
    return (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])).astype(float)


_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": expit,
    "softmax": lambda scores: softmax(scores, axis=1),
    "sum_to_one": sum_to_one,
    "argmax": mark_highest,
    "is_positive": lambda scores: (scores > 0).astype(float),
}


@dataclass(frozen=True, eq=False)
class Link(Predictor):
    """A function without parameters, by its name."""

    kind: ClassVar = "link"
    function: str

    def scores(self, X: Array) -> Array:
        return _FUNCTIONS[self.function](X)

    def count_outputs(self, n_features: int) -> int:
        require(self.function in _FUNCTIONS, "link functions")
        return n_features


@dataclass(frozen=True, eq=False)
class _LogOddsRatio(Predictor):
    """How far a score moves each label's log odds from those of its base rate."""

    rates: Array
    smoothing: float

    def count_outputs(self, n_features: int) -> int:
        in_range = ((self.rates > 0) & (self.rates < 1)).all() and 0 < self.smoothing < 1
        require(self.rates.shape == (n_features,) and in_range, "base rates")
        return n_features


class VoteLogOdds(_LogOddsRatio):
    """For shares of votes, which are shrunk towards the base rate so that none is 0 or 1."""

    kind: ClassVar = "vote_log_odds"

    def scores(self, X: Array) -> Array:
        shares = (1 - self.smoothing) * np.clip(X, 0, 1) + self.smoothing * self.rates
        return logit(shares) - logit(self.rates)


class ResidualLogOdds(_LogOddsRatio):
    """For a regression on label − rate. A softplus handles predictions outside 0 to 1."""

    kind: ClassVar = "residual_log_odds"

    def scores(self, X: Array) -> Array:
        return self._log_odds(self.rates + X) - self._at_base_rates

    @cached_property
    def _at_base_rates(self) -> Array:
        return self._log_odds(self.rates)

    def _log_odds(self, shares: Array) -> Array:
        scaled = np.array([shares, 1 - shares]) / (self.rates * (1 - self.rates))
        softplus = np.maximum(scaled, 0) + np.log1p(np.exp(-np.abs(scaled)))
        positive, negative = self.smoothing + softplus
        return np.log(positive / negative)
