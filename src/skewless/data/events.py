"""Giving a data set features from its entities' past, and labels from their future."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.category import Category
from skewless.columns.date import Date
from skewless.columns.number import Number
from skewless.columns.parsing import fit_columns
from skewless.core.durations import as_number, check_unit, parse_duration
from skewless.core.errors import InputError
from skewless.data.dataset import Dataset
from skewless.data.related import Loaded, fit_related, with_timing
from skewless.history.coverage import Rhythm
from skewless.history.horizon import Horizon
from skewless.history.log import EventLog, keys_of, seconds_of
from skewless.history.recipe import History, Past, Sources
from skewless.history.related import RelatedTable
from skewless.history.timeline import Timeline
from skewless.labels.codec import LabelCodec
from skewless.labels.styles import fit_labels
from skewless.table.names import MissingColumnError, Names, name_key, resolve, resolve_one
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: Of more labels, only the past of the commonest is used.
MOST_LABELS = 10


class Events(NamedTuple):
    """A related table of events, and how it marks them. Without `marks`, each row is one."""

    table: Loaded
    marks: LabelCodec | None

    @property
    def labels(self) -> list[str]:
        """The names of the labels that it gives."""
        return self.marks.names if self.marks else [self.table.source.name]


def find_events(
    raw: RawTable, related: Sequence[Loaded], labels: Names, stated: Mapping[str, Any]
) -> Events | None:
    """Return the related table that `labels` names, or that has those columns and `raw` has not.

    `stated` are the keywords of `fit_labels`.
    """
    if not related or _has_columns(raw, labels):
        return None
    for one in related:
        is_named = isinstance(labels, str) and name_key(labels) == name_key(one.source.name)
        if _has_columns(one.raw, labels):
            columns = resolve(labels, one.raw.table.names)
            return Events(one, fit_labels(one.raw, columns, **stated).codec)
        if is_named or (not labels and len(related) == 1):
            return Events(one, None)
    return None


def _has_columns(raw: RawTable, names: Names) -> bool:
    try:
        return bool(resolve(names, raw.table.names))
    except MissingColumnError:
        return False


def with_horizon(
    data: Dataset, horizon: str | float, entities: list[str], events: Events | None
) -> Dataset:
    """Make each label say whether its event happens within the horizon. See `read`."""
    time, time_type = _time_of(data, "horizon")
    entity = next(iter(entities), data.group_column)
    table = events and fit_related(events.table, data, entities, ())
    if table and not table.time_column:
        raise InputError(f"Name the time of the events in {table.name!r}, as in FILE:time=NAME.")
    if (entity := table.entity if table else entity) is None:
        raise InputError("`horizon` needs `entity` or `groups`, to tell whose each event is.")
    length = _length("horizon", horizon, time, time_type)
    known = pd.DataFrame({name: keys_of(data.table.column(name)) for name in [entity, *entities]})
    log = EventLog(seconds_of(data.time), known, pd.DataFrame())
    restarts = Rhythm.of(log, entities or [entity], isinstance(time_type, Date)).restarts

    data = _without_usual_class(data)
    delay = as_number(data.label_delay or 0.0)
    recipe = Horizon(length, delay, entity, restarts, data.codec)
    if events:
        is_log = events.marks is None or events.marks.exclusive
        pause = _usual_pause(log, entity) if is_log and not restarts else 0
        recipe = replace(recipe, marks=events.marks, table=table and table.select(()), pause=pause)
    related = {events.table.source.name: events.table.raw} if events else {}
    Y = recipe.read(RawTable.numbered(data.table), log.time, related, data.schema.options)
    if not (Y == 0).any():
        raise InputError(
            f"No row is known to be without an event for all of `horizon={horizon!r}`; shorten it, "
            'or if a blank means that nothing happened, say `blank_labels="no"`.'
        )
    schema = replace(data.schema, horizon=recipe, codec=replace(data.codec, exclusive=False))
    data = data._with(schema=schema).with_label_values(Y)
    if restarts:
        return data if data.groups is not None else data.with_groups(entity)
    gap = recipe.length + recipe.delay
    return data.with_label_delay(f"{gap:.0f}s" if isinstance(time_type, Date) else gap)


def _without_usual_class(data: Dataset) -> Dataset:
    """Leave out a class that most rows have, such as "none", since it marks no event."""
    shares = data.Y.mean()
    if not data.codec.exclusive or shares.max() <= 0.5 or len(shares) < 2:
        return data
    return data.with_labels([name for name in data.label_names if name != shares.idxmax()])


def _usual_pause(log: EventLog, entity: str) -> float:
    """Return how long an entity may be quiet without having left. With one row each, for ever."""
    pauses = Timeline(log.codes(entity), log.time).pauses()
    return float(np.quantile(pauses, 0.9)) if len(pauses) else 1e300


def add_history(data: Dataset, entity: Names, time_column: str | None = None) -> Dataset:
    """Give a data set features from each entity's earlier rows, as `entity` does in `read`.

    Parameters
    ----------
    data : Dataset
    entity : list of str, or one str with commas
    time_column : str, optional
        The column that orders the rows, unless `data` has one already.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(500, events=True), labels="fraud")
    >>> "days since card's last row" in sk.add_history(data, "card", "at").feature_names
    True
    """
    if data.schema.history:
        raise InputError(f"{data.name} has history features already.")
    if time_column is not None:
        data = data.with_time(resolve_one(time_column, data.table.names))
    entities = resolve(entity, data.table.names)
    arguments = data.origin.arguments | {"entity": ",".join(entities)}
    return with_history(data, entities)._with(origin=replace(data.origin, arguments=arguments))


def with_history(
    data: Dataset,
    entities: Sequence[str],
    outcomes: Sequence[str] = (),
    windows: Sequence[str | float] = (),
    related: Sequence[Loaded] = (),
) -> Dataset:
    """Add features from the earlier rows of each entity. The arguments are as in `read`."""
    if data.origin.whole_rows is not None:
        raise InputError(f"History needs every row, but {data.name} was read as a sample.")
    entities, outcomes = list(entities), list(outcomes)
    sources = _sources(data, entities, outcomes)
    time, time_type = sources.time_column, sources.time_type
    lengths = [_length("windows", window, time, time_type) for window in windows]
    horizon = data.schema.horizon
    hidden = outcomes if horizon else [*outcomes, *data.codec.columns]
    tables = [fit_related(one, data, entities, hidden) for one in related]
    sources = replace(sources, keys=list(dict.fromkeys(table.entity for table in tables)))
    log = sources.read(RawTable.numbered(data.table), data.schema.options, data.marks)
    logs = {
        table.name: table.read(one.raw, data.schema.options)
        for table, one in zip(tables, related, strict=True)
    }
    seen = [_seen_in_training(table, logs[table.name], log, data) for table in tables]
    history = History.fit(sources, log, seen, _delay(data, has_outcomes=bool(outcomes)), lengths)
    made = history.transform(log, Past(related=logs))
    for name in [name for name in made if not _varies(made[name])]:
        del made[name]
    if made.columns.empty and horizon is None:
        raise InputError("No row has an earlier row to learn from, in its own or a related table.")

    history = history.select(set(made.columns))
    data = data.with_ids(entities)
    if history.rhythm.restarts and data.groups is None and data.label_delay is None:
        data = data.with_groups((entities or sources.keys)[0])
    own = data.features.select([name for name in data.feature_names if name not in outcomes])
    made, types = _parsed(made, history.category_names, data)
    data = data._with_columns(own.hstack(made), data.types | types)
    layout = replace(data.schema.layout, feature_names=[*own.names, *outcomes])
    history_or_none = history if history.names else None
    return data._with(schema=replace(data.schema, history=history_or_none, layout=layout))


def _delay(data: Dataset, *, has_outcomes: bool) -> float:
    """Return how late a row's label is known. The mark of an event need not wait for a horizon."""
    if horizon := data.schema.horizon:
        return horizon.delay + has_outcomes * horizon.length
    return as_number(data.label_delay or 0.0)


