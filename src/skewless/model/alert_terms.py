"""`AlertTerms`: a cooldown and costs as users give them, and the `AlertRule` that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from skewless.columns.base import ColumnType
from skewless.columns.number import Number
from skewless.columns.parsing import fit_columns
from skewless.core.durations import Duration, as_number, check_unit, parse_duration
from skewless.core.errors import InputError
from skewless.data.schema import TableSchema
from skewless.table.names import resolve_one
from skewless.table.raw import RawTable
from skewless.table.table import Table
from skewless.thresholds.alerts import AlertRule
from skewless.thresholds.held_out import ScoreScale, assign_policies
from skewless.thresholds.policy import BEST_F1, MONEY, Policies, ThresholdPolicy

#: What takes a cooldown or a cost column away from a model.
_OFF = "off"


@dataclass(frozen=True)
class AlertTerms:
    """The arguments of `train`, `compare` and `retune` of these names."""

    cooldown: str | float | None = None
    cost_column: str | None = None
    alert_cost: float | None = None

    def __post_init__(self) -> None:
        cost = self.alert_cost
        if cost is not None and not (isinstance(cost, Real) and 0 <= float(cost) < np.inf):
            raise InputError(f"`alert_cost` must be a number from 0, not {cost!r}.")

    @classmethod
    def of(cls, alerts: AlertRule | None) -> Self:
        """Return the terms of a model's rule."""
        if alerts is None:
            return cls()
        alert_cost = None if alerts.cost_column is None else alerts.alert_cost
        return cls(alerts.cooldown, alerts.cost_column, alert_cost)

    def arguments(self) -> dict[str, Any]:
        """Return those that were given."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def has_costs(self) -> bool:
        """Whether they name a column of amounts, or the cost of an alert."""
        return self.cost_column != _OFF and (self.cost_column, self.alert_cost) != (None, None)

    def policies(self, policies: Policies | None) -> Policies | None:
        """With costs, aim at money where the aim would have been F1."""
        if not self.has_costs:
            return policies
        policies = policies or Policies()
        return replace(policies, default=MONEY) if policies.default == BEST_F1 else policies

    def retuned(
        self, old: AlertRule | None, policies: Policies | None, is_new_policy: bool
    ) -> tuple[Self, Policies | None]:
        """Return a model's terms and policies after `retune`. What is not given stays as it was.

        Its costs stay only while a policy goes by them.
        """
        if self.has_costs and policies and policies.default.is_tuned and not is_new_policy:
            policies = replace(policies, default=MONEY, confidence=None)
        if self.cost_column == _OFF and policies:
            policies = policies.replacing(MONEY, BEST_F1)
        policies = self.policies(policies)
        kept = self.of(old)
        uses_costs = policies and policies.needs_events
        if self.cost_column == _OFF or not (uses_costs or self.has_costs):
            kept = replace(kept, cost_column=None, alert_cost=None)
        return replace(kept, **self.arguments()), policies

    def rule(
        self,
        schema: TableSchema,
        policies: Policies | None,
        positives: Sequence[float],
        table: Table | None,
        old: AlertRule | None = None,
    ) -> AlertRule | None:
        """Return what these terms and policies add to thresholds, if anything; or refuse them.

        `table` has any rows that are at hand, and `old` is the rule that is being replaced.
        """
        cooldown = None if self.cooldown in (None, _OFF) else self.cooldown
        length = parse_duration("cooldown", cooldown or 0)
        cooldown = str(cooldown).strip().lower() if as_number(length) else None
        codec = schema.codec
        by_label = assign_policies(
            policies or Policies(), codec.names, positives, exclusive=codec.exclusive
        )
        ranked = [policy for policy in by_label.values() if not policy.has_threshold]
        if not (cooldown or ranked or self.has_costs):
            return None
        for policy in ranked:
            if policy.goal == "top":
                _check_top(schema, policy)
        entity = old.entity_column if old and old.entity_column else schema.entity_column
        if cooldown:
            _check_cooldown(schema, entity, length, policies)
        cost_column, cost_type = self._amounts(schema, ranked, table, old)
        named: Mapping[int, ThresholdPolicy] = by_label if policies else {}
        return AlertRule(
            policies=[str(named.get(label, "none")) for label in range(len(codec.names))],
            common_class=1 - min(by_label) if len(by_label) < len(codec.names) else None,
            entity_column=entity,
            cooldown=cooldown,
            cost_column=cost_column,
            cost_type=cost_type,
            alert_cost=float(self.alert_cost or 0),
        )

    def _amounts(
        self,
        schema: TableSchema,
        ranked: list[ThresholdPolicy],
        table: Table | None,
        old: AlertRule | None,
    ) -> tuple[str | None, ColumnType | None]:
        """Return the column of amounts and how it is parsed, if the policies go by one."""
        if MONEY in ranked and (not self.has_costs or self.alert_cost is None):
            raise InputError(
                "To flag rows by money, give both `cost_column`, what a missed case costs, and "
                "`alert_cost`, what it costs to work an alert."
            )
        if not self.has_costs:
            return None, None
        if self.cost_column is None:
            raise InputError("`alert_cost` needs `cost_column`, the amount that is at stake.")
        if not ranked:
            raise InputError(
                "`cost_column` has no effect, since `threshold` sets a threshold; leave one out, "
                "or use a policy such as top=20/day."
            )
        if old and old.cost_column == self.cost_column:
            return old.cost_column, old.cost_type
        known = [*schema.layout.file_columns, *schema.layout.feature_names]
        name = resolve_one(self.cost_column, table.names if table else list(dict.fromkeys(known)))
        outcomes = schema.history.sources.outcomes if schema.history else {}
        if name in schema.codec.columns or name in outcomes:
            raise InputError(
                f"{name!r} is known only with the label, so it cannot be the `cost_column`.",
                column=name,
            )
        return name, _amount_type(schema, name, table)


def _amount_type(schema: TableSchema, name: str, table: Table | None) -> ColumnType:
    own = schema.columns.get(name)
    if own is None and table is None:
        return Number()
    if table is not None and not isinstance(own, Number):
        raw = RawTable.numbered(Table.of(table.select([name]).frame()))
        own = fit_columns(raw, [name], [], {name: Number.kind}, schema.options).types[name]
    if not isinstance(own, Number):
        raise InputError(f"{name!r} must hold numbers to be the `cost_column`.", column=name)
    return own


def _time_of(schema: TableSchema, what: str) -> tuple[str, bool]:
    """Return the time column that something needs, and whether it holds dates."""
    if schema.time_column is None or schema.time_type is None:
        raise InputError(
            f"{what} needs the time of each row, but no column was found or named for it; train "
            "with `time_column`."
        )
    return schema.time_column, schema.time_type.kind == "date"


def _check_top(schema: TableSchema, policy: ThresholdPolicy) -> None:
    column, is_date = _time_of(schema, f"The policy {policy}")
    if is_date != isinstance(policy.period_length, np.timedelta64):
        held, period = ("dates", "day") if is_date else ("numbers", "10")
        raise InputError(
            f"{column!r} holds {held}, so the policy needs a period in their unit, as in "
            f"{replace(policy, period=period)}."
        )


def _check_cooldown(
    schema: TableSchema, entity: str | None, length: Duration, policies: Policies | None
) -> None:
    if schema.codec.exclusive and len(schema.codec.names) > 2:
        raise InputError(
            "`cooldown` cannot hold when one of several classes must be chosen; name the class "
            'that matters with `positive`, or read the classes with `label_style="tags"`.'
        )
    if entity is None:
        raise InputError(
            "`cooldown` needs the entity of each row, but no column was found or named for it; "
            "train with `groups` or `entity`."
        )
    check_unit("cooldown", length, *_time_of(schema, "`cooldown`"))
    if policies and policies.confidence:
        raise InputError(
            "`confidence` cannot be promised with `cooldown`, which changes precision and recall; "
            "leave one out."
        )


def check_probabilities(alerts: AlertRule | None, scale: ScoreScale, method: str) -> None:
    """Refuse costs for a method whose scores cannot be multiplied by an amount."""
    if alerts and alerts.cost_column and not scale.total:
        raise InputError(
            f"`cost_column` needs probabilities, but the scores of {method} are margins; use auto "
            "or boosting."
        )
