"""Columns of numbers: a change of unit or scale, a stuck sensor, wild values and new gaps.

Zeros are counted apart from the other values. No change of scale moves them, so in a column that
is mostly zero they would hide one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from skewless.columns.number import NumberEncoder
from skewless.core import limits
from skewless.core.types import Array, Matrix
from skewless.model.checks.base import Summary, new_gaps
from skewless.model.checks.finding import Finding
from skewless.model.checks.shares import MEDIUM, SMALL, Share, change, cohens_h, rise
from skewless.table.table import Table

#: The share of a column's values beyond each cut point, from either end up to the median.
TAILS = np.array([0, 0.01, 0.1, 0.25, 0.5])
_OUTER_HUNDREDTH = 1
_OUTER_TENTH = 2
#: Of a wider table, the columns with the most values other than zero are summarised.
MOST_COLUMNS = 20_000
#: A value is wild this many ranges outside the range, or further if the tail is long.
_WILD_RANGES = 3
#: Values that it takes to tell how long a tail is.
_VALUES_FOR_TAIL = 50
#: Wild values are a finding when they are this share of a batch.
_WILD_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class NumberCounts:
    """Counts for each column. `beyond` is sides × `TAILS` × columns, with the low side first."""

    rows: int
    gaps: Array
    nonzero: Array
    beyond: Array
    wild: Array
    lowest: Array
    highest: Array

    def __add__(self, other: "NumberCounts") -> "NumberCounts":
        return NumberCounts(
            self.rows + other.rows,
            self.gaps + other.gaps,
            self.nonzero + other.nonzero,
            self.beyond + other.beyond,
            self.wild + other.wild,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )

    @property
    def known(self) -> Array:
        """The rows that are not blank."""
        return self.rows - self.gaps

    def span(self, column: int | np.integer) -> str:
        """Write a column's range."""
        ends = dict.fromkeys(f"{end[column]:,.6g}" for end in (self.lowest, self.highest))
        return " to ".join(ends)


