"""`evaluate`: how good is a model on new labelled rows?"""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skewless.core.arrays.targets import check_target
from skewless.core.errors import InputError, as_input_error
from skewless.core.json_values import json_values
from skewless.core.locations import database_at
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.data.schema import stated_options
from skewless.io.formats.file import Hints
from skewless.io.loading import load_table, paths_of
from skewless.io.related import related_sources
from skewless.metrics.estimates import (
    calibration,
    count_outcomes,
    design_effects,
    effective_weights,
    label_estimates,
    leave_blocks_out,
    period_scores,
    score_intervals,
)
from skewless.metrics.prediction import Scores, count_rows_of, measure_split, predict_labels
from skewless.model.model import Model
from skewless.model.provenance import count_training_rows
from skewless.splitting.splitter import Splitter
from skewless.table.arrow_stream import offers_stream
from skewless.table.cells import cell_text
from skewless.table.names import name_key
from skewless.table.options import ReadOptions, Source
from skewless.thresholds.alerts import AlertRule
from skewless.thresholds.choice import NEVER
from skewless.workflow.against import PairedComparison, ScoredRows, compare_models, declines
from skewless.workflow.results import Reportable


@dataclass(frozen=True, eq=False)
class Evaluation(Reportable):
    """A model's measures on some rows.

    Attributes
    ----------
    rows : int
    scores : dict
        The measures of `score`, by name. As in `compare`, a label with no positives in these rows
        is left out of the means, and of two classes only the rare one counts.
    notes : list of str
    intervals : DataFrame
        Each measure's 95% interval (`low`, `high`).
    labels : DataFrame
        A row per label: its measures, their intervals, and a `status` that says if it was learnt.
        For a `Model`, also its `policy` and `threshold`, and whether the policy is `unreached`.
    calibration : DataFrame or None
        For bands of probability, the mean that was `predicted` and the share of positives that was
        `observed`. None where the scores are not probabilities.
    exclusive : bool
        Whether the labels are the classes of one column.
    common_class : str or None
        Of such classes, the commonest in training. Its rows do not count as real cases.
    resampled : str
        What the intervals resample: "rows", "entity", "time" or "entity and time".
    periods : DataFrame or None
        If the model has a time column, a row per period: its counts of real cases and alerts, its
        precision, recall and PR-AUC.
    training_rows : int
        About how many of the rows the model was trained on. Unless it is 0, every figure is too
        good, and there are no intervals.
    model, file : str
        The names of the model and of the rows.
    alerts : DataFrame or None
        If the rows have entities or the model has an `alert_rule`, a row per label: its alerts by
        entity, by day and in money.
    alert_rule : AlertRule or None
        The model's cooldown, costs and "top" policies, if it has any.
    declines : DataFrame or None
        The measures that are clearly under training's held-out ones, the largest fall first: the
        label's `name`, the `metric`, its value in `training` and `now`, and the label's
        `training_rate` and `rate`. None if there are no figures from training to compare with.
    against : PairedComparison or None
        With `against`: the `verdict`, the differences `overall` and for the `labels`, and the
        `alerts` that appear and vanish.
    """

    rows: int
    scores: Scores
    notes: list[str]
    intervals: pd.DataFrame = field(repr=False)
    labels: pd.DataFrame = field(repr=False)
    calibration: pd.DataFrame | None = field(repr=False)
    exclusive: bool = False
    common_class: str | None = None
    resampled: str = "rows"
    periods: pd.DataFrame | None = field(default=None, repr=False)
    training_rows: int = 0
    model: str = ""
    file: str = ""
    alerts: pd.DataFrame | None = field(default=None, repr=False)
    alert_rule: AlertRule | None = field(default=None, repr=False)
    declines: pd.DataFrame | None = field(default=None, repr=False)
    against: PairedComparison | None = field(default=None, repr=False)

    @property
    def is_worse(self) -> bool:
        """Whether it is clearly worse than the old model; without one, than it was in training.

        Raises
        ------
        InputError
            If the rows cannot show that, because a model was trained on them, or because there is
            nothing to compare with.
        """
        if self.training_rows or (self.against and self.against.training_rows):
            raise InputError(
                "These rows include training rows, so they cannot show whether the model is "
                "worse; test on rows that were not trained on."
            )
        if self.against:
            return self.against.verdict == "worse"
        if self.declines is None:
            raise InputError(
                "This model holds no figures from training, so name a model to compare it with "
                "in `against`."
            )
        return len(self.declines) > 0

    @property
    def covers(self) -> dict[str, list[str]]:
        """The labels that each mean over labels covers."""
        means = {"macro_f1": "f1", "macro_auc": "auc", "macro_pr_auc": "pr_auc"}
        return {
            mean: self.labels.dropna(subset=own)["name"].tolist() for mean, own in means.items()
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label."""
        return self.labels.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        return json_values(
            {
                "rows": self.rows,
                "training_rows": self.training_rows,
                "scores": self.scores,
                "resampled": self.resampled,
                "intervals": self.intervals.to_dict("index"),
                "covers": self.covers,
                "labels": self.labels,
                "periods": self.periods,
                "alerts": self.alerts,
                "calibration": self.calibration,
                "declines": self.declines,
                "against": self.against and self.against.to_dict(),
                "notes": self.notes,
            }
        )


def evaluate(
    model: Model | BaseEstimator,
    source: Source | Dataset,
    *,
    against: Model | BaseEstimator | None = None,
    corrections: Source = None,
    weight_column: str | None = None,
    **reading: Any,
) -> Evaluation:
    """Score a model on labelled rows that it was not trained on.

    Parameters
    ----------
    model : Model or fitted estimator
        Your own scikit-learn classifier or pipeline gets the columns of a `Dataset` as they are.
    source : path, frame or Dataset
        Rows with the labels that the model was trained on.
    against : Model or fitted estimator, optional
        The old model that this one would replace. Both are scored on these rows, which need the
        columns of both, and the result's `against` has the paired differences.
    corrections : path, list of paths, or frame, optional
        Corrections to the labels of these rows, as in `read`.
    weight_column : str, optional
        The column that says how much each row counts. By default the rows' own weights are used,
        or else training's column, if they have it.
    **reading
        The arguments of `read` in which a new file may differ, such as `sheet` and `decimal`.

    Returns
    -------
    Evaluation
        Its `is_worse` says whether the model is clearly worse than the old one, overall or on any
        label. Without `against`, it compares with the figures from training.

    Examples
    --------
    >>> import skewless as sk
    >>> model = sk.train(sk.read(sk.make_sample(300), labels="faults"), "plain")
    >>> result = sk.evaluate(model, sk.make_sample(300, random_state=1))
    >>> bool(result.intervals.loc["macro_auc", "low"] > 0.7)
    True
    >>> silent = model.retune("off")
    >>> sk.evaluate(silent, sk.make_sample(300, random_state=1), against=model).is_worse
    True
    """
    models = [model] if against is None else [model, against]
    options = _options_of_each(models, reading)
    if against is not None and (offers_stream(source) or any(map(database_at, paths_of(source)))):
        # A stream can be read only once, and a query that ran twice could give other rows.
        source = load_table(source, options[0], Hints())
    scored = _score(model, source, corrections, weight_column, options[0])
    result = _evaluation(scored)
    if scored.training_rows:
        result = _on_training_rows(result, scored.training_rows)
    elif isinstance(model, Model) and model.rule.is_measured:
        figures = [one for one in (model.to_frame(), model.rule.seen_frame()) if one is not None]
        result = replace(result, declines=declines(result.labels, scored.truth, figures))
    if against is None:
        return result
    try:
        old = _score(against, source, corrections, weight_column, options[1], known=scored.truth)
    except InputError as error:
        error.cause = f"For the old model: {error.cause}"
        raise
    comparison, notes = compare_models(scored, old)
    if old.training_rows:
        notes.append(f"The old model was trained on about {old.training_rows:,} of these rows.")
    return replace(result, against=comparison, notes=[*result.notes, *notes])


def _options_of_each(models: list[Any], reading: dict[str, Any]) -> list[ReadOptions]:
    """Return how each model reads the rows. Earlier rows go to those that have a use for them."""
    options = stated_options(reading)
    schemas = [one.schema if isinstance(one, Model) else None for one in models]
    takes_history = [schema and (schema.history or schema.replays_history) for schema in schemas]
    tables = [
        {one.name for one in schema.related_tables} if schema else set() for schema in schemas
    ]
    all_tables = set().union(*tables)
    each = []
    for has_use, own in zip(takes_history, tables, strict=True):
        history = options.history if has_use or not any(takes_history) else None
        related = [
            one for one in related_sources(options.related) if one.name not in all_tables - own
        ]
        is_for_other = all_tables and not own
        each.append(
            replace(options, history=history, related=None if is_for_other else related or None)
        )
    return each


def _score(
    model: Model | BaseEstimator,
    source: Source | Dataset,
    corrections: Source,
    weight_column: str | None,
    options: ReadOptions,
    known: pd.DataFrame | None = None,
) -> ScoredRows:
    """Predict the rows. `known` are the labels to use if the rows lack the model's own columns."""
    if not isinstance(model, Model):
        if weight_column is not None:
            raise InputError("For your own estimator, give `weight_column` to `read`.")
        return _score_estimator(model, source, corrections)
    rows = model.schema.read(source, options)
    if known is None or set(model.schema.codec.columns) <= set(rows.raw.table.names):
        truth, unseen = rows.labels(corrections)
    else:
        truth, unseen = known.reindex(columns=model.label_names), []
    decision = model.alerter.decide(rows)
    notes = [f"Labels that the model never saw are not scored: {listed(unseen)}."] if unseen else []
    weights, weight_notes = rows.weights(weight_column)
    notes += rows.notes + weight_notes
    groups, time = rows.groups, rows.time
    kind = model.split.get("kind") or ""
    if "time" not in str(kind):
        time = None
    elif time is None:
        notes.append(_too_narrow(model.schema.time_column))
    if "entity" in str(kind) and groups is None:
        notes.append(_too_narrow(model.schema.group_column))
    if also := model.split.get("also_tested_on"):
        notes.append(
            f"Training gave figures for {model.split['tested_on']}, and for {also}. Set these "
            "beside whichever these rows are."
        )
    held_out, alert_rule = model.rule.held_out, model.rule.alerts
    if alert_rule and alert_rule.cost_column and not model.rule.backtest:
        notes.append(
            "This model was retuned without labelled rows, so the one threshold that its savings "
            "are set against is tuned for F1, and not for money."
        )
    return ScoredRows(
        truth,
        decision.flags,
        decision.scores,
        Splitter(groups, time),
        are_probabilities=bool(model.rule.scale.total),
        exclusive=model.rule.exclusive,
        class_sizes=held_out.positives if held_out else truth.sum().tolist(),
        model=model.title,
        file=rows.name,
        notes=notes,
        weights=weights,
        training_rows=count_training_rows(model.provenance, rows.features, groups),
        decisions=_decisions(model),
        alert_rule=alert_rule,
        alerts=model.alerter.figures(decision, truth.to_numpy(), weights),
    )


def _decisions(model: Model) -> pd.DataFrame:
    """Return how each label is decided. A threshold that is off is NaN."""
    labels = model.to_frame().set_index("name")
    thresholds = labels["threshold"].where(labels["threshold"].abs() < NEVER)
    return labels[["policy"]].assign(threshold=thresholds, unreached=~labels["reached"])


def _too_narrow(column: str | None) -> str:
    needed = "groups" if column is None else f"a complete column {column!r}"
    return f"Without {needed}, the intervals take these rows to be independent, so are too narrow."


def _on_training_rows(result: Evaluation, count: int) -> Evaluation:
    """Say that the figures flatter, and drop the intervals, which would not hold for new rows."""
    share = "All" if count == result.rows else f"About {count:,}"
    message = (
        f"{share} of these {result.rows:,} rows were training rows, so the figures are too good to "
        "expect on new rows."
    )
    warnings.warn(message, stacklevel=3)
    bounds = result.labels.filter(regex="_(low|high)$")
    return replace(
        result,
        notes=[message, *result.notes],
        intervals=result.intervals * np.nan,
        labels=result.labels.assign(**dict.fromkeys(bounds, np.nan), status="seen in training"),
        training_rows=count,
    )


def _score_estimator(
    estimator: BaseEstimator, data: Source | Dataset, corrections: Source
) -> ScoredRows:
    if not hasattr(estimator, "predict") or isinstance(estimator, type):
        raise InputError(f"Expected a Model or a fitted classifier, not {estimator!r}.")
    if not isinstance(data, Dataset):
        raise InputError(
            "Your own estimator does not know which columns are labels; give a Dataset."
        )
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError("This estimator is not fitted; pass it to train or compare.") from None
    data = data.with_corrections(corrections)
    target = data.target()
    if target.classes is not None:
        target = replace(target, classes=_own_classes(estimator, data))
    with as_input_error():
        predicted, scores = predict_labels(estimator, _own_columns(estimator, data), target)
        exclusive = target.classes is not None
        if not exclusive and predicted.shape[1] == 1:
            predicted = check_target(predicted).matrix
    is_within_0_and_1 = bool(scores.min() >= 0 and scores.max() <= 1)
    return ScoredRows(
        data.Y.astype(np.float32),
        predicted,
        scores,
        Splitter(data.groups, data.time),
        are_probabilities=is_within_0_and_1 and hasattr(estimator, "predict_proba"),
        exclusive=exclusive,
        class_sizes=data.positives,
        model=type(estimator).__name__,
        file=data.name,
        weights=data.sample_weight,
    )


def _own_columns(estimator: BaseEstimator, data: Dataset) -> Any:
    """Return the columns that an estimator was fitted on, by their names or their number."""
    if hasattr(estimator, "feature_names_in_"):
        names = list(estimator.feature_names_in_)
        if missing := [name for name in names if name not in data.table.names]:
            raise InputError(f"The new rows lack columns that training had: {listed(missing)}.")
        typed = data.features if set(names) <= set(data.feature_names) else data.table
        return typed.select(names).frame()
    takes_all = getattr(estimator, "n_features_in_", None) == len(data.feature_names)
    table = data.features if takes_all else data.features.select(data.learnt_columns)
    return table.values if table.is_sparse else table.values.to_numpy()


def _own_classes(estimator: BaseEstimator, data: Dataset) -> Array:
    """Return what an estimator calls each class: its value in the table, or else its position."""
    names = [name_key(name) for name in data.codec.values]
    known = {name_key(cell_text(value)): value for value in estimator.classes_.tolist()}
    if known.keys() & set(names):
        return np.array([known.get(name, name) for name in names], dtype=object)
    return np.arange(len(names))


def _evaluation(scored: ScoredRows) -> Evaluation:
    """Measure one model's answers."""
    labels, predicted, scores = scored.truth, scored.predicted, scored.scores
    truth = labels.to_numpy()
    reported, cases, dependence = scored.reported, scored.cases, scored.dependence
    notes, weights = list(scored.notes), scored.weights
    entities = dependence.groups
    spans = Splitter(time=dependence.time).blocks

    result = measure_split(truth, predicted, scores, labels.columns.tolist(), weights, reported)
    without_blocks = leave_blocks_out(truth, predicted, scores, entities, weights, reported)
    without_spans = periods = None
    if spans is not None:
        without_spans = leave_blocks_out(truth, predicted, scores, spans, weights, reported)
        of_cases = truth[:, cases], predicted[:, cases], scores[:, cases]
        periods = period_scores(*of_cases, dependence.periods(), weights)

    if unknown := int(np.isnan(truth[:, reported]).sum()):
        notes.append(f"Not scored: {counted(unknown, 'unknown label')}.")
    notes += [f"{key} leaves out {listed(out)}." for key, out in result.left_out.items() if out]

    truth, predicted, scores = truth[:, reported], predicted[:, reported], scores[:, reported]
    table = result.per_label.rename_axis("name").reset_index()
    counts = count_outcomes(truth, predicted, weights).join(table[["auc", "pr_auc"]])
    counts = counts.join(effective_weights(truth, predicted, scores, weights))
    effects = design_effects(
        truth, predicted, scores, spans, drifts=True, entities=entities, weights=weights
    )
    estimates = label_estimates(counts.join(effects))
    table = table.join(estimates.drop(columns=table.columns, errors="ignore"))
    if scored.are_probabilities:
        table["expected_positives"] = count_rows_of(np.where(truth >= 0, scores, 0), weights)
    if scored.decisions is not None:
        table = table.join(scored.decisions, "name")
    blocks = spans if entities is None else entities
    resampled = ["entity"] * (entities is not None) + ["time"] * (spans is not None)
    return Evaluation(
        rows=len(truth),
        scores=result,
        notes=notes,
        intervals=score_intervals(result, without_blocks, without_spans),
        labels=table,
        calibration=calibration(truth, scores, blocks, weights)
        if scored.are_probabilities
        else None,
        exclusive=scored.exclusive,
        common_class=next(iter(labels.columns[~cases]), None),
        resampled=" and ".join(resampled) or "rows",
        periods=periods,
        model=scored.model,
        file=scored.file,
        alerts=scored.alerts,
        alert_rule=scored.alert_rule,
    )
