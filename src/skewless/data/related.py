"""Working out how a related table belongs to a data set: its key, its time and its columns."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.category import Category
from skewless.columns.date import Date
from skewless.columns.identifier import is_named_like_id
from skewless.columns.number import Number
from skewless.columns.parsing import FittedColumns, fit_columns
from skewless.columns.rare import FEWEST_SPELT
from skewless.core.durations import DAY
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.data.dataset import Dataset
from skewless.history.coverage import Rhythm
from skewless.history.log import EventLog, keys_of, seconds_of
from skewless.history.related import RelatedTable
from skewless.io.related import RelatedSource
from skewless.table.names import name_key, resolve, resolve_one
from skewless.table.raw import RawTable

#: The rows of this many of a column's commonest values are counted.
_MOST_COUNTED = 8
#: With fewer distinct times, training does not show how long a table may pause.
_FEWEST_MOMENTS = 100


class Loaded(NamedTuple):
    """A related table as the user named it, and its cells."""

    source: RelatedSource
    raw: RawTable


def fit_related(
    loaded: Loaded, data: Dataset, entities: list[str], hidden: Collection[str]
) -> RelatedTable:
    """Return the recipe for reading a table. Columns with `hidden` names are not learnt from."""
    source, raw = loaded
    entity, key = _keys(source, raw, data, entities)
    left_out = {key, *resolve(source.drop, raw.table.names)}
    others = [name for name in raw.table.names if name not in left_out]
    fitted = fit_columns(raw, [], others, raw.kinds, data.schema.options)
    keys = keys_of(raw.table.column(key))
    if not keys.isin(keys_of(data.table.column(entity)).dropna()).any():
        raise InputError(
            f"No value of {key!r} in the related table {source.name!r} is in {entity!r}; name the "
            "key, as in FILE:key=OWN=OTHER.",
            column=key,
        )
    time_column, time_type = _time(source, raw, fitted, data)
    if time_column is None and keys.dropna().duplicated().any():
        raise InputError(
            f"The related table {source.name!r} has several rows for one {key!r}, so it needs a "
            "time; name that column, as in FILE:time=NAME."
        )
    hidden = set(map(name_key, hidden))
    usable = {
        name: own
        for name, own in fitted.types.items()
        if name != time_column and name_key(name) not in hidden
    }
    table = RelatedTable(source.name, entity, key, time_column, time_type)
    return _with_columns(table, usable, raw, keys)


def with_timing(table: RelatedTable, log: EventLog, rows: EventLog, delay: float) -> RelatedTable:
    """Add how late a table's rows are known, and its rhythm up to the end of the main `rows`."""
    is_date = isinstance(table.time_type, Date)
    if is_date and not (log.time % DAY).any() and (rows.time % DAY).any():
        delay += DAY  # a row with only a date may tell of any hour of that day
    rhythm = None
    if len(log.moments) >= _FEWEST_MOMENTS and log.known[table.entity].dropna().duplicated().any():
        rhythm = Rhythm.of(log, [table.entity], is_date)
    return replace(table, delay=delay, rhythm=rhythm)


def _keys(
    source: RelatedSource, raw: RawTable, data: Dataset, entities: list[str]
) -> tuple[str, str]:
    """Return the key in the main table and in the related one."""
    if source.key:
        own, _, other = source.key.partition("=")
        return resolve_one(own, data.table.names), resolve_one(other or own, raw.table.names)
    theirs = {name_key(name): name for name in raw.table.names}
    shared = [name for name in data.table.names if name_key(name) in theirs]
    named = [name for name in [*entities, data.group_column or ""] if name in shared]
    plausible = [name for name in shared if _may_be_key(name, data.types.get(name))]
    if not named and len(plausible) != 1:
        among = f", which is one of {listed(plausible)}" if plausible else ""
        raise InputError(
            f"Name the key of the related table {source.name!r}{among}, as in FILE:key=NAME, or "
            "FILE:key=OWN=OTHER if the two tables name it differently."
        )
    entity = (named or plausible)[0]
    return entity, theirs[name_key(entity)]


def _may_be_key(name: str, own: ColumnType | None) -> bool:
    return own is not None and own.kind in ("id", "category", "number") and not _is_size(name, own)


def _is_size(name: str, own: ColumnType) -> bool:
    """Whether a column holds numbers that can be averaged, as codes cannot."""
    return isinstance(own, Number) and not (own.is_code or is_named_like_id(name))


def _time(
    source: RelatedSource, raw: RawTable, fitted: FittedColumns, data: Dataset
) -> tuple[str | None, ColumnType | None]:
    """Find the column with the name of the main table's time, or else the only column of dates."""
    main = data.schema.time_type
    assert main is not None
    if source.time == "none" and "none" not in raw.table.names:
        return None, None
    if source.time:
        names = [resolve_one(source.time, list(fitted.types))]
    else:
        names = [n for n in fitted.types if name_key(n) == name_key(str(data.time_column))]
        names = names or [name for name, own in fitted.types.items() if isinstance(own, Date)]
    if len(names) > 1:
        raise InputError(
            f"The related table {source.name!r} has the dates {listed(names)}; name the one at "
            "which a row is known, as in FILE:time=NAME."
        )
    if not names:
        return None, None
    # Its cells must be times now, so one that is not is refused with its line.
    timed = fit_columns(raw, names, [], {names[0]: main.kind}, data.schema.options)
    own = timed.types[names[0]]
    zones = {one.has_zone for one in (own, main) if isinstance(one, Date)}
    has_hours = np.nansum(seconds_of(timed.parsed.column(names[0])) % DAY)
    if zones == {True, False} and has_hours:
        raise InputError(
            f"Only one of {names[0]!r} in {source.name!r} and {data.time_column!r} has a time "
            "zone, so they may be on different clocks; write both in the same way.",
            column=names[0],
        )
    return names[0], own


def _with_columns(
    table: RelatedTable, types: dict[str, ColumnType], raw: RawTable, keys: pd.Series
) -> RelatedTable:
    """Take the numbers and the categories, but no column, such as a name, that gives an ID away."""
    numbers = {name: own for name, own in types.items() if _is_size(name, own)}
    categories, counted = [], {}
    is_log = keys.dropna().duplicated().any()
    for name, own in types.items():
        if name in numbers or not isinstance(own, Category | Number):
            continue
        values = keys_of(raw.table.column(name))
        owners = keys.groupby(values).nunique()
        shared = values[values.isin(owners.index[owners >= FEWEST_SPELT])]
        if len(shared) <= values.count() / 2 or len(owners) < 2:
            continue
        if isinstance(own, Category):
            categories.append(name)
        commonest = shared.value_counts().sort_index().nlargest(_MOST_COUNTED)
        if is_log and commonest.sum() > 0.8 * values.count():
            counted[name] = sorted(commonest.index)
    return replace(table, numbers=numbers, categories=categories, counted=counted)
