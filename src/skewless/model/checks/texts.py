"""Columns of text: a vocabulary that has moved, and new gaps.

Another language or encoding shows as terms that the model does not know. Another subject shows as
known terms at new rates.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skewless.columns.text import NO_TERMS, TextEncoder
from skewless.core.types import Array
from skewless.model.checks.base import Summary, new_gaps
from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import MEDIUM, Share, change
from skewless.table.raw import as_text
from skewless.table.table import Table

#: Texts that are split into terms, of the training table and of each batch.
_TRAINING_TEXTS = 4000
_BATCH_TEXTS = 1000
#: A text is strange if more of its terms are unknown than in this share of training's texts.
_FAMILIAR = 0.95


@dataclass(frozen=True, eq=False)
class TextCounts:
    """Of the `texts` that were split into terms: the `strange` ones, and those with each term."""

    rows: int
    gaps: int
    texts: int
    strange: int
    uses: Array

    def __add__(self, other: "TextCounts") -> "TextCounts":
        return TextCounts(**{name: own + vars(other)[name] for name, own in vars(self).items()})


@dataclass(frozen=True, eq=False)
class TextSummary(Summary):
    """How many terms of a text are usually unknown. The encoder has the rate of each known one.

    Attributes
    ----------
    most_unknown : float
        The share of unknown terms above which a text is strange.
    texts, strange : int
        The training texts that were looked at, and the strange ones among them.
    """

    rows: int
    gaps: int
    most_unknown: float
    texts: int
    strange: int

    @classmethod
    def fit(cls, table: Table, encoder: TextEncoder) -> Self:
        """Summarise the training rows."""
        gaps, texts = _sample(table.column(encoder.columns[0]), _TRAINING_TEXTS)
        # The rarest terms would be unknown had the text that is being judged been left out.
        is_known = encoder.idf < encoder.idf.max(initial=0)
        unknown, _ = _count_terms(texts, encoder, is_known)
        most_unknown = float(np.quantile(unknown, _FAMILIAR)) if texts else 1.0
        return cls(len(table), gaps, most_unknown, len(texts), int((unknown > most_unknown).sum()))

    def count(self, table: Table, encoder: TextEncoder) -> TextCounts:
        gaps, texts = _sample(table.column(encoder.columns[0]), _BATCH_TEXTS)
        unknown, uses = _count_terms(texts, encoder, np.ones(len(encoder.terms), bool))
        strange = int((unknown > self.most_unknown).sum())
        return TextCounts(len(table), gaps, len(texts), strange, uses)

    def is_consistent(self, encoder: TextEncoder) -> bool:
        return 0 <= self.gaps <= self.rows and 0 <= self.strange <= self.texts

    def findings(self, counts: TextCounts, encoder: TextEncoder, alpha: float) -> Iterator[Finding]:
        name = encoder.columns[0]
        gaps = Share(counts.gaps, counts.rows)
        yield from new_gaps(name, gaps, Share(self.gaps, self.rows), alpha)
        seen = Share(counts.strange, counts.texts)
        expected = Share(self.strange, self.texts)
        if (size := float(change(seen, expected, MEDIUM, alpha))) > 0:
            message = (
                f"The vocabulary of {name!r} has moved: {seen} of its texts have many terms that "
                f"the model does not know, against {expected} in training."
            )
            yield Finding(name, "vocabulary", message, size)
        elif encoder.terms:
            yield from self._new_rates(counts, encoder, alpha)

    def _new_rates(
        self, counts: TextCounts, encoder: TextEncoder, alpha: float
    ) -> Iterator[Finding]:
        old_texts = self.rows - self.gaps
        old_uses = np.rint((1 + self.rows) * np.exp(1 - encoder.idf) - 1).clip(0, old_texts)
        seen = Share(counts.uses, counts.texts)
        sizes = np.abs(change(seen, Share(old_uses, old_texts), MEDIUM, alpha / len(old_uses)))
        if NO_TERMS in encoder.positions:
            sizes[encoder.positions[NO_TERMS]] = 0  # no word; gaps and strange texts cover it
        if not sizes.any():
            return
        at = sizes.argmax()
        message = (
            f"The vocabulary of {encoder.columns[0]!r} has moved: {encoder.terms[at]!r} is in "
            f"{Share(counts.uses[at], counts.texts)} of its texts, against "
            f"{Share(old_uses[at], old_texts)} in training."
        )
        yield Finding(encoder.columns[0], "vocabulary", message, sizes[at])


def _sample(column: pd.Series, most: int) -> tuple[int, list[str]]:
    """Return the number of gaps, and some of the texts."""
    texts = as_text(column)
    texts = texts[texts != ""]
    if len(texts) > most:
        # Not every n-th text, which would miss most of a table whose rows take turns.
        return len(column) - len(texts), texts.sample(most, random_state=0).tolist()
    return len(column) - len(texts), texts.tolist()


def _count_terms(texts: list[str], encoder: TextEncoder, is_known: Array) -> tuple[Array, Array]:
    """Return each text's share of unknown terms, and the number of texts with each known term."""
    unknown = np.ones(len(texts))
    uses = np.zeros(len(encoder.terms), np.int64)
    positions = encoder.positions
    for row, text in enumerate(texts):
        if terms := set(encoder.split(text)):
            own = [positions[term] for term in terms if term in positions]
            uses[own] += 1
            unknown[row] = 1 - is_known[own].sum() / len(terms)
    return unknown, uses
