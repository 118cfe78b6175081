"""Keywords: words that the user gave, such as the names of labels, to look for in a text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from skewless.columns.base import ColumnEncoder, FeatureGroup, Reason
from skewless.core.types import Array, Matrix
from skewless.table.cells import cell_text
from skewless.table.table import Table

_WORD = re.compile(r"[^\W_]+")
_APOSTROPHES = re.compile("['’]")
_ENDING = re.compile(r"(ing|ies|ed|es|s|e|y)$")
#: A shorter stem would match unrelated words, as "pin" would "pink".
_SHORTEST_STEM = 4
#: A longer stem is cut to this many letters, or to half of the word if that is more.
_USUAL_STEM = 5


def split_words(text: str) -> list[str]:
    """Return the words of a text, in lower case and without apostrophes."""
    return _WORD.findall(_APOSTROPHES.sub("", text.lower()))


def word_pattern(word: str) -> str:
    """Return what matches the forms of a word: a stem and a star, or a short word itself.

    >>> [word_pattern(word) for word in ("closing", "admiration", "international", "fees", "pin")]
    ['clos*', 'admir*', 'interna*', 'fee', 'pin']
    """
    stem = _ENDING.sub("", word)
    if len(stem) >= _SHORTEST_STEM:
        return stem[: max(_USUAL_STEM, (len(word) + 1) // 2)] + "*"
    if len(word) >= _SHORTEST_STEM and word.endswith("s"):
        return word_pattern(word[:-1])
    return word if len(word) < _SHORTEST_STEM else word + "*"


@dataclass(frozen=True)
class KeywordEncoder(ColumnEncoder):
    """1 if a text has a keyword, and 0 if not. Nothing is learnt from the rows.

    Attributes
    ----------
    patterns : list of str
        "clos*" matches any word that starts so. "fee" matches that word, and its plural in s.
    words : list of str
        The word that each pattern was made from.
    """

    kind: ClassVar = "keywords"
    counts_terms: ClassVar = True
    patterns: list[str]
    words: list[str]

    @classmethod
    def fit(cls, table: Table, columns: list[str], words: list[str] | None = None) -> Self:
        """Look for some words. Those that have the same pattern share a feature."""
        by_pattern = {word_pattern(word): word for word in reversed(words or [])}
        patterns = sorted(by_pattern)
        return cls(columns, patterns, [by_pattern[pattern] for pattern in patterns])

    @cached_property
    def positions(self) -> dict[str, int]:
        """The feature of each pattern."""
        return {pattern: position for position, pattern in enumerate(self.patterns)}

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: keyword {word}" for word in self.words]

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        return [KeywordGroup(self.columns[0], [at], word) for at, word in enumerate(self.words)]

    def is_consistent(self) -> bool:
        return len(self.columns) == 1 and len(self.positions) == len(self.words)

    def transform(self, table: Table) -> Matrix:
        matches: dict[str, list[int]] = {}
        features: list[int] = []
        starts = [0]
        for cell in table.cells(self.columns[0]).tolist():
            words = set(split_words(cell_text(cell)))
            matches |= {word: self._matches(word) for word in words if word not in matches}
            features += sorted({feature for word in words for feature in matches[word]})
            starts.append(len(features))
        shape = (len(table), len(self.patterns))
        return sparse.csr_matrix((np.ones(len(features)), features, starts), shape=shape)

    @cached_property
    def _stem_lengths(self) -> set[int]:
        return {len(pattern) - 1 for pattern in self.patterns if pattern.endswith("*")}

    def _matches(self, word: str) -> list[int]:
        forms = [word, word.removesuffix("s"), *(f"{word[:n]}*" for n in self._stem_lengths)]
        return [self.positions[form] for form in forms if form in self.positions]


@dataclass(frozen=True, eq=False)
class KeywordGroup(FeatureGroup):
    """One keyword, in any of its forms."""

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        return Reason({"word": self.word}, f'{self.column} matches the keyword "{self.word}"')

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        return "present" if contributions.sum() > 0 else "absent"
