"""`History`: the recipe for a model's history features. It holds no entity's data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.parsing import parse_columns
from skewless.core.durations import DAY
from skewless.core.errors import InputError
from skewless.history.candidates import choose_features
from skewless.history.coverage import Rhythm
from skewless.history.features import STATISTICS, Feature, compute
from skewless.history.log import EventLog, keys_of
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
    """

    time_column: str
    time_type: ColumnType
    entities: list[str]
    categories: list[str]
    numbers: dict[str, ColumnType]
    outcomes: dict[str, ColumnType]
    labels: list[str]
    codec: LabelCodec

    @property
    def needed(self) -> list[str]:
        """The columns that every row must have."""
        return [self.time_column, *self.entities, *self.categories, *self.numbers]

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
        if times.isna().any():
            cause = f"{self.time_column!r} is blank, so the row has no place in time."
            raise raw.error(int(times.isna().argmax()), cause, self.time_column)
        if times.dtype.kind == "M":
            times = (times - pd.Timestamp(0).as_unit("s")).dt.total_seconds()

        known = {name: keys_of(raw.table.column(name)) for name in self.entities + self.categories}
        known |= dict(zip(self.numbers, parsed.numbers(list(self.numbers)).T, strict=True))
        late = pd.DataFrame(parsed.numbers(list(outcomes)), columns=list(outcomes))
        if Y is None and self.labels and set(lacking).isdisjoint(self.codec.columns):
            Y = read_labels(raw, self.codec, options.blank_labels)
        if Y is not None and self.labels and Y.notna().any(axis=None):
            late[self.labels] = self.codec.align(Y)[0][self.labels].to_numpy(float)
        late = late.reindex(columns=[*self.outcomes, *self.labels])
        return EventLog(times.to_numpy(float), pd.DataFrame(known), late)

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


@dataclass(frozen=True)
class History:
    """Which features are made from the earlier rows of each entity.

    Attributes
    ----------
    label_delay : float
        How long labels and outcomes take to be known, in the unit of the features' windows.
    """

    sources: Sources
    features: list[Feature]
    label_delay: float
    rhythm: Rhythm

    def __post_init__(self) -> None:
        sources = self.sources
        known = {None, *sources.needed}
        late = {*sources.outcomes, *sources.labels}
        for one in self.features:
            has_columns = one.column in (late if one.is_late else known) and one.entity in known
            if not (has_columns and one.statistic in STATISTICS and one.window > 0):
                raise ValueError(f"the history feature {one.name!r} cannot be computed")

    @classmethod
    def fit(
        cls, sources: Sources, log: EventLog, label_delay: float, windows: Sequence[float]
    ) -> Self:
        """Choose the features for training's rows, and their windows unless those are given."""
        is_date = sources.time_type.kind == "date"
        clock = None if is_date else sources.time_column
        features = choose_features(log, sources.entities, sources.labels, windows, clock)
        history = cls(sources, features, label_delay, Rhythm.of(log, sources.entities, is_date))
        return history.select(history.names)

    @property
    def names(self) -> list[str]:
        """The names of the features."""
        return [feature.name for feature in self.features]

    @property
    def unsteady_names(self) -> set[str]:
        """The features that shift even on sound input, as their windows fill or a label drifts.

        Counts are steady. They fall if rows are lost, or if IDs no longer match their history.
        """
        return {feature.name for feature in self.features if feature.statistic != "count"}

    @property
    def reach(self) -> float:
        """How far before a row its features look."""
        return max(one.window + one.is_late * self.label_delay for one in self.features)

    def select(self, names: Collection[str]) -> Self:
        """Return the recipe for those of the features that are among `names`."""
        features = [feature for feature in self.features if feature.name in names]
        sources = self.sources.select({feature.column for feature in features})
        return replace(self, features=features, sources=sources)

    def transform(self, log: EventLog, n_rows: int) -> pd.DataFrame:
        """Return the features of the last `n_rows` of a log."""
        rhythm = self.rhythm
        start = None if rhythm.restarts else min(rhythm.start, float(np.min(log.time)))
        unit = DAY if rhythm.is_date else 1
        return compute(self.features, log, n_rows, self.label_delay, unit, start)

    def of_new_rows(
        self, rows: EventLog, earlier: Sequence[EventLog] | None
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return the features of new rows, and any notes; or refuse a history that is not whole."""
        log = rows
        for past in reversed(earlier or ()):
            log = log.after(past)
        self.rhythm.check(log, len(rows), self.sources.entities, self.reach, earlier is not None)
        has_late = not log.late.columns.empty
        notes = self.rhythm.label_notes(log, len(rows), self.label_delay) if has_late else []
        return self.transform(log, len(rows)), notes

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
