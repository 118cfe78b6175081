"""`AlertRule`: from scores and each row's time, entity and amount to the alerts that are raised."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skewless.columns.base import ColumnType
from skewless.core.durations import as_number, parse_duration
from skewless.core.types import Array
from skewless.thresholds.policy import ThresholdPolicy

#: The entity of a row whose ID is blank. No such row is a repeat of another.
NO_ENTITY = 0
#: Periods are counted from a Monday at midnight, so that they are calendar hours, days and weeks.
_A_MONDAY = np.datetime64("1970-01-05")


@dataclass(frozen=True, eq=False)
class Events:
    """What is known of some rows besides their scores. What a table lacks is None.

    Attributes
    ----------
    time : array of dates or numbers
    entity : array of uint64
        A hash of each row's entity, which is the same in every table; or `NO_ENTITY`.
    amount : array of float
        What is lost if the row is a real case and raises no alert. It is never negative.
    value_hash, id_hash : arrays of uint64
        Hashes of each row's features, and of its IDs. They break ties between rows.
    """

    time: Array | None = None
    entity: Array | None = None
    amount: Array | None = None
    value_hash: Array | None = None
    id_hash: Array | None = None

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join the events of several tables. What any of them lacks is left out."""
        joined = {}
        for field in fields(cls):
            arrays = [getattr(part, field.name) for part in parts]
            if all(array is not None for array in arrays):
                joined[field.name] = np.concatenate(arrays)
        return cls(**joined)

    def take(self, rows: Array | slice) -> Self:
        """Return the events of some rows."""
        return type(self)(**{n: own[rows] for n, own in vars(self).items() if own is not None})

    def of_sample(self) -> Self:
        """Keep what a weighted sample can show: it has too few of an entity's rows, or a day's."""
        return type(self)(amount=self.amount)

    @property
    def has_dates(self) -> bool:
        """Whether the time is a date, and not a number such as a cycle."""
        return self.time is not None and self.time.dtype.kind == "M"

    def clock(self) -> Array:
        """Return the time as a number. Dates become seconds since a Monday."""
        assert self.time is not None
        return (self.time - _A_MONDAY) / np.timedelta64(1, "s") if self.has_dates else self.time

    def periods(self, top: ThresholdPolicy) -> Array:
        """Number each row's period under a "top" policy."""
        return np.floor(self.clock() / as_number(top.period_length))


class PastAlerts(NamedTuple):
    """Rows that were decided earlier, and a mask of the alerts that they raised."""

    events: Events
    flags: Array


