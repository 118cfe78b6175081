"""What a history feature is, and how its values are computed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.types import Array
from skewless.history.log import EventLog
from skewless.history.timeline import Timeline, Window

#: A trend is the mean over this last part of a window, less the mean over all of it.
_RECENT_SHARE = 0.25
#: A count is missing until the table has covered this share of its window.
_LEAST_COVERED = 0.25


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
        Whether that is a label or an outcome, so that the window ends a label delay earlier.
    """

    name: str
    entity: str
    statistic: str
    window: float
    column: str | None = None
    is_late: bool = False


class Calculator:
    """Computes the features of one entity column, which share its sorting and its windows.

    `unit` is what ages are counted in. `start` is when the table began, if its rows share a clock.
    """

    def __init__(
        self, log: EventLog, entity: str, delay: float, unit: float, start: float | None
    ) -> None:
        self.log = log
        self.delay = delay
        self.unit = unit
        self.start = start
        self.timeline = Timeline(log.codes(entity), log.time)
        self._window = cache(self.timeline.window)

    def window(self, feature: Feature, share: float = 1) -> Window:
        """Return a feature's window, or the last `share` of it."""
        return self._window(feature.window * share, self.delay if feature.is_late else 0)

    def values(self, feature: Feature) -> Array:
        """Return the column that a feature summarises."""
        columns = self.log.late if feature.is_late else self.log.known
        return columns[feature.column].to_numpy(float)

    def rolling(self, feature: Feature, statistic: str, share: float = 1) -> Array:
        """Return a statistic of the column, rounded so that equal means are equal to the bit."""
        values = self.window(feature, share).rolling(self.values(feature), statistic)
        return _rounded(values)

    def trend(self, feature: Feature) -> Array:
        """Return how far the recent values are above the mean, if there are older ones too."""
        rise = self.rolling(feature, "mean", _RECENT_SHARE) - self.rolling(feature, "mean")
        has_older = self.rolling(feature, "count") > self.rolling(feature, "count", _RECENT_SHARE)
        return np.where(has_older, rise, np.nan)

    def last(self, feature: Feature) -> Array:
        """Return the latest value of the column."""
        return self.window(feature).last(self.values(feature))

    def age(self, feature: Feature, counts: Array | bool = True) -> Array:
        """Return the time since the latest row that `counts`."""
        time = self.log.time
        return (time - self.window(feature).last(np.where(counts, time, np.nan))) / self.unit

    def repeats(self, feature: Feature) -> Array:
        """Count the entity's rows that have this row's category. 0 means that it is new to it."""
        categories = self.log.codes(str(feature.column))
        pairs = pd.factorize(self.timeline.entities * (categories.max() + 1) + categories)[0]
        return Timeline(pairs, self.log.time).window(feature.window).count()

    def per_whole_window(self, feature: Feature, counts: Array) -> Array:
        """Scale up the counts of a table's first rows, whose windows begin before the table does.

        Otherwise every count would grow at first, and a model would take that for the date.
        """
        if self.start is None:
            return counts
        covered = np.minimum((self.log.time - self.start) / feature.window, 1)
        return counts / np.where(covered < _LEAST_COVERED, np.nan, covered)


def _ratio(values: Array, means: Array) -> Array:
    return values / np.where(means > 0, means, np.nan)


#: Saved models name these, so the meaning of one must never change.
STATISTICS: dict[str, Callable[[Calculator, Feature], Array]] = {
    "count": lambda own, f: own.per_whole_window(f, own.window(f).count()),
    "measured": lambda own, f: own.per_whole_window(f, own.rolling(f, "count")),
    "repeats": Calculator.repeats,
    "age": Calculator.age,
    "positive_age": lambda own, f: own.age(f, own.values(f) > 0),
    "last": Calculator.last,
    "mean": lambda own, f: own.rolling(f, "mean"),
    "rate": lambda own, f: own.rolling(f, "mean"),
    "spread": lambda own, f: own.rolling(f, "std"),
    "trend": Calculator.trend,
    "change": lambda own, f: own.values(f) - own.last(f),
    "excess": lambda own, f: _rounded(own.values(f)) - own.rolling(f, "mean"),
    "ratio": lambda own, f: _ratio(own.values(f), own.rolling(f, "mean")),
}


def compute(
    features: Sequence[Feature],
    log: EventLog,
    n_rows: int,
    delay: float,
    unit: float,
    start: float | None,
) -> pd.DataFrame:
    """Return the features of the last `n_rows` of a log; see `Calculator` for the rest."""
    limits.check_shape(n_rows, len(features))
    values = np.empty((n_rows, len(features)), order="F")
    for entity in dict.fromkeys(feature.entity for feature in features):
        calculator = Calculator(log, entity, delay, unit, start)
        for at, feature in enumerate(features):
            if feature.entity == entity:
                values[:, at] = _rounded(
                    STATISTICS[feature.statistic](calculator, feature)[-n_rows:]
                )
    return pd.DataFrame(values, columns=[feature.name for feature in features], copy=False)


def _rounded(values: Array) -> Array:
    """Keep 24 bits. The rest of a running sum depends on how much history came before it."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions.astype(np.float32).astype(float), exponents)
