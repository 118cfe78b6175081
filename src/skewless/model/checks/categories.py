"""Columns of categories: unseen ones, a changed mix, and new gaps."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from skewless.columns.category import CategoryEncoder
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.model.checks.base import Summary, new_gaps
from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import MEDIUM, Share, change, rise
from skewless.table.table import Table

#: Unseen categories whose names are kept, so that memory stays bounded.
_MOST_EXAMPLES = 50


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    """The rows in each of an encoder's categories, and the commonest of the other values."""

    rows: int
    gaps: int
    known: Array
    unseen: int
    examples: Counter[str]

    @classmethod
    def of(cls, table: Table, encoder: CategoryEncoder) -> Self:
        """Count a column."""
        column = table.column(encoder.columns[0])
        codes, keys = encoder.distinct_keys(column)
        uses: Counter[str] = Counter()
        for key, count in zip(keys, np.bincount(codes).tolist(), strict=True):
            uses[key] += count
        gaps = uses[""]
        known = np.array([uses.pop(category, 0) for category in encoder.categories], np.int64)
        del uses[""]
        examples = Counter(dict(uses.most_common(_MOST_EXAMPLES)))
        return cls(len(column), gaps, known, uses.total(), examples)

    def __add__(self, other: "CategoryCounts") -> "CategoryCounts":
        examples = (self.examples + other.examples).most_common(_MOST_EXAMPLES)
        return CategoryCounts(
            self.rows + other.rows,
            self.gaps + other.gaps,
            self.known + other.known,
            self.unseen + other.unseen,
            Counter(dict(examples)),
        )

    def unseen_message(self, encoder: CategoryEncoder, expected: str) -> str:
        """Say which categories are new, and which the model knows."""
        names = [name[:60] for name, _ in self.examples.most_common(3)]
        return (
            f"{encoder.columns[0]!r} has a category that the model does not know in "
            f"{Share(self.unseen, self.rows)} of these rows{expected}, such as {listed(names)}. "
            f"It knows {listed(filter(None, encoder.categories))}."
        )


@dataclass(frozen=True, eq=False)
class CategorySummary(Summary):
    """The training rows in each of the encoder's categories.

    Attributes
    ----------
    unseen : int
        The rows whose category would be unknown had they been left out of training. That is Good
        and Turing's estimate of how often new rows bring a new category.
    """

    rows: int
    gaps: int
    known: Array
    unseen: int

    @classmethod
    def fit(cls, table: Table, encoder: CategoryEncoder) -> Self:
        """Summarise the training rows."""
        counts = CategoryCounts.of(table, encoder)
        most_left_out = max(counts.examples.values(), default=0)
        named = counts.known[np.array(encoder.categories) != ""]
        barely_known = int(named[named <= most_left_out + 1].sum())
        return cls(counts.rows, counts.gaps, counts.known, counts.unseen + barely_known)

    def count(self, table: Table, encoder: CategoryEncoder) -> CategoryCounts:
        return CategoryCounts.of(table, encoder)

    def is_consistent(self, encoder: CategoryEncoder) -> bool:
        counts = np.append(self.known, [self.gaps, self.unseen])
        in_range = bool(((counts >= 0) & (counts <= self.rows)).all())
        return in_range and self.known.shape == (len(encoder.categories),)

    def findings(
        self, counts: CategoryCounts, encoder: CategoryEncoder, alpha: float
    ) -> Iterator[Finding]:
        name = encoder.columns[0]
        seen = Share(counts.gaps, counts.rows)
        findings = list(new_gaps(name, seen, Share(self.gaps, self.rows), alpha))
        expected = Share(self.unseen, self.rows)
        if size := float(rise(Share(counts.unseen, counts.rows), expected, alpha)):
            message = counts.unseen_message(encoder, f", where {expected} was expected")
            findings.append(Finding(name, "unseen", message, size))
        # Either of those changes the mix too.
        yield from findings or self._mix(counts, encoder, alpha)

    def _mix(
        self, counts: CategoryCounts, encoder: CategoryEncoder, alpha: float
    ) -> Iterator[Finding]:
        seen = Share(counts.known, counts.rows)
        expected = Share(self.known, self.rows)
        sizes = np.abs(change(seen, expected, MEDIUM, alpha / len(self.known)))
        if not sizes.any():
            return
        is_stuck = counts.known.max() == counts.rows
        at = counts.known.argmax() if is_stuck else sizes.argmax()
        name = encoder.columns[0]
        message = (
            f"{name!r} is {encoder.categories[at]!r} in {Share(counts.known[at], counts.rows)} of "
            f"these rows, against {Share(self.known[at], self.rows)} in training."
        )
        yield Finding(name, "stuck" if is_stuck else "shift", message, sizes.max())
