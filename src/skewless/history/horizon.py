"""Labels from an entity's future: does the event happen within a given time?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.history.log import keys_of, seconds_of
from skewless.history.related import RelatedTable
from skewless.labels.codec import LabelCodec
from skewless.labels.styles import read_labels
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable


@dataclass(frozen=True)
class Horizon:
    """How labels are made from the rows that mark events.

    Attributes
    ----------
    length : float
        How far a label looks ahead: in seconds, or in the unit of a numeric time.
    delay : float
        How long after an event its mark is known.
    entity : str
        The column that says whose each row is.
    restarts : bool
        Whether time starts again for each entity.
    marks : LabelCodec or None
        How a row says that an event happened. None if every row of `table` is an event.
    table : RelatedTable or None
        The table of events. None if the main table marks them.
    pause : float
        An entity that has been quiet for less than this when the rows end is still being watched.
    """

    length: float
    delay: float
    entity: str
    restarts: bool
    marks: LabelCodec | None
    table: RelatedTable | None = None
    pause: float = 0

    @property
    def names(self) -> list[str]:
        """The labels that it makes."""
        if self.marks is not None:
            return self.marks.names
        return [self.table.name] if self.table else []

    def read(
        self, raw: RawTable, time: Array, related: Mapping[str, RawTable], options: ReadOptions
    ) -> Array:
        """Return the labels of a table's rows, given their times and the related tables."""
        rows = events = _moments(keys_of(raw.table.column(self.entity)), seconds_of(time))
        if self.table is not None:
            if self.table.name not in related:
                raise InputError(
                    f"The labels come from the events in {self.table.name!r}; give that table in "
                    "`related`."
                )
            raw = related[self.table.name]
            log = self.table.read_all(raw, options)
            events = _moments(log.known[self.entity], log.time)
        if self.marks is None:
            return self.labels(rows, events, np.ones((len(events), 1)))
        if lacking := [name for name in self.marks.columns if name not in raw.table.names]:
            cause = f"The labels come from the events in {lacking[0]!r}, a column that is missing."
            raise InputError(cause, column=lacking[0])
        marks, _ = self.marks.align(read_labels(raw, self.marks, options.blank_labels))
        return self.labels(rows, events, marks.to_numpy())

    def labels(self, rows: pd.DataFrame, events: pd.DataFrame, marks: Array) -> Array:
        """Return 1 where an event comes within the horizon, at the row's own moment included.

        `rows` and `events` have the columns "key" and "time". `marks` has a column for each label,
        with 0, 1 or NaN (unknown) for each row of `events`. Without an event, a label is 0 if the
        entity was watched until the horizon's end and no mark on the way is unknown. If not, it
        is NaN.
        """
        is_watched = rows["time"].to_numpy() + self.length <= self._watched_until(rows, events)
        Y = np.empty((len(rows), marks.shape[1]), np.float32)
        for label, own in enumerate(marks.T):
            is_clear = is_watched & ~self._is_followed(rows, events[np.isnan(own)])
            happens = self._is_followed(rows, events[own == 1])
            Y[:, label] = np.where(happens, 1, np.where(is_clear, 0, np.nan))
        return Y

    def _watched_until(self, rows: pd.DataFrame, events: pd.DataFrame) -> Array:
        """Return the end of the time in which an event of each row's entity would have shown."""
        both = pd.concat([rows, events])
        last = rows["key"].map(both.groupby("key")["time"].max()).to_numpy(float)
        end = both["time"].max()
        return np.where(end - last < self.pause, end, last)

    def _is_followed(self, rows: pd.DataFrame, events: pd.DataFrame) -> Array:
        """Mark the rows whose entity has one of `events` within the horizon."""
        found = pd.merge_asof(
            rows.dropna().reset_index().sort_values("time"),
            events.dropna().assign(event=True).sort_values("time"),
            on="time",
            by="key",
            direction="forward",
            tolerance=self.length,
        )
        return rows.index.isin(found["index"][found["event"].notna()])

    def settled(self, Y: Array, time: Array) -> Array:
        """Hide the labels of the last rows, for which it is too early to know that nothing happens.

        Only their positives can be known, and to train or to test on those alone would flatter.
        """
        known_negative = time[(Y == 0).any(axis=1)]
        if self.restarts or not len(known_negative):
            return Y
        return np.where((time > known_negative.max())[:, None], np.nan, Y)


def _moments(keys: pd.Series, time: Array) -> pd.DataFrame:
    return pd.DataFrame({"key": keys, "time": time})
