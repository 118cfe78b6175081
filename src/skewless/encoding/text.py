"""Columns of text, as words or as runs of characters."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from skewless.core.types import Array, Matrix
from skewless.encoding.base import ColumnEncoder
from skewless.io.columns import Columns
from skewless.io.sheet import as_text

MOST_TERMS = 50_000
#: The one term of a text that has no known term. No tokenizer gives it. As zeros, such a text would
#: be nearer to every text than texts are to each other, and so be every row's neighbour.
NO_TERMS = "(no known words)"


@dataclass(frozen=True)
class TextEncoder(ColumnEncoder):
    """TF-IDF of words, with logarithmic counts and rows of unit length.

    Attributes
    ----------
    shortest, longest : int
        The characters in a term. A word has no `longest`, which is then 0.
    """

    kind: ClassVar = "text"
    terms: list[str]
    idf: Array
    lowercase: bool = True
    shortest: int = 2
    longest: int = 0

    @classmethod
    def fit(cls, table: Columns, columns: list[str]) -> Self:
        empty = cls(columns, [], np.empty(0))
        vectorizer = TfidfVectorizer(min_df=2, max_features=MOST_TERMS, **empty._tokenizer())
        try:
            X = vectorizer.fit_transform(as_text(table.column(columns[0])))
        except ValueError:  # no term occurs in two rows
            return empty
        terms = vectorizer.get_feature_names_out().tolist()
        idf = vectorizer.idf_
        if X.getnnz(axis=1).all():
            return cls(columns, terms, idf)
        return cls(columns, [*terms, NO_TERMS], np.append(idf, idf.max()))

    def alone(self) -> Self:
        """Leave a text with no known term as zeros, which searches know as a featureless row."""
        if NO_TERMS not in self.positions:
            return self
        return replace(self, terms=self.terms[:-1], idf=self.idf[:-1])

    def _tokenizer(self) -> dict[str, Any]:
        if self.longest:
            lengths = (self.shortest, self.longest)
            return {"analyzer": "char", "lowercase": self.lowercase, "ngram_range": lengths}
        return {"lowercase": self.lowercase, "token_pattern": rf"(?u)\b\w{{{self.shortest},}}\b"}

    @cached_property
    def positions(self) -> dict[str, int]:
        """The feature of each term."""
        return {term: position for position, term in enumerate(self.terms)}

    @cached_property
    def split(self) -> Callable[[str], list[str]]:
        """A function that gives the terms of one text, known or not."""
        return CountVectorizer(**self._tokenizer()).build_analyzer()

    @cached_property
    def _counter(self) -> CountVectorizer:
        """Indexing the terms takes far longer than counting them in a few rows."""
        counter = CountVectorizer(vocabulary=self.positions, dtype=np.float64, **self._tokenizer())
        return counter.fit([""])

    def is_consistent(self) -> bool:
        are_short = 1 <= self.shortest <= (self.longest or 20) <= 20
        return are_short and len(set(self.terms)) == len(self.terms) and super().is_consistent()

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {term}" for term in self.terms]

    def transform(self, table: Columns) -> Matrix:
        return self.weighted(as_text(table.column(self.columns[0])))

    def weighted(self, texts: Collection[str]) -> Matrix:
        """Return the features of trimmed texts."""
        if not self.terms:
            return sparse.csr_matrix((len(texts), 0))
        X = self._counter.transform(texts)
        if NO_TERMS in self.positions:
            rows = np.flatnonzero(X.getnnz(axis=1) == 0)
            places = (rows, np.full(len(rows), self.positions[NO_TERMS]))
            X += sparse.csr_matrix((np.ones(len(rows)), places), shape=X.shape)
        X.data = (1 + np.log(X.data)) * self.idf[X.indices]
        return normalize(X)


@dataclass(frozen=True)
class NgramEncoder(TextEncoder):
    """TF-IDF of runs of one to four characters, for strings without spaces."""

    kind: ClassVar = "ngrams"
    lowercase: bool = False
    shortest: int = 1
    longest: int = 4
