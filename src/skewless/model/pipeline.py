"""`Pipeline`: encode, select, fit and set thresholds. `compare` scores what `train` ships."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from skewless.classify.auto.classifier import AutoClassifier
from skewless.classify.base import LabelClassifier, score_scale
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.methods.spec import MethodSpec
from skewless.metrics.estimates import reported_labels
from skewless.metrics.prediction import LOSSES, measure_split
from skewless.model.alert_terms import AlertTerms, check_probabilities
from skewless.model.column_ranking import size_name
from skewless.model.features import ColumnChoice, commonest_columns
from skewless.model.model import Model
from skewless.model.name_prior import NamePrior
from skewless.model.pruning import HistoryPruning
from skewless.model.shared_work import SharedWork
from skewless.model.training_set import TrainingSet
from skewless.predictors.compositions import compose
from skewless.predictors.linear import both_classes
from skewless.splitting.splitter import Splitter
from skewless.stats.weighted_sample import MaxRows, for_table, sample_size
from skewless.thresholds.alerts import AlertRule, Events
from skewless.thresholds.backtest import TestedRows, backtest, tuned_for_money
from skewless.thresholds.held_out import (
    HeldOutScores,
    assign_policies,
)
from skewless.thresholds.policy import Policies, Threshold
from skewless.thresholds.rule import DecisionRule


class Fit(NamedTuple):
    """A trained model, the classifier behind it, and the settings that a grid chose."""

    model: Model
    classifier: LabelClassifier
    chosen: dict[str, Any]
    #: The share of rows without a natural neighbour, if the method looked for those.
    isolated_share: float


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Every step from a table to a model. The fields are as the arguments of `train`."""

    method: MethodSpec
    threshold: Threshold = None
    confidence: float | None = None
    columns: ColumnChoice | None = None
    top_columns: int | None = None
    metric: str = "macro_f1"
    algorithm: str = "exact"
    alert_terms: AlertTerms = field(default_factory=AlertTerms)
    max_rows: MaxRows = "auto"

    def policies(self, method: MethodSpec | None = None) -> Policies | None:
        """Return what thresholds are tuned for. A method's own setting overrules `threshold`."""
        settings = (method or self.method).settings
        if "threshold" in settings:
            return Policies.parse(settings["threshold"])
        return self.alert_terms.policies(Policies.parse(self.threshold, self.confidence))

    def alert_rule(self, data: Dataset, method: MethodSpec | None = None) -> AlertRule | None:
        """Return any cooldown, costs or "top" policy, once the rows' entity and time are known."""
        return self.alert_terms.rule(data.schema, self.policies(method), data.positives, data.table)

    def fitted_rows(self, data: Dataset, rows: Array | slice = slice(None)) -> int:
        """Return how many of a table's training rows a classifier is fitted on."""
        return sample_size(data.target().matrix[rows], for_table(self.max_rows, len(data)))

    def check(self, data: Dataset) -> None:
        """Refuse policies that do not fit these labels, before any time is spent."""
        if policies := self.policies():
            exclusive = data.codec.exclusive
            assign_policies(policies, data.label_names, data.positives, exclusive=exclusive)

    def fit(
        self,
        data: Dataset,
        seed: int,
        shared: SharedWork | None = None,
        *,
        hold_out: bool = False,
        splitter: Splitter | None = None,
        seen: Splitter | None = None,
        table_rows: int | None = None,
    ) -> Fit:
        """Train on `data`. `hold_out` gets held-out scores even if nothing is tuned.

        `splitter` makes every inner split, and by default keeps the groups of `data` whole. `seen`
        gives a second set of held-out scores; see `DecisionRule`. If `data` is part of a table,
        `table_rows` is the size of that, so that the part is sampled if the whole would be.
        """
        if self.top_columns is not None:
            data = commonest_columns(data, self.top_columns)
        splitter = splitter or Splitter(data.groups)
        shared = shared or SharedWork()
        columns = self.columns or HistoryPruning.of(data, seed)
        alerts = self.alert_rule(data)
        if alerts and alerts.spans_rows and data.origin.whole_rows is not None:
            raise InputError(
                f"A cooldown or a top policy needs every row, but {data.name} was read as a "
                'sample; say `max_rows="all"`, or give fewer rows.'
            )
        every_fold = bool(hold_out and alerts and alerts.spans_rows)
        rows = TrainingSet(data, columns, self.algorithm, seed, shared, splitter, every_fold)
        has_figures = bool(alerts or data.schema.entity_column)
        is_backtested = (hold_out and has_figures) or self.alert_terms.has_costs
        max_rows = for_table(self.max_rows, table_rows or len(data))
        rows = replace(rows, max_rows=max_rows, scores_whole_folds=is_backtested)
        method = self._best_settings(rows)
        policies = self.policies(method)
        if "threshold" in self.method.grid:
            alerts = self.alert_rule(data, method)
        check_probabilities(alerts, score_scale(rows.new_classifier(method)), method.text)
        if policies and policies.confidence and not rows.backs_promises(method):
            return self._fit_on_one_fold(rows, policies, alerts)
        fit = self._untuned(rows, method, alerts)
        if not policies and not (hold_out and splitter.can_split(len(data))):
            return fit
        held_out, scores = _held_out(rows, method)
        rule = replace(fit.model.rule, held_out=held_out)
        tested = [(rows, scores)]
        if seen is not None and (hold_out or (policies and policies.has_promise)):
            other = replace(rows, shared=SharedWork(), splitter=seen)
            seen_held_out, seen_scores = _held_out(other, method)
            rule = replace(rule, seen=seen_held_out)
            tested.append((other, seen_scores))
        rule = rule.tuned(policies)
        if is_backtested:
            rule = _backtested(replace(fit.model, rule=rule), tested)
        if fit.classifier.tune_on == "training":  # those rows were not held out
            rule = replace(rule, held_out=None, seen=None, backtest=None, seen_backtest=None)
        elif not rows.backs_promises(method):
            rule = replace(rule, held_out=replace(held_out, backs_promises=False))
        return fit._replace(model=replace(fit.model, rule=rule))

    def _fit_on_one_fold(
        self, rows: TrainingSet, policies: Policies, alerts: AlertRule | None
    ) -> Fit:
        """Keep a promise exactly, by shipping the very model that gives the held-out scores."""
        train, test = rows.folds[0]
        part = rows.shared.get_private(("one fold",), lambda: rows.take(train))
        method = self._best_settings(part)
        fit = self._untuned(part, method, alerts)
        X = fit.model.encoding.transform(rows.data.features.take(test))
        scores = np.full(rows.target.matrix.shape, np.nan)
        scores[test] = part.exported(method).scores_in_batches(X)
        held_out = _summarise(rows, method, scores, rows.data.sample_weight)
        rule = replace(fit.model.rule, held_out=held_out).tuned(policies)
        if not (alerts and alerts.spans_rows):  # one fold has too few of each period's rows
            rule = _backtested(replace(fit.model, rule=rule), [(rows, scores)])
        note = (
            f"To keep its promise, this model learnt from {len(train):,} rows, and its thresholds "
            f"come from {len(test):,} others. The method auto would use all rows."
        )
        return fit._replace(model=replace(fit.model, rule=rule, notes=[note]))

    def _best_settings(self, rows: TrainingSet) -> MethodSpec:
        if not self.method.grid:
            return self.method
        return max(self.method.candidates(), key=lambda method: self._merit(rows, method))

    def _untuned(self, rows: TrainingSet, method: MethodSpec, alerts: AlertRule | None) -> Fit:
        classifier = rows.classifier(method)
        scale = score_scale(classifier)
        predictor = rows.exported(method)
        if len(rows.target.names) < len(rows.data.label_names):
            predictor = compose(predictor, both_classes(scale.total))
        features = rows.features(method)
        rule = DecisionRule.untuned(rows.data.label_names, rows.target, scale)
        model = Model(
            method=method.text,
            schema=rows.data.schema.select(features.columns),
            encoding=features.encoder,
            predictor=predictor,
            rule=replace(rule, alerts=alerts),
        )
        if prior := _name_prior(rows, method):
            model = prior.added_to(model, rows.held_out_scores(method))
        chosen = {name: method.settings[name] for name in self.method.grid}
        # Fitting has made this search already, on the rows that it was given.
        search = rows.neighbors(features) if method.shares_neighbors else None
        return Fit(model, classifier, chosen, search.isolated_share_ if search else np.nan)

    def _merit(self, rows: TrainingSet, method: MethodSpec) -> float:
        """Return a grid point's summed `metric` on the inner folds; higher is better."""
        target = rows.target
        scale = score_scale(rows.new_classifier(method))
        scores = rows.refitted_scores(method)
        rule = DecisionRule.untuned(rows.data.label_names, target, scale)
        weights = rows.data.sample_weight
        if policies := self.policies(method):
            rule = replace(rule, held_out=_summarise(rows, method, scores, weights)).tuned(policies)
        scores = scale.per_class(scores, target)
        truth = target.per_class()
        reported = reported_labels((truth == 1).sum(axis=0), exclusive=rule.exclusive)
        names = list(compress(rule.labels, reported))
        total = 0.0
        for _, test in rows.folds:
            outcomes = (truth[test], rule.decide(scores[test]), scores[test])
            known, predicted, ranked = (part[:, reported] for part in outcomes)
            own_weights = None if weights is None else weights[test]
            measures = measure_split(known, predicted, ranked, names, own_weights)
            total += np.nan_to_num(measures[self.metric])
        return -total if self.metric in LOSSES else total

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of `train` that make this pipeline, less those at their defaults."""
        arguments = self.method.arguments()
        policies = Policies.parse(self.threshold)
        threshold = policies and policies.format()
        if threshold != "f1" and "threshold" not in {*self.method.settings, *self.method.grid}:
            arguments["threshold"] = threshold
        optional: dict[str, Any] = {"confidence": self.confidence, "top_columns": self.top_columns}
        optional |= self.alert_terms.arguments()
        if self.max_rows != "auto":
            optional["max_rows"] = self.max_rows
        if self.method.grid and self.metric != "macro_f1":
            optional["metric"] = self.metric
        if self.columns is not None:
            optional["keep"] = size_name(self.columns.size)
            if self.columns.rank_by != "selector":
                optional["rank_by"] = self.columns.rank_by
            optional["selector"] = self.columns.selector
        if self.method.uses_neighbors and self.algorithm != "exact":
            optional["algorithm"] = self.algorithm
        return arguments | {name: value for name, value in optional.items() if value is not None}


def _name_prior(rows: TrainingSet, method: MethodSpec) -> NamePrior | None:
    """Return what the labels' names add to the default method. Others run as they are defined."""
    if not isinstance(method.estimator, AutoClassifier) or method.is_users:
        return None
    encoding = rows.features(method).encoder

    def fit() -> NamePrior | None:
        return NamePrior.of(rows.data.with_sample_weight(rows.held_out_weights(method)), encoding)

    return rows.shared.get_private(("names",), fit)


