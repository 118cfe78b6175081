"""Telling whether the history that came with new rows is all there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.history.log import EventLog
from skewless.history.timeline import Timeline

#: A caller who scores no more entities than this may fetch just their own rows.
_FEW_ENTITIES = 10


@dataclass(frozen=True)
class Rhythm:
    """When training's rows began, and how long they paused. It says nothing of any one entity.

    Attributes
    ----------
    restarts : bool
        Whether time starts again for each entity, as the cycles of an engine do.
    start : float
        The first time. If time restarts, the time by which nearly all entities had begun.
    pause, entity_pause : float
        The longest time without a row: in the whole table, and for one entity.
    """

    is_date: bool
    restarts: bool
    start: float
    pause: float
    entity_pause: float

    @classmethod
    def of(cls, log: EventLog, entities: Sequence[str], is_date: bool) -> Self:
        """Measure training's rows. The first of the `entities` is the main one."""
        by_entity = pd.Series(log.time).groupby(log.codes(entities[0]))
        starts, spans = by_entity.min(), by_entity.max() - by_entity.min()
        start_together = starts.median() - starts.min() <= 0.15 * spans.median()
        restarts = bool(not is_date and len(entities) == 1 and start_together)
        pauses = [Timeline(log.codes(name), log.time).pauses().max(initial=0) for name in entities]
        return cls(
            is_date,
            restarts,
            float(starts.quantile(0.99) if restarts else starts.min()),
            float(np.diff(log.moments).max(initial=0)),
            float(max(pauses)),
        )

    def check(
        self,
        rows: EventLog,
        own: EventLog,
        given: Sequence[EventLog] | None,
        entities: Sequence[str],
        reach: float,
    ) -> None:
        """Refuse new `rows` if their history has none for a long stretch of the `reach` before.

        `given` are the tables of history, and `own` those of their rows that share an entity with
        the new ones. Where time restarts, each entity is judged alone, and most of them must pass.
        """
        keys = rows.known[list(entities)]
        if self.restarts:
            firsts = pd.Series(rows.time).groupby(keys.iloc[:, 0].to_numpy()).min()
            rows_of = own.known.groupby(entities[0]).indices
            clocks = [(np.sort(own.time[rows_of.get(k, [])]), at) for k, at in firsts.items()]
            holes = [self._hole(times, at, at, reach, self.entity_pause) for times, at in clocks]
        else:
            first = rows.time.min()
            if given is not None and any(has_only_rows_of(log, keys) for log in given or [own]):
                # Among its own rows, an entity that began late is simply new.
                began = own.time.min(initial=first)
                hole = self._hole(own.moments, first, first, reach, self.entity_pause, began)
            else:
                moments = [log.moments for log in given or [own]]
                hole = self._hole(np.sort(np.hstack(moments), kind="stable"), first, first, reach)
            clocks, holes = [(own.moments, first)], [hole]
        found = [(at, hole) for (_, at), hole in zip(clocks, holes, strict=True) if hole]
        if len(found) <= len(clocks) / 2:
            return

        first, hole = found[-1]
        whose = f" of each {entities[0]!r}" if self.restarts else ""
        need = (
            f"This model learns from earlier rows{whose}. To score the row at "
            f"{self.spelt(first)}, it needs those since "
            f"{self.spelt(max(first - reach, self.start))}"
        )
        if given is None:
            raise InputError(f"{need}; give them in `history`.")
        raise InputError(f"{need}, but `history` has none {hole}.")

    def check_related(
        self, name: str, log: EventLog, keys: pd.DataFrame, time: Array, reach: float
    ) -> None:
        """Refuse a related table with no rows for a long stretch, up to the last of some `time`."""
        if self.restarts or has_only_rows_of(log, keys):
            return
        if hole := self._hole(log.moments, time.min(), time.max(), reach):
            raise InputError(
                f"The related table {name!r} has no rows {hole}, though it never paused for half "
                "as long in training. The model learns from those rows, so give all of them."
            )

    def _hole(
        self,
        moments: Array,
        first: float,
        last: float,
        reach: float,
        pause: float | None = None,
        began: float = -np.inf,
    ) -> str | None:
        """Name the latest stretch of over twice `pause` without any of some sorted `moments`.

        It is looked for from `reach` before `first`, up to `last`.
        """
        start = min(max(first - reach, self.start, began), first)
        inside = moments[np.searchsorted(moments, start) : np.searchsorted(moments, last)]
        points = np.concatenate([[start], inside, [last]])
        tolerance = max(2 * (self.pause if pause is None else pause), reach / 100)
        if not len(holes := np.flatnonzero(np.diff(points) > tolerance)):
            return None
        return f"between {self.spelt(points[holes[-1]])} and {self.spelt(points[holes[-1] + 1])}"

    def label_notes(self, rows: EventLog, given: Sequence[EventLog], delay: float) -> list[str]:
        """Say if the labels of some rows are missing although their delay has passed."""
        labelled = max(log.last_labelled for log in [rows, *given])
        later = np.hstack([log.moments[log.moments > labelled] for log in [rows, *given]])
        overdue = later[later < rows.time.max() - delay - 2 * self.pause]
        if not len(overdue):
            return []
        return [
            f"The rows from {self.spelt(overdue.min())} on have no labels, though their label "
            "delay has passed. The model learns from those, so the latest rows are scored less "
            "well."
        ]

    def spelt(self, time: float) -> str:
        """Write a time as a date or as a number."""
        if not self.is_date:
            return f"{time:g}"
        return str(np.datetime64(int(time), "s")).replace("T", " ").removesuffix(" 00:00:00")


def has_only_rows_of(log: EventLog, keys: pd.DataFrame) -> bool:
    """Whether `keys` name a few entities, and every row of a log belongs to one of them."""
    return keys.iloc[:, 0].nunique() <= _FEW_ENTITIES and len(log.rows_of(keys)) == len(log)
