"""Features that may have nominal columns and missing values."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from skewless.core.arrays.checks import canonical
from skewless.core.errors import InputError, as_input_error
from skewless.core.types import Array, Matrix, TableLike


def check_mixed(X: TableLike, categorical_features: TableLike = None) -> tuple[Matrix, Array]:
    """Return X as numbers with NaN for missing values, and which columns are nominal.

    Nominal columns are those in `categorical_features` (names, positions or a mask) and a
    frame's columns of text or categories. Their values become whole numbers.
    """
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not sparse.issparse(X) and (categorical_features is not None or hasattr(X, "dtypes")):
        X = pd.DataFrame(X)
        nominal = column_mask(categorical_features, X.columns.tolist(), "categorical_features")
        X = X.infer_objects() if (X.dtypes == np.dtype(object)).any() else X
        kinds = [dtype.kind for dtype in X.dtypes.tolist()]
        nominal |= np.array([kind in "OSU" for kind in kinds], bool)
        for at in np.flatnonzero(nominal):
            X.isetitem(at, _codes(X.iloc[:, at]))
        for at in np.flatnonzero(np.array([kind in "Mm" for kind in kinds], bool) & ~nominal):
            X.isetitem(at, (X.iloc[:, at] - X.iloc[:, at].min()).dt.total_seconds())
        return _numbers(X.to_numpy(np.float64, na_value=np.nan)), nominal

    X = _numbers(X)
    nominal = column_mask(categorical_features, list(range(X.shape[1])), "categorical_features")
    if nominal.any():
        X = X.copy()
        entries = nominal[X.indices]
        X.data[entries] = 1 + pd.factorize(X.data[entries], use_na_sentinel=False)[0]
    return X, nominal


def _numbers(X: TableLike) -> Matrix:
    with as_input_error():
        X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan")
    return canonical(X)


def _codes(column: pd.Series) -> Array:
    try:
        return pd.factorize(column, use_na_sentinel=False)[0]
    except TypeError:
        raise InputError(
            f"The column {column.name!r} holds lists or dicts, but a feature needs single values."
        ) from None


def column_mask(chosen: TableLike, names: list[object], argument: str) -> Array:
    """Mark the columns that an argument gives by name, by position or as a mask."""
    mask = np.zeros(len(names), bool)
    chosen = [chosen] if np.isscalar(chosen) else chosen
    if chosen is None or len(chosen) == 0:
        return mask
    try:
        by_name = np.asarray(chosen).dtype.kind not in "biu"
        positions = [names.index(name) for name in chosen] if by_name else np.asarray(chosen)
        mask[positions] = True
    except (IndexError, ValueError):
        raise InputError(
            f"{argument} must be names, positions or a mask of X's columns: {chosen!r}."
        ) from None
    return mask


def fill_missing(X: Matrix, rows: Array | slice = slice(None)) -> Matrix:
    """Fill missing values with their column's median over `rows`.

    A column with one distinct value gets another value instead, so that missing stays informative.
    """
    is_sparse = sparse.issparse(X)
    missing = np.isnan(X.data if is_sparse else X)
    if not missing.any():
        return X
    columns = np.unique(X.indices[missing]) if is_sparse else np.flatnonzero(missing.any(axis=0))
    by_column = X.tocsc() if is_sparse else X
    fills = np.zeros(X.shape[1])
    for column in columns:
        values = (by_column[:, column].toarray() if is_sparse else X[:, column])[rows]
        known = values[~np.isnan(values)]
        if len(known):
            fills[column] = np.median(known) if np.ptp(known) else known[0] == 0
    if not is_sparse:
        return np.where(missing, fills, X)
    values = np.where(missing, fills[X.indices], X.data)
    return canonical(sparse.csr_matrix((values, X.indices, X.indptr), shape=X.shape))
