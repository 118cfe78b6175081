"""Columns of text, as words or as runs of characters: encoded, explained, checked and parsed."""

import math
import re
import unicodedata
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from operator import add
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from skewless.columns.base import (
    ColumnEncoder,
    ColumnType,
    FeatureGroup,
    Reason,
)
from skewless.columns.embeddings import EmbeddingEncoder, embeddings
from skewless.columns.keywords import KeywordEncoder
from skewless.columns.pretrained import EmbeddingModel
from skewless.columns.rare import FEWEST_SPELT, count_names, count_owners, hashed, is_hashed
from skewless.columns.raw import RawColumn
from skewless.columns.summary import Finding, Summary, more_missing
from skewless.core.types import Array, Matrix
from skewless.stats.shares import FEWEST_TESTED, MEDIUM, Share, change
from skewless.table.cells import NULLS, TEXT, Cells, as_text, cell_text
from skewless.table.table import Table

MOST_TERMS = 50_000
#: The one term of a text that has no known term. No tokenizer gives it. As zeros, such a text would
#: be nearer to every text than texts are to each other, and so be every row's neighbour.
NO_TERMS = "(no known words)"
_SPACES = re.compile(r"\s\s+")
_WORD = re.compile(r"\w+")
#: For each byte of UTF-8: a space if it is an ASCII character that no word has, or else itself.
_MARKS_TO_SPACES = bytes(at if at > 127 or _WORD.match(chr(at)) else 32 for at in range(256))


@dataclass(frozen=True)
class TextEncoder(ColumnEncoder):
    """TF-IDF of words, with logarithmic counts and rows of unit length.

    Attributes
    ----------
    terms : list of str
        In a model, the rare ones are hashes.
    shortest, longest : int
        The characters in a term. A word has no `longest`, which is then 0.
    """

    kind: ClassVar = "text"
    counts_terms: ClassVar = True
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
    def _has_hashes(self) -> bool:
        return any(map(is_hashed, self.terms))

    def find(self, terms: Collection[str]) -> list[int | None]:
        """Return the feature of each term, whether it is spelt out or hashed; None if unknown."""
        get = self.positions.get
        if not self._has_hashes:
            return list(map(get, terms))
        return [get(hashed(term)) if (at := get(term)) is None else at for term in terms]

    def hashed_terms_in(self, table: Table) -> dict[str, int]:
        """Return the terms of some rows that it keeps as hashes, with their features."""
        terms = {term for text in _texts(table, self.columns[0]) for term in self.split(text)}
        others = [term for term in terms if term not in self.positions]
        found = zip(others, self.find(others), strict=True)
        return {term: at for term, at in found if at is not None}

    def concealed(self, table: Table, entities: Array | None) -> Self:
        """Hash the rare terms, and sort them anew so that their order does not hint at them."""
        is_rare = self._are_rare(table, entities)
        terms = [hashed(term) if is_rare[at] else term for at, term in enumerate(self.terms)]
        order = sorted(range(len(terms)), key=lambda at: (terms[at] == NO_TERMS, terms[at]))
        return replace(self, terms=[terms[at] for at in order], idf=self.idf[order])

    def _are_rare(self, table: Table, entities: Array | None) -> Array:
        if entities is None:
            owners = self.rows_with_terms(len(table))
        else:
            owners = count_owners(self.transform(table), entities)
        return (owners < FEWEST_SPELT) & np.array([term != NO_TERMS for term in self.terms], bool)

    def rows_with_terms(self, n_rows: int) -> Array:
        """Return how many of the `n_rows` training rows had each term, from its IDF."""
        return np.rint((1 + n_rows) * np.exp(1 - self.idf) - 1)

    def split(self, text: str) -> list[str]:
        """Return the terms of one text, known or not."""
        text = text.lower() if self.lowercase else text
        if self.longest:
            return _runs(_SPACES.sub(" ", text), self.shortest, self.longest)
        return [word for word in _words(text) if len(word) >= self.shortest]

    def is_consistent(self) -> bool:
        are_short = 1 <= self.shortest <= (self.longest or 20) <= 20
        return are_short and len(set(self.terms)) == len(self.terms) and super().is_consistent()

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: {term}" for term in self.terms]

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        terms = enumerate(self.terms)
        return [TermGroup(self.columns[0], [at], term, self._spell) for at, term in terms]

    def _spell(self, cell: object, name: str) -> str:
        terms = self.split(cell_text(cell).strip())
        return next((term for term in terms if hashed(term) == name), name)

    def names_held(self) -> dict[str, int]:
        return count_names("terms", self.terms)

    def transform(self, table: Table) -> Matrix:
        texts = _texts(table, self.columns[0])
        if len(texts) != 1:
            return self.weighted(texts)
        row = np.zeros(len(self.terms))
        if counts := self._count_terms(texts[0]):
            columns = np.fromiter(counts, int)
            values = self._tf_idf(np.fromiter(counts.values(), float), columns)
            # The squares are added in the same order as in a batch, so that they round alike.
            length = math.sqrt((values * values)[columns.argsort()].cumsum()[-1])
            row[columns] = self._row_length * (values / length)
        return row[None]

    @property
    def _row_length(self) -> float:
        return 1.0

    def _tf_idf(self, counts: Array, columns: Array) -> Array:
        return (1 + np.log(counts)) * self.idf[columns]

    def weighted(self, texts: Collection[str]) -> Matrix:
        """Return the features of trimmed texts."""
        features: list[int] = []
        counts: list[int] = []
        starts = [0]
        for text in texts:
            term_counts = self._count_terms(text)
            own = sorted(term_counts)
            features += own
            counts += map(term_counts.__getitem__, own)
            starts.append(len(features))
        columns = np.array(features, np.int32)
        values = self._tf_idf(np.array(counts), columns)
        rows = np.arange(len(texts)).repeat(np.diff(starts))
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        entries = (self._row_length * values, columns, np.array(starts, np.int32))
        return sparse.csr_matrix(entries, shape=(len(texts), len(self.terms)))

    def _count_terms(self, text: str) -> dict[int, int]:
        """Count how often a text has each feature's term."""
        counts: dict[Any, int] = Counter(self.find(self.split(text)))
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


