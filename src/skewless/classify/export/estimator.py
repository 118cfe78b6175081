"""Another library's fitted classifier, standing in a predictor until it is exported."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from skewless.classify.export.classifiers import reduce_classifier
from skewless.core import limits
from skewless.core.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.types import Array, Table
from skewless.predictors.base import Predictor

_PROBE_ROWS = 24


@dataclass(frozen=True, eq=False)
class FittedEstimator(Predictor):
    """One of a classifier's methods, always as rows × outputs.

    "decision_function" has one output for two classes, and otherwise one per class.
    "predict_proba" has one per class, and "predict" a 0/1 mark per class. With `multilabel`,
    each has one output per label.
    """

    kind: ClassVar = "estimator"
    estimator: BaseEstimator
    response: str
    multilabel: bool = False

    def scores(self, X: Table) -> Array:
        answer = getattr(self.estimator, self.response)(as_accepted(X, self.estimator))
        if isinstance(answer, list):  # forests give a rows × classes array for each label
            pairs = zip(answer, self.estimator.classes_, strict=True)
            return np.column_stack([part @ (np.asarray(seen) == 1) for part, seen in pairs])
        answer = to_dense(answer)
        if self.response == "predict" and not self.multilabel:
            return (answer.reshape(-1, 1) == self.estimator.classes_).astype(float)
        return answer.reshape(len(answer), -1).astype(float)

    def count_outputs(self, n_features: int) -> int:
        return self.scores(np.zeros((1, n_features))).shape[1]

    @property
    def is_plain(self) -> bool:
        return False

    def to_plain(self) -> Predictor:
        plain = reduce_classifier(self.estimator, self.response, self.multilabel)
        if type(self.estimator) is not DecisionTreeClassifier and not self._agrees_with(plain):
            raise InputError(
                f"this {type(self.estimator).__name__} has a setting or a method of its own that "
                "changes its scores in a way that a model file cannot hold"
            )
        return plain

    def _agrees_with(self, plain: Predictor) -> bool:
        """Try both on made-up rows, since a subclass or a setting can change the formula."""
        random = np.random.default_rng(0)
        width = self.estimator.n_features_in_
        rows = random.random((_PROBE_ROWS, width)) * (random.random((_PROBE_ROWS, width)) < 0.7)
        rows[::3] *= random.normal(scale=10, size=rows[::3].shape)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            expected = self.scores(rows)
        scores = plain.scores(rows)
        return scores.shape == expected.shape and np.allclose(scores, expected, atol=1e-6)


def best_response(estimator: BaseEstimator) -> str:
    """Name the method whose answers rank rows best."""
    responses = ("decision_function", "predict_proba")
    return next((name for name in responses if hasattr(estimator, name)), "predict")


def as_accepted(X: Table, estimator: BaseEstimator) -> Table:
    """Return sparse X as an array for an estimator that takes no other."""
    if not sparse.issparse(X) or get_tags(estimator).input_tags.sparse:
        return X
    advice = f"{type(estimator).__name__} takes no sparse features, so keep fewer columns"
    limits.check_limit(X.shape[0] * X.shape[1], limits.CELLS, "dense values", advice)
    return X.toarray()
