"""Classifiers that hand the fitting to one of our others."""

from sklearn.base import BaseEstimator, clone

from skewless.classify.base import LabelClassifier
from skewless.classify.thresholds.policy import Threshold
from skewless.core.targets import Target, check_target
from skewless.core.types import Array, Seed, Table
from skewless.predictors.base import Predictor


class Wrapper(LabelClassifier):
    """Its scores are those of `model_`, which `_new_model` makes."""

    def _new_model(self) -> LabelClassifier:
        raise NotImplementedError

    def _default_threshold(self) -> float:
        return self._new_model()._default_threshold()

    def _fit_predictor(
        self, X: Table, target: Target, weights: Array | None, groups: Table
    ) -> Predictor:
        self.model_ = self._new_model()
        return self.model_._fit_predictor(X, target, weights, groups)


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
        self, X: Table, target: Target, weights: Array | None, groups: Table
    ) -> Predictor:
        sampler = clone(self.sampler)
        X, y = sampler.fit_resample(X, target.unchecked())
        resampled = check_target(y) if target.classes is None else target.with_codes(y)
        weights = None if weights is None else weights[sampler.sample_indices_]
        return super()._fit_predictor(X, resampled, weights, None)
