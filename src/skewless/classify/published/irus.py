"""Inverse random undersampling (IRUS)."""

import math

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.learners import Ensemble, Learner
from skewless.core.arrays.checks import check_count
from skewless.core.arrays.targets import Target
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose, mean_per_output
from skewless.predictors.linear import Constant, Scaler
from skewless.thresholds.policy import Threshold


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

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Tahir, Kittler and Yan, "Inverse Random Under Sampling for Class Imbalance Problem and Its
    Application to Multi-Label Classification".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = IRUS(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        max_estimators: int = 100,
        threshold: Threshold = "f1",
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

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        check_count("max_estimators", self.max_estimators)

        def fit(label: int, random: np.random.Generator) -> list[Predictor]:
            y = target.matrix[:, label]
            minority, majority = sorted((np.flatnonzero(y == 1), np.flatnonzero(y == 0)), key=len)
            if len(minority) == 0:
                return [Constant(np.zeros(1))]
            size, count = draws(len(minority), len(majority))
            members = []
            for _ in range(min(count, self.max_estimators)):
                rows = np.append(minority, random.choice(majority, size, replace=False))
                members.append(_standardised(self._learn(X, y, rows, weights, random), X))
            return members

        return mean_per_output(self._map_seeded(fit, len(target.names)))


def _standardised(learner: Learner, X: Matrix) -> Predictor:
    """Return a learner's probability, with mean 0 and deviation 1 on the training rows."""
    probability = learner.probability()
    scores = probability.scores(X)
    scale = 1 / scores.std() if np.ptp(scores) else 0.0
    return compose(probability, Scaler(scores.mean(axis=0), np.array([scale])))


def draws(minority: int, majority: int) -> tuple[int, int]:
    """Return the majority rows in a draw, and the draws that cover them one and a half times."""
    size = max(1, min(minority - 1, max(15, round(minority**2 / majority))))
    return size, math.ceil(1.5 * majority / size)
