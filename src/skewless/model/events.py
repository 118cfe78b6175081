"""Reading the time, the entity and the amount of rows, for their alerts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from skewless.columns.date import refuse_blank_times
from skewless.columns.number import Number
from skewless.columns.parsing import parse_columns
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.data.schema import NewRows, TableSchema, as_times
from skewless.history.log import keys_of
from skewless.io.formats.file import Hints, NoRowsError
from skewless.io.loading import load_table, paths_of
from skewless.model.provenance import row_hashes
from skewless.table.cells import LISTS
from skewless.table.names import name_key
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable
from skewless.table.table import Table
from skewless.thresholds.alerts import NO_ENTITY, AlertRule, Events, PastAlerts


@dataclass(frozen=True, eq=False)
class EventReader:
    """Reads the events of rows, and refuses rows that lack a column which the rule needs."""

    schema: TableSchema
    alerts: AlertRule | None

    @property
    def entity_column(self) -> str | None:
        """The column whose values are cooled down and counted."""
        return self.alerts.entity_column if self.alerts else self.schema.entity_column

    @property
    def has_figures(self) -> bool:
        """Whether there is more to say of the alerts than their precision and recall."""
        return self.alerts is not None or self.entity_column is not None

    def frame(self, figures: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
        """Return a row for each label's `alert_figures`, with the columns that they go by."""
        columns = {"entity_column": self.entity_column, "time_column": self.schema.time_column}
        return pd.DataFrame([{"name": name, **columns, **own} for name, own in figures.items()])

    def of_training(self, data: Dataset) -> Events:
        """Return the events of a data set that has this schema."""
        raw = RawTable.numbered(data.table)
        events = self._read(raw, data.features, data.time, data.schema.options, [])
        return events if data.origin.whole_rows is None else events.of_sample()

    def of_new_rows(self, rows: NewRows) -> Events:
        """Return the events of new rows, and add to their `notes` what was assumed."""
        spans_rows = self.alerts and self.alerts.spans_rows
        time = self.time(rows.raw, rows.options) if spans_rows else rows.time
        return self._read(rows.raw, rows.features, time, rows.options, rows.notes)

    def of_past_alerts(self, source: Source, options: ReadOptions) -> Iterator[PastAlerts]:
        """Yield the flagged rows of each table of earlier predictions. A table may be empty."""
        assert self.alerts is not None
        paths = paths_of(source)
        is_records = isinstance(source, list | tuple) and not paths
        for one in paths or [pd.DataFrame(list(source)) if is_records else source]:
            try:
                raw = load_table(one, ReadOptions(), Hints())
            except NoRowsError:
                continue
            if len(raw.table) == 0:
                continue
            if self.alerts.cooldown:
                _require(raw, self.entity_column, "for its cooldown")
            flags = self._predicted(raw, options)
            ids = self._id_hashes(raw.table)
            time, entity = self.time(raw, options), self._entities(raw.table)
            events = Events(time, entity, value_hash=np.zeros_like(ids), id_hash=ids)
            has_alert = np.flatnonzero(flags.any(axis=1))
            yield PastAlerts(events.take(has_alert), flags[has_alert])

    def _predicted(self, raw: RawTable, options: ReadOptions) -> Array:
        """Mark the alerts in a prediction, whose format is "columns" or "records"."""
        assert self.alerts is not None
        codec, table = self.schema.codec, raw.table
        if set(codec.names) <= set(table.names):
            parsed = parse_columns(raw, dict.fromkeys(codec.names, Number()), options)[0]
            flags = parsed.numbers(codec.names) == 1
        elif "tags" in table.names and all(isinstance(own, LISTS) for own in table.column("tags")):
            flags = np.array([[tag in own for tag in codec.values] for own in table.column("tags")])
        else:
            lacking = next(name for name in codec.names if name not in table.names)
            raise InputError(
                f"`past_alerts` lacks the column {lacking!r}; give what predict wrote, with a "
                "column for each label.",
                column=lacking,
            )
        return flags & (np.arange(len(codec.names)) != self.alerts.common_class)

    def _read(
        self,
        raw: RawTable,
        features: Table,
        time: Array | None,
        options: ReadOptions,
        notes: list[str],
    ) -> Events:
        alerts = self.alerts
        if alerts and alerts.cooldown:
            _require(raw, alerts.entity_column, "for its cooldown")
        events = Events(time, self._entities(raw.table))
        if alerts is None:
            return events
        if alerts.spans_rows:
            given = [name for name, own in self.schema.given_columns.items() if own.encoders]
            values = row_hashes(features.select(given))
            events = replace(events, value_hash=values, id_hash=self._id_hashes(raw.table))
        if alerts.cost_column is None or alerts.cost_type is None:
            return events
        name = _require(raw, alerts.cost_column, "for its costs")
        parsed = parse_columns(raw, {name: alerts.cost_type}, options)[0]
        amount = parsed.column(name).to_numpy(float, na_value=np.nan)
        if np.isnan(amount).any():
            notes.append(f"Where {name!r} is blank, nothing is at stake, so no alert is worth it.")
        return replace(events, amount=np.fmax(amount, 0))

    def time(self, raw: RawTable, options: ReadOptions) -> Array:
        """Parse the time of each row, or refuse a row that has none."""
        assert self.schema.time_type is not None
        name = _require(raw, self.schema.time_column, "to place its alerts in time")
        times = parse_columns(raw, {name: self.schema.time_type}, options)[0].column(name)
        refuse_blank_times(times, name, raw)
        return as_times(times)

    def _entities(self, table: Table) -> Array | None:
        if self.entity_column is None or self.entity_column not in table.names:
            return None
        codes, keys = pd.factorize(keys_of(table.column(self.entity_column)))
        hashes = pd.util.hash_array(np.asarray(keys, object))
        return np.append(hashes, np.uint64(NO_ENTITY))[codes]

    def _id_hashes(self, table: Table) -> Array:
        others = set(table.names) - {self.schema.time_column, self.entity_column}
        return row_hashes(table.select([name for name in self.schema.ids if name in others]))


def _require(raw: RawTable, column: str | None, purpose: str) -> str:
    """Return a table's spelling of a column that the rule needs."""
    assert column is not None
    if column in raw.table.names:
        return column
    for name in raw.table.names:
        if name_key(name) == name_key(column):
            return name
    file = next((Path(lines.file).name for lines in raw.source_lines if lines.file), "The table")
    raise InputError(
        f"{file} lacks the column {column!r}, which the model needs {purpose}.", column=column
    )
