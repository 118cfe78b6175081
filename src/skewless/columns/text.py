"""Columns of text, as words or as runs of characters."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from skewless.columns.base import ColumnEncoder
from skewless.core.types import Array, Matrix
from skewless.table.raw import as_text
from skewless.table.table import Table

MOST_TERMS = 50_000
#: The one term of a text that has no known term. No tokenizer gives it. As zeros, such a text would
#: be nearer to every text than texts are to each other, and so be every row's neighbour.
NO_TERMS = "(no known words)"
_SPACES = re.compile(r"\s\s+")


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
    def fit(cls, table: Table, columns: list[str]) -> Self:
        from sklearn.feature_extraction.text import TfidfVectorizer

        empty = cls(columns, [], np.empty(0))
        vectorizer = TfidfVectorizer(min_df=2, max_features=MOST_TERMS, analyzer=empty.split)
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

    @cached_property
    def positions(self) -> dict[str, int]:
        """The feature of each term."""
        return {term: position for position, term in enumerate(self.terms)}

    @cached_property
    def _word(self) -> re.Pattern[str]:
        return re.compile(rf"\b\w{{{self.shortest},}}\b")

    def split(self, text: str) -> list[str]:
        """Return the terms of one text, known or not."""
        text = text.lower() if self.lowercase else text
        if not self.longest:
            return self._word.findall(text)
        text = _SPACES.sub(" ", text)
        return [
            text[start : start + length]
            for length in range(self.shortest, self.longest + 1)
            for start in range(len(text) - length + 1)
        ]

    def is_consistent(self) -> bool:
        are_short = 1 <= self.shortest <= (self.longest or 20) <= 20
        return are_short and len(set(self.terms)) == len(self.terms) and super().is_consistent()

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {term}" for term in self.terms]

    def transform(self, table: Table) -> Matrix:
        return self.weighted(as_text(table.column(self.columns[0])))

    def weighted(self, texts: Collection[str]) -> Matrix:
        """Return the features of trimmed texts."""
        if not self.terms:
            return sparse.csr_matrix((len(texts), 0))
        features: list[int] = []
        counts: list[int] = []
        starts = [0]
        for text in texts:
            term_counts = self._count_terms(text)
            features.extend(term_counts)
            counts.extend(term_counts.values())
            starts.append(len(features))
        columns = np.array(features, np.int32)
        values = (1 + np.log(counts)) * self.idf[columns]
        X = sparse.csr_matrix((values, columns, starts), shape=(len(texts), len(self.terms)))
        X.sort_indices()
        rows = np.arange(len(texts)).repeat(np.diff(X.indptr))
        X.data /= np.sqrt(np.bincount(rows, X.data**2))[rows]
        return X

    def _count_terms(self, text: str) -> dict[int, int]:
        """Count how often a text has each feature's term."""
        counts: dict[Any, int] = Counter(map(self.positions.get, self.split(text)))
        counts.pop(None, None)
        if not counts and NO_TERMS in self.positions:
            return {self.positions[NO_TERMS]: 1}
        return counts


@dataclass(frozen=True)
class NgramEncoder(TextEncoder):
    """TF-IDF of runs of one to four characters, for strings without spaces."""

    kind: ClassVar = "ngrams"
    lowercase: bool = False
    shortest: int = 1
    longest: int = 4
