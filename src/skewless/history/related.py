"""Other tables, such as an error log, whose earlier rows give a row more features."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.parsing import parse_columns
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.history.coverage import Rhythm
from skewless.history.features import FOREVER, Clock, Feature, compute
from skewless.history.log import EventLog, keys_of, seconds_of
from skewless.table.names import name_key
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable

#: When the rows of a table without a time happened.
_ALWAYS = -FOREVER / 2


@dataclass(frozen=True)
class RelatedTable:
    """How one related table is read, and which features are made from it. It holds no rows.

    Attributes
    ----------
    entity, key : str
        The column that says whose a row is: in the main table, and in this one.
    time_column : str or None
        None if each entity has one row, which always holds.
    numbers : dict
        The type of each numeric column.
    categories : list of str
        The columns whose latest value is a feature.
    counted : dict
        For some columns, the values whose rows are counted, such as the codes of errors.
    delay : float
        How long after its time a row is known.
    rhythm : Rhythm or None
        Of training's rows, if they were enough to tell a pause from missing rows.
    """

    name: str
    entity: str
    key: str
    time_column: str | None
    time_type: ColumnType | None
    numbers: dict[str, ColumnType] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    counted: dict[str, list[str]] = field(default_factory=dict)
    delay: float = 0
    rhythm: Rhythm | None = None
    features: list[Feature] = field(default_factory=list)

    @property
    def needed(self) -> list[str]:
        """The columns that the table must have."""
        time = [self.time_column] if self.time_column else []
        names = [self.key, *time, *self.numbers, *self.categories, *self.counted]
        return list(dict.fromkeys(names))

    def lacking(self, name_keys: Collection[str]) -> list[str]:
        """Return the needed columns that are not among those with some `name_key`s."""
        return [column for column in self.needed if name_key(column) not in name_keys]

    def title(self, column: str, value: str | None = None) -> str:
        """Name a column, or one value of it, as features do. Its rows have the table's name."""
        return f"{column if value is None else f'{column}={value}'} in {self.name}"

    @property
    def titles(self) -> set[str]:
        """All that its features can summarise."""
        values = [self.title(name, one) for name, own in self.counted.items() for one in own]
        return {self.name, *values, *map(self.title, [*self.numbers, *self.categories])}

    @property
    def category_features(self) -> list[str]:
        """The names of the features that are categories, and not numbers."""
        titles = set(map(self.title, self.categories))
        return [feature.name for feature in self.features if feature.column in titles]

    def read(self, raw: RawTable, options: ReadOptions) -> EventLog:
        """Parse the table. A row with a blank time has not happened yet, and is left out."""
        log = self.read_all(raw, options)
        return log.take(np.flatnonzero(~np.isnan(log.time)))

    def read_all(self, raw: RawTable, options: ReadOptions) -> EventLog:
        """Parse every row, in the table's order."""
        clock = {self.time_column: self.time_type} if self.time_column and self.time_type else {}
        parsed = parse_columns(raw, clock | self.numbers, options)[0]
        time = seconds_of(parsed.column(*clock)) if clock else np.full(len(raw.table), _ALWAYS)
        late = {self.name: np.ones(len(time))}
        late |= {self.title(name): parsed.numbers([name]).ravel() for name in self.numbers}
        late |= {self.title(name): keys_of(raw.table.column(name)) for name in self.categories}
        for name, values in self.counted.items():
            keys = keys_of(raw.table.column(name))
            late |= {self.title(name, value): (keys == value).astype(float) for value in values}
        known = pd.DataFrame({self.entity: keys_of(raw.table.column(self.key))})
        return EventLog(time, known, pd.DataFrame(late))

    def select(self, names: Collection[str]) -> Self:
        """Keep only those of the features that are among `names`, and the columns they need."""
        features = [feature for feature in self.features if feature.name in names]
        used = {feature.column for feature in features}
        counted = {
            name: [value for value in values if self.title(name, value) in used]
            for name, values in self.counted.items()
        }
        return replace(
            self,
            numbers={name: own for name, own in self.numbers.items() if self.title(name) in used},
            categories=[name for name in self.categories if self.title(name) in used],
            counted={name: values for name, values in counted.items() if values},
            features=features,
        )

    def check(self, log: EventLog, rows: EventLog) -> None:
        """Refuse a log that is stale or too short for some new rows."""
        windows = [feature.window for feature in self.features if feature.window < FOREVER]
        if self.rhythm:
            keys, time = rows.known[[self.entity]], rows.time - self.delay
            self.rhythm.check_related(self.name, log, keys, time, max(windows, default=0))

    def transform(self, log: EventLog, rows: EventLog, unit: float) -> pd.DataFrame:
        """Return the features of some rows of the main table.

        They join this table's `log` as rows with no values, and look back over it from there.
        """
        keys = rows.known[[self.entity]]
        own = log.take(log.rows_of(keys))
        numbers = own.late.copy()
        values = {}
        for title in map(self.title, self.categories):
            codes, values[title] = pd.factorize(numbers[title], sort=True)
            numbers[title] = np.where(codes < 0, np.nan, codes)
        blanks = pd.DataFrame(np.nan, range(len(rows)), numbers.columns)
        joined = EventLog(rows.time, keys, blanks).below(EventLog(own.time, own.known, numbers))
        start = self.rhythm.start if self.rhythm and not self.rhythm.restarts else None
        made = compute(self.features, joined, len(rows), Clock(self.delay, unit, start))
        for feature in self.features:
            if feature.column in values:
                codes = made[feature.name].fillna(-1).to_numpy(int)
                made[feature.name] = np.array([*values[feature.column], ""], object)[codes]
        return made


def match_tables(
    recipes: Sequence[RelatedTable], given: Sequence[tuple[str, RawTable]]
) -> dict[str, RawTable]:
    """Find which of training's related tables each of some named tables is, by its columns.

    Where its columns fit several, its name decides, and failing that their order.
    """
    unmatched = {recipe.name: recipe for recipe in recipes}
    matched: dict[str, RawTable] = {}
    for name, raw in sorted(given, key=lambda pair: pair[0] not in unmatched):
        if not unmatched:
            had = f"only {listed(matched)}" if matched else "none"
            raise InputError(f"`related` names {name!r}, but the model was trained with {had}.")
        spellings = {name_key(column): column for column in raw.table.names}
        choices = [unmatched[name]] if name in unmatched else list(unmatched.values())
        recipe = min(choices, key=lambda one: (len(one.lacking(spellings)), -len(one.needed)))
        del unmatched[recipe.name]
        if absent := recipe.lacking(spellings):
            raise InputError(
                f"The related table {name!r} lacks {listed(absent)}, which {recipe.name!r} had in "
                "training.",
                column=absent[0],
            )
        renamed = {spellings[name_key(column)]: column for column in recipe.needed}
        matched[recipe.name] = replace(raw, table=raw.table.renamed(renamed))
    return matched
