"""Word forms: the subwords and the word pairs of a text, which add to its words.

They catch typos, endings, punctuation and phrases. They also make a row about fifteen times as
long, so only the models that gain from them get them.
"""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar

from skewless.columns.text import NO_TERMS, TextEncoder
from skewless.core.types import Matrix
from skewless.table.raw import as_text
from skewless.table.table import Table

#: A column of more characters than this has only its words encoded.
MOST_CHARACTERS = 20_000_000
#: A longer word, such as a link, is seldom met again, and its runs would fill memory.
_LONGEST_CACHED = 20
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True)
class WordFormEncoder(TextEncoder):
    """TF-IDF of terms that are made from words."""

    def reads(self, kind: str) -> bool:
        return kind == "text"

    @abstractmethod
    def parts(self, words: TextEncoder) -> Iterator[tuple[int, int]]:
        """Yield the positions of a word and of a term, wherever the word can give that term."""


@dataclass(frozen=True)
class SubwordEncoder(WordFormEncoder):
    """Runs of two to four characters within a word, which has a space at either end."""

    kind: ClassVar = "subwords"
    longest: int = 4

    def split(self, text: str) -> list[str]:
        terms = []
        for word in text.lower().split():
            runs = _cached_runs if len(word) <= _LONGEST_CACHED else _runs
            terms += runs(word, self.shortest, self.longest)
        return terms

    def parts(self, words: TextEncoder) -> Iterator[tuple[int, int]]:
        for word, position in words.positions.items():
            runs = self.split(word) if word != NO_TERMS else []
            yield from ((position, self.positions[run]) for run in runs if run in self.positions)


@dataclass(frozen=True)
class WordPairEncoder(WordFormEncoder):
    """Pairs of adjacent words or punctuation marks. A row has the length `row_length`."""

    kind: ClassVar = "word_pairs"
    row_length: float = 0.6

    def split(self, text: str) -> list[str]:
        return [" ".join(pair) for pair in pairwise(_WORD_OR_MARK.findall(text.lower()))]

    def parts(self, words: TextEncoder) -> Iterator[tuple[int, int]]:
        for pair, position in self.positions.items():
            known = [word for word in pair.split() if word in words.positions]
            yield from ((words.positions[word], position) for word in known)

    def weighted(self, texts: Collection[str]) -> Matrix:
        return super().weighted(texts) * self.row_length


def fit_word_forms(table: Table, column: str) -> list[TextEncoder]:
    """Return the encoders of a text column's word forms; none if it has too much text."""
    if as_text(table.column(column)).str.len().sum() > MOST_CHARACTERS:
        return []
    encoders = [kind.fit(table, [column]).alone() for kind in (SubwordEncoder, WordPairEncoder)]
    return [encoder for encoder in encoders if encoder.terms]


def _runs(word: str, shortest: int, longest: int) -> list[str]:
    padded = f" {word} "
    return [
        padded[start : start + length]
        for length in range(shortest, longest + 1)
        for start in range(len(padded) - length + 1)
    ]


_cached_runs = lru_cache(maxsize=2**14)(_runs)
