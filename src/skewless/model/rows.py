"""New rows in the forms that programs pass them: a dict, a list of dicts, or a bare array."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from skewless.core.errors import InputError, as_input_error
from skewless.core.words import listed
from skewless.data.schema import TableSchema
from skewless.io.loading import paths_of


def is_one_row(source: Any, schema: TableSchema) -> bool:
    """Whether `source` is a dict of single values. A vector column's value is itself a list."""
    if not isinstance(source, Mapping):
        return False
    depths = (
        np.ndim(value) - (name in schema.vectors or name in schema.lists)
        for name, value in source.items()
    )
    return any(depth <= 0 for depth in depths)


def as_table(source: Any, schema: TableSchema) -> Any:
    """Return a frame for rows that are not yet a table."""
    with as_input_error():
        if isinstance(source, pd.Series):
            return pd.DataFrame([source.to_dict()])
        if isinstance(source, Mapping):
            return pd.DataFrame([source] if is_one_row(source, schema) else dict(source))
        if not isinstance(source, list | tuple | np.ndarray):
            return source
        if len(source) == 0:
            raise InputError("There are no rows to predict.")
        if isinstance(source[0], Mapping):
            return pd.DataFrame(list(source))
        is_one_bare_row = len(source) == len(schema.kinds) and not all(map(paths_of, source))
        if paths_of(source) and not is_one_bare_row:
            return source
        return _named(np.array(source, getattr(source, "dtype", object), ndmin=2), schema)


def _named(values: Any, schema: TableSchema) -> Any:
    """Name an array's columns: as the training X, or as just the columns that the model needs."""
    if values.ndim == 2 and values.shape[1] == len(schema.feature_names):
        names = schema.feature_names
    elif values.ndim == 2 and values.shape[1] == len(schema.kinds):
        names = list(schema.kinds)
    else:
        raise InputError(
            f"An array needs the model's {len(schema.kinds)} columns in order "
            f"({listed(schema.kinds)}), but this one has shape {values.shape}."
        )
    if schema.levels and names is schema.feature_names:  # its categories are positions
        return values
    return pd.DataFrame(values, columns=names).infer_objects()