#: A column of more characters than this has only its words encoded.
MOST_CHARACTERS = 20_000_000
#: A longer word, such as a link, is seldom met again, and its runs would fill memory.
_LONGEST_CACHED = 20
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True)
class WordFormEncoder(TextEncoder):
    """TF-IDF of word forms: the subwords or the word pairs of a text, which add to its words.

    They catch typos, endings, punctuation and phrases. They also make a row about fifteen times
    as long, so only the methods that gain from them get them.
    """

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        return [WordFormGroup(self.columns[0], list(range(len(self.terms))))]

    def concealed(self, table: Table, entities: Array | None) -> Self:
        """Drop the rare forms. They add little, and a few letters are soon found from a hash."""
        kept = np.flatnonzero(~self._are_rare(table, entities))
        return replace(self, terms=[self.terms[at] for at in kept], idf=self.idf[kept])

    @abstractmethod
    def parts(self, words: Mapping[str, int]) -> Iterator[tuple[int, int]]:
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
            terms += runs(f" {word} ", self.shortest, self.longest)
        return terms

    def parts(self, words: Mapping[str, int]) -> Iterator[tuple[int, int]]:
        for word, position in words.items():
            runs = self.split(word) if word != NO_TERMS and not is_hashed(word) else []
            yield from ((position, self.positions[run]) for run in runs if run in self.positions)


@dataclass(frozen=True)
class WordPairEncoder(WordFormEncoder):
    """Pairs of adjacent words or punctuation marks. A row has the length `row_length`."""

    kind: ClassVar = "word_pairs"
    row_length: float = 0.6

    def split(self, text: str) -> list[str]:
        return list(map(" ".join, pairwise(_WORD_OR_MARK.findall(text.lower()))))

    def parts(self, words: Mapping[str, int]) -> Iterator[tuple[int, int]]:
        for pair, position in self.positions.items():
            known = [word for word in pair.split() if word in words]
            yield from ((words[word], position) for word in known)

    @property
    def _row_length(self) -> float:
        return self.row_length


def fit_word_forms(table: Table, column: str) -> list[TextEncoder]:
    """Return the encoders of a text column's word forms; none if it has too much text."""
    if as_text(table.column(column)).str.len().sum() > MOST_CHARACTERS:
        return []
    encoders = [kind.fit(table, [column]).alone() for kind in (SubwordEncoder, WordPairEncoder)]
    return [encoder for encoder in encoders if encoder.terms]


def _words(text: str) -> list[str]:
    """Return the matches of `_WORD`. Splitting at ASCII marks first is several times quicker."""
    spaced = text.encode(errors="surrogatepass").translate(_MARKS_TO_SPACES)
    pieces = spaced.decode(errors="surrogatepass").split()
    if text.isascii():
        return pieces
    words = []
    for piece in pieces:
        if piece.isalnum():
            words.append(piece)
        else:
            words += _WORD.findall(piece)
    return words


def _runs(text: str, shortest: int, longest: int) -> list[str]:
    """Return every run of so many characters, the shorter ones first."""
    runs = list(text)
    terms = []
    for length in range(1, longest + 1):
        if length >= shortest:
            terms += runs
        if length < longest:
            runs = list(map(add, runs, text[length:]))
    return terms


_cached_runs = lru_cache(maxsize=2**14)(_runs)


