"""Reducing fitted classifiers to predictors."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from skewless.classify.export import trees
from skewless.classify.export.transformers import reduce_transformer
from skewless.core.checks import to_dense
from skewless.core.errors import InputError
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import in_turn, side_by_side
from skewless.predictors.linear import Linear, Scaler, both_classes, weighted_sums
from skewless.predictors.links import Link

_FORESTS = RandomForestClassifier | ExtraTreesClassifier


def reduce_classifier(model: BaseEstimator, response: str, multilabel: bool) -> Predictor:
    """Return plain arrays that answer as `FittedEstimator` does, or say why there are none."""
    if isinstance(model, Pipeline):
        steps = [plain for _, step in model.steps[:-1] if (plain := reduce_transformer(step))]
        return in_turn(*steps, reduce_classifier(model.steps[-1][1], response, multilabel))
    if hasattr(model, "best_estimator_"):
        return reduce_classifier(model.best_estimator_, response, multilabel)
    if isinstance(model, OneVsRestClassifier | MultiOutputClassifier):
        return side_by_side([_positive_score(one, response) for one in model.estimators_])
    if isinstance(model, DecisionTreeClassifier | _FORESTS):
        shares = trees.class_shares(getattr(model, "estimators_", [model]), model.classes_)
        return in_turn(shares, Link("argmax")) if response == "predict" else shares
    if hasattr(model, "export") and response == "predict_proba":  # one of ours
        is_binary = len(model.thresholds_) == 1
        return in_turn(model.export(), both_classes(1) if is_binary else Link("sum_to_one"))
    return from_margins(_margins(model), response, len(model.classes_), multilabel)


def from_margins(margins: Predictor, response: str, n_classes: int, multilabel: bool) -> Predictor:
    """Turn margins into another response. Probabilities come from the logistic curve."""
    if response == "decision_function":
        return margins
    is_vote = response == "predict"
    if multilabel:
        return in_turn(margins, Link("is_positive" if is_vote else "sigmoid"))
    if n_classes == 2:
        return in_turn(margins, both_classes(0), Link("argmax" if is_vote else "sigmoid"))
    return in_turn(margins, Link("argmax" if is_vote else "softmax"))


def _positive_score(model: BaseEstimator, response: str) -> Predictor:
    scores = reduce_classifier(model, response, False)
    if response == "decision_function":
        return scores
    return in_turn(scores, weighted_sums(model.classes_ == 1))


def _margins(model: BaseEstimator) -> Predictor:
    if hasattr(model, "export"):
        return in_turn(model.export(), Scaler(model.thresholds_, np.ones(len(model.thresholds_))))
    if isinstance(model, GradientBoostingClassifier):
        return _with_intercept(trees.gradient_boosting(model), model)
    if isinstance(model, HistGradientBoostingClassifier):
        return _with_intercept(trees.histogram_boosting(model), model)
    if isinstance(model, AdaBoostClassifier) and hasattr(model.estimators_[0], "tree_"):
        return trees.adaboost(model)
    if type(getattr(model, "booster_", None)).__module__.startswith("lightgbm"):
        return trees.read_lightgbm(model.booster_.model_to_string())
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
    return in_turn(sums, Scaler(-intercept, np.ones(len(intercept))))
