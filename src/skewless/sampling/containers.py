"""Putting new rows into the kind of container that a sampler was given."""

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core.checks import canonical, take_rows
from skewless.core.types import Array, Matrix, Table
from skewless.sampling.feature_space import FeatureSpace


def features_like(X: Table, space: FeatureSpace, sources: Array, new: Matrix) -> Table:
    """Return the `sources` rows of X, of which the last few take the values in `new`."""
    kept = sources[: len(sources) - new.shape[0]]
    if sparse.issparse(X):
        given = canonical(X.astype(_real(X.dtype)))
        new = new.copy()
        coded = space.nominal[given.indices]
        is_code = space.nominal[new.indices]
        original_values = np.zeros(coded.sum() + 1)
        original_values[space.values.data[coded].astype(int)] = given.data[coded]
        new.data[is_code] = original_values[new.data[is_code].astype(int)]
        return type(X)(sparse.vstack([given[kept], new], dtype=given.dtype))
    if not hasattr(X, "columns"):
        given = np.asarray(X, dtype=object if space.nominal.any() else None)
        resampled = given[sources].astype(
            given.dtype if space.nominal.any() else _real(given.dtype)
        )
        resampled[len(kept) :] = new
        for at in np.flatnonzero(space.nominal).tolist():
            resampled[len(kept) :, at] = given[_rows_holding(space.values[:, at], new[:, at]), at]
        if isinstance(X, list | tuple):
            return type(X)(resampled.tolist())
        return resampled.astype(_real(np.asarray(X).dtype), copy=False)

    frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
    columns = []
    for at, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:, at]
        if space.nominal[at]:
            column = column.iloc[np.append(kept, _rows_holding(space.values[:, at], new[:, at]))]
        elif dtype.kind in "Mm":
            column = column.iloc[sources]
        else:
            added = pd.Series(new[:, at].round() if dtype.kind in "iub" else new[:, at])
            column = pd.concat([column.iloc[kept], added.astype(dtype)])
        columns.append(column.reset_index(drop=True))
    return _frame_like(X, pd.concat(columns, axis=1), sources)


def labels_like(y: Table, sources: Array, labels: Array) -> Table:
    """Return a label matrix in the container and the types of `y`."""
    if sparse.issparse(y):
        return type(y)(labels.astype(y.dtype))
    if hasattr(y, "columns"):
        dtypes = (y if isinstance(y, pd.DataFrame) else y.to_pandas()).dtypes
        return _frame_like(y, pd.DataFrame(labels).astype(dict(enumerate(dtypes))), sources)
    resampled = labels.astype(np.asarray(y).dtype)
    return type(y)(resampled.tolist()) if isinstance(y, list | tuple) else resampled


def classes_like(y: Table, sources: Array, codes: Array, wanted: Array) -> Table:
    """Return the classes whose `codes` are `wanted`, in the container of `y`."""
    rows = np.where(wanted == codes[sources], sources, _rows_holding(codes, wanted))
    resampled = take_rows(y, rows)
    return (
        resampled.set_axis(y.index[sources])
        if isinstance(y, pd.Series | pd.DataFrame)
        else resampled
    )


def _frame_like(table: Table, frame: pd.DataFrame, sources: Array) -> Table:
    frame = frame.set_axis(table.columns, axis=1)
    if isinstance(table, pd.DataFrame):
        return frame.set_axis(table.index[sources])
    return type(table)(frame).cast(dict(table.schema))


def _rows_holding(column: Array, wanted: Array) -> Array:
    """Return a row that holds each wanted value."""
    values, firsts = np.unique(column, return_index=True)
    return firsts[np.searchsorted(values, wanted)]


def _real(dtype: np.dtype) -> np.dtype:
    return np.dtype(float) if dtype.kind in "iub" else dtype
