"""A user's classifier that takes the whole target itself."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from skewless.classify.base import LabelClassifier
from skewless.classify.export.estimator import FittedEstimator, best_response
from skewless.classify.learners import seeded, weight_argument
from skewless.classify.thresholds.policy import Threshold
from skewless.core.targets import Target
from skewless.core.types import Array, Table
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import in_turn
from skewless.predictors.linear import both_classes, weighted_sums


def takes_target(estimator: BaseEstimator, target: Target) -> bool:
    """Whether a classifier can be fitted on all these labels at once."""
    if np.isnan(target.matrix).any():
        return False
    tags = get_tags(estimator).classifier_tags
    return target.classes is not None or bool(len(target.names) > 1 and tags and tags.multi_label)


def target_scores(model: BaseEstimator, target: Target, response: str) -> Predictor:
    """Return a fitted classifier's scores for the columns of `target.matrix`."""
    scores: Predictor = FittedEstimator(model, response, multilabel=target.classes is None)
    if target.classes is None:
        return scores
    if response == "decision_function" and len(model.classes_) == 2:
        scores = in_turn(scores, both_classes(0))
    classes = target.classes[-len(target.names) :]
    return in_turn(scores, weighted_sums(classes[:, None] == model.classes_))


class NativeClassifier(LabelClassifier):
    """Gives thresholds and a predictor to a classifier for which `takes_target` holds."""

    random_state: int

    def __init__(
        self, estimator: BaseEstimator, *, threshold: Threshold = None, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.random_state = random_state

    def _check_features(self, X: Table, *, reset: bool) -> Table:
        return X

    def _default_threshold(self) -> float:
        return 0.0 if best_response(self.estimator) == "decision_function" else 0.5

    def _fit_predictor(
        self, X: Table, target: Target, weights: Array | None, groups: Table
    ) -> Predictor:
        model = seeded(self.estimator, self.random_state)
        model.fit(X, target.unchecked().astype(int), **weight_argument(model, weights))
        self.votes_ = target_scores(model, target, "predict")
        return target_scores(model, target, best_response(model))
