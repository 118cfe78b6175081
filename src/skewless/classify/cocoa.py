"""Cross-coupling aggregation (COCOA)."""

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.base import Probabilities
from skewless.classify.learners import Ensemble, Learner, balanced_draw, known_rows
from skewless.classify.thresholds.policy import Threshold
from skewless.core.checks import check_count
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import mean_per_output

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
    threshold : policy, default="f1"
    tune_on : {"folds", "training"}, default="folds"
        The scores that tune thresholds. The paper uses training scores, which trees memorise.
    random_state, n_jobs
        As in `PerLabelClassifier`.

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Zhang, Li and Liu, "Towards Class-Imbalance Aware Multi-Label Learning".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = COCOA(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_partners: int = 10,
        binary: bool = True,
        threshold: Threshold = "f1",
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

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        check_count("n_partners", self.n_partners)
        Y = target.matrix

        def fit(label: int, random: np.random.Generator) -> list[Learner]:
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
        return mean_per_output([[m.probability(PRESENT) for m in own] for own in self.estimators_])


def couple(label: Array, partner: Array) -> Array:
    """Return the three classes. An unknown partner counts as absent."""
    return np.where(label == 1, PRESENT, partner == 1)