def _seen_in_training(
    table: RelatedTable, log: EventLog, rows: EventLog, data: Dataset
) -> tuple[RelatedTable, EventLog]:
    """Cut a related table off where the main one ends, so that no later row shapes the recipe."""
    horizon = data.schema.horizon
    delay = horizon.delay if horizon and horizon.table and horizon.table.name == table.name else 0
    log = log.take(np.flatnonzero(log.time <= rows.time.max()))
    if not len(log):
        raise InputError(f"The related table {table.name!r} is later than all of {data.name}.")
    return with_timing(table, log, rows, delay), log


def _varies(cells: pd.Series) -> bool:
    return bool(cells.min() < cells.max())


def _parsed(
    made: pd.DataFrame, categories: list[str], data: Dataset
) -> tuple[pd.DataFrame, dict[str, ColumnType]]:
    """Give the features their types."""
    types: dict[str, ColumnType] = dict.fromkeys(made.columns, Number())
    if not categories:
        return made, types
    raw = RawTable.numbered(Table.of(made))
    kinds = dict.fromkeys(categories, Category.kind)
    fitted = fit_columns(raw, categories, [], kinds, data.schema.options)
    return fitted.parsed.frame(), types | fitted.types


def _time_of(data: Dataset, argument: str) -> tuple[str, ColumnType]:
    time, time_type = data.time_column, data.schema.time_type
    if time is None or time_type is None:
        raise InputError(f"`{argument}` needs `time_column`, to tell which rows are earlier.")
    if data.table.is_sparse:
        raise InputError(f"`{argument}` needs a table of named columns, but {data.name} is sparse.")
    return time, time_type


