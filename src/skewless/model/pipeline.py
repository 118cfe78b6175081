"""`Pipeline`: encode, select, fit and set thresholds. `compare` scores what `train` ships."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skewless.classify.base import LabelClassifier, score_scale
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.data.schema import TableSchema
from skewless.methods.spec import MethodSpec
from skewless.metrics.prediction import LOSSES, measure_split
from skewless.model.column_ranking import size_name
from skewless.model.features import ColumnChoice, commonest_columns
from skewless.model.model import Model
from skewless.model.shared_work import SharedWork
from skewless.model.training_set import TrainingSet
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.linear import both_classes
from skewless.splitting.splitter import Splitter
from skewless.thresholds.held_out import (
    HeldOutScores,
    ScoreScale,
    TrainingScores,
    assign_policies,
    decide,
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

    def policies(self, method: MethodSpec | None = None) -> Policies | None:
        """Return what thresholds are tuned for. A method's own setting overrules `threshold`."""
        settings = (method or self.method).settings
        if "threshold" in settings:
            return Policies.parse(settings["threshold"])
        return Policies.parse(self.threshold, self.confidence)

    def check(self, data: Dataset) -> None:
        """Refuse policies that do not fit these labels, before any time is spent."""
        if policies := self.policies():
            exclusive = data.origin.label_style == "class"
            assign_policies(policies, data.label_names, data.Y.sum().tolist(), exclusive=exclusive)

    def fit(
        self,
        data: Dataset,
        seed: int,
        shared: SharedWork | None = None,
        *,
        hold_out: bool = False,
        splitter: Splitter | None = None,
        weights: Array | None = None,
    ) -> Fit:
        """Train on all of `data`. `hold_out` gets held-out scores even if nothing is tuned.

        `splitter` makes every inner split. By default it keeps the groups of `data` whole.
        """
        if weights is not None:
            data = data.with_sample_weight(weights)
        splitter = splitter or Splitter(data.groups)
        if self.top_columns is not None:
            data = commonest_columns(data, self.top_columns)
        rows = TrainingSet(
            data, self.columns, self.algorithm, seed, shared or SharedWork(), splitter
        )
        method = self.method
        if method.grid:
            method = max(method.candidates(), key=lambda one: self._merit(rows, one))
        classifier = rows.classifier(method)
        model = self._untuned_model(rows, method, classifier)
        policies = self.policies(method)
        if policies or (hold_out and splitter.can_split(len(data))):
            scores = rows.held_out_scores(method)
            held_out = _summarise(rows, method, scores, model.rule.scale)
            if (hold_out or self.confidence) and _is_linear(model.predictor) and weights is None:
                own_scores = model.predictor.scores_in_batches(rows.features(method).X)
                held_out = replace(held_out, training=TrainingScores.of(own_scores))
            per_class = model.rule.scale.per_class(scores, rows.target)
            rule = model.rule.tuned(policies, held_out)
            model = replace(model, rule=rule.with_exact_counts(rows.target.per_class(), per_class))
        chosen = {name: method.settings[name] for name in self.method.grid}
        search = rows.neighbors(rows.features(method)) if method.shares_neighbors else None
        return Fit(model, classifier, chosen, search.isolated_share_ if search else np.nan)

    def _untuned_model(
        self, rows: TrainingSet, method: MethodSpec, classifier: LabelClassifier
    ) -> Model:
        scale = score_scale(classifier)
        predictor = rows.exported(method)
        if len(rows.target.names) < len(rows.data.label_names):
            predictor = compose(predictor, both_classes(scale.total))
        features = rows.features(method)
        return Model(
            method=method.text,
            schema=TableSchema.of(rows.data, features.columns),
            encoding=features.encoder,
            predictor=predictor,
            rule=DecisionRule.untuned(rows.data.label_names, rows.target, scale),
        )

    def _merit(self, rows: TrainingSet, method: MethodSpec) -> float:
        """Return a grid point's summed `metric` on the inner folds; higher is better."""
        target = rows.target
        scale = score_scale(rows.new_classifier(method))
        scores = rows.refitted_scores(method)
        thresholds = scale.default_thresholds(target)
        if policies := self.policies(method):
            held_out = _summarise(rows, method, scores, scale)
            thresholds, _ = held_out.choose(policies, rows.data.label_names)
        scores = scale.per_class(scores, target)
        predicted = decide(scores, thresholds, exclusive=target.classes is not None)
        truth = target.per_class()
        names = rows.data.label_names
        weights = (
            np.ones(len(truth), int) if rows.data.sample_weight is None else rows.data.sample_weight
        )
        values = [
            measure_split(truth[test], predicted[test], scores[test], names, weights[test])[
                self.metric
            ]
            for _, test in rows.folds
        ]
        return float(np.nansum(values)) * (-1 if self.metric in LOSSES else 1)

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of `train` that make this pipeline, less those at their defaults."""
        arguments = self.method.arguments()
        policies = Policies.parse(self.threshold)
        threshold = policies and policies.format()
        if threshold != "f1" and "threshold" not in {*self.method.settings, *self.method.grid}:
            arguments["threshold"] = threshold
        optional: dict[str, Any] = {"confidence": self.confidence, "top_columns": self.top_columns}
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


def _summarise(
    rows: TrainingSet, method: MethodSpec, scores: Array, scale: ScoreScale
) -> HeldOutScores:
    """Summarise held-out scores, so that thresholds suit the table that the rows stand for."""
    if (
        rows.data.sample_weight is not None
        and scale.f1_rule == "expected"
        and not method.is_weighted
    ):
        scale = replace(scale, f1_rule="guarded")  # its probabilities are those of the sample
    return HeldOutScores.of(
        rows.target, scores, scale, rows.data.sample_weight, repeats=rows.data.sample_weight
    )


def _is_linear(predictor: Predictor) -> bool:
    """Whether it is made of linear maps and link functions alone."""
    if members := getattr(predictor, "members", None):
        return all(map(_is_linear, members))
    return getattr(predictor, "kind", None) in ("linear", "link", "scaler", "constant")
