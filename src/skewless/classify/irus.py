"""IRUS, from Tahir, Kittler and Yan, "Inverse Random Under Sampling for Class Imbalance Problem
and Its Application to Multi-Label Classification"."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.learners import Ensemble, Fitted
from skewless.core.checks import check_count
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed


class _Standardised(NamedTuple):
    model: Fitted
    mean: float
    scale: float


class IRUS(Ensemble):
    """For each label, average models that see all its minority rows and fewer majority rows.

    This is an approximation: the sizes of the draws, and standardising each model's probability
    over the training rows, could not be confirmed from the paper. Scores turn at 0.

    Parameters
    ----------
    estimator : classifier, default=None
        None is an entropy tree with five rows per leaf.
    max_estimators : int, default=100
        The most models per label.
    threshold, tune_on, random_state, n_jobs
        As in `COCOA`. Every model over-predicts the minority, so thresholds need tuning.
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        max_estimators: int = 100,
        threshold: str | None = "f1",
        tune_on: str = "folds",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.max_estimators = max_estimators
        self.threshold = threshold
        self.tune_on = tune_on
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_labels(self, X: Matrix, target: Target, weights: Array | None) -> None:
        check_count("max_estimators", self.max_estimators)

        def fit(label: int, random: np.random.Generator) -> list[_Standardised]:
            y = target.matrix[:, label]
            few, many = sorted((np.flatnonzero(y == 1), np.flatnonzero(y == 0)), key=len)
            size, count = draws(len(few), len(many)) if len(few) else (0, 0)
            members = []
            for _ in range(min(count, self.max_estimators)):
                rows = np.append(few, random.choice(many, size, replace=False))
                model = self._learn(X, y, rows, weights, random)
                chances = model.chance(X)
                scale = 1 / chances.std() if np.ptp(chances) else 0
                members.append(_Standardised(model, chances.mean(), scale))
            return members

        self.estimators_ = self._map_seeded(fit, len(target.names))

    def _score_labels(self, X: Matrix) -> Array:
        def score(members: list[_Standardised]) -> Array:
            parts = ((model.chance(X) - mean) * scale for model, mean, scale in members)
            return sum(parts, np.zeros(X.shape[0])) / max(len(members), 1)

        return np.column_stack(self._map(score, self.estimators_))


def draws(minority: int, majority: int) -> tuple[int, int]:
    """Return the majority rows in a draw, and the draws that cover them one and a half times."""
    size = max(1, min(minority - 1, max(15, round(minority**2 / majority))))
    return size, math.ceil(1.5 * majority / size)
