"""What every classifier here shares: targets, constant labels, thresholds and output shapes."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skewless.classify.thresholds import Aim, tune_thresholds
from skewless.core.checks import check_features, check_weights, count_rows, take_rows
from skewless.core.targets import Target, check_target, has_both_classes
from skewless.core.types import Array, Seed, Table
from skewless.core.words import listed
from skewless.splitting.folds import inner_folds

#: The margin of a constant model: far enough out to rank beyond every learnt label.
CERTAIN_MARGIN = 1000.0

THRESHOLD_FOLDS = 3


class ConstantLabelWarning(UserWarning):
    """Some labels have one class in the training rows, so their prediction never changes."""


class LabelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with one score and one threshold per label.

    Subclasses write `_fit_labels` and `_score_labels`, over the columns of `Target.matrix`.
    """

    threshold: str | None
    random_state: Seed

    def _fit_labels(self, X: Table, target: Target, weights: Array | None) -> None:
        raise NotImplementedError

    def _score_labels(self, X: Table) -> Array:
        raise NotImplementedError

    def _gives_margins(self) -> bool:
        """Whether scores turn at 0, rather than being probabilities that turn at 0.5."""
        return True

    def _check_features(self, X: Table, *, reset: bool) -> Table:
        return check_features(self, X, reset=reset)

    def fit(self, X: Table, y: Table, sample_weight: Table = None, groups: Table = None) -> Self:
        """Fit on a label matrix, in which NaN is unknown, or on a 1-D target.

        `groups` keeps related rows together in the folds on which thresholds are tuned.
        """
        aim = None if self.threshold is None else Aim.parse(self.threshold)
        X = self._check_features(X, reset=True)
        target = check_target(y, count_rows(X))
        weights = None if sample_weight is None else check_weights(sample_weight, count_rows(X))
        self._describe(target)
        self._fit_labels(X, target, weights)
        self.thresholds_ = np.full(len(target.names), 0.0 if self._gives_margins() else 0.5)
        self.unreached_labels_: list[str] = []
        if aim is not None:
            scores = self._held_out_scores(X, target, weights, groups)
            self.thresholds_, missed = tune_thresholds(target, scores, aim, self.thresholds_[0])
            names = self.classes_ if self._one_target else self.label_names_in_
            self.unreached_labels_ = [str(names[label]) for label in missed]
        return self

    def _describe(self, target: Target) -> None:
        n_labels = len(target.names)
        self.label_names_in_ = np.array(target.names, dtype=object)
        self._one_target = target.classes is not None
        if target.classes is not None:
            self.classes_ = target.classes
        else:
            # scikit-learn's scorers would take arange(2) for a binary target.
            self.classes_ = np.array([[0, 1], [0, 1]]) if n_labels == 2 else np.arange(n_labels)
        self.constant_labels_ = self.label_names_in_[~has_both_classes(target.matrix)].tolist()
        if self.constant_labels_:
            warnings.warn(
                f"Only one class occurs in training for {listed(self.constant_labels_)}, so the "
                "prediction there is constant.",
                ConstantLabelWarning,
                stacklevel=3,
            )

    def _is_binary(self) -> bool:
        return self._one_target and len(self.classes_) == 2

    def _held_out_scores(
        self, X: Table, target: Target, weights: Array | None, groups: Table
    ) -> Array:
        model = clone(self)
        # A shared search has seen all the rows, so each inner fold needs its own.
        for name, value in model.get_params().items():
            if name.endswith("neighbors") and isinstance(value, FrozenEstimator):
                model.set_params(**{name: clone(value.estimator)})
        scores = np.empty(target.matrix.shape)
        for train, test in inner_folds(target.matrix, THRESHOLD_FOLDS, groups, self.random_state):
            part = None if weights is None else weights[train]
            model._fit_labels(take_rows(X, train), target.take(train), part)
            scores[test] = model._score_labels(take_rows(X, test))
        return scores

    def predict_scores(self, X: Table) -> Array:
        """Return the rows × labels scores that ranking measures use; 1-D for two classes."""
        check_is_fitted(self, "thresholds_")
        scores = self._score_labels(self._check_features(X, reset=False))
        return scores[:, 0] if self._is_binary() else scores

    def decision_function(self, X: Table) -> Array:
        """Return `predict_scores` minus `thresholds_`."""
        return self.predict_scores(X) - self.thresholds_

    def predict(self, X: Table) -> Array:
        """Return 1 where `decision_function` is above 0; for a 1-D target, the class."""
        decision = self.decision_function(X)
        if not self._one_target:
            return (decision > 0).astype(int)
        return self.classes_[
            (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(1)
        ]

    def score(self, X: Table, y: Table, sample_weight: Table = None) -> float:
        """Return the share of rows whose known labels are all predicted rightly."""
        predicted = self.predict(X)
        truth = check_target(y, len(predicted)).matrix
        known = ~np.isnan(truth)
        if self._one_target:
            right = predicted == np.ravel(y)
        else:
            right = ((predicted == truth) | ~known).all(axis=1)
        weights = check_weights(sample_weight, len(right)) * known.any(axis=1)
        return float(np.average(right, weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        tags.classifier_tags.multi_label = True
        return tags


def training_rows(sampler: BaseEstimator | None, X: Table, target: Target) -> Array:
    """Fit a sampler that offers `sample_mask_`, and mark the rows that train each label."""
    known = ~np.isnan(target.matrix)
    return known if sampler is None else known & sampler.fit(X, target.unchecked()).sample_mask_
