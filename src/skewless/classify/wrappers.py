"""Classifiers that hand the fitting to another: one of ours, or a user's own."""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from skewless.classify.base import LabelClassifier
from skewless.classify.export import FittedEstimator, FittedOn, best_response
from skewless.classify.learners import seeded, weight_argument
from skewless.core.arrays.targets import Target, check_target
from skewless.core.types import Array, Seed, TableLike
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.linear import both_classes, weighted_sums
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold


class Wrapper(LabelClassifier):
    """Its scores are those of `model_`, which `_new_model` makes."""

    def _new_model(self) -> LabelClassifier:
        raise NotImplementedError

    def _default_threshold(self) -> float:
        return self._new_model()._default_threshold()

    def _fit_predictor(
        self, X: TableLike, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        self.model_ = self._new_model()
        return self.model_._fit_predictor(X, target, weights, splitter)


class Resampled(Wrapper):
    """A classifier fitted on the one table that a sampler returns."""

    def __init__(
        self,
        model: LabelClassifier,
        sampler: BaseEstimator,
        *,
        threshold: Threshold = None,
        random_state: Seed = None,
    ) -> None:
        self.model = model
        self.sampler = sampler
        self.threshold = threshold
        self.random_state = random_state

    def _new_model(self) -> LabelClassifier:
        return clone(self.model)

    def _fit_predictor(
        self, X: TableLike, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        sampler = clone(self.sampler)
        X, y = sampler.fit_resample(X, target.unchecked())
        resampled = check_target(y) if target.classes is None else target.with_codes(y)
        weights = None if weights is None else weights[sampler.sample_indices_]
        return super()._fit_predictor(X, resampled, weights, Splitter())


def takes_target(estimator: BaseEstimator, target: Target) -> bool:
    """Whether a classifier can be fitted on all these labels at once."""
    if np.isnan(target.matrix).any():
        return False
    tags = get_tags(estimator).classifier_tags
    return target.classes is not None or bool(len(target.names) > 1 and tags and tags.multi_label)


def target_scores(
    model: BaseEstimator, target: Target, response: str, fitted_on: FittedOn | None = None
) -> Predictor:
    """Return a fitted classifier's scores for the columns of `target.matrix`."""
    scores: Predictor = FittedEstimator(model, response, target.classes is None, fitted_on)
    if target.classes is None:
        return scores
    if response == "decision_function" and len(model.classes_) == 2:
        scores = compose(scores, both_classes(0))
    classes = target.classes[-len(target.names) :]
    return compose(scores, weighted_sums(classes[:, None] == model.classes_))


class NativeClassifier(LabelClassifier):
    """Gives thresholds and a predictor to a classifier for which `takes_target` holds."""

    random_state: int

    def __init__(
        self, estimator: BaseEstimator, *, threshold: Threshold = None, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.random_state = random_state

    def _check_features(self, X: TableLike, *, reset: bool) -> TableLike:
        return X

    def _default_threshold(self) -> float:
        return 0.0 if best_response(self.estimator) == "decision_function" else 0.5

    def _fit_predictor(
        self, X: TableLike, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        model = seeded(self.estimator, self.random_state)
        model.fit(X, target.unchecked().astype(int), **weight_argument(model, weights))
        fitted_on = FittedOn.of(X)
        self.votes_ = target_scores(model, target, "predict", fitted_on)
        return target_scores(model, target, best_response(model), fitted_on)
