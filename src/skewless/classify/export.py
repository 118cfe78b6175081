"""Reducing fitted estimators of scikit-learn and LightGBM to predictors of plain arrays.

Until it is exported, such an estimator stands in a predictor as a `FittedEstimator`.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from skewless.core import limits
from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix, TableLike
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose, hstack
from skewless.predictors.linear import Linear, Scaler, both_classes, weighted_sums
from skewless.predictors.links import Link
from skewless.predictors.trees import Tree, Trees

_FORESTS = RandomForestClassifier | ExtraTreesClassifier
_LARGEST = np.finfo(np.float64).max
#: The made-up rows on which an estimator and its arrays must agree.
_PROBE_ROWS = 24
#: The training rows on which they must agree too.
_SAMPLE_ROWS = 256


def reduce_transformer(step: BaseEstimator | str | None, is_sparse: bool) -> Predictor | None:
    """Return what a pipeline's step does to complete rows; None if nothing, as for a sampler."""
    if step is None or isinstance(step, str | SimpleImputer | KNNImputer):
        return None
    if not hasattr(step, "transform"):
        return None
    if isinstance(step, SelectorMixin):
        kept = step.get_support()
        return weighted_sums(sparse.eye(len(kept), format="csr")[kept])
    if isinstance(step, Normalizer):
        return Scaler(np.zeros(step.n_features_in_), np.ones(step.n_features_in_), True)
    if isinstance(step, PCA | TruncatedSVD):
        lengths = np.sqrt(step.explained_variance_) if getattr(step, "whiten", False) else 1
        intercept = np.ravel(step.transform(np.zeros((1, step.n_features_in_))))
        return Linear((step.components_.T / lengths).T, intercept)
    if isinstance(step, StandardScaler | MinMaxScaler | MaxAbsScaler | RobustScaler):
        return _reduce_scaler(step, is_sparse)
    raise InputError(
        f"its step {type(step).__name__} is not a scaler, an imputer, a selector or PCA, which "
        "are the steps that a model file can hold"
    )


def _reduce_scaler(step: BaseEstimator, is_sparse: bool) -> Predictor:
    """Do scikit-learn's very operations, in its order, so that the last bit is the same too."""
    zeros, ones = np.zeros(step.n_features_in_), np.ones(step.n_features_in_)
    if isinstance(step, MinMaxScaler):
        return compose(Scaler(zeros, step.scale_), Scaler(-step.min_, ones))
    centre = zeros
    if isinstance(step, StandardScaler) and step.with_mean:
        centre = step.mean_
    elif isinstance(step, RobustScaler) and step.with_centering:
        centre = step.center_
    size = ones if step.scale_ is None else step.scale_
    return Scaler(centre, 1 / size) if is_sparse else Scaler(centre, ones, divisor=size)


def reduce_classifier(
    model: BaseEstimator, response: str, multilabel: bool, is_sparse: bool = False
) -> Predictor:
    """Return plain arrays that answer as `FittedEstimator` does, or say why there are none."""
    if isinstance(model, Pipeline):
        steps = []
        for _, step in model.steps[:-1]:
            steps.append(reduce_transformer(step, is_sparse))
            is_sparse = is_sparse and not isinstance(step, PCA | TruncatedSVD)
        last = reduce_classifier(model.steps[-1][1], response, multilabel, is_sparse)
        return compose(*filter(None, steps), last)
    if hasattr(model, "best_estimator_"):
        return reduce_classifier(model.best_estimator_, response, multilabel, is_sparse)
    if isinstance(model, OneVsRestClassifier | MultiOutputClassifier):
        return hstack([_positive_score(one, response, is_sparse) for one in model.estimators_])
    if isinstance(model, DecisionTreeClassifier | _FORESTS):
        shares = class_shares(getattr(model, "estimators_", [model]), model.classes_)
        return compose(shares, Link("argmax")) if response == "predict" else shares
    if hasattr(model, "export") and response == "predict_proba":  # one of ours
        is_binary = len(model.thresholds_) == 1
        return compose(model.export(), both_classes(1) if is_binary else Link("sum_to_one"))
    return from_margins(_margins(model), response, len(model.classes_), multilabel)


def from_margins(margins: Predictor, response: str, n_classes: int, multilabel: bool) -> Predictor:
    """Turn margins into another response. Probabilities come from the logistic curve."""
    if response == "decision_function":
        return margins
    is_vote = response == "predict"
    if multilabel:
        return compose(margins, Link("is_positive" if is_vote else "sigmoid"))
    if n_classes == 2:
        return compose(margins, both_classes(0), Link("argmax" if is_vote else "sigmoid"))
    return compose(margins, Link("argmax" if is_vote else "softmax"))


