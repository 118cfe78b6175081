"""What methods built on a base learner share: seeding it, fitting it, and reading its answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import has_fit_parameter

from skewless.classify.base import LabelClassifier
from skewless.classify.export import FittedEstimator, from_margins
from skewless.core.arrays.checks import best_layout
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.parallel.joblib_pool import map_joblib
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.linear import Constant, weighted_sums
from skewless.splitting.splitter import Splitter

Result = TypeVar("Result")

#: The rows in a leaf of the default tree, which stands in for C4.5's pruning.
LEAF_ROWS = 5


def seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Return an unfitted copy, with `seed` wherever it has none of its own."""
    copy = clone(estimator)
    params = copy.get_params()
    unseeded = [name for name in params if name.endswith("random_state") and params[name] is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed))


def is_thread_safe(*estimators: BaseEstimator | None) -> bool:
    """Whether copies of these are known to give the same result when fitted in threads.

    libsvm and liblinear draw from one global random generator, and a user's own class may too.
    """
    given = [estimator for estimator in estimators if estimator is not None]
    values = [*given, *(value for estimator in given for value in estimator.get_params().values())]
    modules = [type(value).__module__ for value in values if hasattr(value, "fit")]
    if any(isinstance(value, str) and value == "liblinear" for value in values):
        return False
    known = ("sklearn.", "skewless.", "imblearn.")
    return all(name.startswith(known) and ".svm" not in name for name in modules)


def takes_weights(estimator: BaseEstimator) -> bool:
    """Whether a classifier, or the last step of a pipeline, takes `sample_weight`."""
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator[-1])
    return has_fit_parameter(estimator, "sample_weight")


def weight_argument(estimator: BaseEstimator, weights: Array | None) -> dict[str, Array]:
    """Return the arguments that pass row weights to `fit`."""
    if weights is None:
        return {}
    if isinstance(estimator, Pipeline) and get_config()["enable_metadata_routing"]:
        _request_weights(estimator, is_wanted=True)
        return {"sample_weight": weights}
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return {f"{step}__{name}": weights for name in weight_argument(last, weights)}
    if not takes_weights(estimator):
        raise InputError(f"{type(estimator).__name__} does not take sample_weight.")
    return {"sample_weight": weights}


def _request_weights(step: BaseEstimator, *, is_wanted: bool) -> None:
    """Route weights to a pipeline's last step alone, wherever its user has not said otherwise."""
    if isinstance(step, Pipeline):
        for at, (_, inner) in enumerate(step.steps, start=1):
            _request_weights(inner, is_wanted=is_wanted and at == len(step.steps))
    elif is_wanted and not takes_weights(step):
        raise InputError(f"{type(step).__name__} does not take sample_weight.")
    elif hasattr(step, "set_fit_request"):
        request = step.get_metadata_routing()
        if (
            isinstance(request, MetadataRequest)
            and request.fit.requests.get("sample_weight", 0) is None
        ):
            step.set_fit_request(sample_weight=is_wanted)


def balanced_draw(classes: Array, random: np.random.Generator) -> Array:
    """Return the positions of as many random rows of each class as the smallest has."""
    members = [np.flatnonzero(classes == value) for value in np.unique(classes)]
    size = min(map(len, members), default=0)
    drawn = [random.choice(rows, size, replace=False) for rows in members]
    return np.sort(np.concatenate([np.empty(0, int), *drawn]))


@dataclass(frozen=True)
class Learner:
    """A base learner after fitting. With under two classes there is no model, just the class."""

    model: BaseEstimator | None
    classes: Array

    def votes(self, worth: Array) -> Predictor:
        """Return the row of `worth`, classes × outputs, of the class that it predicts."""
        if self.model is None:
            return Constant(np.array(worth[self.classes.max(initial=0)], float, ndmin=1))
        return compose(FittedEstimator(self.model, "predict"), weighted_sums(worth[self.classes].T))

    def probability(self, wanted: int = 1) -> Predictor:
        """Return the probability of one class. Margins pass through a logistic curve."""
        probabilities: Predictor
        if hasattr(self.model, "predict_proba"):
            probabilities = FittedEstimator(self.model, "predict_proba")
        elif hasattr(self.model, "decision_function"):
            margins = FittedEstimator(self.model, "decision_function")
            probabilities = from_margins(margins, "predict_proba", len(self.classes), False)
        else:
            return self.votes(np.arange(self.classes.max(initial=0) + 1) == wanted)
        return compose(probabilities, weighted_sums(self.classes == wanted))


class Ensemble(LabelClassifier):
    """A method that fits many copies of a base learner. None is a tree much like C4.5.

    A subclass writes `_fit_members`.
    """

    estimator: BaseEstimator | None
    _f1_rule = "best"

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        raise NotImplementedError

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        if self.estimator is not None:
            return self._fit_members(X, target, weights)
        return self._fit_members(best_layout(X).astype(np.float32), target, weights).to_plain()

    def _learn(
        self,
        X: Matrix,
        classes: Array,
        rows: Array,
        weights: Array | None,
        random: np.random.Generator,
        leaf: int = LEAF_ROWS,
    ) -> Learner:
        """Fit the base learner on some rows."""
        rows = rows if weights is None else rows[weights[rows] > 0]
        y = classes[rows].astype(int)
        seed = int(random.integers(2**31))
        seen, sizes = np.unique(y, return_counts=True)
        if len(seen) < 2:
            return Learner(None, seen)
        if self.estimator is None:
            model = DecisionTreeClassifier(
                criterion="entropy", min_samples_leaf=min(leaf, int(sizes.min())), random_state=seed
            )
        else:
            model = seeded(self.estimator, seed)
        part = weight_argument(model, None if weights is None else weights[rows])
        return Learner(model.fit(X[rows], y, **part), seen)

    def _map_seeded(
        self, work: Callable[[int, np.random.Generator], Result], count: int
    ) -> list[Result]:
        """Call `work` for each member, with its number and its own stream of randomness."""
        seeds = draw_seeds(self.random_state, count)

        def run(member: int) -> Result:
            return work(member, np.random.default_rng(seeds[member]))

        with config_context(assume_finite=True, skip_parameter_validation=self.estimator is None):
            return map_joblib(run, range(count), self.n_jobs, is_thread_safe(self.estimator))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = (
            self.estimator is None or get_tags(self.estimator).input_tags.sparse
        )
        return tags


def known_rows(*columns: Array) -> Array:
    """Return the rows on which all of these labels are known."""
    return np.flatnonzero(~np.isnan(sum(columns)))