def _texts(table: Table, name: str) -> list[str]:
    return [cell_text(cell).strip() for cell in table.cells(name).tolist()]


@dataclass(frozen=True, eq=False)
class TermGroup(FeatureGroup):
    """One term, which a row has or lacks. Given a cell and a hash, `spell` finds the term."""

    spell: Callable[[object, str], str] | None = None

    def word_in(self, cell: object) -> str | None:
        """Return the term, as a cell that has it spells it if the model keeps only its hash."""
        if self.word and self.spell and is_hashed(self.word):
            return self.spell(cell, self.word)
        return self.word

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        word = self.word_in(cell)
        return Reason({"word": word}, f'{self.column} has "{word}"')

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        return "present" if contributions.sum() > 0 else "absent"


@dataclass(frozen=True, eq=False)
class WordFormGroup(FeatureGroup):
    """The word forms that belong to no known word, such as a typo or a question mark."""

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        return Reason({"spelling": True}, f"{self.column} (rare words or punctuation)")


#: Texts that are split into terms, of the training table and of each batch.
_TRAINING_TEXTS = 4000
_BATCH_TEXTS = 1000
#: A text is strange if more of its terms are unknown than in this share of training's texts.
_FAMILIAR = 0.95


@dataclass(frozen=True, eq=False)
class TextCounts:
    """Of the `texts` that were split into terms: the `strange` ones, and those with each term."""

    rows: int
    missing: int
    texts: int
    strange: int
    uses: Array

    def __add__(self, other: "TextCounts") -> "TextCounts":
        return TextCounts(**{name: own + vars(other)[name] for name, own in vars(self).items()})


@dataclass(frozen=True, eq=False)
class TextSummary(Summary):
    """How many terms of a text are usually unknown. The encoder has the rate of each known one.

    Another language or encoding shows as terms that the model does not know. Another subject shows
    as known terms at new rates.

    Attributes
    ----------
    most_unknown : float
        The share of unknown terms above which a text is strange.
    texts, strange : int
        The training texts that were looked at, and the strange ones among them.
    """

    kind: ClassVar = "text"
    rows: int
    missing: int
    most_unknown: float
    texts: int
    strange: int

    @classmethod
    def fit(cls, table: Table, encoder: TextEncoder) -> Self:
        missing, texts = _sample(_texts(table, encoder.columns[0]), _TRAINING_TEXTS)
        # The rarest terms would be unknown had the text that is being judged been left out.
        rarest = np.flatnonzero(encoder.idf == encoder.idf.max(initial=0))
        unknown, _ = _count_terms(texts, encoder, frozenset(rarest.tolist()))
        most_unknown = float(np.quantile(unknown, _FAMILIAR)) if texts else 1.0
        strange = sum(share > most_unknown for share in unknown)
        return cls(len(table), missing, most_unknown, len(texts), strange)

    def count(self, table: Table, encoder: TextEncoder) -> TextCounts:
        missing, texts = _sample(_texts(table, encoder.columns[0]), _BATCH_TEXTS)
        unknown, uses = _count_terms(texts, encoder)
        strange = sum(share > self.most_unknown for share in unknown)
        return TextCounts(len(table), missing, len(texts), strange, uses)

    def is_consistent(self, encoder: TextEncoder) -> bool:
        return 0 <= self.missing <= self.rows and 0 <= self.strange <= self.texts

    def findings(self, counts: TextCounts, encoder: TextEncoder, alpha: float) -> Iterator[Finding]:
        if counts.rows < FEWEST_TESTED and not counts.missing:
            return
        name = encoder.columns[0]
        missing = Share(counts.missing, counts.rows)
        yield from more_missing(name, missing, Share(self.missing, self.rows), alpha)
        seen = Share(counts.strange, counts.texts)
        expected = Share(self.strange, self.texts)
        if (size := float(change(seen, expected, MEDIUM, alpha))) > 0:
            message = (
                f"The vocabulary of {name!r} has moved: {seen} of its texts have many terms that "
                f"the model does not know, against {expected} in training."
            )
            yield Finding(name, "vocabulary", message, size)
        elif encoder.terms and counts.texts >= FEWEST_TESTED:
            yield from self._new_rates(counts, encoder, alpha)

    def _new_rates(
        self, counts: TextCounts, encoder: TextEncoder, alpha: float
    ) -> Iterator[Finding]:
        old_texts = self.rows - self.missing
        old_uses = encoder.rows_with_terms(self.rows).clip(0, old_texts)
        seen = Share(counts.uses, counts.texts)
        sizes = np.abs(change(seen, Share(old_uses, old_texts), MEDIUM, alpha / len(old_uses)))
        if NO_TERMS in encoder.positions:
            sizes[encoder.positions[NO_TERMS]] = 0  # no word; blank and strange texts cover it
        if not sizes.any():
            return
        at = sizes.argmax()
        message = (
            f"The vocabulary of {encoder.columns[0]!r} has moved: {encoder.terms[at]!r} is in "
            f"{Share(counts.uses[at], counts.texts)} of its texts, against "
            f"{Share(old_uses[at], old_texts)} in training."
        )
        yield Finding(encoder.columns[0], "vocabulary", message, sizes[at])


