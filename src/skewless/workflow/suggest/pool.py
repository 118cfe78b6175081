"""Which rows of a pool are still open to choice."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.io.loading import Source, paths_of
from skewless.io.sheet import Sheet, as_text
from skewless.model.rows import as_table
from skewless.model.schema import Schema, Spelling


def unlabelled_rows(
    schema: Schema, pool: Source | Dataset, sheet: Sheet
) -> tuple[Array, list[str]]:
    """Mark the rows whose labels are unknown, or all of them if the pool has no such gaps."""
    unknown = np.ones(len(sheet.table), bool)
    with suppress(InputError):  # a pool usually has no labels at all
        Y = schema.labels(pool, sheet)[0]
        gaps = Y.isna().any(axis=1).to_numpy()
        if gaps.any() and not gaps.all():
            return gaps, [f"Left out: {counted(int((~gaps).sum()), 'row')} with labels already."]
        if (Y == 1).any(axis=None):
            return unknown, ["The pool has labels of its own, which are ignored and replaced."]
    return unknown, []


def skipped_rows(schema: Schema, table: Columns, skip: Source, spelling: Spelling) -> Array:
    """Mark the rows of `table` that equal one in `skip`, in all the columns that the model uses."""
    sources: Sequence[Source] = paths_of(skip) or [skip]
    keys = []
    for source in sources:
        sheet = schema.load(as_table(source, schema), spelling)
        keys.append(_row_keys(schema, schema.features(sheet, spelling)))
    return np.isin(_row_keys(schema, table), np.concatenate(keys))


def _row_keys(schema: Schema, table: Columns) -> Array:
    """Hash each row, alike for sparse and dense tables."""
    numbers = [name for name, kind in schema.kinds.items() if kind == "number"]
    others = [name for name, kind in schema.kinds.items() if kind != "number"]
    parts = [as_text(table.column(name)).to_numpy() for name in others]
    values = table.numbers(numbers).copy()
    np.nan_to_num(values.data if table.is_sparse else values, copy=False, nan=np.pi)
    fractions, exponents = np.frexp(values @ np.random.default_rng(0).normal(size=len(numbers)))
    parts += [fractions.round(11), exponents]  # the last digits depend on the order of summing
    frame = pd.DataFrame(dict(enumerate(parts)))
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()
