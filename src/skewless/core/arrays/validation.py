"""Checking an estimator's features and weights, through scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skewless.core.arrays.checks import canonical
from skewless.core.errors import InputError, as_input_error
from skewless.core.types import Array, Matrix, TableLike


def check_features(estimator: BaseEstimator, X: TableLike, *, reset: bool = True) -> Matrix:
    """Return X as finite numbers, recording or checking its columns on `estimator`."""
    try:
        with as_input_error():
            X = validate_data(
                estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64, order="C"
            )
    except (InputError, TypeError):
        _refuse_raw_columns(X)
        raise
    return canonical(X)


def _refuse_raw_columns(X: TableLike) -> None:
    """Name a frame's first column that holds anything but numbers."""
    frame = X.to_pandas() if hasattr(X, "to_pandas") else X
    if not isinstance(frame, pd.DataFrame):
        return
    for name, column in frame.infer_objects().items():
        if column.dtype.kind not in "biuf":
            content = "dates" if column.dtype.kind == "M" else "text or categories"
        elif column.isna().any():
            content = "missing values (NaN)"
        else:
            continue
        raise InputError(
            f"The column {name!r} of X holds {content}, but an estimator takes only numbers; "
            "use sk.train or sk.compare on the Dataset, which encode such columns, or encode or "
            "drop it first."
        ) from None


def record_columns(estimator: BaseEstimator, X: TableLike) -> None:
    """Set `n_features_in_` and `feature_names_in_`, for X whose values are checked elsewhere."""
    is_text = {isinstance(name, str) for name in getattr(X, "columns", ())}
    if len(is_text) > 1:
        raise InputError("X mixes text and other column names; use X.columns.astype(str).")
    with as_input_error():
        validate_data(estimator, X, skip_check_array=True)


def check_weights(sample_weight: TableLike, n_rows: int) -> Array:
    """Return one weight per row; None means equal weights."""
    if sample_weight is None:
        return np.ones(n_rows)
    with as_input_error():
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if (weights < 0).any() or not weights.any():
        raise InputError("sample_weight must have no negative weight, and not be all zero.")
    return weights
