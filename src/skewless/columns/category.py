"""Columns of categories."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.base import ColumnEncoder
from skewless.core.arrays.targets import case_key, text_key
from skewless.core.types import Array, Matrix
from skewless.table.cells import cell_text
from skewless.table.table import Table

MOST_CATEGORIES = 1000
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


@dataclass(frozen=True)
class CategoryEncoder(ColumnEncoder):
    """One column per category, blank included. An unseen or very rare category is all zeros.

    With `normalise`, all Unicode forms of a value are one category. Models of the first release
    lack that field, and ignore only letter case and spacing.
    """

    kind: ClassVar = "category"
    categories: list[str]
    normalise: bool = False

    @classmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        from sklearn.preprocessing import OneHotEncoder

        keys = category_keys(table.column(columns[0]))
        encoder = OneHotEncoder(max_categories=MOST_CATEGORIES + 1).fit(keys[:, None])
        rare = encoder.infrequent_categories_[0]
        kept = set(encoder.categories_[0]).difference(() if rare is None else rare)
        return cls(columns, sorted(kept), normalise=True)

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}={category}" for category in self.categories]

    @cached_property
    def positions(self) -> dict[str, int]:
        """The feature of each category."""
        return {category: position for position, category in enumerate(self.categories)}

    def distinct_keys(self, column: pd.Series) -> tuple[Array, Array]:
        """Number a column's distinct values, and spell each of them as a category."""
        return _distinct_keys(column, self.normalise)

    def transform(self, table: Table) -> Matrix:
        codes, keys = self.distinct_keys(table.column(self.columns[0]))
        codes = np.array([self.positions.get(key, -1) for key in keys], np.int64)[codes]
        rows = np.flatnonzero(codes >= 0)
        shape = (len(codes), len(self.categories))
        return sparse.csr_matrix((np.ones(len(rows)), (rows, codes[rows])), shape=shape)


def category_key(text: str, normalise: bool) -> str:
    """Spell a category so that "Red" and "red ", or "1" and "1.0", are the same."""
    text = text.strip()
    if whole := _WHOLE_NUMBER.fullmatch(text):
        text = whole[1]
    return text_key(text) if normalise else case_key(text)


def _distinct_keys(column: pd.Series, normalise: bool) -> tuple[Array, Array]:
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    keys = [category_key(cell_text(cell), normalise) for cell in cells]
    return codes, np.array(keys, dtype=object)


def category_keys(column: pd.Series, normalise: bool = True) -> Array:
    """Return the `category_key` of every cell."""
    codes, keys = _distinct_keys(column, normalise)
    return keys[codes]


def category_codes(column: pd.Series) -> Array:
    """Number a column's categories from 0."""
    return pd.factorize(category_keys(column))[0]