@dataclass(frozen=True)
class AlertRule:
    """What decides a row's alerts where a threshold alone does not.

    A row is *due* an alert if its score passes its label's threshold. Under the policies "top" and
    "money", it is due one if its expected loss, the probability times the amount, is over the cost
    of an alert; or always, if there are no costs. The cooldown and a "top" policy's number of
    places then hold some of those alerts back.

    Attributes
    ----------
    policies : list of str
        Each label's policy, or "none".
    common_class : int or None
        Of two classes, the position of the one that is no alert.
    cooldown : str or None
        The least time between two alerts for one label and one value of `entity_column`.
    cost_column, cost_type
        The column of amounts, and how it is parsed.
    """

    policies: list[str]
    common_class: int | None = None
    entity_column: str | None = None
    cooldown: str | None = None
    cost_column: str | None = None
    cost_type: ColumnType | None = None
    alert_cost: float = 0.0

    def __post_init__(self) -> None:
        has_amounts = self.cost_column is not None and self.cost_type is not None
        needs_amounts = self.cost_column is not None or "money" in self.policies
        lacks_entity = self._cooldown_length and self.entity_column is None
        if lacks_entity or (needs_amounts and not has_amounts):
            raise ValueError("its alert rule lacks a column that it needs")

    @cached_property
    def ranked_labels(self) -> dict[int, ThresholdPolicy]:
        """The policies "top" and "money", which use no threshold, by their label's position."""
        named = {at: text for at, text in enumerate(self.policies) if text != "none"}
        policies = {at: ThresholdPolicy.parse(text) for at, text in named.items()}
        return {at: policy for at, policy in policies.items() if not policy.has_threshold}

    @property
    def top_policies(self) -> list[ThresholdPolicy]:
        """The distinct "top" policies."""
        return [own for own in dict.fromkeys(self.ranked_labels.values()) if own.goal == "top"]

    @property
    def spans_rows(self) -> bool:
        """Whether a row's alerts depend on other rows, so that rows cannot be decided apart."""
        return bool(self.top_policies) or self.cooldown is not None

    def bearing_on(self, new: Events, others: Events) -> Array:
        """Mark those of some other rows that can change the alerts of new ones.

        Without a cooldown, those are just the rows that share a period with them.
        """
        if self.cooldown is not None:
            return np.ones(len(others.clock()), bool)
        shared = [np.isin(others.periods(top), new.periods(top)) for top in self.top_policies]
        return np.any(shared, axis=0)

    @cached_property
    def _cooldown_length(self) -> float:
        return as_number(parse_duration("cooldown", self.cooldown or 0))

    def flags(
        self, passed: Array, scores: Array, events: Events, past: PastAlerts | None = None
    ) -> Array:
        """Return 0 and 1 for each row and label. `passed` marks the scores above their threshold.

        Alerts of the `past` start cooldowns and fill places, as those of these rows do.
        """
        due = passed.astype(bool)
        priority = scores.astype(float)
        for label in self.ranked_labels:
            due[:, label] = True
            if self.cost_column is not None:
                priority[:, label] *= events.amount
                due[:, label] = priority[:, label] > self.alert_cost
        if past is not None:
            due = np.vstack([due, past.flags])
            priority = np.vstack([priority, np.full(past.flags.shape, np.inf)])
            events = Events.concatenate([events, past.events])
        return self.limited(due, priority, events)[: len(scores)]

    def limited(self, due: Array, priority: Array, events: Events) -> Array:
        """Hold back the alerts that are repeats, or that find no place in their period.

        An alert whose priority is infinite has gone out already, and is never held back.
        """
        flags = due.astype(np.int32)
        for label in range(flags.shape[1]):
            policy = self.ranked_labels.get(label)
            top = policy if policy and policy.goal == "top" else None
            if label != self.common_class and (top or self.cooldown):
                rows = np.flatnonzero(due[:, label])
                own = events.take(rows)
                flags[rows, label] = _admitted(
                    priority[rows, label], own, top, self._cooldown_length
                )
        if self.common_class is not None:
            flags[:, self.common_class] = 1 - flags[:, 1 - self.common_class]
        return flags

    def is_consistent(self, n_labels: int) -> bool:
        """Whether it could have been made for so many labels."""
        is_pair = n_labels == 2 and self.common_class in (0, 1)
        fits = len(self.policies) == n_labels and (self.common_class is None or is_pair)
        return fits and bool(self.ranked_labels or self.cooldown)


def _working_order(period: Array, priority: Array, events: Events) -> Array:
    """Sort rows by period, and then by falling priority.

    Of rows that tie, the earliest goes first, and then their hashes decide. So a row's place does
    not depend on where it stands in its table.
    """
    order = np.argsort(-priority)
    order = order[np.argsort(period[order], kind="stable")]
    above, below = order[:-1], order[1:]
    ties = (period[above] == period[below]) & (priority[above] == priority[below])
    at = np.union1d(np.flatnonzero(ties), np.flatnonzero(ties) + 1)
    rows = order[at]
    tied = events.take(rows)
    hashes = [own for own in (tied.id_hash, tied.value_hash, tied.entity) if own is not None]
    order[at] = rows[np.lexsort((*hashes, tied.clock(), -priority[rows], period[rows]))]
    return order


def _admitted(
    priority: Array, events: Events, top: ThresholdPolicy | None, cooldown: float
) -> Array:
    """Mark those of one label's due rows that get their alert.

    Periods are worked in turn, each from its highest priority down. With no "top" policy, each
    moment is a period.
    """
    time = events.clock()
    period = time if top is None else events.periods(top)
    order = _working_order(period, priority, events)
    queues = [order] if top is None else np.split(order, np.flatnonzero(np.diff(period[order])) + 1)
    places = len(order) if top is None else int(top.value)

    admitted = np.isinf(priority)
    alert_times: dict[int, list[float]] = defaultdict(list)
    for queue in queues:
        if not cooldown:
            admitted[queue[:places]] = True
            continue
        assert events.entity is not None
        taken = 0
        waiting = zip(queue, events.entity[queue].tolist(), time[queue].tolist(), strict=True)
        for row, entity, moment in waiting:
            if taken >= places and not admitted[row]:
                break
            times = alert_times[entity] if entity != NO_ENTITY else []
            at = bisect(times, moment)
            nearest = times[max(at - 1, 0) : at + 1]
            if admitted[row] or all(abs(moment - other) >= cooldown for other in nearest):
                admitted[row] = True
                times.insert(at, moment)
                taken += 1
    return admitted