def _sources(data: Dataset, entities: list[str], outcomes: list[str]) -> Sources:
    """Say which columns history can be made from."""
    time, time_type = _time_of(data, "entity" if entities else "related")
    horizon = data.schema.horizon
    if outcomes and data.label_delay is None and horizon is None:
        raise InputError("`outcomes` become known with the label, so they need `label_delay`.")
    for name in [*entities, *outcomes]:
        if name == time or name in data.codec.columns or (name in entities and name in outcomes):
            raise InputError(f"{name!r} has two roles; name it only once.", column=name)
    if dropped := [name for name in outcomes if name not in data.types]:
        raise InputError(f"{dropped[0]!r} is in `outcomes`, so leave it out of `drop`.")

    named = {time, *entities, *outcomes}
    others = {name: own for name, own in data.types.items() if entities and name not in named}
    numbers = {n: own for n, own in others.items() if isinstance(own, Number) and not own.is_code}
    has_past_labels = horizon.table is None if horizon else data.label_delay is not None
    return Sources(
        time_column=time,
        time_type=time_type,
        entities=entities,
        categories=[name for name, own in others.items() if isinstance(own, Category)],
        numbers={**numbers},
        outcomes={name: data.types[name] for name in outcomes},
        labels=_labels_with_history(data) if entities and has_past_labels else [],
        codec=data.codec,
    )


def _labels_with_history(data: Dataset) -> list[str]:
    """Return the commonest labels. Of classes, the very commonest only repeats the others."""
    commonest = np.argsort(-data.Y.sum().to_numpy(), kind="stable")
    kept = commonest[int(data.codec.exclusive) :][:MOST_LABELS]
    return [data.label_names[at] for at in sorted(kept)]


def _length(argument: str, given: str | float, time: str, time_type: ColumnType) -> float:
    duration = parse_duration(argument, given)
    check_unit(argument, duration, time, isinstance(time_type, Date))
    if not as_number(duration):
        raise InputError(f"`{argument}` must be longer than 0.")
    return as_number(duration)
