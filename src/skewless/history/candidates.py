"""Choosing a table's windows and history features. No label has a say in either."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from skewless.core.durations import DAY, in_whole_units
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.history.features import Feature
from skewless.history.log import EventLog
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
    "repeats": "{entity}'s {span} count of this {column}",
    "age": "{unit} since {entity}'s last row",
    "positive_age": "{unit} since {entity}'s last known {column}",
    "last": "{entity}'s last known {column}",
    "mean": "{entity}'s {span} mean {column}",
    "rate": "{entity}'s {span} rate of {column}",
    "spread": "{entity}'s {span} spread of {column}",
    "trend": "{entity}'s {span} trend in {column}",
    "change": "{column} minus {entity}'s last",
    "excess": "{column} minus {entity}'s {span} mean",
    "ratio": "{column} / {entity}'s {span} mean",
}


def choose_features(
    log: EventLog,
    entities: Sequence[str],
    labels: Sequence[str],
    windows: Sequence[float],
    clock: str | None,
) -> list[Feature]:
    """Return the features of every entity column, as many as `MOST_FEATURES` allows.

    Without `windows`, each entity gets its own. `clock` is the name of a numeric time.
    """
    tiers: list[list[Feature]] = [[], [], [], []]
    for entity in entities:
        timeline = Timeline(log.codes(entity), log.time)
        if not len(timeline.pauses()):
            raise InputError(
                f"No value of {entity!r} has rows at two different times, so it has no history; "
                "leave it out of `entity`.",
                column=entity,
            )
        own = sorted(set(windows)) or _windows(timeline, is_date=clock is None)
        for tier, statistic, window, column in _candidates(log, timeline, labels, own):
            span = "-".join(map(str, in_whole_units(window))) if clock is None else ""
            name = _NAMES[statistic].format(
                entity=entity,
                column=column,
                span=span or f"{window:g}-{clock}",
                unit=clock or "days",
            )
            feature = Feature(name, entity, statistic, float(window), column, column in log.late)
            tiers[tier].append(feature)
    totals = np.cumsum([len(tier) for tier in tiers])
    n_tiers = max(1, int(np.sum(totals <= MOST_FEATURES)))
    return list(chain.from_iterable(tiers[:n_tiers]))


def _windows(timeline: Timeline, is_date: bool) -> list[float]:
    """Start from the usual time between an entity's rows, and stop short of the table's span."""
    step = float(np.median(timeline.pauses()))
    if is_date:
        longer = [float(window) for window in _CALENDAR if window > step] or [3 * step]
    else:
        longer = [float(f"{n * step:.2g}") for n in _STEPS]
    fitting = [window for window in longer if window <= 0.75 * np.ptp(timeline.time)]
    return fitting[:_MOST_WINDOWS] or longer[:1]


def _candidates(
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
            if timeline.changes(np.where(codes < 0, np.nan, codes)):
                yield 1, "repeats", longest, column
        elif timeline.changes(cells.to_numpy()):
            for tier, statistic, window in _of_number(cells, timeline.entities, windows):
                yield tier, statistic, window, column


def _of_number(
    cells: pd.Series, entities: Array, windows: Sequence[float]
) -> Iterator[tuple[int, str, float]]:
    """Where a number is often missing, its latest value says more than this row's does."""
    longest = windows[-1]
    is_ever_measured = cells.notna().groupby(entities).transform("any")
    if cells[is_ever_measured].isna().mean() > _OFTEN_MISSING:
        yield 0, "last", longest
        yield 0, "measured", longest
        yield 3, "mean", windows[0]
    else:
        yield 0, "mean", windows[0]
        is_size = cells.min() >= 0 and (cells.dropna() == 0).mean() <= _OFTEN_ZERO
        yield 0, "ratio" if is_size else "excess", longest
    yield 1, "trend", longest
    yield 2, "spread", longest
    yield 2, "change", longest
    for window in windows[1:]:
        yield 3, "mean", window