@dataclass(frozen=True, eq=False)
class NumberSummary(Summary):
    """Cut points for each column, and how the training rows fell about them.

    Attributes
    ----------
    cuts : array, sides × `TAILS` × columns
        Quantiles of the values other than zero, from the lowest up and from the highest down.
    bounds : array, sides × columns
        A value outside these is wild.
    """

    columns: list[str]
    cuts: Array
    bounds: Array
    training: NumberCounts

    @classmethod
    def fit(cls, table: Table, encoder: NumberEncoder) -> Self:
        """Summarise the training rows."""
        X = table.numbers(encoder.columns)
        filled = _counter(X)(np.not_equal, np.zeros(X.shape[1]))
        kept = np.sort(np.argsort(-filled, kind="stable")[:MOST_COLUMNS])
        X = X if len(kept) == X.shape[1] else X[:, kept]
        cuts = np.stack([_cuts(values) for values in _each_column(X)], axis=-1)
        bounds = _wild_bounds(cuts, filled[kept])
        return cls([encoder.columns[at] for at in kept], cuts, bounds, _count(X, cuts, bounds))

    def count(self, table: Table, encoder: NumberEncoder) -> NumberCounts:
        return _count(table.numbers(self.columns), self.cuts, self.bounds)

    def is_consistent(self, encoder: NumberEncoder) -> bool:
        old = self.training
        width = len(self.columns)
        lines = (old.gaps, old.nonzero, old.wild, old.lowest, old.highest)
        return (
            set(self.columns) <= set(encoder.columns)
            and self.cuts.shape == old.beyond.shape == (2, len(TAILS), width)
            and self.bounds.shape == (2, width)
            and all(line.shape == (width,) for line in lines)
            and bool(((old.beyond >= 0) & (old.beyond <= old.nonzero)).all())
            and bool(((old.gaps >= 0) & (old.nonzero <= old.known)).all())
        )

    def findings(
        self, counts: NumberCounts, encoder: NumberEncoder, alpha: float
    ) -> Iterator[Finding]:
        old = self.training
        gaps = rise(Share(counts.gaps, counts.rows), Share(old.gaps, old.rows), alpha)
        for at in np.flatnonzero(gaps):
            seen = Share(counts.gaps[at], counts.rows)
            yield from new_gaps(self.columns[at], seen, Share(old.gaps[at], old.rows), alpha)
        # A column gets only the first of these that applies, since each implies the next.
        by_column: dict[str | None, Finding] = {}
        for search in (self._stuck, self._moved, self._wild, self._zeros):
            for finding in search(counts, alpha):
                by_column.setdefault(finding.column, finding)
        yield from by_column.values()

    def _stuck(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        old = self.training
        value = new.lowest
        lower = np.where(self.cuts[0] <= value, old.beyond[0], 0).max(axis=0)
        higher = np.where(self.cuts[1] >= value, old.beyond[1], 0).max(axis=0)
        # At most this many training rows had the value.
        equal = np.where(value == 0, old.known - old.nonzero, old.nonzero - lower - higher)
        is_constant = (new.lowest == new.highest) & (old.lowest < old.highest)
        rows = np.where(is_constant & (new.known >= 10), new.known, 0)
        sizes = change(Share(rows, rows), Share(equal, old.known), SMALL, alpha)
        for at in np.flatnonzero(sizes):
            message = (
                f"{self.columns[at]!r} is stuck at {new.span(at)} in {rows[at]:,} rows, but ran "
                f"from {old.span(at)} in training."
            )
            yield Finding(self.columns[at], "stuck", message, sizes[at])

    def _moved(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        old = self.training
        seen = Share(new.beyond, new.nonzero)
        expected = Share(old.beyond, old.nonzero)
        sizes = np.abs(change(seen, expected, MEDIUM, alpha / (2 * len(TAILS))))
        for at in np.flatnonzero(sizes.any(axis=(0, 1))):
            cut = np.unravel_index(sizes[..., at].argmax(), sizes.shape[:2])
            place = (*cut, at)
            has_zeros = old.nonzero[at] < old.known[at] or new.nonzero[at] < new.known[at]
            evidence = (
                f"{Share(new.beyond[place], new.nonzero[at])} of its values"
                f"{' other than 0' if has_zeros else ''} are {('below', 'above')[cut[0]]} "
                f"{self.cuts[place]:,.6g}, against {Share(old.beyond[place], old.nonzero[at])} in "
                f"training. It runs from {new.span(at)}, and ran from {old.span(at)}."
            )
            if new.beyond[:, _OUTER_HUNDREDTH, at].sum() > new.nonzero[at] / 2:
                message = f"{self.columns[at]!r} may have a new unit or scale: {evidence}"
                yield Finding(self.columns[at], "scale", message, sizes[place])
            else:
                message = f"{self.columns[at]!r} has shifted: {evidence}"
                yield Finding(self.columns[at], "shift", message, sizes[place])

    def _wild(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        for at in np.flatnonzero(Share(new.wild, new.rows).value >= _WILD_SHARE):
            seen = Share(new.wild[at], new.rows)
            message = (
                f"{self.columns[at]!r} is far outside its training range of "
                f"{self.training.span(at)} in {seen} of these rows, which have {new.span(at)}."
            )
            yield Finding(self.columns[at], "range", message, float(cohens_h(seen, Share(0, 1))))

    def _zeros(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        old = self.training
        zeros = new.known - new.nonzero
        old_zeros = old.known - old.nonzero
        sizes = change(Share(zeros, new.known), Share(old_zeros, old.known), MEDIUM, alpha)
        for at in np.flatnonzero(sizes):
            message = (
                f"{self.columns[at]!r} is 0 in {Share(zeros[at], new.known[at])} of these rows, "
                f"against {Share(old_zeros[at], old.known[at])} in training."
            )
            yield Finding(self.columns[at], "shift", message, abs(sizes[at]))


def _each_column(X: Matrix) -> Iterator[Array]:
    if not sparse.issparse(X):
        return iter(X.T)
    X = X.tocsc()
    return iter(np.split(X.data, X.indptr[1:-1]))


def _cuts(values: Array) -> Array:
    values = np.sort(values[np.abs(values) > 0])
    if len(values) == 0:
        return np.zeros((2, len(TAILS)))
    ranks = (TAILS * (len(values) - 1)).astype(int)
    return np.array([values[ranks], values[-1 - ranks]])


def _wild_bounds(cuts: Array, n_values: Array) -> Array:
    """Return bounds that even a heavy tail stays within.

    A tail's length is how many times further from the median it ends than its outer tenth starts.
    That is about 3 for a bell curve, and hundreds for incomes or file sizes.
    """
    ends = cuts[:, 0]
    whole_tail = np.abs(ends - cuts[:, -1])
    inner_tail = np.abs(cuts[:, _OUTER_TENTH] - cuts[:, -1])
    ranges = np.where(ends[1] > ends[0], ends[1] - ends[0], np.abs(ends[0]))
    with np.errstate(all="ignore"):
        lengths = np.where(whole_tail > 0, whole_tail / inner_tail, 1)
        margins = np.where(n_values >= _VALUES_FOR_TAIL, _WILD_RANGES * lengths * ranges, np.inf)
        bounds = np.array([ends[0] - margins[0], ends[1] + margins[1]])
    return np.clip(np.nan_to_num(bounds), -limits.MAGNITUDE, limits.MAGNITUDE)


def _counter(X: Matrix) -> Callable[[np.ufunc, Array], Array]:
    """Return a function that counts the values, but for 0 and gaps, that pass a comparison."""
    if sparse.issparse(X):
        is_value = np.abs(X.data) > 0
        values = X.data[is_value]
        columns = X.indices[is_value]
        return lambda compare, cuts: np.bincount(
            columns[compare(values, cuts[columns])], minlength=X.shape[1]
        )
    X = np.asfortranarray(X)
    is_value = np.abs(X) > 0
    return lambda compare, cuts: np.count_nonzero(compare(X, cuts) & is_value, axis=0)


def _count(X: Matrix, cuts: Array, bounds: Array) -> NumberCounts:
    n_rows, width = X.shape
    count = _counter(X)
    lowest = np.full(width, limits.MAGNITUDE)
    highest = -lowest
    if sparse.issparse(X):
        gaps = np.bincount(X.indices[np.isnan(X.data)], minlength=width)
        has_zeros = np.bincount(X.indices, minlength=width) < n_rows
        lowest[has_zeros] = highest[has_zeros] = 0
        np.fmin.at(lowest, X.indices, X.data)
        np.fmax.at(highest, X.indices, X.data)
    else:
        gaps = np.isnan(X).sum(axis=0)
        lowest = np.fmin(lowest, np.fmin.reduce(X))
        highest = np.fmax(highest, np.fmax.reduce(X))
    below = [count(np.less, cut) for cut in cuts[0]]
    above = [count(np.greater, cut) for cut in cuts[1]]
    wild = count(np.less, bounds[0]) + count(np.greater, bounds[1])
    nonzero = count(np.not_equal, np.zeros(width))
    return NumberCounts(n_rows, gaps, nonzero, np.array([below, above]), wild, lowest, highest)
