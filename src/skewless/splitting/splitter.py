"""The one splitter: it holds out rows at random, by entity, forward in time, or by both."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import has_both_classes
from skewless.core.errors import InputError
from skewless.core.types import Array, Seed, TableLike
from skewless.splitting.stratify import assign_folds, group_numbers

Fold = tuple[Array, Array]

#: Intervals resample this many spans of time. Short spans would hide a slow drift.
TIME_BLOCKS = 10
#: Scores are shown for at most this many periods.
MOST_PERIODS = 12
#: Calendar periods from short to long, as pandas names them, each with the format of its name.
_CALENDAR = {
    "h": "%Y-%m-%d %H:00",
    "D": "%Y-%m-%d",
    "W": "week to %Y-%m-%d",
    "M": "%Y-%m",
    "Q": "%Y Q%q",
    "Y": "%Y",
}


class Period(NamedTuple):
    """A stretch of time, and the positions of its rows."""

    name: str
    rows: Array


@dataclass(frozen=True, eq=False)
class Splitter:
    """How the rows of one table are held out. With no arguments, they are held out at random.

    Parameters
    ----------
    groups : array of shape (rows,), optional
        The entity of each row. No entity is in both the training and the test rows of a fold.
    time : array of shape (rows,), optional
        Dates or numbers on a clock that all rows share. Test rows are later than training rows.
    label_delay : timedelta or float, optional
        How long a label takes to be known. Training stops that long before the test rows start.

    Examples
    --------
    >>> Y = np.array([[0], [1]] * 3)
    >>> splitter = Splitter(time=np.array([1, 2, 3, 4, 5, 6]))
    >>> [(train.tolist(), test.tolist()) for train, test in splitter.folds(Y, 2, 0)]
    [([0, 1], [2, 3]), ([0, 1, 2, 3], [4, 5])]
    """

    groups: Array | None = None
    time: Array | None = None
    label_delay: np.timedelta64 | float | None = None

    @classmethod
    def of(cls, groups: TableLike) -> Self:
        """Read an estimator's `groups` argument: None, a group for each row, or a splitter."""
        if isinstance(groups, cls):
            return groups
        return cls(None if groups is None else np.asarray(groups))

    @property
    def is_random(self) -> bool:
        """Whether the rows are taken to be independent."""
        return self.groups is None and self.time is None

    @property
    def is_forward(self) -> bool:
        """Whether folds go forward in time, so that the earliest rows are never tested."""
        return self.time is not None

    def take(self, rows: Array) -> Self:
        """Return the splitter of some of the rows."""
        groups = None if self.groups is None else self.groups[rows]
        time = None if self.time is None else self.time[rows]
        return type(self)(groups, time, self.label_delay)

    def can_split(self, n_rows: int) -> bool:
        """Return whether there are two rows, or two groups, so that one can be held out."""
        return bool(group_numbers(self.groups, n_rows).any())

    def folds(self, Y: Array, most: int, random_state: Seed) -> list[Fold]:
        """Return the training and test rows of `most` folds, or of as many as the rows allow.

        No row is tested twice. Forward folds come earliest first, and where groups recur there are
        two for each step. Rows that span too little time for a forward fold, as the training rows
        of another fold may, are split without regard to time.
        """
        if forward := self.forward_folds(Y, most, random_state):
            return forward
        if not self.can_split(len(Y)):
            raise InputError("Tuning needs rows to hold out, but there is one sample or one group.")
        parts = self._parts(Y, most, random_state)
        return [
            (np.flatnonzero(parts != part), np.flatnonzero(parts == part))
            for part in range(parts.max() + 1)
        ]

    def forward_folds(self, Y: Array, most: int, random_state: Seed) -> list[Fold]:
        """Cut time into `most` + 1 spans, and test on each after training on those before it.

        A fold whose training rows have nothing to learn from is left out, so there may be none.
        """
        if self.time is None:
            return []
        spans = equal_spans(self.time, most + 1)
        halves = None if self.groups is None else self._parts(Y, 2, random_state)
        folds = []
        for span in range(1, spans.max() + 1):
            is_test = spans == span
            is_train = spans < span
            if self.label_delay is not None:
                is_train &= self.time + self.label_delay < self.time[is_test].min()
            steps = [(is_train, is_test)]
            if halves is not None:
                steps = self._on_new_groups(is_train, is_test, halves)
            folds += [
                (np.flatnonzero(train), np.flatnonzero(test))
                for train, test in steps
                if test.any() and has_both_classes(Y[train]).any()
            ]
        return folds

    def _on_new_groups(self, is_train: Array, is_test: Array, halves: Array) -> list[Fold]:
        """Take the tested groups out of the training rows. All arrays are masks of rows.

        Where groups recur, that would leave too little, so each half of them is tested in turn.
        """
        groups = group_numbers(self.groups, len(halves))

        def without(tested: Array) -> Fold:
            return is_train & ~np.isin(groups, groups[tested]), tested

        whole = without(is_test)
        if whole[0].sum() >= 0.6 * is_train.sum():
            return [whole]
        return [without(is_test & (halves == half)) for half in (0, 1)]

    def _parts(self, Y: Array, most: int, random_state: Seed) -> Array:
        """Share the rows among at most `most` stratified parts, keeping groups whole."""
        count = min(most, group_numbers(self.groups, len(Y)).max() + 1)
        seed = draw_seeds(random_state, 1)[0]
        return assign_folds(Y, np.full(count, 1 / count), self.groups, seed)

    @property
    def blocks(self) -> Array | None:
        """For each row, the number of the unit that intervals resample: its span or its entity.

        None if rows are independent. Spans are cut from this splitter's own rows, so `take` the
        scored rows first.
        """
        if self.time is not None and (spans := equal_spans(self.time, TIME_BLOCKS)).any():
            return spans
        return None if self.groups is None else group_numbers(self.groups, len(self.groups))

    def unordered(self) -> Self:
        """Return a splitter that tests every row, keeping entities whole, or else spans of time.

        Its folds train on later rows too, so they suit resampling, and not scores that are shown.
        """
        return type(self)(self.blocks if self.groups is None else self.groups)

    def periods(self) -> list[Period]:
        """Divide the rows into a few periods, earliest first: calendar ones, if time is a date."""
        if self.time is None:
            return []
        if self.time.dtype.kind != "M":
            return self._equal_periods(self.time, "{:.10g}")
        dates = pd.DatetimeIndex(self.time)
        for unit, name_format in _CALENDAR.items():
            codes, periods = pd.factorize(dates.to_period(unit), sort=True)
            if len(periods) <= MOST_PERIODS:
                names = periods.strftime(name_format)
                return [Period(name, np.flatnonzero(codes == at)) for at, name in enumerate(names)]
        return self._equal_periods(dates.year.to_numpy(), "{}")

    @staticmethod
    def _equal_periods(time: Array, name_format: str) -> list[Period]:
        spans = equal_spans(time, MOST_PERIODS // 2)
        periods = []
        for span in range(spans.max() + 1):
            rows = np.flatnonzero(spans == span)
            ends = dict.fromkeys(map(name_format.format, (time[rows].min(), time[rows].max())))
            periods.append(Period(" to ".join(ends), rows))
        return periods


def equal_spans(time: Array, count: int) -> Array:
    """Number at most `count` spans of about equally many rows. Rows of one moment share a span."""
    _, moments, sizes = np.unique(time, return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / len(time)
    return np.unique((middles * count).astype(int), return_inverse=True)[1][moments]
