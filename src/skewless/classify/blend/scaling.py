"""Scaling the features before rows are compared."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from skewless.core.checks import column_ranges
from skewless.core.types import Matrix
from skewless.predictors.linear import Scaler


def fit_scaler(X: Matrix, *, unit_length: bool, weighted: bool = False) -> Scaler:
    """Centre the measurements and divide them by their range.

    Columns that are mostly zero are counts or flags instead: they stay sparse, and are at most 1.
    `weighted` standardises the measurements, and weighs the others by inverse document frequency.
    """
    n_rows = X.shape[0]
    low, high = column_ranges(X)
    filled = np.asarray((X != 0).sum(axis=0)).ravel()
    moments = StandardScaler(with_mean=False).fit(X)
    size = moments.scale_ if weighted else np.where(high > low, high - low, 1)
    idf = 1 + np.log((1 + n_rows) / (1 + filled)) if weighted else 1
    is_measurement = filled > n_rows / 2
    scale = np.where(is_measurement, 1 / size, idf / np.maximum(1, np.maximum(high, -low)))
    return Scaler(np.where(is_measurement, moments.mean_, 0), scale, unit_length)
