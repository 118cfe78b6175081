"""Each entity's rows in order of time, and statistics over a window of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import unwrap

import numpy as np

from skewless.core.parallel.kernels import Demand, kernel
from skewless.core.types import Array

#: A variance under this share of the mean square is rounding error.
_NOISE = 1e-14
_demand = Demand()


class Timeline:
    """The rows of a table, sorted by entity and then by time.

    Its methods take and return arrays in that order, which `sort` and `unsort` lead to and from.
    """

    def __init__(self, entities: Array, time: Array) -> None:
        self._is_compiled = _demand.needs_kernel(len(time))
        by_time = np.argsort(time, kind="stable")
        self._order = self.run(_group, entities, by_time, np.bincount(entities))
        self.entities = entities[self._order]
        self.time = time[self._order]
        self.is_first = np.append(True, self.entities[1:] != self.entities[:-1])
        self._ends: dict[float, Array] = {}

    def run(self, loop: Callable[..., Array], *arguments: object) -> Array:
        """Call a kernel. On a few rows, plain Python ends before numba would have loaded."""
        return (loop if self._is_compiled else unwrap(loop))(*arguments)

    def sort(self, values: Array) -> Array:
        """Put a column of the table in the timeline's order."""
        return values[self._order]

    def unsort(self, values: Array) -> Array:
        """Put a result back in the table's order."""
        return values[self._positions]

    @cached_property
    def _positions(self) -> Array:
        positions = np.empty_like(self._order)
        positions[self._order] = np.arange(len(positions))
        return positions

    def window(self, length: float, delay: float = 0) -> "Window":
        """Return, for each row, the rows of its entity in the span that ends `delay` before it.

        Both ends of the span are in it, except that a row never sees another of the same time.
        """
        first_since = partial(self.run, _first_since, self.time, self.is_first)
        if delay not in self._ends:
            self._ends[delay] = first_since(float(delay), delay == 0)
        return Window(self, first_since(float(delay + length), True), self._ends[delay])

    def with_ties_sorted(self, values: Array) -> Array:
        """Sort the values of each moment, so that the order of the file has no effect."""
        rows, moments = self._ties
        values = values.copy()
        values[rows] = values[rows][np.lexsort((values[rows], moments))]
        return values

    @cached_property
    def _ties(self) -> tuple[Array, Array]:
        """The rows that share their entity and time with another, and a number for each moment."""
        is_repeat = np.append(False, self.time[1:] == self.time[:-1]) & ~self.is_first
        rows = np.flatnonzero(is_repeat | np.append(is_repeat[1:], False))
        return rows, np.cumsum(~is_repeat[rows])

    def pauses(self) -> Array:
        """Return the times between consecutive moments of an entity."""
        steps = np.diff(self.time)
        return steps[~self.is_first[1:] & (steps > 0)]

    def changes(self, values: Array) -> bool:
        """Whether a column changes within entities, as a reading does and a height does not."""
        is_known = ~np.isnan(values)
        is_same_entity = np.diff(self.entities[is_known]) == 0
        return bool(np.diff(values[is_known])[is_same_entity].any())


@dataclass(frozen=True, eq=False)
class Window:
    """For each row of a timeline, the rows from `start` up to, but not including, `end`.

    Its statistics skip missing values, and take the same time however many rows a window has.
    """

    timeline: Timeline
    start: Array
    end: Array

    def size(self) -> Array:
        """Return the number of rows."""
        return self.end - self.start

    def sum(self, values: Array) -> Array:
        """Return the sum of the values."""
        return self._sums(values, as_mean=False)

    def mean(self, values: Array) -> Array:
        """Return the mean of the values."""
        return self._sums(values, as_mean=True)

    def _sums(self, values: Array, *, as_mean: bool) -> Array:
        timeline = self.timeline
        return timeline.run(_window_sums, values, timeline.is_first, self.start, self.end, as_mean)

    def count(self, values: Array) -> Array:
        """Return the number of values."""
        before = np.append(0, np.cumsum(~np.isnan(values)))
        return before[self.end] - before[self.start]

    def std(self, values: Array) -> Array:
        """Return the sample standard deviation."""
        count = self.count(values)
        mean_square = self.mean(values**2)
        variance = mean_square - self.mean(values) ** 2
        variance[variance < _NOISE * mean_square] = 0
        return np.sqrt(variance * count / np.where(count > 1, count - 1, np.nan))

    def last(self, values: Array) -> Array:
        """Return the latest value."""
        known = np.where(np.isnan(values), -1, np.arange(len(values)))
        latest = np.maximum.accumulate(np.append(-1, known))[self.end]
        return np.where(latest >= self.start, values[latest], np.nan)


@kernel
def _group(entities: Array, rows: Array, sizes: Array) -> Array:
    """Sort rows by entity, and keep their order within each: a counting sort."""
    free = np.zeros(len(sizes), np.int64)
    for entity in range(1, len(sizes)):
        free[entity] = free[entity - 1] + sizes[entity - 1]
    order = np.empty(len(rows), np.int64)
    for row in rows:
        order[free[entities[row]]] = row
        free[entities[row]] += 1
    return order


@kernel
def _first_since(time: Array, is_first: Array, span: float, is_inclusive: bool) -> Array:
    """Find the first row of each row's entity that is after the moment `span` before it."""
    found = np.empty(len(time), np.int64)
    first = 0
    for row in range(len(time)):
        if is_first[row]:
            first = row
        bound = time[row] - span
        while first < row and (time[first] < bound if is_inclusive else time[first] <= bound):
            first += 1
        found[row] = first
    return found


@kernel
def _window_sums(values: Array, is_first: Array, start: Array, end: Array, as_mean: bool) -> Array:
    """Take each window's sum as the difference of two running sums of its entity's values.

    A running sum carries its rounding error along (Knuth's two-sum). So a window's sum does not
    depend on how many rows came before it.
    """
    running = np.empty((len(values), 3))
    sums = np.empty(len(values))
    count = total = error = 0.0
    base = 0
    for row in range(len(values)):
        if is_first[row]:
            count = total = error = 0.0
            base = row
        # Each entity uses the top of the array again, which is then still in the cache.
        running[row - base, 0], running[row - base, 1] = total, error
        running[row - base, 2] = count
        low, high = start[row] - base, end[row] - base
        sums[row] = (running[high, 0] - running[low, 0]) + (running[high, 1] - running[low, 1])
        if as_mean:
            n_values = running[high, 2] - running[low, 2]
            sums[row] = sums[row] / n_values if n_values else np.nan
        value = values[row]
        if not np.isnan(value):
            added = total + value
            share = added - total
            error += (total - (added - share)) + (value - share)
            total = added
            count += 1
    return sums
