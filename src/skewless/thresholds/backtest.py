"""Running a rule over labelled rows, to measure the alerts that it would have raised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skewless.core.durations import DAY
from skewless.core.types import Array
from skewless.metrics import alerts as measures
from skewless.metrics.estimates import case_labels
from skewless.thresholds.alerts import NO_ENTITY, AlertRule, Events
from skewless.thresholds.held_out import blocks_of, decide
from skewless.thresholds.rule import Backtest, DecisionRule

if TYPE_CHECKING:  # it needs scikit-learn, which prediction does not load
    from skewless.splitting.splitter import Splitter


@dataclass(frozen=True, eq=False)
class TestedRows:
    """Labelled rows, with a score for each label from a model that did not learn from them.

    Attributes
    ----------
    positions : array
        Where the rows are in their table.
    share : float
        The share of all the rows of their span of time that these are.
    """

    truth: Array
    scores: Array
    events: Events
    weights: Array
    positions: Array
    share: float

    @classmethod
    def of(cls, truth: Array, scores: Array, events: Events, weights: Array | None) -> Self:
        """Keep the rows that have scores. NaN marks a row without any."""
        rows = np.flatnonzero(~np.isnan(scores).all(axis=1))
        weights = np.ones(len(truth), np.int64) if weights is None else weights
        share = 1.0
        if (time := events.time) is not None:
            is_within = (time[rows].min() <= time) & (time <= time[rows].max())
            share = len(rows) / np.count_nonzero(is_within)
        return cls(truth[rows], scores[rows], events.take(rows), weights[rows], rows, share)

    def gains(self, label: int, alerts: AlertRule) -> Array:
        """Return the money that an alert on each row would save."""
        assert self.events.amount is not None
        truth = self.truth[:, label]
        return measures.gains(truth, self.events.amount, alerts.alert_cost, self.weights)


def alert_figures(
    rows: TestedRows, passed: Array, flags: Array, alerts: AlertRule | None, labels: dict[int, str]
) -> dict[str, dict[str, float]]:
    """Measure the `flags` of the `alerting_labels`, as far as the rows' events allow.

    `passed` marks the scores above their threshold. With costs, that threshold is the rival: it
    goes by the probability alone, under the same cooldown and number of places.
    """
    events, weights = rows.events, rows.weights
    time = None if events.time is None else events.clock() / (DAY if events.has_dates else 1)
    day = pd.factorize(events.clock() // DAY)[0] if events.has_dates else None
    entity = None if events.entity is None else _numbered(events.entity)
    rival = alerts.limited(passed, rows.scores, events) if alerts and alerts.cost_column else None
    by_label = {}
    for label, name in labels.items():
        truth, flagged = rows.truth[:, label], flags[:, label] == 1
        figures = {"alerts": weights @ flagged}
        if day is not None:
            figures |= measures.by_day(flagged, day, weights / rows.share)
            if rows.share < 1:
                del figures["days_without_alerts"]  # the other rows may have had some
        if entity is not None:
            figures |= measures.by_entity(truth, flagged, entity, time, weights)
        if alerts and rival is not None:
            gains = rows.gains(label, alerts)
            figures["money_at_stake"] = (weights * events.amount) @ (truth == 1)
            figures["money_saved"] = gains @ flagged
            figures["money_saved_by_threshold"] = gains @ rival[:, label]
        by_label[name] = {key: float(value) for key, value in figures.items()}
    return by_label


def _numbered(entity: Array) -> Array:
    """Number the entities from 0. Each row without one is an entity of its own."""
    codes = pd.factorize(entity)[0]
    return np.where(entity == NO_ENTITY, len(codes) + np.arange(len(codes)), codes)


def alerting_labels(
    alerts: AlertRule | None, names: Sequence[str], positives: ArrayLike, exclusive: bool
) -> dict[int, str]:
    """Return the labels that are alerts, by position: all, but for the common one of classes."""
    is_alert = case_labels(positives, exclusive=exclusive)
    if alerts and alerts.common_class is not None:
        is_alert = np.arange(2) != alerts.common_class
    return {at: name for at, name in enumerate(names) if is_alert[at]}


def tuned_for_money(rule: DecisionRule, rows: TestedRows) -> DecisionRule:
    """Give each label that goes by costs the one threshold that would have saved the most."""
    every_row = np.ones((1, len(rows.scores)), bool)
    (thresholds,) = _money_thresholds(rule, rows, rule.thresholds[None], every_row)
    return replace(rule, thresholds=thresholds)


def _money_thresholds(
    rule: DecisionRule, rows: TestedRows, thresholds: Array, subsets: Array
) -> Array:
    """Return `thresholds`, with each of its rows tuned for money on one subset of the rows."""
    alerts = rule.alerts
    if alerts is None or alerts.cost_column is None:
        return thresholds
    thresholds = thresholds.copy()
    for label in alerts.ranked_labels:
        scores, ranks = np.unique(-rows.scores[:, label].astype(float), return_inverse=True)
        # The first threshold flags no probability, and each later one takes in another.
        cuts = np.concatenate([[1], -(scores[:-1] + scores[1:]) / 2, [-1]])
        gains = rows.gains(label, alerts)
        for at, subset in enumerate(subsets):
            saved = np.append(0, np.bincount(ranks, gains * subset).cumsum())
            thresholds[at, label] = cuts[saved.argmax()]
        if alerts.common_class is not None:
            thresholds[:, alerts.common_class] = 1 - thresholds[:, label]
    return thresholds


def backtest(
    rule: DecisionRule, rows: TestedRows, splitter: "Splitter", *, chose_thresholds: bool
) -> Backtest:
    """Apply a rule to the held-out rows of a table, in the blocks of that table's `splitter`.

    If these rows `chose_thresholds`, each block is judged by thresholds chosen on the others.
    """
    counted = np.flatnonzero(rows.weights > 0)
    blocks = np.zeros(len(rows.scores), np.int64)
    blocks[counted] = blocks_of(splitter.take(rows.positions[counted]), len(counted))[1]
    n_blocks = blocks.max() + 1
    thresholds = rule.thresholds
    if chose_thresholds and n_blocks > 1:
        others = blocks != np.arange(n_blocks)[:, None]
        thresholds = _money_thresholds(rule, rows, rule.cross_fitted_thresholds, others)[blocks]
    passed = decide(rows.scores, thresholds, exclusive=rule.exclusive)
    flags = rule.alerts.flags(passed, rows.scores, rows.events) if rule.alerts else passed

    weighted = flags * rows.weights[:, None]
    counts = np.zeros((2, n_blocks, len(rule.labels)), weighted.dtype)
    np.add.at(counts[0], blocks, weighted * (rows.truth >= 0))
    np.add.at(counts[1], blocks, weighted * (rows.truth == 1))
    positives = rows.weights @ (rows.truth == 1)
    labels = alerting_labels(rule.alerts, rule.labels, positives, rule.exclusive)
    return Backtest(counts, alert_figures(rows, passed, flags, rule.alerts, labels))
