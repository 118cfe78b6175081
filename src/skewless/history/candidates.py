"""Choosing a table's windows and history features. No label has a say in either."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.durations import DAY, in_whole_units
from skewless.core.types import Array
from skewless.history.features import FOREVER, Feature
from skewless.history.log import EventLog
from skewless.history.related import RelatedTable
from skewless.history.timeline import Timeline

#: Less useful statistics are left out if they would take a table past this many features.
MOST_FEATURES = 150
_MOST_WINDOWS = 4
#: The windows of dates, in seconds; and of a numeric time, in usual steps between rows.
_CALENDAR = (10, 60, 600, 3600, 6 * 3600, *(days * DAY for days in (1, 7, 30, 90, 365, 1095)))
_STEPS = (3, 10, 30, 100)
#: A column is measured now and then if the entities that have it lack it in this share of rows.
_OFTEN_MISSING = 0.05
#: A ratio says little of a column that is 0 in a larger share of rows, such as a count of errors.
_OFTEN_ZERO = 0.1

_NAMES = {
    "count": "{entity}'s {span} count of rows",
    "measured": "{entity}'s {span} count of {column} values",
    "total": "{entity}'s {span} count of {column}",
    "repeats": "{entity}'s {span} count of this {column}",
    "age": "{unit} since {entity}'s last row",
    "positive_age": "{unit} since {entity}'s last known {column}",
    "last": "{entity}'s last known {column}",
    "latest": "{entity}'s latest {column}",
    "measured_age": "{unit} since {entity}'s last {column} value",
    "mean": "{entity}'s {span} mean {column}",
    "rate": "{entity}'s {span} rate of {column}",
    "spread": "{entity}'s {span} spread of {column}",
    "trend": "{entity}'s {span} trend in {column}",
    "change": "{column} minus {entity}'s last",
    "excess": "{column} minus {entity}'s {span} mean",
    "ratio": "{column} / {entity}'s {span} mean",
}


class Candidate(NamedTuple):
    """A feature, and its tier: 0 for the most useful kinds."""

    tier: int
    feature: Feature


def within_budget(candidates: Sequence[Candidate], n_rows: int) -> set[str]:
    """Name the features of the first tier, and of as many more as the limits allow."""
    most = min(MOST_FEATURES, limits.HISTORY_CELLS // n_rows)
    totals = np.cumsum(np.bincount([tier for tier, _ in candidates]))
    n_tiers = max(1, int(np.sum(totals <= most)))
    return {feature.name for tier, feature in candidates if tier < n_tiers}


def own_candidates(
    log: EventLog, entity: str, labels: Sequence[str], windows: Sequence[float], clock: str | None
) -> list[Candidate]:
    """Return the features of an entity's own earlier rows; none if no entity has any.

    Without `windows`, they follow its rhythm. `clock` is the name of a numeric time.
    """
    timeline = Timeline(log.codes(entity), log.time)
    if not len(timeline.pauses()):
        return []
    windows = windows or _windows(timeline, is_date=clock is None)
    return [
        Candidate(tier, _feature(entity, statistic, window, column, column in log.late, clock))
        for tier, statistic, window, column in _of_own_rows(log, timeline, labels, windows)
    ]


def related_candidates(
    table: RelatedTable, log: EventLog, windows: Sequence[float], clock: str | None
) -> list[Candidate]:
    """Return the features of a related table's earlier rows."""
    timeline = Timeline(log.codes(table.entity), log.time)
    found = [(0, "last", FOREVER, table.title(n)) for n in [*table.numbers, *table.categories]]
    if len(timeline.pauses()):
        windows = windows or _windows(timeline, is_date=clock is None)
        found += _of_related_rows(table, log, timeline, windows)
    elif table.time_column:
        found.append((0, "positive_age", FOREVER, table.name))
    return [
        Candidate(tier, _feature(table.entity, statistic, window, column, True, clock))
        for tier, statistic, window, column in found
    ]


def _feature(
    entity: str, statistic: str, window: float, column: str | None, is_late: bool, clock: str | None
) -> Feature:
    span = "-".join(map(str, in_whole_units(window))) if clock is None else f"{window:g}-{clock}"
    name = _NAMES[statistic].format(entity=entity, column=column, span=span, unit=clock or "days")
    return Feature(name, entity, statistic, float(window), column, is_late)


def _windows(timeline: Timeline, is_date: bool) -> list[float]:
    """Start from the usual time between an entity's rows, and stop short of the table's span."""
    step = float(np.median(timeline.pauses()))
    if is_date:
        longer = [float(window) for window in _CALENDAR if window > step] or [3 * step]
    else:
        longer = [float(f"{n * step:.2g}") for n in _STEPS]
    fitting = [window for window in longer if window <= 0.75 * np.ptp(timeline.time)]
    return fitting[:_MOST_WINDOWS] or longer[:1]


def _of_own_rows(
    log: EventLog, timeline: Timeline, labels: Sequence[str], windows: Sequence[float]
) -> Iterator[tuple[int, str, float, str | None]]:
    """Yield each feature's tier, 0 for the most useful, and its statistic, window and column."""
    longest = windows[-1]
    yield 0, "age", longest, None
    for window in windows:
        yield 0, "count", window, None

    for column in log.late:
        yield 0, "last", longest, column
        for window in windows:
            yield 0, "rate" if column in labels else "mean", window, column
        if column in labels:
            yield 0, "positive_age", longest, column

    for column, cells in log.known.items():
        if cells.dtype == object:
            codes = pd.factorize(cells)[0]
            if timeline.changes(timeline.sort(np.where(codes < 0, np.nan, codes))):
                yield 1, "repeats", longest, column
        elif timeline.changes(values := timeline.sort(cells.to_numpy())):
            for tier, statistic, window in _of_number(values, timeline.entities, windows):
                yield tier, statistic, window, column


def _of_number(
    values: Array, entities: Array, windows: Sequence[float]
) -> Iterator[tuple[int, str, float]]:
    """Where a number is often missing, its latest value says more than this row's does."""
    longest = windows[-1]
    cells = pd.Series(values)
    is_ever_measured = cells.notna().groupby(entities).transform("any")
    if cells[is_ever_measured].isna().mean() > _OFTEN_MISSING:
        yield 0, "latest", longest
        yield 0, "measured_age", longest
        yield 1, "measured", longest
        yield 1, "mean", windows[min(1, len(windows) - 1)]
        yield 2, "trend", longest
        yield 3, "spread", longest
        return
    is_size = cells.min() >= 0 and (cells.dropna() == 0).mean() <= _OFTEN_ZERO
    yield 0, "mean", windows[0]
    yield 0, "ratio" if is_size else "excess", longest
    yield 1, "trend", longest
    yield 2, "spread", longest
    yield 2, "change", longest
    for window in windows[1:]:
        yield 3, "mean", window


def _of_related_rows(
    table: RelatedTable, log: EventLog, timeline: Timeline, windows: Sequence[float]
) -> Iterator[tuple[int, str, float, str]]:
    """Yield the same for a log, such as one of errors, in which an entity has many rows."""
    longest = windows[-1]
    values = [table.title(name, value) for name, own in table.counted.items() for value in own]
    for tier, column in [(0, table.name), *((1, value) for value in values)]:
        yield tier, "positive_age", longest, column
        for window in windows:
            yield tier, "total", window, column
    for column in map(table.title, table.numbers):
        if timeline.changes(timeline.sort(log.late[column].to_numpy())):
            for at, window in enumerate(windows):
                yield 0 if at < 2 else 2, "mean", window, column
            yield 3, "trend", longest, column
            yield 3, "spread", longest, column
