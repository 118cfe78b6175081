"""The checks that are sound for a model without summaries, as from formats 1 and 2.

Its encoders know each column's range and categories, but not how many rows they came from or how
those were spread. So only gross changes are findings.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skewless.columns.base import ColumnEncoder
from skewless.columns.category import CategoryEncoder
from skewless.columns.number import NumberEncoder
from skewless.core.types import Array
from skewless.model.checks.base import Summary
from skewless.model.checks.categories import CategoryCounts
from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import Share, cohens_h
from skewless.table.table import Table

#: Rows that it takes to show a change, whatever the size of the training table was.
_FEWEST_ROWS = 5
#: With more categories than this, new ones may well be usual.
_MOST_CATEGORIES = 20


@dataclass(frozen=True, eq=False)
class KnownRanges(Summary):
    """Finds columns whose values are mostly outside the training range."""

    def count(self, table: Table, encoder: NumberEncoder) -> Array:
        X = table.numbers(encoder.columns)
        # A sparse column's range was recorded as if it began at 0, whatever it really did.
        low = np.where(encoder.low == 0, -encoder.span, encoder.low)
        high = encoder.low + encoder.span
        if sparse.issparse(X):
            is_outside = (X.data < low[X.indices]) | (X.data > high[X.indices])
            outside = np.bincount(X.indices[is_outside], minlength=len(low))
        else:
            outside = (np.less(X, low) | np.greater(X, high)).sum(axis=0)
        holds_its_mean = (low <= encoder.fill) & (encoder.fill <= high)
        return np.append(len(table), outside * holds_its_mean)

    def is_consistent(self, encoder: NumberEncoder) -> bool:
        return True

    def findings(self, counts: Array, encoder: NumberEncoder, alpha: float) -> Iterator[Finding]:
        rows = counts[0]
        outside = counts[1:]
        for at in np.flatnonzero((outside >= _FEWEST_ROWS) & (outside > rows / 2)):
            seen = Share(outside[at], rows)
            low = encoder.low[at]
            message = (
                f"{encoder.columns[at]!r} may have a new unit or scale: {seen} of these rows are "
                f"outside its training range of {low:,.6g} to {low + encoder.span[at]:,.6g}."
            )
            yield Finding(encoder.columns[at], "scale", message, float(cohens_h(seen, Share(0, 1))))


@dataclass(frozen=True, eq=False)
class KnownCategories(Summary):
    """Finds a column of few categories in which a tenth of the rows have a new one."""

    def count(self, table: Table, encoder: CategoryEncoder) -> CategoryCounts:
        return CategoryCounts.of(table, encoder)

    def is_consistent(self, encoder: CategoryEncoder) -> bool:
        return True

    def findings(
        self, counts: CategoryCounts, encoder: CategoryEncoder, alpha: float
    ) -> Iterator[Finding]:
        seen = Share(counts.unseen, counts.rows)
        if counts.unseen >= _FEWEST_ROWS and seen.value >= 0.1:
            size = float(cohens_h(seen, Share(0, 1)))
            yield Finding(encoder.columns[0], "unseen", counts.unseen_message(encoder, ""), size)


def summary_of(encoder: ColumnEncoder) -> Summary | None:
    """Return the check that an encoder alone allows, if there is one."""
    if isinstance(encoder, CategoryEncoder) and len(encoder.categories) <= _MOST_CATEGORIES:
        return KnownCategories()
    return KnownRanges() if encoder.kind == "number" else None
