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
        pauses = [Timeline(log.codes(name), log.time).pauses().max() for name in entities]
        return cls(
            is_date,
            restarts,
            float(starts.quantile(0.99) if restarts else starts.min()),
            float(np.diff(np.unique(log.time)).max()),
            float(max(pauses)),
        )

    def check(
        self, log: EventLog, n_new: int, entities: Sequence[str], reach: float, is_given: bool
    ) -> None:
        """Refuse a log with no rows for a long stretch of the `reach` before its last `n_new`.

        Where time restarts, each entity is judged alone, and most of them must pass. `is_given`
        says whether the caller gave any history.
        """
        is_new = np.arange(len(log)) >= len(log) - n_new
        clocks = log.codes(entities[0]) if self.restarts else np.zeros(len(log), int)
        time = pd.Series(log.time, clocks)
        first = time[is_new].groupby(level=0).min()
        needed = (first - reach).clip(lower=self.start).clip(upper=first)
        past = time[~is_new & (log.time < first.reindex(clocks).to_numpy())]
        points = [np.maximum(past, needed.reindex(past.index).to_numpy()), first]

        is_own = is_given and not self.restarts and _has_only_own_rows(log, is_new, entities)
        if not is_own:  # among its own rows, an entity that began late is simply new
            points.append(needed)
        ends = pd.concat(points).sort_values()
        starts = ends.groupby(level=0).shift()
        tolerance = 2 * (self.entity_pause if is_own or self.restarts else self.pause)
        is_hole = (ends.to_numpy() - starts.to_numpy()) > max(tolerance, reach / 100)
        if ends.index[is_hole].nunique() <= len(first) / 2:
            return

        at = np.flatnonzero(is_hole)[-1]
        clock = ends.index[at]
        whose = f" of each {entities[0]!r}" if self.restarts else ""
        need = (
            f"This model learns from earlier rows{whose}. To score the row at "
            f"{self.spelt(first[clock])}, it needs those since {self.spelt(needed[clock])}"
        )
        if not is_given:
            raise InputError(f"{need}; give them in `history`.")
        hole = f"between {self.spelt(starts.iloc[at])} and {self.spelt(ends.iloc[at])}"
        raise InputError(f"{need}, but `history` has none {hole}.")

    def label_notes(self, log: EventLog, n_new: int, delay: float) -> list[str]:
        """Say if the labels of some rows are missing although their delay has passed."""
        is_due = log.time < log.time[-n_new:].max() - delay - 2 * self.pause
        labelled = log.time[log.late.notna().any(axis=1).to_numpy()]
        is_overdue = is_due & (log.time > labelled.max(initial=-np.inf))
        if not is_overdue.any():
            return []
        return [
            f"The rows from {self.spelt(log.time[is_overdue].min())} on have no labels, though "
            "their label delay has passed. The model learns from those, so the latest rows are "
            "scored less well."
        ]

    def spelt(self, time: float) -> str:
        """Write a time as a date or as a number."""
        if not self.is_date:
            return f"{time:g}"
        return str(np.datetime64(int(time), "s")).replace("T", " ").removesuffix(" 00:00:00")


def _has_only_own_rows(log: EventLog, is_new: Array, entities: Sequence[str]) -> bool:
    """Whether a few entities are scored, and every earlier row belongs to one of them."""
    codes = [log.codes(name) for name in entities]
    are_few = len(np.unique(codes[0][is_new])) <= _FEW_ENTITIES
    return are_few and bool(np.any([np.isin(own, own[is_new]) for own in codes], axis=0).all())
