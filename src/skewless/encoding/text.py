"""Columns of text, as words or as runs of characters."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from skewless.core.types import Array, Matrix
from skewless.encoding.base import ColumnEncoder
from skewless.io.columns import Columns
from skewless.io.sheet import as_text

MOST_TERMS = 50_000


#: Saved models depend on these, so a change needs a new kind of encoder.
_TOKENS = {
    "text": {"analyzer": "word", "lowercase": True, "token_pattern": r"(?u)\b\w\w+\b"},
    "ngrams": {"analyzer": "char", "lowercase": False, "ngram_range": (1, 4)},
}


@dataclass(frozen=True)
class TextEncoder(ColumnEncoder):
    """TF-IDF of words, with logarithmic counts and rows of unit length."""

    kind: ClassVar = "text"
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

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {term}" for term in self.terms]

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
