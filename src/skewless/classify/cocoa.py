"""COCOA, from Zhang, Li and Liu, "Towards Class-Imbalance Aware Multi-Label Learning"."""

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.base import Probabilities
from skewless.classify.learners import Ensemble, Fitted, balanced_draw, known_rows
from skewless.core.checks import check_count
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed

PRESENT = 2


class COCOA(Probabilities, Ensemble):
    """For each label, average balanced three-class models that pair it with other labels.

    The classes are "has the label", "has only the partner" and "has neither".

    Parameters
    ----------
    estimator : classifier, default=None
        None is an entropy tree with five rows per leaf.
    n_partners : int, default=10
    binary : bool, default=True
        Also fit a balanced two-class model, as the 2015 paper does. A lone label always gets one.
    threshold : None, "f1", "precision>=P" or "recall>=R", default="f1"
    tune_on : {"folds", "training"}, default="folds"
        The scores that tune thresholds. The paper uses training scores, which trees memorise.
    random_state, n_jobs
        As in `PerLabelClassifier`.
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_partners: int = 10,
        binary: bool = True,
        threshold: str | None = "f1",
        tune_on: str = "folds",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_partners = n_partners
        self.binary = binary
        self.threshold = threshold
        self.tune_on = tune_on
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_labels(self, X: Matrix, target: Target, weights: Array | None) -> None:
        check_count("n_partners", self.n_partners)
        Y = target.matrix

        def fit(label: int, random: np.random.Generator) -> list[Fitted]:
            others = np.delete(np.arange(Y.shape[1]), label)
            partners = [Y[:, other] for other in random.permutation(others)[: self.n_partners]]
            if self.binary or not partners:
                partners.append(np.zeros(len(Y)))
            rows = known_rows(Y[:, label])
            models = []
            for partner in partners:
                classes = couple(Y[:, label], partner)
                drawn = rows[balanced_draw(classes[rows], random)]
                models.append(self._learn(X, classes, drawn, weights, random))
            return models

        self.estimators_ = self._map_seeded(fit, Y.shape[1])

    def _score_labels(self, X: Matrix) -> Array:
        def score(models: list[Fitted]) -> Array:
            return np.mean([model.chance(X, PRESENT) for model in models], axis=0)

        return np.column_stack(self._map(score, self.estimators_))


def couple(label: Array, partner: Array) -> Array:
    """Return the three classes. An unknown partner counts as absent."""
    return np.where(label == 1, PRESENT, partner == 1)
