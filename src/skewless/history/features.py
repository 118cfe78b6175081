"""What a history feature is, and how its values are computed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.types import Array
from skewless.history.log import EventLog
from skewless.history.timeline import Timeline, Window

#: A window that is longer than any table.
FOREVER = 1e300
#: A trend is the mean over this last part of a window, less the mean over all of it.
_RECENT_SHARE = 0.25
#: A count is missing until the table has covered this share of its window.
_LEAST_COVERED = 0.25
#: Of the 52 bits of a fraction, these last ones are rounded away.
_DROPPED_BITS = 29


@dataclass(frozen=True)
class Feature:
    """One statistic of an entity's earlier rows.

    Attributes
    ----------
    statistic : str
        A key of `STATISTICS`.
    window : float
        How far back it looks: in seconds, or in the unit of a numeric time.
    column : str or None
        What it summarises.
    is_late : bool
        Whether that is known only after a delay, as a label is. The window then ends as much
        earlier.
    """

    name: str
    entity: str
    statistic: str
    window: float
    column: str | None = None
    is_late: bool = False

    def in_words(self, value: float) -> str | None:
        """Say how a row compares with its entity's past, if this feature is such a comparison.

        >>> Feature("amount / card's 30-day mean", "card", "ratio", 30, "amount").in_words(6.23)
        "amount is 6.2 times this card's 30-day mean"
        """
        if self.statistic not in ("ratio", "excess", "change") or np.isnan(value):
            return None
        usual = self.name.removeprefix(f"{self.column} ").split(" ", 1)[1]
        size = f"{float(f'{abs(value):.2g}'):,g}"
        relation = "times" if self.statistic == "ratio" else "below" if value < 0 else "above"
        return f"{self.column} is {size} {relation} this {usual}"


@dataclass(frozen=True)
class Clock:
    """How features count time.

    Attributes
    ----------
    delay : float
        How long the late columns take to be known.
    unit : float
        What ages are counted in.
    start : float or None
        When the table began, if its rows share a clock.
    """

    delay: float = 0
    unit: float = 1
    start: float | None = None


class Calculator:
    """Computes the features of one entity column, which share its timeline and its windows."""

    def __init__(self, log: EventLog, entity: str, clock: Clock) -> None:
        self.log = log
        self.clock = clock
        self.timeline = Timeline(log.codes(entity), log.time)
        self._window = cache(self.timeline.window)
        self._column = lru_cache(2)(self._sorted_column)

    def window(self, feature: Feature, share: float = 1) -> Window:
        """Return a feature's window, or the last `share` of it."""
        return self._window(feature.window * share, self.clock.delay if feature.is_late else 0)

    def own(self, feature: Feature) -> Array:
        """Return each row's own value of the column that a feature summarises."""
        return self._column(feature.column, feature.is_late)[0]

    def past(self, feature: Feature) -> Array:
        """Return that column as windows take it."""
        return self._column(feature.column, feature.is_late)[1]

    def _sorted_column(self, name: str | None, is_late: bool) -> tuple[Array, Array]:
        columns = self.log.late if is_late else self.log.known
        values = self.timeline.sort(columns[name].to_numpy(float))
        return values, self.timeline.with_ties_sorted(values)

    def mean(self, feature: Feature, share: float = 1) -> Array:
        """Return the column's mean."""
        return self.window(feature, share).mean(self.past(feature))

    def count(self, feature: Feature, share: float = 1) -> Array:
        """Return the number of the column's values."""
        return self.window(feature, share).count(self.past(feature))

    def trend(self, feature: Feature) -> Array:
        """Return how far the recent values are above the mean, if there are older ones too."""
        rise = _difference(self.mean(feature, _RECENT_SHARE), self.mean(feature))
        return np.where(self.count(feature) > self.count(feature, _RECENT_SHARE), rise, np.nan)

    def last(self, feature: Feature) -> Array:
        """Return the latest value of the column."""
        return self.window(feature).last(self.past(feature))

    def age(self, feature: Feature, counts: Array | bool = True) -> Array:
        """Return the time since the latest row that `counts`."""
        time = self.timeline.time
        latest = self.window(feature).last(np.where(counts, time, np.nan))
        return (time - latest) / self.clock.unit

    def repeats(self, feature: Feature) -> Array:
        """Count the entity's rows that have this row's category. 0 means that it is new to it."""
        categories = self.timeline.sort(self.log.codes(str(feature.column)))
        pairs = pd.factorize(self.timeline.entities * (categories.max() + 1) + categories)[0]
        timeline = Timeline(pairs, self.timeline.time)
        return timeline.unsort(timeline.window(feature.window).size())

    def per_whole_window(self, feature: Feature, counts: Array) -> Array:
        """Scale up the counts of a table's first rows, whose windows begin before the table does.

        Otherwise every count would grow at first, and a model would take that for the date.
        """
        if self.clock.start is None:
            return counts
        covered = np.minimum((self.timeline.time - self.clock.start) / feature.window, 1)
        return counts / np.where(covered < _LEAST_COVERED, np.nan, covered)


def _ratio(values: Array, means: Array) -> Array:
    return values / np.where(means > 0, means, np.nan)


def _difference(first: Array, second: Array) -> Array:
    """Subtract, so that the mean of equal values differs from them by exactly 0."""
    return rounded(first) - rounded(second)


def rounded(values: Array) -> Array:
    """Keep 24 bits of each value, so that sums in another order are equal to the bit."""
    bits = np.asarray(values, float).view(np.int64) + (1 << _DROPPED_BITS - 1)
    bits &= -1 << _DROPPED_BITS
    return bits.view(float)


#: Saved models name these, so the meaning of one must never change.
STATISTICS: dict[str, Callable[[Calculator, Feature], Array]] = {
    "count": lambda own, f: own.per_whole_window(f, own.window(f).size()),
    "measured": lambda own, f: own.per_whole_window(f, own.count(f)),
    "total": lambda own, f: own.per_whole_window(f, own.window(f).sum(own.past(f))),
    "repeats": Calculator.repeats,
    "age": Calculator.age,
    "positive_age": lambda own, f: own.age(f, own.own(f) > 0),
    "measured_age": lambda own, f: own.age(f, ~np.isnan(own.own(f))),
    "last": Calculator.last,
    "latest": lambda own, f: np.where(np.isnan(own.own(f)), own.last(f), own.own(f)),
    "mean": Calculator.mean,
    "rate": Calculator.mean,
    "spread": lambda own, f: own.window(f).std(own.past(f)),
    "trend": Calculator.trend,
    "change": lambda own, f: own.own(f) - own.last(f),
    "excess": lambda own, f: _difference(own.own(f), own.mean(f)),
    "ratio": lambda own, f: _ratio(own.own(f), own.mean(f)),
}


def compute(features: Sequence[Feature], log: EventLog, n_rows: int, clock: Clock) -> pd.DataFrame:
    """Return the features of the last `n_rows` of a log."""
    advice = "name fewer `windows` or entities"
    limits.check_limit(n_rows * len(features), limits.HISTORY_CELLS, "history values", advice)
    values = np.empty((n_rows, len(features)), order="F")
    for entity in dict.fromkeys(feature.entity for feature in features):
        calculator = Calculator(log, entity, clock)
        own = [(at, one) for at, one in enumerate(features) if one.entity == entity]
        for at, feature in sorted(own, key=lambda pair: pair[1].column or ""):
            found = rounded(STATISTICS[feature.statistic](calculator, feature))
            values[:, at] = calculator.timeline.unsort(found)[-n_rows:]
    return pd.DataFrame(values, columns=[feature.name for feature in features], copy=False)