def _positive_score(model: BaseEstimator, response: str, is_sparse: bool) -> Predictor:
    scores = reduce_classifier(model, response, False, is_sparse)
    if response == "decision_function":
        return scores
    return compose(scores, weighted_sums(model.classes_ == 1))


def _margins(model: BaseEstimator) -> Predictor:
    if hasattr(model, "export"):
        return compose(model.export(), Scaler(model.thresholds_, np.ones(len(model.thresholds_))))
    if isinstance(model, GradientBoostingClassifier):
        return _with_intercept(gradient_boosting(model), model)
    if isinstance(model, HistGradientBoostingClassifier):
        return _with_intercept(histogram_boosting(model), model)
    if isinstance(model, AdaBoostClassifier) and hasattr(model.estimators_[0], "tree_"):
        return adaboost(model)
    if type(getattr(model, "booster_", None)).__module__.startswith("lightgbm"):
        return read_lightgbm(model.booster_.model_to_string())
    if hasattr(model, "decision_function") and hasattr(model, "coef_"):
        coef = np.array(to_dense(model.coef_), dtype=float, ndmin=2)
        return Linear(coef, np.zeros(len(coef)) + getattr(model, "intercept_", 0))
    raise InputError(
        f"{type(model).__name__} is not a linear model, one of scikit-learn's trees, forests or "
        "boosters, or LightGBM, which are what a model file can hold"
    )


def _with_intercept(sums: Predictor, model: BaseEstimator) -> Predictor:
    """Add the score that boosting starts from, which scikit-learn keeps private."""
    row = np.zeros((1, model.n_features_in_))
    intercept = np.ravel(model.decision_function(row)) - sums.scores(row)[0]
    return compose(sums, Scaler(-intercept, np.ones(len(intercept))))


