"""Any scikit-learn classifier, fitted once per label on that label's own rows."""

import operator
import warnings
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from skewless.classify.base import CERTAIN_MARGIN, LabelClassifier, training_rows
from skewless.classify.export import FittedEstimator, FittedOn, best_response
from skewless.classify.learners import is_thread_safe, seeded, weight_argument
from skewless.core.arrays.checks import take_rows
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError, as_input_error
from skewless.core.parallel.joblib_pool import map_joblib
from skewless.core.types import Array, Seed, TableLike
from skewless.core.words import listed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose, hstack
from skewless.predictors.linear import Constant, weighted_sums
from skewless.sampling.base import MaskSampler
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold


def _has_probabilities(model: "PerLabelClassifier") -> bool:
    return hasattr(model.estimator, "predict_proba")


class PerLabelClassifier(LabelClassifier):
    """Fit one copy of a classifier for each label, after sampling that label's rows.

    Parameters
    ----------
    estimator : classifier
        Scores are its `decision_function`, or else its `predict_proba`, or else its `predict`.
    sampler : sampler, default=None
        One that offers `sample_mask_`, as `NaNUML` does, is fitted once for all labels. Any
        other has its `fit_resample` called once per label; a label that it refuses, as too
        rare for example, is trained unsampled with a warning.
    threshold : policy, default=None
        What to tune each label's threshold for, on scores from three inner folds: "f1",
        "precision>=0.8", "recall>=0.9", "cost=20", "rate<=0.01", "balanced", a number or "off";
        or a dict of those by label, with "*" for the rest. None keeps 0 for margins and 0.5 for
        probabilities.
    random_state : int, RandomState or None, default=None
        Seeds the inner folds, and the estimator and the sampler where they have no seed.
    n_jobs : int, default=None
        Labels fitted at once. None uses all cores. An estimator that may be unsafe in threads,
        such as an SVM or a class of your own, needs processes: give a number to start them.

    Attributes
    ----------
    estimators_ : list
        A fitted classifier per label, or the constant 0 or 1 for a label with one class.
    sampler_ : sampler or None
        The fitted sampler, if it served all labels.
    thresholds_ : array of shape (labels,)
    classes_, label_names_in_ : arrays
    constant_labels_, unreached_labels_ : lists of str
        Labels with one class in training, and labels that miss the floor in `threshold`.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = PerLabelClassifier(LogisticRegression(C=10)).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        sampler: BaseEstimator | None = None,
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.sampler = sampler
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_features(self, X: TableLike, *, reset: bool) -> TableLike:
        # Frames and missing values are passed on, since the estimator may be a pipeline.
        with as_input_error():
            return validate_data(
                self,
                X,
                reset=reset,
                skip_check_array=hasattr(X, "columns") and not sparse.issparse(X),
                accept_sparse="csr",
                dtype=None,
                ensure_all_finite=False,
            )

    def _default_threshold(self) -> float:
        return 0.0 if best_response(self.estimator) == "decision_function" else 0.5

    def _fit_predictor(
        self, X: TableLike, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        seeds = draw_seeds(self.random_state, len(target.names))
        shared = isinstance(self.sampler, MaskSampler) or not hasattr(self.sampler, "fit_resample")
        self.sampler_ = self._seeded(self.sampler, seeds[0]) if shared else None
        self._fitted_on = FittedOn.of(X)
        rows = training_rows(self.sampler_, X, target)
        jobs = (
            partial(
                _fit_label,
                self._seeded(self.estimator, seed),
                None if shared else self._seeded(self.sampler, seed),
                X,
                target.matrix[:, label],
                weights,
                np.flatnonzero(rows[:, label]),
            )
            for label, seed in enumerate(seeds)
        )
        thread_safe = is_thread_safe(self.estimator, None if shared else self.sampler)
        n_jobs = self.n_jobs if len(seeds) > 1 else 1
        self.estimators_, refusals = map(
            list, zip(*map_joblib(operator.call, jobs, n_jobs, thread_safe), strict=True)
        )
        refused = [name for name, reason in zip(target.names, refusals, strict=True) if reason]
        if refused:
            reason = next(filter(None, refusals))
            warnings.warn(f"Trained {listed(refused)} without sampling: {reason}", stacklevel=3)
        return self._of_all_labels(best_response(self.estimator))

    def _seeded(self, estimator: BaseEstimator | None, seed: int) -> BaseEstimator | None:
        if estimator is None:
            return None
        return clone(estimator) if self.random_state is None else seeded(estimator, seed)

    def _of_all_labels(self, response: str) -> Predictor:
        """Return one of the estimators' responses for every label."""
        gives_margins = response == "decision_function"

        def of_label(model: BaseEstimator | int) -> Predictor:
            if isinstance(model, int):
                score = CERTAIN_MARGIN * (2 * model - 1) if gives_margins else model
                return Constant(np.array([score], float))
            scores = FittedEstimator(model, response, fitted_on=self._fitted_on)
            return scores if gives_margins else compose(scores, weighted_sums(model.classes_ == 1))

        return hstack([of_label(model) for model in self.estimators_])

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: TableLike) -> Array:
        """Return each label's probability; for a 1-D target, each class's, summing to 1."""
        check_is_fitted(self, "thresholds_")
        X = self._check_features(X, reset=False)
        return self._per_class(self._of_all_labels("predict_proba").scores(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator).input_tags
        tags.input_tags.sparse = inner.sparse
        tags.input_tags.allow_nan = inner.allow_nan and self.sampler is None
        return tags


def _fit_label(
    estimator: BaseEstimator,
    sampler: BaseEstimator | None,
    X: TableLike,
    y: Array,
    weights: Array | None,
    rows: Array,
) -> tuple[BaseEstimator | int, str]:
    """Return one label's model, and the sampler's reason if it refused the label."""
    if weights is not None:
        rows = rows[weights[rows] > 0]
        weights = weights[rows]
    X = take_rows(X, rows)
    y = y[rows].astype(int)
    refusal = ""
    if y.all() or not y.any():
        return int(y.any()), refusal
    if sampler is not None:
        try:
            X, y = sampler.fit_resample(X, y)
        except ValueError as error:
            refusal = str(error)
        if weights is not None and not refusal:
            if not hasattr(sampler, "sample_indices_"):
                raise InputError(
                    f"{type(sampler).__name__} does not say where its rows came from, so "
                    "sample_weight cannot follow them."
                )
            weights = weights[sampler.sample_indices_]
    return estimator.fit(X, y, **weight_argument(estimator, weights)), refusal
