"""Columns of dates. They move on by nature, so only new gaps and absurd dates are findings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from skewless.columns.date import DateEncoder, elapsed_days
from skewless.core.types import Array
from skewless.model.checks.base import Summary, new_gaps
from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import SMALL, Share, cohens_h
from skewless.table.table import Table

#: A date is absurd this many days outside the training range, and three such ranges besides.
_ABSURD_DAYS = 20 * 365


@dataclass(frozen=True, eq=False)
class DateSummary(Summary):
    """How many of the training rows were blank. The encoder has their range."""

    rows: int
    gaps: int

    @classmethod
    def fit(cls, table: Table, encoder: DateEncoder) -> Self:
        """Summarise the training rows."""
        return cls(len(table), int(table.column(encoder.columns[0]).isna().sum()))

    def count(self, table: Table, encoder: DateEncoder) -> Array:
        days = elapsed_days(table.column(encoder.columns[0]))
        middle = encoder.low[0] + encoder.span[0] / 2
        is_absurd = np.abs(days - middle) > _ABSURD_DAYS + 3.5 * encoder.span[0]
        return np.array([len(days), np.isnan(days).sum(), is_absurd.sum()])

    def is_consistent(self, encoder: DateEncoder) -> bool:
        return 0 <= self.gaps <= self.rows

    def findings(self, counts: Array, encoder: DateEncoder, alpha: float) -> Iterator[Finding]:
        rows, gaps, absurd = counts
        name = encoder.columns[0]
        yield from new_gaps(name, Share(gaps, rows), Share(self.gaps, self.rows), alpha)
        size = float(cohens_h(Share(absurd, rows), Share(0, 1)))
        if size >= SMALL and self.gaps < self.rows:
            first = np.datetime64(int(encoder.low[0]), "D")
            last = np.datetime64(int(encoder.low[0] + encoder.span[0]), "D")
            message = (
                f"{name!r} is decades outside its training range of {first} to {last} in "
                f"{Share(absurd, rows)} of these rows."
            )
            yield Finding(name, "range", message, size)