@dataclass(frozen=True, eq=False)
class FittedOn:
    """Whether an estimator's training rows were sparse, and a few of them to check an export on."""

    is_sparse: bool
    rows: Matrix | None = None

    @classmethod
    def of(cls, X: TableLike) -> Self:
        """Describe the training rows. Only a matrix of numbers is sampled."""
        is_matrix = sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")
        if not is_matrix:
            return cls(is_sparse=False)
        rows = X[:: 1 + X.shape[0] // _SAMPLE_ROWS].astype(np.float64)
        is_complete = np.isfinite(np.ravel(rows.sum(axis=1)))
        return cls(sparse.issparse(X), rows[is_complete] if is_complete.any() else None)

    def __reduce__(self) -> tuple[type[Self], tuple[bool]]:
        """Leave the rows out of a pickle."""
        return type(self), (self.is_sparse,)

    def same_layout(self, X: TableLike) -> TableLike:
        """Return X sparse or dense, as training's was. XGBoost reads a sparse 0 as missing."""
        if self.is_sparse:
            return sparse.csr_matrix(X) if isinstance(X, np.ndarray) else X
        if sparse.issparse(X):
            limits.check_limit(X.shape[0] * X.shape[1], limits.CELLS, "dense values")
            return X.toarray()
        return X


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
    fitted_on: FittedOn | None = None

    def scores(self, X: TableLike) -> Array:
        X = self.fitted_on.same_layout(X) if self.fitted_on else X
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
        is_sparse = self.fitted_on is not None and self.fitted_on.is_sparse
        plain = reduce_classifier(self.estimator, self.response, self.multilabel, is_sparse)
        if type(self.estimator) is not DecisionTreeClassifier and not self._agrees_with(plain):
            raise InputError(
                f"this {type(self.estimator).__name__} has a setting or a method of its own that "
                "changes its scores in a way that a model file cannot hold"
            )
        return plain

    def _agrees_with(self, plain: Predictor) -> bool:
        """Try both, since a subclass or a setting can change the formula.

        Made-up rows reach far, and real ones have the very values on which trees split.
        """
        random = np.random.default_rng(0)
        width = self.estimator.n_features_in_
        rows = random.random((_PROBE_ROWS, width)) * (random.random((_PROBE_ROWS, width)) < 0.7)
        rows[::3] *= random.normal(scale=10, size=rows[::3].shape)
        real = self.fitted_on and self.fitted_on.rows
        return self._agrees_on(rows, plain) and (real is None or self._agrees_on(real, plain))

    def _agrees_on(self, rows: Matrix, plain: Predictor) -> bool:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            expected = self.scores(rows)
        scores = plain.scores(rows)
        return scores.shape == expected.shape and np.allclose(scores, expected, atol=1e-6)


def best_response(estimator: BaseEstimator) -> str:
    """Name the method whose answers rank rows best."""
    responses = ("decision_function", "predict_proba")
    return next((name for name in responses if hasattr(estimator, name)), "predict")


def as_accepted(X: TableLike, estimator: BaseEstimator) -> TableLike:
    """Return sparse X as an array for an estimator that takes no other."""
    if not sparse.issparse(X) or get_tags(estimator).input_tags.sparse:
        return X
    advice = f"{type(estimator).__name__} takes no sparse features, so keep fewer columns"
    limits.check_limit(X.shape[0] * X.shape[1], limits.CELLS, "dense values", advice)
    return X.toarray()


def class_shares(models: Sequence[BaseEstimator], classes: Array | list[Array]) -> Trees:
    """Return a forest's mean share of each class; with a list of classes, of each label's 1."""

    def shares(values: Array) -> Array:
        if not isinstance(classes, list):
            return values[:, 0]
        own = (values[:, at, : len(seen)] @ (seen == 1) for at, seen in enumerate(classes))
        return np.column_stack(list(own))

    trees = [_scikit_tree(model.tree_, shares(model.tree_.value)) for model in models]
    return Trees.join(trees, average=True)


def gradient_boosting(model: BaseEstimator) -> Trees:
    """Return the sum of a `GradientBoostingClassifier`'s trees."""
    outputs = model.learning_rate * np.eye(model.estimators_.shape[1])
    trees = [
        _scikit_tree(tree.tree_, tree.tree_.value[:, 0] * output)
        for stage in model.estimators_
        for tree, output in zip(stage, outputs, strict=True)
    ]
    return Trees.join(trees, average=False)


def adaboost(model: BaseEstimator) -> Trees:
    """Return the weighted votes of an `AdaBoostClassifier`'s trees."""
    n_classes = len(model.classes_)
    if n_classes == 2:
        votes = np.array([[-2.0], [2.0]])
    else:
        votes = np.where(np.eye(n_classes), 1, -1 / (n_classes - 1))
    weights = model.estimator_weights_ / model.estimator_weights_.sum()
    trees = [
        _scikit_tree(tree.tree_, weight * votes[tree.tree_.value[:, 0].argmax(axis=1)])
        for tree, weight in zip(model.estimators_, weights, strict=False)
    ]
    return Trees.join(trees, average=False)


def _scikit_tree(tree: Any, node_values: Array) -> Tree:
    is_leaf = tree.children_left < 0
    thresholds = _on_float64(tree.threshold)
    branches = (tree.children_left, tree.children_right)
    return Tree(np.where(is_leaf, -1, tree.feature), thresholds, *branches, node_values[is_leaf])


def _on_float64(thresholds: Array) -> Array:
    """scikit-learn rounds features to float32 first. Return thresholds that allow for that."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    exact = np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
    return np.clip(exact, -_LARGEST, _LARGEST)


def histogram_boosting(model: BaseEstimator) -> Trees:
    """Return the sum of a `HistGradientBoostingClassifier`'s trees, which have no public name."""
    if not hasattr(model, "_predictors") or np.any(model.is_categorical_):
        raise InputError("the splits of this HistGradientBoostingClassifier cannot be read")
    trees = []
    for stage in model._predictors:
        for predictor, output in zip(stage, np.eye(len(stage)), strict=True):
            nodes = predictor.nodes
            is_leaf = nodes["is_leaf"] == 1
            features = np.where(is_leaf, -1, nodes["feature_idx"].astype(int))
            thresholds = np.minimum(nodes["num_threshold"], _LARGEST)
            values = np.outer(nodes["value"][is_leaf], output)
            trees.append(Tree(features, thresholds, nodes["left"], nodes["right"], values))
    return Trees.join(trees, average=False)


def read_lightgbm(text: str) -> Trees:
    """Return the raw scores of a LightGBM model, from its text form."""
    header, *blocks = lightgbm_fields(text)
    outputs = np.eye(int(header["num_tree_per_iteration"]))
    trees = []
    for number, block in enumerate(blocks):
        if block["num_cat"] != "0":
            raise InputError("this LightGBM model splits on sets of categories")
        features, thresholds, left, right, values = (
            np.array(block[name].split(), float)
            for name in ("split_feature", "threshold", "left_child", "right_child", "leaf_value")
        )
        # LightGBM writes leaf k as the child −1 − k. Here the leaves follow the splits.
        left, right = (np.where(side < 0, len(side) - 1 - side, side) for side in (left, right))
        nodes = (features, np.minimum(thresholds, _LARGEST), left, right)
        features, thresholds, left, right = (np.append(n, np.full(len(values), -1)) for n in nodes)
        output = outputs[number % len(outputs)]
        trees.append(Tree(features, thresholds, left, right, np.outer(values, output)))
    return Trees.join(trees, average=False)


def lightgbm_fields(text: str) -> list[dict[str, str]]:
    """Return the fields of a LightGBM model's header, and then those of each tree."""
    return [_fields(block) for block in text.partition("end of trees")[0].split("\nTree=")]


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}
