"""A pipeline's steps on one set of training rows, and again on each of its inner folds."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.frozen import FrozenEstimator

from skewless.classify.base import (
    THRESHOLD_FOLDS,
    LabelClassifier,
    live_predictor,
    needs_refits,
    tuning_scores,
)
from skewless.classify.boosting.classifier import BoostingClassifier
from skewless.classify.export import as_accepted
from skewless.core.arrays.checks import take_rows
from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError, as_input_error
from skewless.core.parallel.cluster import run_jobs
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.methods.build import Resources, new_classifier
from skewless.methods.spec import MethodSpec
from skewless.model.features import ColumnChoice, Features, RawColumns, encode
from skewless.model.shared_work import SharedWork
from skewless.model.target_statistics import with_many_values
from skewless.neighbors.natural import NaturalNeighbors
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Mean, Sequential
from skewless.predictors.linear import Constant, Linear, Scaler
from skewless.splitting.splitter import Splitter
from skewless.stats.weighted_sample import MaxRows, draw_sample, sample_size

#: Inner folds are refitted until every label has this many held-out rows of each class. More would
#: hardly move a threshold, so a large table needs one refit.
ENOUGH_HELD_OUT = 1000
#: The most rows on which the scales of two models' scores are compared.
MOST_SCALE_ROWS = 50_000


class _FittedRows(NamedTuple):
    """The positions of the rows that a classifier is fitted on, and any weights that they have."""

    positions: Array
    weights: Array | None


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training rows, and the splitter that holds some of them out.

    Where a method takes a `fold`, it works on that inner fold's training rows; None means all rows.
    `tests_every_fold` is for measures that need all of a period's rows, or of an entity's.

    With `max_rows`, each classifier may be fitted on a weighted sample of its training rows. The
    columns are still chosen and encoded on all of them. `scores_whole_folds` is for measures that
    cannot be taken on the held-out scores of a sample.
    """

    data: Dataset
    columns: ColumnChoice | None
    algorithm: str
    seed: int
    shared: SharedWork
    splitter: Splitter
    tests_every_fold: bool = False
    max_rows: MaxRows = "all"
    scores_whole_folds: bool = False

    @cached_property
    def target(self) -> Target:
        """The labels."""
        return self.data.target()

    @cached_property
    def folds(self) -> list[tuple[Array, Array]]:
        """The training and held-out rows of the inner folds that are needed."""
        Y = self.target.matrix
        folds = self.splitter.folds(Y, THRESHOLD_FOLDS, self.seed)
        if self.splitter.is_forward:
            folds.reverse()  # the latest is most like the rows to come
        if self.tests_every_fold:
            return folds
        counts = [[(Y[test] == value).sum(axis=0) for value in (0, 1)] for _, test in folds]
        fewest = np.cumsum(counts, axis=0).min(axis=(1, 2))
        return folds[: 1 + np.count_nonzero(fewest < ENOUGH_HELD_OUT)]

    @cached_property
    def _shares_encoding(self) -> bool:
        """Whether the folds can use the columns and the encoder of all rows.

        They cannot if selection or target statistics use the labels, or if the encoder would see
        their future. Nor can they share a vocabulary: it would know more of a held-out text's words
        than of a new text's, which changes the scores.
        """
        kinds = {self.data.kinds[name] for name in self.data.learnt_columns}
        has_vocabulary = not kinds <= {"number", "category", "date"}
        return not (self._encodes_labels or self.splitter.is_forward or has_vocabulary)

    @cached_property
    def _encodes_labels(self) -> bool:
        """Whether the features depend on the labels, so that a method's own folds are not honest.

        Even cross-fitted, a held-out row's label is in the target statistics of the training rows.
        """
        return bool(self.columns or with_many_values(self.data, self.data.learnt_columns))

    def _splitter(self, fold: int | None) -> Splitter:
        return self.splitter if fold is None else self.splitter.take(self.folds[fold][0])

    def take(self, rows: Array) -> Self:
        """Return the training set of some of the rows."""
        data = self.data.take(rows)
        return replace(self, data=data, shared=SharedWork(), splitter=self.splitter.take(rows))

    def features(self, method: MethodSpec) -> Features:
        """Return the chosen columns, their encoder, and all rows as it encodes them."""
        return self._encode(method, None)

    def _encode(self, method: MethodSpec, fold: int | None) -> Features:
        """Choose columns and fit their encoder on a fold's training rows, and encode all rows."""
        if self._shares_encoding:
            fold = None
        data = self.data if fold is None else self._fold_data[fold]
        columns = data.learnt_columns
        if (choice := self.columns) is not None:
            if fold is not None and choice.size == "auto":
                choice = replace(choice, size=len(self.features(method).columns))
            columns = choice.choose(data, self._splitter(fold), self.seed, self.shared, fold)
        table = self.data.features
        if method.takes_raw_columns:
            raw = RawColumns([], columns=columns)
            return Features(columns, raw, raw.transform(table))
        has_text = any(data.kinds[name] == "text" for name in columns)
        word_forms = has_text and method.reads_word_forms
        splitter = self._splitter(fold)
        rows = slice(None) if fold is None else self.folds[fold][0]
        return self.shared.get(
            ("features", fold, word_forms, *columns),
            lambda: encode(
                data, columns, splitter, self.seed, word_forms=word_forms, table=table, rows=rows
            ),
        )

    @cached_property
    def _fold_data(self) -> list[Dataset]:
        return [self.data.take(train) for train, _ in self.folds]

    def _fitted_rows(self, method: MethodSpec, fold: int | None) -> _FittedRows:
        """Return the training rows that have a weight, or a weighted sample of them."""
        rows = np.arange(len(self.data)) if fold is None else self.folds[fold][0]
        Y = self.target.matrix[rows]
        weights = None if self.data.sample_weight is None else self.data.sample_weight[rows]
        size = sample_size(Y, self.max_rows)
        if size < len(rows):
            weights = self._sample_weights(method, fold, Y, size, weights)
        if weights is None:
            return _FittedRows(rows, None)
        return _FittedRows(rows[weights > 0], weights[weights > 0])

    def _sample_weights(
        self, method: MethodSpec, fold: int | None, Y: Array, size: int, weights: Array | None
    ) -> Array:
        """Draw a sample. It is uneven only for a method whose weights make up for that in full."""
        if not method.takes_whole_weights or method.takes_raw_columns:
            draw = partial(draw_sample, Y, size, self.seed, weights)
            return self.shared.get(("even sample", fold), draw)
        encoded = self._encode(method, fold)

        def draw_informative() -> Array:
            X = encoded.without_word_forms()
            X = X if fold is None else take_rows(X, self.folds[fold][0])
            return draw_sample(Y, size, self.seed, weights, X)

        return self.shared.get(("informative sample", fold, *encoded.columns), draw_informative)

    def _fitted_features(self, method: MethodSpec, fold: int | None) -> Features:
        encoded = self._encode(method, fold)
        rows = self._fitted_rows(method, fold).positions
        is_whole = len(rows) == len(self.data)
        return encoded if is_whole else encoded._replace(X=take_rows(encoded.X, rows))

    def neighbors(self, features: Features, fold: int | None = None) -> NaturalNeighbors:
        """Return the natural neighbours of the rows that are fitted on, which methods share."""
        search = NaturalNeighbors(algorithm=self.algorithm)
        return self.shared.get(
            ("neighbors", fold, *features.columns),
            lambda: search.fit(features.without_word_forms()),
        )

    def new_classifier(self, method: MethodSpec, **given: Any) -> LabelClassifier:
        """Make a method's unfitted classifier."""
        return new_classifier(method, self.target, Resources(self.seed, self.algorithm, **given))

    def classifier(self, method: MethodSpec) -> LabelClassifier:
        """Return the method, fitted on all rows."""
        return self.shared.get_private(_key("classifier", method), lambda: self._fit(method, None))

    def exported(self, method: MethodSpec) -> Predictor:
        """Return its predictor: plain arrays, unless it has an estimator that has none."""

        def export() -> Predictor:
            classifier = self.classifier(method)
            with suppress(InputError):
                return classifier.export()
            return live_predictor(classifier)

        return self.shared.get_private(_key("predictor", method), export)

    def _fit(self, method: MethodSpec, fold: int | None) -> LabelClassifier:
        features = self._fitted_features(method, fold)
        rows, weights = self._fitted_rows(method, fold)
        search = (
            FrozenEstimator(self.neighbors(features, fold)) if method.shares_neighbors else None
        )
        classifier = self.new_classifier(method, neighbors=search, layout=features.layout())
        X = features.X
        for estimator in method.users_estimators:
            X = as_accepted(X, estimator)
        target = self.target.take(rows)
        weights = method.fit_weights(weights, target.matrix)
        weighted = {} if weights is None else {"sample_weight": weights}
        # What the user's own estimator refuses is not a bug of ours.
        with as_input_error() if method.users_estimators else nullcontext():
            return classifier.fit(X, target, groups=self.splitter.take(rows), **weighted)

    def held_out_weights(self, method: MethodSpec) -> Array | None:
        """Return each row's weight among the `held_out_scores`, which may be of a sample."""
        rows, fitted_weights = self._fitted_rows(method, None)
        if fitted_weights is None or self.needs_refits(method):
            return self.data.sample_weight
        return np.bincount(rows, fitted_weights, len(self.data))

    def held_out_scores(self, method: MethodSpec) -> Array:
        """Score each row by a model that did not learn from it; NaN where none was fitted."""
        if not self.needs_refits(method):
            own = tuning_scores(self.classifier(method), self._fitted_features(method, None).X)
            scores = np.full(self.target.matrix.shape, np.nan, own.dtype)
            scores[self._fitted_rows(method, None).positions] = own
            return scores
        if method.is_calibrated or not _is_linear(predictor := self.exported(method)):
            return self.refitted_scores(method)
        # A linear model with fewer rows has smaller weights, and so a narrower spread of scores.
        # Each fold's scores get the mean and the spread that the finished model has on the same
        # rows, so that a threshold means the same for both.
        own = predictor.scores_in_batches(take_rows(self.features(method).X, self._scale_rows))
        return own.mean(axis=0) + own.std(axis=0) * self.refitted_scores(method, standardise=True)

    @property
    def _scale_rows(self) -> Array:
        """The rows on which the mean and the spread of a model's scores are measured."""
        rows = np.random.default_rng(self.seed).permutation(len(self.data))
        return np.sort(rows[:MOST_SCALE_ROWS])

    def backs_promises(self, method: MethodSpec) -> bool:
        """Whether `held_out_scores` are distributed as the finished model's will be on new rows.

        That is what benchmarks/quality_promise.py finds. Linear models on rows that depend on each
        other vary too much between fits, and refits of boosting on fewer rows flag too few.
        """
        classifier = self.classifier(method)
        if isinstance(classifier, BoostingClassifier):
            return not self.needs_refits(method)
        if method.is_calibrated:
            return True
        is_held_out = classifier.tune_on == "folds"
        return is_held_out and self.splitter.is_random and _is_linear(self.exported(method))

    def needs_refits(self, method: MethodSpec) -> bool:
        """Whether the method's held-out scores come from fitting it again on each inner fold."""
        classifier = self.new_classifier(method)
        lacks_rows = self.scores_whole_folds and self._is_sampled
        are_own_unfit = (self._encodes_labels or lacks_rows) and classifier.tune_on == "folds"
        return are_own_unfit or needs_refits(classifier, self.splitter)

    @cached_property
    def _is_sampled(self) -> bool:
        return sample_size(self.target.matrix, self.max_rows) < len(self.data)

    def refitted_scores(self, method: MethodSpec, *, standardise: bool = False) -> Array:
        """Score each inner fold's rows by the method, fitted without them.

        `standardise` gives each of those fits a mean of 0 and a deviation of 1 on `_scale_rows`.
        """

        def refit() -> Array:
            scores = np.full(self.target.matrix.shape, np.nan)
            shared = (self, method, standardise)
            answers = run_jobs(_score_fold, [(shared, fold) for fold in range(len(self.folds))])
            for (_, test), answer in zip(self.folds, answers, strict=True):
                scores[test] = answer
            return scores

        return self.shared.get_private((*_key("scores", method), standardise), refit)


def _score_fold(shared: tuple[TrainingSet, MethodSpec, bool], fold: int) -> Array:
    rows, method, standardise = shared
    predictor = live_predictor(rows._fit(method, fold))
    X = rows._encode(method, fold).X
    scores = predictor.scores_in_batches(take_rows(X, rows.folds[fold][1]))
    if not standardise:
        return scores
    reference = predictor.scores_in_batches(take_rows(X, rows._scale_rows))
    spread = np.where(np.ptp(reference, axis=0) > 0, reference.std(axis=0), np.inf)
    return (scores - reference.mean(axis=0)) / spread


def _is_linear(predictor: Predictor) -> bool:
    """Whether it is made of linear maps alone."""
    if isinstance(predictor, Sequential | Mean):
        return all(map(_is_linear, predictor.members))
    return isinstance(predictor, Linear | Scaler | Constant)


def _key(what: str, method: MethodSpec) -> tuple[object, ...]:
    """Name a result. Thresholds are set afterwards, so that setting is no part of it."""
    return what, *(item for item in method.settings.items() if item[0] != "threshold")
