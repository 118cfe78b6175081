"""What every classifier here shares: targets, constant labels, thresholds and output shapes."""

import warnings
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skewless.classify.thresholds import ThresholdPolicy, tune_thresholds
from skewless.core.checks import check_choice, check_features, check_weights, count_rows, take_rows
from skewless.core.targets import Target, check_target, has_both_classes
from skewless.core.types import Array, Seed, Table
from skewless.core.words import listed
from skewless.splitting.folds import inner_folds

#: The margin of a constant model: far enough out to rank beyond every learnt label.
CERTAIN_MARGIN = 1000.0

THRESHOLD_FOLDS = 3

#: A cut this far under a value lets that value pass.
JUST_UNDER = 1e-9


class ConstantLabelWarning(UserWarning):
    """Some labels have one class in the training rows, so their prediction never changes."""


class LabelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with one score and one threshold per label.

    Subclasses write `_fit_labels` and `_score_labels`, over the columns of `Target.matrix`.
    """

    threshold: str | None
    random_state: Seed
    tune_on = "folds"
    #: Published methods cut at the best F1 even for a rare label that they did not learn.
    _wary = True

    def _fit_labels(self, X: Table, target: Target, weights: Array | None) -> None:
        raise NotImplementedError

    def _score_labels(self, X: Table) -> Array:
        raise NotImplementedError

    def _fit_with_groups(
        self, X: Table, target: Target, weights: Array | None, groups: Table
    ) -> None:
        """Fit on all rows. A method that holds rows out itself overrides this instead."""
        self._fit_labels(X, target, weights)

    def _usual_cut(self) -> float:
        """Return where scores turn into a yes, unless thresholds are tuned."""
        return 0.0

    def _check_features(self, X: Table, *, reset: bool) -> Table:
        return check_features(self, X, reset=reset)

    def fit(self, X: Table, y: Table, sample_weight: Table = None, groups: Table = None) -> Self:
        """Fit on a label matrix, in which NaN is unknown, or on a 1-D target.

        `groups` keeps related rows together in the folds on which thresholds are tuned.
        """
        aim = None if self.threshold is None else ThresholdPolicy.parse(self.threshold)
        check_choice("tune_on", self.tune_on, ("folds", "training"))
        X = self._check_features(X, reset=True)
        target = check_target(y, count_rows(X))
        weights = None if sample_weight is None else check_weights(sample_weight, count_rows(X))
        self._describe(target)
        self._fit_with_groups(X, target, weights, groups)
        self.thresholds_ = np.full(len(target.names), self._usual_cut())
        self.unreached_labels_: list[str] = []
        if aim is not None:
            aim = replace(aim, wary=self._wary)
            self.thresholds_, missed = self._tune(X, target, weights, groups, aim)
            names = self.classes_ if self._one_target else self.label_names_in_
            self.unreached_labels_ = [str(names[label]) for label in missed]
        return self

    def _tune(
        self, X: Table, target: Target, weights: Array | None, groups: Table, aim: ThresholdPolicy
    ) -> tuple[Array, list[int]]:
        if self.tune_on == "training":
            scores = self._score_labels(X)
        else:
            scores = self._held_out_scores(X, target, weights, groups)
        return tune_thresholds(target, scores, aim, self._usual_cut())

    def _describe(self, target: Target) -> None:
        n_labels = len(target.names)
        self.label_names_in_ = np.array(target.names, dtype=object)
        self._one_target = target.classes is not None
        if target.classes is not None:
            self.classes_ = target.classes
        else:
            # scikit-learn's scorers would take arange(2) for a binary target.
            self.classes_ = np.array([[0, 1], [0, 1]]) if n_labels == 2 else np.arange(n_labels)
        self._constant = ~has_both_classes(target.matrix)
        self._present = (target.matrix == 1).any(0)
        self.constant_labels_ = self.label_names_in_[self._constant].tolist()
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
            inner = None if groups is None else np.asarray(groups)[train]
            model._fit_with_groups(take_rows(X, train), target.take(train), part, inner)
            scores[test] = model._score_labels(take_rows(X, test))
        return scores

    def _scores(self, X: Table) -> Array:
        """Score new rows. A label that had one class gets a score beyond every other."""
        check_is_fitted(self, "thresholds_")
        scores = self._score_labels(self._check_features(X, reset=False))
        present = self._present[self._constant]
        are_margins = self._usual_cut() <= 0
        scores[:, self._constant] = CERTAIN_MARGIN * (2 * present - 1) if are_margins else present
        return scores

    def _per_class(self, chances: Array) -> Array:
        """Lay the probabilities of a 1-D target out as scikit-learn does."""
        if self._is_binary():
            return np.hstack([1 - chances, chances])
        if self._one_target:
            chances[~chances.any(axis=1)] = 1
            chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def predict_scores(self, X: Table) -> Array:
        """Return the rows × labels scores that ranking measures use; 1-D for two classes."""
        scores = self._scores(X)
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


class Probabilities(LabelClassifier):
    """A classifier whose scores are probabilities, or shares of votes."""

    def _usual_cut(self) -> float:
        return 0.5

    def predict_proba(self, X: Table) -> Array:
        """Return each label's probability; for a 1-D target, each class's, summing to 1."""
        return self._per_class(self._scores(X))


class Unweighted(LabelClassifier):
    """A classifier whose method has no place for row weights."""

    def fit(self, X: Table, y: Table, *, groups: Table = None) -> Self:  # type: ignore[override]
        """Fit on a label matrix, in which NaN is unknown, or on a 1-D target.

        `groups` keeps related rows together wherever rows are held out.
        """
        return super().fit(X, y, None, groups)


def training_rows(sampler: BaseEstimator | None, X: Table, target: Target) -> Array:
    """Fit a sampler that offers `sample_mask_`, and mark the rows that train each label."""
    known = ~np.isnan(target.matrix)
    return known if sampler is None else known & sampler.fit(X, target.unchecked()).sample_mask_
