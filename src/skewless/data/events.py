"""Giving a data set the features of its entities' history."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skewless.columns.category import Category
from skewless.columns.date import Date
from skewless.columns.number import Number
from skewless.core.durations import as_number, check_unit, parse_duration
from skewless.core.errors import InputError
from skewless.data.dataset import Dataset
from skewless.history.recipe import History, Sources
from skewless.table.raw import RawTable

#: Of more labels, only the past of the commonest is used.
MOST_LABELS = 10


def with_history(
    data: Dataset, entities: list[str], outcomes: list[str], windows: Sequence[str | float]
) -> Dataset:
    """Add features from the earlier rows of each entity. The arguments are as in `read`."""
    sources = _sources(data, entities, outcomes)
    lengths = [_window_length(window, sources) for window in windows]
    delay = 0.0 if data.label_delay is None else as_number(data.label_delay)
    log = sources.read(RawTable.numbered(data.table), data.schema.options, data.Y)
    history = History.fit(sources, log, delay, lengths)

    data = data.with_ids(entities)
    if history.rhythm.restarts and data.groups is None and data.label_delay is None:
        data = data.with_groups(entities[0])
    own = data.features.select([name for name in data.feature_names if name not in outcomes])
    features = own.hstack(history.transform(log, len(log)))
    data = data._with_columns(features, data.types | dict.fromkeys(history.names, Number()))
    layout = replace(data.schema.layout, feature_names=[*own.names, *outcomes])
    return data._with(schema=replace(data.schema, history=history, layout=layout))


def _sources(data: Dataset, entities: list[str], outcomes: list[str]) -> Sources:
    """Say which columns history can be made from."""
    time, time_type = data.time_column, data.schema.time_type
    if time is None or time_type is None:
        raise InputError("`entity` needs `time_column`, to tell which rows are earlier.")
    if data.table.is_sparse:
        raise InputError(f"`entity` needs a table of named columns, but {data.name} is sparse.")
    if outcomes and data.label_delay is None:
        raise InputError("`outcomes` become known with the label, so they need `label_delay`.")
    for name in [*entities, *outcomes]:
        if name == time or name in data.codec.columns or (name in entities and name in outcomes):
            raise InputError(f"{name!r} has two roles; name it only once.", column=name)
    if dropped := [name for name in outcomes if name not in data.types]:
        raise InputError(f"{dropped[0]!r} is in `outcomes`, so leave it out of `drop`.")

    named = {time, *entities, *outcomes}
    others = {name: own for name, own in data.types.items() if name not in named}
    numbers = {n: own for n, own in others.items() if isinstance(own, Number) and not own.is_code}
    return Sources(
        time_column=time,
        time_type=time_type,
        entities=entities,
        categories=[name for name, own in others.items() if isinstance(own, Category)],
        numbers={**numbers},
        outcomes={name: data.types[name] for name in outcomes},
        labels=[] if data.label_delay is None else _labels_with_history(data),
        codec=data.codec,
    )


def _labels_with_history(data: Dataset) -> list[str]:
    """Return the commonest labels. Of classes, the very commonest only repeats the others."""
    commonest = np.argsort(-data.Y.sum().to_numpy(), kind="stable")
    kept = commonest[int(data.codec.exclusive) :][:MOST_LABELS]
    return [data.label_names[at] for at in sorted(kept)]


def _window_length(window: str | float, sources: Sources) -> float:
    duration = parse_duration("windows", window)
    check_unit("windows", duration, sources.time_column, isinstance(sources.time_type, Date))
    if not as_number(duration):
        raise InputError("Each of `windows` must be longer than 0.")
    return as_number(duration)
