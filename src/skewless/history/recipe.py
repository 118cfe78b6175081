"""`History`: the recipe for a model's history features. It holds no entity's data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.date import refuse_blank_times
from skewless.columns.parsing import parse_columns
from skewless.core.durations import DAY
from skewless.core.errors import InputError
from skewless.history.candidates import own_candidates, related_candidates, within_budget
from skewless.history.coverage import Rhythm
from skewless.history.features import STATISTICS, Clock, Feature, compute
from skewless.history.log import EventLog, keys_of, seconds_of
from skewless.history.related import RelatedTable
from skewless.labels.codec import LabelCodec
from skewless.labels.styles import has_column_for_each_label, read_labels
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable


@dataclass(frozen=True)
class Sources:
    """The columns that history is made from, and how each is read.

    Attributes
    ----------
    entities, categories : lists of str
        The columns whose values are only compared with each other.
    numbers, outcomes : dict
        The type of each numeric column that is known at once, and of each that is known late.
    labels : list of str
        The labels whose past is used, which `codec` decodes.
    keys : list of str
        The columns by which rows of related tables are found.
    """

    time_column: str
    time_type: ColumnType
    entities: list[str]
    categories: list[str]
    numbers: dict[str, ColumnType]
    outcomes: dict[str, ColumnType]
    labels: list[str]
    codec: LabelCodec
    keys: list[str] = field(default_factory=list)

    @property
    def needed(self) -> list[str]:
        """The columns that every row must have."""
        names = [self.time_column, *self.entities, *self.keys, *self.categories, *self.numbers]
        return list(dict.fromkeys(names))

    def lacking_late(self, raw: RawTable) -> list[str]:
        """Return the columns of labels and outcomes that a table lacks."""
        has_labels = not self.labels or has_column_for_each_label(raw, self.codec)
        names = [*([] if has_labels else self.codec.columns), *self.outcomes]
        return [name for name in names if name not in raw.table.names]

    def read(self, raw: RawTable, options: ReadOptions, Y: pd.DataFrame | None = None) -> EventLog:
        """Parse rows, which may lack labels and outcomes. `Y` has any labels decoded already."""
        lacking = self.lacking_late(raw)
        outcomes = {name: own for name, own in self.outcomes.items() if name not in lacking}
        types = {self.time_column: self.time_type} | self.numbers | outcomes
        parsed = parse_columns(raw, types, options)[0]
        times = parsed.column(self.time_column)
        refuse_blank_times(times, self.time_column, raw)

        compared = dict.fromkeys([*self.entities, *self.keys, *self.categories])
        known = {name: keys_of(raw.table.column(name)) for name in compared}
        known |= dict(zip(self.numbers, parsed.numbers(list(self.numbers)).T, strict=True))
        late = pd.DataFrame(parsed.numbers(list(outcomes)), columns=list(outcomes))
        if Y is None and self.labels and set(lacking).isdisjoint(self.codec.columns):
            Y = read_labels(raw, self.codec, options.blank_labels)
        if Y is not None and self.labels and Y.notna().any(axis=None):
            late[self.labels] = self.codec.align(Y)[0][self.labels].to_numpy(float)
        late = late.reindex(columns=[*self.outcomes, *self.labels])
        return EventLog(seconds_of(times), pd.DataFrame(known), late)

    def select(self, columns: Collection[str | None]) -> Self:
        """Keep the time and the entities, and only some of the other columns."""

        def kept(types: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
            return {name: own for name, own in types.items() if name in columns}

        return replace(
            self,
            categories=[name for name in self.categories if name in columns],
            numbers=kept(self.numbers),
            outcomes=kept(self.outcomes),
            labels=[name for name in self.labels if name in columns],
        )


@dataclass(frozen=True, eq=False)
class Past:
    """What came before some new rows, parsed. It can serve any number of predictions.

    Attributes
    ----------
    logs : list of EventLog, or None
        The tables of earlier rows. None if none was given; empty if the entities are new.
    related : dict
        The rows of each related table, by its name in training.
    """

    logs: list[EventLog] | None = None
    related: dict[str, EventLog] = field(default_factory=dict)

    def then(self, later: "Past") -> "Past":
        """Add more rows. A related table that both have is taken from `later`."""
        is_given = self.logs is not None or later.logs is not None
        logs = [*(self.logs or ()), *(later.logs or ())] if is_given else None
        return Past(logs, self.related | later.related)


@dataclass(frozen=True)
class History:
    """Which features are made from the earlier rows of each entity, and from related tables.

    Attributes
    ----------
    features : list of Feature
        Those of the table's own rows.
    label_delay : float
        How long labels and outcomes take to be known, in the unit of the features' windows.
    """

    sources: Sources
    features: list[Feature]
    label_delay: float
    rhythm: Rhythm
    related: list[RelatedTable] = field(default_factory=list)

    def __post_init__(self) -> None:
        sources = self.sources
        known = {None, *sources.needed}
        late = {*sources.outcomes, *sources.labels}
        tables = [(self.features, late), *((one.features, one.titles) for one in self.related)]
        for features, late in tables:
            for one in features:
                has_columns = one.column in (late if one.is_late else known) and one.entity in known
                if not (has_columns and one.statistic in STATISTICS and one.window > 0):
                    raise ValueError(f"the history feature {one.name!r} cannot be computed")

    @classmethod
    def fit(
        cls,
        sources: Sources,
        log: EventLog,
        related: Sequence[tuple[RelatedTable, EventLog]],
        label_delay: float,
        windows: Sequence[float],
    ) -> Self:
        """Choose the features for training's rows, and their windows unless those are given."""
        is_date = sources.time_type.kind == "date"
        clock = None if is_date else sources.time_column
        windows = sorted(set(windows))
        own = []
        for entity in sources.entities:
            own += (found := own_candidates(log, entity, sources.labels, windows, clock))
            if not found and entity not in sources.keys:
                raise InputError(
                    f"No value of {entity!r} has rows at two different times, so it has no "
                    "history; leave it out of `entity`.",
                    column=entity,
                )
        others = [related_candidates(table, rows, windows, clock) for table, rows in related]
        tables = [
            replace(table, features=[one.feature for one in found])
            for (table, _), found in zip(related, others, strict=True)
        ]
        rhythm = Rhythm.of(log, sources.entities or sources.keys, is_date)
        history = cls(sources, [one.feature for one in own], label_delay, rhythm, tables)
        return history.select(within_budget(list(chain(own, *others)), len(log)))

    @cached_property
    def by_name(self) -> dict[str, Feature]:
        """All the features."""
        features = chain(self.features, *(table.features for table in self.related))
        return {feature.name: feature for feature in features}

    @property
    def names(self) -> list[str]:
        """The names of all the features."""
        return list(self.by_name)

    @property
    def category_names(self) -> list[str]:
        """The names of those that are categories. The others are numbers."""
        return [name for table in self.related for name in table.category_features]

    @property
    def unsteady_names(self) -> set[str]:
        """The features that shift even on sound input, as their windows fill or a label drifts.

        Counts are steady. They fall if rows are lost, or if IDs no longer match their history.
        """
        return {name for name, feature in self.by_name.items() if feature.statistic != "count"}

    @property
    def reach(self) -> float:
        """How far before a row its features look in the table's own rows."""
        return max(one.window + one.is_late * self.label_delay for one in self.features)

    def select(self, names: Collection[str]) -> Self:
        """Return the recipe for those of the features that are among `names`."""
        features = [feature for feature in self.features if feature.name in names]
        sources = self.sources.select({feature.column for feature in features})
        related = [table.select(names) for table in self.related]
        return replace(self, features=features, sources=sources, related=related)

    def transform(self, rows: EventLog, past: Past) -> pd.DataFrame:
        """Return the features of some rows, each of which also sees the earlier ones among them."""
        return self._transform(rows, self._with_own_past(rows, past), past)

    def of_new_rows(self, rows: EventLog, past: Past) -> tuple[pd.DataFrame, list[str]]:
        """Do the same, and add any notes; or refuse a past that is not whole."""
        log = self._with_own_past(rows, past)
        if self.features:
            own = log.take(np.arange(len(log) - len(rows)))
            self.rhythm.check(rows, own, past.logs, self.sources.entities, self.reach)
        for table in filter(lambda table: table.features, self.related):
            if table.name not in past.related:
                raise InputError(
                    f"This model learns from the table {table.name!r}; give it in `related`."
                )
            table.check(past.related[table.name], rows)
        has_late = not rows.late.columns.empty
        notes = self.rhythm.label_notes(rows, past.logs or [], self.label_delay) if has_late else []
        return self._transform(rows, log, past), notes

    def _with_own_past(self, rows: EventLog, past: Past) -> EventLog:
        """Put the earlier rows of their entities above some rows."""
        log = rows
        for earlier in reversed(past.logs or ()):
            log = log.after(earlier.take(earlier.rows_of(rows.known[self.sources.entities])))
        return log

    def _transform(self, rows: EventLog, log: EventLog, past: Past) -> pd.DataFrame:
        rhythm = self.rhythm
        start = min(rhythm.start, rows.time.min(), *(one.moments[0] for one in past.logs or ()))
        unit = DAY if rhythm.is_date else 1
        clock = Clock(self.label_delay, unit, None if rhythm.restarts else start)
        made = [compute(self.features, log, len(rows), clock)]
        used = [table for table in self.related if table.features]
        made += [table.transform(past.related[table.name], rows, unit) for table in used]
        return pd.concat(made, axis=1) if used else made[0]

    def read_earlier(self, raw: RawTable, options: ReadOptions, Y: pd.DataFrame | None) -> EventLog:
        """Parse the rows of `history`, which must have their labels and outcomes."""
        present = set(raw.table.names)
        lacking = [name for name in self.sources.needed if name not in present]
        late = self.sources.lacking_late(raw)
        lacking += [name for name in late if Y is None or name in self.sources.outcomes]
        if lacking:
            raise InputError(
                f"`history` lacks the column {lacking[0]!r}, whose past the model learns from.",
                column=lacking[0],
            )
        return self.sources.read(raw, options, Y)