def _held_out(rows: TrainingSet, method: MethodSpec) -> tuple[HeldOutScores, Array]:
    """Score each row by the method and the labels' names, neither of which has learnt from it."""
    scores, weights = rows.held_out_scores(method), rows.held_out_weights(method)
    if (prior := _name_prior(rows, method)) is None:
        return _summarise(rows, method, scores, weights), scores
    scores = prior.held_out_scores(scores, rows.folds)
    return _summarise(rows, method, scores, weights, prior.f1_thresholds(scores)), scores


def _backtested(model: Model, held_out: list[tuple[TrainingSet, Array]]) -> DecisionRule:
    """Run a model's whole rule over the held-out scores of its `held_out`, and then of `seen`."""
    rule, reader = model.rule, model.alerter.reader
    if not reader.has_figures:
        return rule
    (rows, scores), *seen = held_out
    events = reader.of_training(rows.data)
    tested = _tested_rows(rows, rule, scores, events)
    rule = tuned_for_money(rule, tested)
    rule = replace(rule, backtest=backtest(rule, tested, rows.splitter, chose_thresholds=True))
    for rows, scores in seen:
        tested = _tested_rows(rows, rule, scores, events)
        on_seen = backtest(rule, tested, rows.splitter, chose_thresholds=False)
        rule = replace(rule, seen_backtest=on_seen)
    return rule


def _tested_rows(
    rows: TrainingSet, rule: DecisionRule, scores: Array, events: Events
) -> TestedRows:
    scores = rule.scale.per_class(scores, rows.target)
    return TestedRows.of(rows.target.per_class(), scores, events, rows.data.sample_weight)


def _summarise(
    rows: TrainingSet,
    method: MethodSpec,
    scores: Array,
    weights: Array | None,
    settled: dict[int, float] | None = None,
) -> HeldOutScores:
    """Summarise held-out scores, so that thresholds suit the table that the rows stand for."""
    scale = score_scale(rows.new_classifier(method))
    return HeldOutScores.of(rows.target, scores, scale, weights, rows.splitter, settled)
