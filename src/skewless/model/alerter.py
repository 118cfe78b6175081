"""`Alerter`: applying a model's whole rule to new rows, in the light of those before them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.data.schema import NewRows, TableSchema
from skewless.io.loading import paths_of
from skewless.model.events import EventReader
from skewless.model.outputs import Outputs
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable
from skewless.table.table import Table
from skewless.thresholds.alerts import Events, PastAlerts
from skewless.thresholds.backtest import TestedRows, alert_figures, alerting_labels
from skewless.thresholds.rule import DecisionRule


class Decision(NamedTuple):
    """The scores of some rows, their 0/1 labels and their events."""

    scores: Array
    flags: Array
    events: Events

    def take(self, rows: Array | slice) -> "Decision":
        """Return the decision on some of the rows."""
        return Decision(self.scores[rows], self.flags[rows], self.events.take(rows))


@dataclass(frozen=True, eq=False)
class Alerter:
    """Joins a model's scores to the events of the rows. `score_batches` is the model's own."""

    schema: TableSchema
    rule: DecisionRule
    score_batches: Callable[[Table], Iterable[Array]]

    @cached_property
    def reader(self) -> EventReader:
        """What reads the time, the entity and the amount of each row."""
        return EventReader(self.schema, self.rule.alerts)

    def decide(self, rows: NewRows, past_alerts: Source = None) -> Decision:
        """Score the rows, and flag them as `Model.predict` does."""
        return self._together([self._alone(rows)], rows, past_alerts)

    def decide_chunks(
        self, source: Any, options: ReadOptions, outputs: Outputs
    ) -> Iterator[tuple[NewRows, Decision | None]]:
        """Yield each chunk of a source with its decision; or with None, if thresholds alone decide.

        Where alerts depend on other rows, a file is read twice, and only the scores and the events
        of its rows are held in between. Any other source is read whole: a pipe cannot be read
        again, and a database may give its rows in another order.
        """
        alerts = self.rule.alerts
        outputs.check_rule(alerts)
        chunks: Iterable[NewRows] = self.schema.read_chunks(source, options)
        if alerts is None or not alerts.spans_rows:
            yield from ((rows, self.decide(rows) if alerts else None) for rows in chunks)
            return
        if not all(isinstance(path, Path) for path in paths_of(source)):
            chunks = [self.schema.read(source, options)]
        parts = []
        notes = []
        for rows in chunks:
            parts.append(self._alone(rows))
            notes += rows.notes
        whole = self._together(parts, rows, outputs.past_alerts)
        start = 0
        for chunk in [rows] if len(parts) == 1 else self.schema.read_chunks(source, options):
            if start + len(chunk) > len(whole.flags):
                raise InputError(f"{chunk.name} grew while it was read; predict from a copy.")
            yield replace(chunk, notes=notes), whole.take(slice(start, start + len(chunk)))
            start += len(chunk)

    def figures(
        self, decision: Decision, truth: Array, weights: Array | None
    ) -> pd.DataFrame | None:
        """Measure a decision by entity, by day and in money, if there are entities or a rule."""
        rule = self.rule
        if rule.alerts is None and decision.events.entity is None:
            return None
        rows = TestedRows.of(truth, decision.scores, decision.events, weights)
        positives = rule.held_out.positives if rule.held_out else (truth == 1).sum(axis=0)
        labels = alerting_labels(rule.alerts, rule.labels, positives, rule.exclusive)
        passed = rule.decide(decision.scores)
        return self.reader.frame(alert_figures(rows, passed, decision.flags, rule.alerts, labels))

    def _alone(self, rows: NewRows) -> Decision:
        """Decide by the thresholds alone."""
        events = self.reader.of_new_rows(rows)
        scores = np.vstack(list(self.score_batches(rows.features)))
        return Decision(scores, self.rule.decide(scores), events)

    def _together(self, parts: list[Decision], last: NewRows, past_alerts: Source) -> Decision:
        """Apply any alert rule to all the parts of a source, of which `last` is the last chunk."""
        new = every = _concatenate(parts)
        if (alerts := self.rule.alerts) is None:
            return new
        past = None
        if past_alerts is not None:
            past = self._past_alerts(past_alerts, last.options, new.events)
        elif alerts.spans_rows and last.options.history is not None:
            every = self._with_history(new, last)
        flags = alerts.flags(every.flags, every.scores, every.events, past)
        return new._replace(flags=flags[: len(new.flags)])

    def _past_alerts(self, source: Source, options: ReadOptions, new: Events) -> PastAlerts | None:
        """Read the alerts that went out, but for those of rows that are being decided again."""
        if not (tables := list(self.reader.of_past_alerts(source, options))):
            return None
        events = Events.concatenate([table.events for table in tables])
        is_first = _first_copies(new, [table.events for table in tables], "id_hash")
        return PastAlerts(events.take(is_first), np.vstack([one.flags for one in tables])[is_first])

    def _with_history(self, new: Decision, rows: NewRows) -> Decision:
        """Put the scored rows of `history` below the new ones, so that their alerts are redone."""

        def bears_on_new(raw: RawTable) -> Array:
            assert self.rule.alerts is not None
            return self.rule.alerts.bearing_on(
                new.events, Events(self.reader.time(raw, rows.options))
            )

        if not (tables := list(map(self._alone, self.schema.read_history(rows, bears_on_new)))):
            return new
        is_first = _first_copies(new.events, [table.events for table in tables], "value_hash")
        return _concatenate([new, _concatenate(tables).take(is_first)])


def _concatenate(parts: list[Decision]) -> Decision:
    scores, flags, events = zip(*parts, strict=True)
    return Decision(np.vstack(scores), np.vstack(flags), Events.concatenate(events))


def _first_copies(new: Events, tables: list[Events], by: str) -> Array:
    """Mark the rows of some tables that are neither among the `new` ones nor in an earlier table.

    A row is known by its time, its entity, and the hash that `by` names. Equal rows of one table
    are different rows.
    """

    def identities(events: Events) -> pd.Series:
        known = {"time": events.clock(), "entity": events.entity, by: getattr(events, by)}
        hashes = pd.util.hash_pandas_object(pd.DataFrame(known), index=False)
        return hashes + hashes.groupby(hashes).cumcount().astype(np.uint64)

    own, *others = map(identities, [new, *tables])
    return ~pd.concat([own, *others]).duplicated().to_numpy()[len(own) :]
