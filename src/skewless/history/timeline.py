"""Each entity's rows in order of time, and statistics over a window of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.indexers import BaseIndexer

from skewless.core.types import Array


class Timeline:
    """The rows of a table, sorted by entity and then by time."""

    def __init__(self, entities: Array, time: Array) -> None:
        self._moments, ranks = np.unique(time, return_inverse=True)
        keys = entities.astype(np.int64) * (len(self._moments) + 1) + ranks
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]
        self._ranks = ranks[self._order]
        is_repeat = np.diff(self._keys) == 0
        self._tied = np.flatnonzero(np.append(is_repeat, False) | np.append(False, is_repeat))
        self._ends: dict[float, Array] = {}
        self.entities = entities
        self.time = time

    def window(self, length: float, delay: float = 0) -> "Window":
        """Return, for each row, the rows of its entity in the span that ends `delay` before it.

        Both ends of the span are in it, except that a row never sees another of the same time.
        """
        start = self._first_from(self._moments - delay - length, "left")
        if delay not in self._ends:
            side = "right" if delay else "left"
            self._ends[delay] = self._first_from(self._moments - delay, side)
        return Window(self, start, self._ends[delay])

    def _first_from(self, bounds: Array, side: Any) -> Array:
        """Find where a bound, given for each distinct time, falls among each entity's rows."""
        ranks = np.searchsorted(self._moments, bounds, side)[self._ranks]
        return np.searchsorted(self._keys, self._keys - self._ranks + ranks)

    def in_order(self, values: Array) -> Array:
        """Sort a column. Rows of one moment go by value, so the file's order has no effect."""
        values = values[self._order]
        tied = values[self._tied]
        values[self._tied] = tied[np.lexsort((tied, self._keys[self._tied]))]
        return values

    def as_given(self, values: Array) -> Array:
        """Put a result for each sorted row back in the table's order."""
        unsorted = np.empty(len(values))
        unsorted[self._order] = values
        return unsorted

    def pauses(self) -> Array:
        """Return the times between consecutive moments of an entity."""
        steps = np.diff(self._moments[self._ranks])
        is_same_entity = np.diff(self._keys - self._ranks) == 0
        return steps[is_same_entity & (steps > 0)]

    def changes(self, values: Array) -> bool:
        """Whether a column changes within entities, as a reading does and a height does not."""
        values = values[self._order]
        is_known = ~np.isnan(values)
        is_same_entity = np.diff((self._keys - self._ranks)[is_known]) == 0
        return bool(np.diff(values[is_known])[is_same_entity].any())


@dataclass(frozen=True, eq=False)
class Window:
    """For each row of a timeline, the sorted rows from `start` up to, but not including, `end`.

    Its methods take and return arrays in the table's order. They skip missing values.
    """

    timeline: Timeline
    start: Array
    end: Array

    def count(self) -> Array:
        """Return the number of rows."""
        return self.timeline.as_given(self.end - self.start)

    def rolling(self, values: Array, statistic: str) -> Array:
        """Return pandas' "mean", "std" or "count", in time that is linear in the rows."""
        column = pd.Series(self.timeline.in_order(values))
        rolling = column.rolling(_Bounds(bounds=(self.start, self.end)), min_periods=0)
        return self.timeline.as_given(getattr(rolling, statistic)().to_numpy())

    def last(self, values: Array) -> Array:
        """Return the latest value."""
        values = self.timeline.in_order(values)
        known = np.where(np.isnan(values), -1, np.arange(len(values)))
        latest = np.maximum.accumulate(np.append(-1, known))[self.end]
        return self.timeline.as_given(np.where(latest >= self.start, values[latest], np.nan))


class _Bounds(BaseIndexer):
    """Hands pandas the windows that a timeline found."""

    def get_window_bounds(
        self,
        num_values: int = 0,
        min_periods: int | None = None,
        center: bool | None = None,
        closed: str | None = None,
        step: int | None = None,
    ) -> tuple[Array, Array]:
        return self.bounds
