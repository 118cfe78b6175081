"""CLR, from Fürnkranz, Hüllermeier, Loza Mencía and Brinker, "Multilabel Classification via
Calibrated Label Ranking"."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skewless.classify.base import JUST_UNDER
from skewless.classify.learners import Ensemble, Fitted, known_rows
from skewless.core import limits
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed, Table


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
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        soft: bool = False,
        threshold: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.soft = soft
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _usual_cut(self) -> float:
        return -JUST_UNDER

    def _fit_labels(self, X: Matrix, target: Target, weights: Array | None) -> None:
        Y = target.matrix
        limits.check_limit(Y.shape[1], limits.PAIRED_LABELS, "labels for CLR")

        def fit(label: int, random: np.random.Generator) -> dict[int, Fitted]:
            y = Y[:, label]
            # The virtual label is number -1, and so takes the last column of the votes.
            rivals = {k: np.flatnonzero(y + Y[:, k] == 1) for k in range(label)}
            rivals = {k: rows for k, rows in rivals.items() if len(rows)} | {-1: known_rows(y)}
            return {k: self._learn(X, y, rows, weights, random) for k, rows in rivals.items()}

        self.estimators_ = self._map_seeded(fit, Y.shape[1])

    def _votes(self, X: Matrix) -> Array:
        votes = np.zeros((len(self.estimators_) + 1, X.shape[0]))
        for label, duels in enumerate(self.estimators_):
            wins = self._map(lambda m: m.chance(X) if self.soft else m.predict(X), duels.values())
            votes[label] += np.sum(wins, axis=0)
            votes[list(duels)] += 1 - np.array(wins)
        return votes.T / len(self.estimators_)

    def _score_labels(self, X: Matrix) -> Array:
        votes = self._votes(X)
        return votes[:, :-1] - votes[:, -1:]

    def predict_votes(self, X: Table) -> Array:
        """Return each label's votes over the number of labels, which is Mulan's score."""
        check_is_fitted(self, "thresholds_")
        return self._votes(self._check_features(X, reset=False))[:, :-1]
