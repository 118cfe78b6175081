"""One encoder per kind of column.

scikit-learn's encoders do the fitting, but only the plain names and arrays that they learnt are
kept, so that a saved model holds no Python object and outlives any library version.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, normalize

from skewless.core.checks import column_ranges
from skewless.core.types import Array, Matrix
from skewless.io.columns import Columns
from skewless.io.names import name_key
from skewless.io.sheet import as_text

MOST_CATEGORIES = 1000
MOST_TERMS = 50_000

#: Saved models depend on these, so a change needs a new kind of encoder.
_TOKENS = {
    "text": {"analyzer": "word", "lowercase": True, "token_pattern": r"(?u)\b\w\w+\b"},
    "ngrams": {"analyzer": "char", "lowercase": False, "ngram_range": (1, 4)},
}


@dataclass(frozen=True)
class NumberEncoder:
    """Fills gaps with the mean, and scales to [0, 1]. Sparse columns are not shifted."""

    kind: ClassVar = "number"
    columns: list[str]
    fill: Array
    low: Array
    span: Array

    @classmethod
    def fit(cls, table: Columns, columns: list[str]) -> Self:
        imputer = SimpleImputer(keep_empty_features=True)
        low, high = column_ranges(imputer.fit_transform(cls.values(table, columns)))
        span = np.where(high > low, high - low, 1)
        unshifted = table.is_sparse and cls.kind == "number"
        return cls(columns, imputer.statistics_, np.zeros_like(low) if unshifted else low, span)

    @staticmethod
    def values(table: Columns, columns: list[str]) -> Matrix:
        """Return the features before they are filled and scaled."""
        return table.numbers(columns)

    def sources(self) -> list[str]:
        return self.columns

    def transform(self, table: Columns) -> Matrix:
        X = self.values(table, self.columns)
        if sparse.issparse(X) and not self.low.any():
            values = np.where(np.isnan(X.data), self.fill[X.indices], X.data) / self.span[X.indices]
            return sparse.csr_matrix((values, X.indices, X.indptr), shape=X.shape)
        X = X.toarray() if sparse.issparse(X) else X
        return (np.where(np.isnan(X), self.fill, X) - self.low) / self.span


class DateEncoder(NumberEncoder):
    """Expands a date into elapsed time, day of the month, hour, month and weekday."""

    kind: ClassVar = "date"

    @staticmethod
    def values(table: Columns, columns: list[str]) -> Matrix:
        dates = table.column(columns[0]).dt
        month, weekday = (
            part.to_numpy(float)[:, None] for part in (dates.month, dates.day_of_week)
        )
        parts = [elapsed_days(table.column(columns[0])), dates.day, dates.hour]
        return np.column_stack([*parts, month == np.arange(1, 13), weekday == np.arange(7)])

    def sources(self) -> list[str]:
        return self.columns * (3 + 12 + 7)


def elapsed_days(dates: pd.Series) -> Array:
    """Return days since 1970, with NaN in the gaps."""
    return (dates.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


@dataclass(frozen=True)
class CategoryEncoder:
    """One column per category, blank included. An unseen or very rare category is all zeros."""

    kind: ClassVar = "category"
    columns: list[str]
    categories: list[str]

    @classmethod
    def fit(cls, table: Columns, columns: list[str]) -> Self:
        keys = category_keys(table.column(columns[0]))
        encoder = OneHotEncoder(max_categories=MOST_CATEGORIES + 1).fit(keys[:, None])
        rare = encoder.infrequent_categories_[0]
        return cls(columns, sorted(set(encoder.categories_[0]) - set(() if rare is None else rare)))

    def sources(self) -> list[str]:
        return self.columns * len(self.categories)

    def transform(self, table: Columns) -> Matrix:
        codes = pd.Index(self.categories).get_indexer(category_keys(table.column(self.columns[0])))
        rows, shape = np.flatnonzero(codes >= 0), (len(codes), len(self.categories))
        return sparse.csr_matrix((np.ones(len(rows)), (rows, codes[rows])), shape=shape)


def category_keys(column: pd.Series) -> Array:
    """Spell categories so that "Red" and "red ", or 1 and "1.0", are the same."""
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    text = as_text(pd.Series(cells)).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return np.array([name_key(cell) for cell in text], dtype=object)[codes]


def category_codes(column: pd.Series) -> Array:
    """Number a column's categories from 0."""
    return pd.factorize(category_keys(column))[0]


@dataclass(frozen=True)
class TextEncoder:
    """TF-IDF of words, with logarithmic counts and rows of unit length."""

    kind: ClassVar = "text"
    columns: list[str]
    terms: list[str]
    idf: Array

    @classmethod
    def fit(cls, table: Columns, columns: list[str]) -> Self:
        vectorizer = TfidfVectorizer(min_df=2, max_features=MOST_TERMS, **_TOKENS[cls.kind])
        try:
            vectorizer.fit(as_text(table.column(columns[0])))
        except ValueError:  # no term occurs in two rows
            return cls(columns, [], np.empty(0))
        return cls(columns, vectorizer.get_feature_names_out().tolist(), vectorizer.idf_)

    def sources(self) -> list[str]:
        return self.columns * len(self.terms)

    def transform(self, table: Columns) -> Matrix:
        if not self.terms:
            return sparse.csr_matrix((len(table), 0))
        counter = CountVectorizer(vocabulary=self.terms, dtype=np.float64, **_TOKENS[self.kind])
        X = counter.transform(as_text(table.column(self.columns[0])))
        X.data = (1 + np.log(X.data)) * self.idf[X.indices]
        return normalize(X)


class NgramEncoder(TextEncoder):
    """TF-IDF of runs of one to four characters, for strings without spaces."""

    kind: ClassVar = "ngrams"


Encoder = NumberEncoder | CategoryEncoder | TextEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "number": NumberEncoder,
    "date": DateEncoder,
    "category": CategoryEncoder,
    "text": TextEncoder,
    "ngrams": NgramEncoder,
}
