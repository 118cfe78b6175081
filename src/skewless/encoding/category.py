"""Columns of categories."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from skewless.core.tags import case_key, text_key
from skewless.core.types import Array, Matrix
from skewless.encoding.base import ColumnEncoder
from skewless.io.columns import Columns
from skewless.io.sheet import as_text

MOST_CATEGORIES = 1000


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
    def fit(cls, table: Columns, columns: list[str]) -> Self:
        keys = category_keys(table.column(columns[0]))
        encoder = OneHotEncoder(max_categories=MOST_CATEGORIES + 1).fit(keys[:, None])
        rare = encoder.infrequent_categories_[0]
        kept = set(encoder.categories_[0]).difference(() if rare is None else rare)
        return cls(columns, sorted(kept), normalise=True)

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}={category}" for category in self.categories]

    def transform(self, table: Columns) -> Matrix:
        keys = category_keys(table.column(self.columns[0]), self.normalise)
        codes = pd.Index(self.categories).get_indexer(keys)
        rows = np.flatnonzero(codes >= 0)
        shape = (len(codes), len(self.categories))
        return sparse.csr_matrix((np.ones(len(rows)), (rows, codes[rows])), shape=shape)


def category_keys(column: pd.Series, normalise: bool = True) -> Array:
    """Spell categories so that "Red" and "red ", or 1 and "1.0", are the same."""
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    text = as_text(pd.Series(cells)).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    key = text_key if normalise else case_key
    return np.array([key(cell) for cell in text], dtype=object)[codes]


def category_codes(column: pd.Series) -> Array:
    """Number a column's categories from 0."""
    return pd.factorize(category_keys(column))[0]
