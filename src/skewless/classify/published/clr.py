"""Calibrated label ranking (CLR)."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skewless.classify.base import JUST_UNDER
from skewless.classify.learners import Ensemble, Learner, known_rows
from skewless.core import limits
from skewless.core.arrays.targets import Target
from skewless.core.types import Array, Matrix, Seed, TableLike
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Mean, compose
from skewless.predictors.linear import both_classes, weighted_sums
from skewless.thresholds.policy import Threshold


class CLR(Ensemble):
    """Let a model for each pair of labels vote, and predict the labels that match a virtual one.

    A score is the label's votes less the virtual label's, over the number of labels, and a tie
    is a yes. The models grow with the square of the labels, so it takes at most 500.

    Parameters
    ----------
    estimator : classifier, default=None
        None is an entropy tree with five rows per leaf.
    soft : bool, default=False
        Share each vote by probability.
    threshold, random_state, n_jobs
        As in `PerLabelClassifier`.

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Fürnkranz, Hüllermeier, Loza Mencía and Brinker, "Multilabel Classification via Calibrated
    Label Ranking".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = CLR(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        soft: bool = False,
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.soft = soft
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _default_threshold(self) -> float:
        return -JUST_UNDER

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        Y = target.matrix
        n_labels = Y.shape[1]
        limits.check_limit(n_labels, limits.PAIRED_LABELS, "labels for CLR")

        def fit(label: int, random: np.random.Generator) -> dict[int, Learner]:
            y = Y[:, label]
            pairs = {other: np.flatnonzero(y + Y[:, other] == 1) for other in range(label)}
            pairs = {other: rows for other, rows in pairs.items() if len(rows)}
            pairs[n_labels] = known_rows(y)  # against the virtual label, which comes last
            return {k: self._learn(X, y, rows, weights, random) for k, rows in pairs.items()}

        self.estimators_ = self._map_seeded(fit, n_labels)
        self._votes = count_votes(self.estimators_, soft=self.soft)
        less_virtual = sparse.hstack([sparse.eye(n_labels), -np.ones((n_labels, 1))], format="csr")
        return compose(self._votes, weighted_sums(less_virtual))

    def predict_votes(self, X: TableLike) -> Array:
        """Return each label's votes over the number of labels, which is Mulan's score."""
        check_is_fitted(self, "thresholds_")
        return self._votes.scores(self._check_features(X, reset=False))[:, :-1]


def count_votes(learners: list[dict[int, Learner]], *, soft: bool) -> Predictor:
    """Return each label's votes, and last the virtual label's, over the number of labels."""
    members = []
    outputs = []
    for label, by_other in enumerate(learners):
        for other, learner in by_other.items():
            if soft:
                members.append(compose(learner.probability(), both_classes(1)))
            else:
                members.append(learner.votes(np.eye(2)))
            outputs += [other, label]
    return Mean(members, np.array(outputs), np.full(len(learners) + 1, float(len(learners))))
