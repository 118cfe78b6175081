"""Reducing the fitted steps of a scikit-learn pipeline to predictors."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

from skewless.core.errors import InputError
from skewless.predictors.base import Predictor
from skewless.predictors.linear import Linear, Scaler, weighted_sums


def reduce_transformer(step: BaseEstimator | str | None) -> Predictor | None:
    """Return what a step does to rows without gaps; None if nothing, as for a sampler."""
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
        of_zero, of_one = np.asarray(step.transform(np.outer([0, 1], np.ones(step.n_features_in_))))
        scale = of_one - of_zero
        return Scaler(np.divide(-of_zero, scale, np.zeros_like(scale), where=scale != 0), scale)
    raise InputError(
        f"its step {type(step).__name__} is not a scaler, an imputer, a selector or PCA, which "
        "are the steps that a model file can hold"
    )