def _sample(cells: list[str], most: int) -> tuple[int, list[str]]:
    """Return the number of blank cells, and some of the other texts."""
    texts = [cell for cell in cells if cell]
    n_blank = len(cells) - len(texts)
    if len(texts) > most:
        # Not every n-th text, which would miss most of a table whose rows take turns.
        texts = pd.Series(texts, dtype=object).sample(most, random_state=0).tolist()
    return n_blank, texts


def _count_terms(
    texts: list[str], encoder: TextEncoder, as_unknown: frozenset[int] = frozenset()
) -> tuple[list[float], Array]:
    """Return each text's share of unknown terms, and the number of texts with each known term.

    The features in `as_unknown` count towards that share too.
    """
    unknown = []
    used: list[int] = []
    for text in texts:
        terms = set(encoder.split(text))
        own = {at for at in encoder.find(terms) if at is not None}
        used += own
        unknown.append(1 - len(own - as_unknown) / max(len(terms), 1))
    return unknown, np.bincount(np.array(used, int), minlength=len(encoder.terms))


NULL_WORDS = frozenset([*NULLS, "none"]) - {"?"}
_UNSPACED_WRITING = "[\u0e00-\u0e7f\u3040-\u9fff]"


@dataclass(frozen=True)
class Text(ColumnType):
    """Free text. Accents are composed (Unicode's NFC), so that each word has one spelling.

    Attributes
    ----------
    embedding : EmbeddingModel or None
        The pretrained model whose vectors are added to the terms.
    has_null_words : bool
        Whether a cell such as NA or NULL is a missing value. Before format 5 it was a word.
    """

    kind: ClassVar = "text"
    plural: ClassVar = "text"
    encoders: ClassVar[Mapping[type[ColumnEncoder], type[Summary] | None]] = {
        TextEncoder: TextSummary,
        SubwordEncoder: None,
        WordPairEncoder: None,
        EmbeddingEncoder: None,
        KeywordEncoder: None,
    }

    embedding: EmbeddingModel | None = None
    has_null_words: bool = True

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        if isinstance(column.cells.dtype, pd.CategoricalDtype):
            return False
        n_distinct, n_filled = column.counts
        words = _mean(pc.count_substring_regex(column.text.unique(), r"\s+")) + 1
        return words >= 5 or (words >= 1.5 and n_distinct > min(n_filled / 2, 200))

    def parse(self, column: RawColumn) -> Cells:
        cells = column.strings()
        if cells.dtype == object:
            return np.array([cell and self._normal(cell) for cell in cells], object)
        codes, distinct = pd.factorize(cells)
        texts = distinct.tolist()
        normal = [self._normal(text) for text in texts]
        return cells if normal == texts else pd.array([*normal, None], TEXT)[codes]

    def _normal(self, text: str) -> str | None:
        if self.has_null_words and len(text) <= 4 and text.lower() in NULL_WORDS:
            return None
        return unicodedata.normalize("NFC", text)

    def fit_encoders(self, table: Table, columns: list[str]) -> list[ColumnEncoder]:
        terms = next(iter(self.encoders)).fit(table, columns)
        if self.embedding is None:
            return [terms]
        return [terms, EmbeddingEncoder.fit(table, columns, self.embedding)]

    def precompute(self, table: Table, name: str) -> None:
        if self.embedding is not None:
            embeddings(table, name, self.embedding)


@dataclass(frozen=True)
class Ngrams(Text):
    """Strings without spaces that are not codes: formulas, sequences, or Chinese and Thai."""

    kind: ClassVar = "ngrams"
    plural: ClassVar = "character n-grams"
    encoders: ClassVar = {NgramEncoder: TextSummary, EmbeddingEncoder: None}

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        distinct = column.text.unique()
        lengths = pc.utf8_length(distinct)
        # Codes and links have a steady length.
        spread = pc.stddev(lengths, ddof=1).as_py()
        is_varied = _mean(lengths) >= 12 and spread > 0.25 * _mean(lengths)
        is_unspaced = _mean(pc.match_substring_regex(distinct, _UNSPACED_WRITING)) > 0.5
        return (is_varied or is_unspaced) and _mean(pc.match_substring(distinct, "://")) < 0.5


def _mean(values: pa.Array) -> float:
    return pc.mean(values).as_py()
