"""What every classifier here shares: targets, constant labels, thresholds and output shapes."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skewless.core.arrays.checks import check_choice, count_rows, take_rows
from skewless.core.arrays.targets import Target, check_target, has_both_classes, holds_tag_lists
from skewless.core.arrays.validation import check_features, check_weights
from skewless.core.errors import InputError
from skewless.core.types import Array, Seed, TableLike
from skewless.core.words import listed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.linear import Linear
from skewless.predictors.links import sum_to_one
from skewless.splitting.splitter import Splitter
from skewless.thresholds.held_out import HeldOutScores, ScoreScale
from skewless.thresholds.policy import Policies, Threshold
from skewless.thresholds.rule import DecisionRule

#: The margin of a constant model: far enough out to rank beyond every learnt label.
CERTAIN_MARGIN = 1000.0

THRESHOLD_FOLDS = 3

#: A threshold this far under a value lets that value pass.
JUST_UNDER = 1e-9


class ConstantLabelWarning(UserWarning):
    """Some labels have one class in the training rows, so their prediction never changes.

    Examples
    --------
    >>> import warnings
    >>> import skewless as sk
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always")
    ...     model = sk.MLkNN(1).fit([[0], [1]], [[0, 1], [0, 0]])
    >>> caught[0].category.__name__, model.constant_labels_
    ('ConstantLabelWarning', ['0'])
    """


class LabelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with one score and one threshold per label.

    A subclass writes `_fit_predictor`, whose outputs are the columns of `Target.matrix`.
    """

    threshold: Threshold
    random_state: Seed
    n_jobs: int | None = None
    tune_on = "folds"
    #: See `ScoreScale`. Published methods take the "best" F1 even for a label they did not learn.
    _f1_rule = "guarded"
    #: Whether fitting gives held-out scores of the training rows, which `_tuning_scores` returns.
    _scores_held_out_rows = False

    def _fit_predictor(
        self, X: TableLike, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        raise NotImplementedError

    def _default_threshold(self) -> float:
        """Return where scores turn into a yes, unless thresholds are tuned."""
        return 0.0

    def _tuning_scores(self, X: TableLike) -> Array:
        """Return the scores of the training rows that tune thresholds, unless `needs_refits`."""
        return self._score_labels(X)

    def _row_weights(self, X: TableLike, target: Target, weights: Array | None) -> Array | None:
        """Return the weights to fit and to tune with. Those outside any sample are 0."""
        return weights

    def _check_features(self, X: TableLike, *, reset: bool) -> TableLike:
        return check_features(self, X, reset=reset)

    def fit(
        self, X: TableLike, y: TableLike, sample_weight: TableLike = None, groups: TableLike = None
    ) -> Self:
        """Fit on a label matrix, in which NaN is unknown, or on a 1-D target.

        `groups` keeps related rows together in the folds on which thresholds are tuned.
        """
        policies = Policies.parse(self.threshold)
        if policies and policies.needs_events:
            raise InputError(
                "The policies top and money need each row's time or amount, which an estimator "
                "does not get; give them to train or compare."
            )
        check_choice("tune_on", self.tune_on, ("folds", "training"))
        X = self._check_features(X, reset=True)
        target = check_target(y, count_rows(X))
        weights = None if sample_weight is None else check_weights(sample_weight, count_rows(X))
        weights = self._row_weights(X, target, weights)
        splitter = Splitter.of(groups)
        self._describe(target)
        predictor = self._fit_predictor(X, target, weights, splitter)
        self._predictor = _with_constants(predictor, target, score_scale(self))
        self.thresholds_ = np.full(len(target.names), self._default_threshold())
        self.unreached_labels_: list[str] = []
        if policies is not None:
            self._tune(X, target, weights, splitter, policies)
        return self

    def _tune(
        self,
        X: TableLike,
        target: Target,
        weights: Array | None,
        splitter: Splitter,
        policies: Policies,
    ) -> None:
        if needs_refits(self, splitter):
            scores = self._refitted_scores(X, target, weights, splitter)
        else:
            scores = self._tuning_scores(X)
        names = [str(name) for name in (self.classes_ if self._one_target else target.names)]
        scale = score_scale(self)
        held_out = HeldOutScores.of(target, scores, scale, weights, splitter=splitter)
        rule = DecisionRule.untuned(names, target, scale, held_out).tuned(policies)
        self.thresholds_ = rule.thresholds[-len(target.names) :]
        self.unreached_labels_ = rule.unreached_labels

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

    def _refitted_scores(
        self, X: TableLike, target: Target, weights: Array | None, splitter: Splitter
    ) -> Array:
        """Score each inner fold by a model fitted without it. A row in no fold gets NaN."""
        model = clone(self)
        # A shared search has seen all the rows, so each inner fold needs its own.
        for name, value in model.get_params().items():
            if name.endswith("neighbors") and isinstance(value, FrozenEstimator):
                model.set_params(**{name: clone(value.estimator)})
        scores = np.full(target.matrix.shape, np.nan)
        for train, test in splitter.folds(target.matrix, THRESHOLD_FOLDS, self.random_state):
            predictor = model._fit_predictor(
                take_rows(X, train),
                target.take(train),
                None if weights is None else weights[train],
                splitter.take(train),
            )
            scores[test] = predictor.scores_in_batches(take_rows(X, test), self.n_jobs)
        return scores

    def _score_labels(self, X: TableLike) -> Array:
        return self._predictor.scores_in_batches(X, self.n_jobs)

    def _scores(self, X: TableLike) -> Array:
        check_is_fitted(self, "thresholds_")
        return self._score_labels(self._check_features(X, reset=False))

    def _per_class(self, probabilities: Array) -> Array:
        """Lay the probabilities of a 1-D target out as scikit-learn does."""
        if self._is_binary():
            return np.hstack([1 - probabilities, probabilities])
        return sum_to_one(probabilities) if self._one_target else probabilities

    def export(self) -> Predictor:
        """Return plain arrays whose `scores(X)` are `predict_scores`, if X has no missing values.

        Raises
        ------
        InputError
            If a base learner is of a kind that cannot be reduced to arrays.
        """
        check_is_fitted(self, "thresholds_")
        return self._predictor.to_plain()

    def predict_scores(self, X: TableLike) -> Array:
        """Return the rows × labels scores that ranking measures use; 1-D for two classes."""
        scores = self._scores(X)
        return scores[:, 0] if self._is_binary() else scores

    def decision_function(self, X: TableLike) -> Array:
        """Return `predict_scores` minus `thresholds_`."""
        return self.predict_scores(X) - self.thresholds_

    def predict(self, X: TableLike) -> Array:
        """Return 1 where `decision_function` is above 0; for a 1-D target, the class."""
        decision = self.decision_function(X)
        if not self._one_target:
            return (decision > 0).astype(int)
        return self.classes_[
            (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(1)
        ]

    def score(self, X: TableLike, y: TableLike, sample_weight: TableLike = None) -> float:
        """Return the share of rows whose known labels are all predicted rightly."""
        predicted = self.predict(X)
        target = check_target(y, len(predicted))
        truth = target.matrix
        if holds_tag_lists(y):  # these rows may lack some tags, or have others
            frame = pd.DataFrame(truth, columns=target.names)
            truth = frame.reindex(columns=self.label_names_in_, fill_value=0).to_numpy()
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

    def _default_threshold(self) -> float:
        return 0.5

    def predict_proba(self, X: TableLike) -> Array:
        """Return each label's probability; for a 1-D target, each class's, summing to 1."""
        return self._per_class(self._scores(X))


class Unweighted(LabelClassifier):
    """A classifier whose method has no place for row weights."""

    def fit(self, X: TableLike, y: TableLike, *, groups: TableLike = None) -> Self:  # type: ignore[override]
        """Fit on a label matrix, in which NaN is unknown, or on a 1-D target.

        `groups` keeps related rows together wherever rows are held out.
        """
        return super().fit(X, y, None, groups)


def score_scale(classifier: LabelClassifier) -> ScoreScale:
    """Say what a classifier's scores are like."""
    return ScoreScale(classifier._default_threshold(), classifier._f1_rule)


def needs_refits(classifier: LabelClassifier, splitter: Splitter) -> bool:
    """Whether the scores that tune its thresholds must come from fitting it again on folds.

    An ensemble averages the models of its own folds. If those went forward in time, none would
    see the latest rows, so it holds out spans of time instead (`Splitter.unordered`). Its own
    held-out scores have then seen the future, and cannot be used.
    """
    has_own_scores = classifier._scores_held_out_rows and not splitter.is_forward
    return classifier.tune_on == "folds" and not has_own_scores


def tuning_scores(classifier: LabelClassifier, X: TableLike) -> Array:
    """Return the scores of its training rows X, from a fitted classifier that needs no refits."""
    return classifier._tuning_scores(X)


def live_predictor(classifier: LabelClassifier) -> Predictor:
    """Return a fitted classifier's predictor, with any other library's estimators still in it."""
    return classifier._predictor


def _with_constants(predictor: Predictor, target: Target, scale: ScoreScale) -> Predictor:
    """Give each label that has one class a score beyond every other."""
    varied = has_both_classes(target.matrix)
    if varied.all():
        return predictor
    present = (target.matrix == 1).any(axis=0)
    certain = present * 1.0 if scale.total else CERTAIN_MARGIN * (2 * present - 1)
    keep_varied = sparse.diags(varied * 1.0, format="csr")
    return compose(predictor, Linear(keep_varied, np.where(varied, 0, certain)))


def training_rows(sampler: BaseEstimator | None, X: TableLike, target: Target) -> Array:
    """Fit a sampler that offers `sample_mask_`, and mark the rows that train each label."""
    known = ~np.isnan(target.matrix)
    return known if sampler is None else known & sampler.fit(X, target.unchecked()).sample_mask_
