"""What methods built on a base learner share: seeding it, fitting it, and reading its answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from skewless.classify.base import LabelClassifier
from skewless.core.checks import best_layout, check_features, draw_seeds
from skewless.core.errors import InputError
from skewless.core.threads import map_joblib
from skewless.core.types import Array, Matrix, Table

Task = TypeVar("Task")
Result = TypeVar("Result")

#: The rows in a leaf of the default tree, which stands in for C4.5's pruning.
LEAF_ROWS = 5


def seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Return an unfitted copy, with `seed` wherever it has none of its own."""
    copy = clone(estimator)
    params = copy.get_params()
    unseeded = [name for name in params if name.endswith("random_state") and params[name] is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed))


def takes_weights(estimator: BaseEstimator) -> bool:
    """Whether a classifier, or the last step of a pipeline, takes `sample_weight`."""
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator[-1])
    return has_fit_parameter(estimator, "sample_weight")


def weight_argument(estimator: BaseEstimator, weights: Array | None) -> dict[str, Array]:
    """Return the arguments that pass row weights to `fit`."""
    if weights is None:
        return {}
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return {f"{step}__{name}": weights for name in weight_argument(last, weights)}
    if not takes_weights(estimator):
        raise InputError(f"{type(estimator).__name__} does not take sample_weight.")
    return {"sample_weight": weights}


def balanced_draw(classes: Array, random: np.random.Generator) -> Array:
    """Return the positions of as many random rows of each class as the smallest has."""
    members = [np.flatnonzero(classes == value) for value in np.unique(classes)]
    size = min(map(len, members), default=0)
    drawn = [random.choice(rows, size, replace=False) for rows in members]
    return np.sort(np.concatenate([np.empty(0, int), *drawn]))


@dataclass(frozen=True)
class Fitted:
    """A base learner after fitting. With under two classes there is no model, just the class."""

    model: BaseEstimator | None
    classes: Array

    def predict(self, X: Matrix) -> Array:
        """Return each row's class."""
        if self.model is None:
            return np.full(X.shape[0], self.classes.max(initial=0))
        return self.model.predict(X)

    def chance(self, X: Matrix, wanted: int = 1) -> Array:
        """Return the probability of one class. Margins pass through a logistic curve."""
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(X) @ (self.classes == wanted)  # type: ignore[union-attr]
        if self.model is None or not hasattr(self.model, "decision_function"):
            return (self.predict(X) == wanted).astype(float)
        margins = self.model.decision_function(X)
        shares = expit(np.outer(margins, [-1, 1])) if margins.ndim == 1 else softmax(margins, 1)
        return shares @ (self.classes == wanted)


class Ensemble(LabelClassifier):
    """A method that fits many copies of a base learner. None is a tree much like C4.5."""

    estimator: BaseEstimator | None
    n_jobs: int | None
    _wary = False

    def _check_features(self, X: Table, *, reset: bool) -> Table:
        X = check_features(self, X, reset=reset)
        return best_layout(X).astype(np.float32) if self.estimator is None else X

    def _learn(
        self,
        X: Matrix,
        classes: Array,
        rows: Array,
        weights: Array | None,
        random: np.random.Generator,
        leaf: int = LEAF_ROWS,
    ) -> Fitted:
        """Fit the base learner on some rows."""
        rows = rows if weights is None else rows[weights[rows] > 0]
        y = classes[rows].astype(int)
        seed = int(random.integers(2**31))
        seen, sizes = np.unique(y, return_counts=True)
        if len(seen) < 2:
            return Fitted(None, seen)
        if self.estimator is None:
            model = DecisionTreeClassifier(
                criterion="entropy", min_samples_leaf=min(leaf, int(sizes.min())), random_state=seed
            )
        else:
            model = seeded(self.estimator, seed)
        part = weight_argument(model, None if weights is None else weights[rows])
        return Fitted(model.fit(X[rows], y, **part), seen)

    def _map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        own = self.estimator is None
        with config_context(assume_finite=True, skip_parameter_validation=own):
            return map_joblib(work, tasks, self.n_jobs, "threads" if own else None)

    def _map_seeded(
        self, work: Callable[[int, np.random.Generator], Result], count: int
    ) -> list[Result]:
        """Call `work` for each member, with its number and its own stream of randomness."""
        seeds = draw_seeds(self.random_state, count)
        return self._map(lambda at: work(at, np.random.default_rng(seeds[at])), range(count))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = (
            self.estimator is None or get_tags(self.estimator).input_tags.sparse
        )
        return tags


def known_rows(*columns: Array) -> Array:
    """Return the rows on which all of these labels are known."""
    return np.flatnonzero(~np.isnan(sum(columns)))
