"""Scoring outcomes as they arrive, in any order, and putting them together as one result."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import has_both_classes
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.metrics.estimates import (
    case_labels,
    count_outcomes,
    design_effects,
    effective_weights,
    label_estimates,
    leave_blocks_out,
    period_scores,
    reported_labels,
)
from skewless.metrics.prediction import METRICS, MULAN_LOSS, TUNED_METRICS, measure_split
from skewless.metrics.ranking import mulan_ranking_loss
from skewless.neighbors.natural import MANY_ISOLATED
from skewless.splitting.splitter import Splitter
from skewless.thresholds.curve import ScoreCurve
from skewless.workflow.compare import alerts
from skewless.workflow.compare.curves import pool, precision_at_recalls
from skewless.workflow.compare.jobs import Place
from skewless.workflow.compare.tasks import Split, Task
from skewless.workflow.compare.trial import Answers, Candidate, Failure, Outcome


class _Record(NamedTuple):
    fold: dict[str, Any]
    labels: pd.DataFrame
    counts: pd.DataFrame
    effective_weights: pd.DataFrame
    curves: list[ScoreCurve]
    predictions: pd.DataFrame | None
    blocks: pd.DataFrame | None
    isolated_share: float
    notes: list[str]
    #: The judged answers, kept only where rows depend on each other, and for the first repeat.
    answers: Answers | None


class Records:
    """The scores of a run. A method that fails on any split of a data set has none for it."""

    def __init__(
        self, candidates: list[Candidate], tasks: list[Task], keep_predictions: bool
    ) -> None:
        self._tasks = list(tasks)
        self._keep_predictions = keep_predictions
        self._order = {candidate.name: at for at, candidate in enumerate(candidates)}
        method = candidates[0].pipeline.method
        self._classifier = replace(method, estimator=None).learner
        self._records: dict[tuple[int, int, int], _Record] = {}
        self._failures: dict[tuple[int, int], tuple[int, Failure]] = {}
        #: By task, method and repeat, the outcomes whose alerts are measured together.
        self._pools: dict[tuple[int, int, int], dict[int, Outcome]] = {}

    def add(self, place: Place, outcome: Outcome | Failure) -> None:
        """Score one outcome, and keep only what the result needs of it.

        Under an alert rule, that must wait for the method's other folds.
        """
        task = self._tasks[place.task]
        repeat = task.splits[place.split].repeat
        if isinstance(outcome, Outcome) and task.test.events and (task.alerts or repeat == 1):
            key = (place.task, self._order[outcome.method], repeat)
            self._pools.setdefault(key, {})[place.split] = outcome
            if task.alerts:
                return
        self._record(place, outcome)

    def _pooled_alerts(self) -> pd.DataFrame | None:
        """Score the outcomes that waited, and return the alerts of each method's first repeat."""
        frames = []
        for (number, method, repeat), waiting in sorted(self._pools.items()):
            task = self._tasks[number]
            outcomes = {at: waiting[at] for at in sorted(waiting) if at < len(task.splits)}
            if not outcomes or (number, method) in self._failures:
                continue
            decided = alerts.under_rule(task, outcomes)
            for at in outcomes if task.alerts else ():
                self._record(Place(number, at), decided[at])
            if repeat == 1 and (number, method) not in self._failures:
                key = {"dataset": task.data.name, "method": decided[min(decided)].method}
                frames.append(alerts.figures(task, outcomes, decided).assign(**key))
        return pd.concat(frames, ignore_index=True) if frames else None

    def _record(self, place: Place, outcome: Outcome | Failure) -> None:
        number = self._order[outcome.method]
        if isinstance(outcome, Outcome):
            try:
                self._records[*place, number] = self._score(place, outcome)
                return
            except ValueError as error:
                outcome = Failure(outcome.method, str(error))
        first = self._failures.get((place.task, number), (place.split, outcome))
        self._failures[place.task, number] = min(first, (place.split, outcome))

    def replace_task(self, number: int, task: Task) -> None:
        """Put in place of a task one that has only its first splits, and forget the others."""
        self._tasks[number] = task
        for key in [key for key in self._records if key[0] == number]:
            if key[1] >= len(task.splits):
                del self._records[key]

    def _score(self, place: Place, outcome: Outcome) -> _Record:
        task = self._tasks[place.task]
        split = task.splits[place.split]
        names = task.data.label_names
        reported = _labels_marked(task, reported_labels)
        truth = task.test.labels[split.test]
        weights = None if task.test.weights is None else task.test.weights[split.test]
        own, *tuned = outcome.answers
        judged = outcome.answers[-1]
        scores = measure_split(truth, own.predicted, own.scores, names, weights, reported)
        labels = scores.per_label.assign(threshold=own.thresholds[reported])
        if task.half_splits and not np.isnan(scores["ranking_loss"]):
            scores[MULAN_LOSS] = mulan_ranking_loss(truth, own.scores, weights)
        if tuned:
            tuned_scores = measure_split(truth, judged.predicted, None, names, weights, reported)
            scores.update({key: tuned_scores[name] for key, name in TUNED_METRICS.items()})
            tuned_labels = tuned_scores.per_label.assign(threshold=judged.thresholds[reported])
            labels = labels.join(tuned_labels.drop(columns="positives").add_prefix("tuned_"))

        labels["unreached"] = judged.unreached[reported].astype(float)

        key = {"dataset": task.data.name, "method": outcome.method}
        when = {"repeat": split.repeat, "fold": split.fold}
        sizes = {"train_rows": len(split.train), "test_rows": len(split.test)}
        cost = {"columns": outcome.columns, "seconds": outcome.seconds}
        counts = count_outcomes(truth, judged.predicted, weights)
        effective = effective_weights(truth, judged.predicted, judged.scores, weights)
        return _Record(
            fold={**key, **when, **sizes, **cost, **scores, "chosen": outcome.chosen},
            labels=labels.reset_index().assign(**key),
            counts=counts[reported],
            effective_weights=effective[reported],
            curves=[
                ScoreCurve.of(truth[:, label], judged.scores[:, label], weights)
                for label in np.flatnonzero(reported)
            ],
            predictions=_predictions(task, split, outcome) if self._keep_predictions else None,
            blocks=_blocks(task, split, outcome).assign(**key) if task.separate_test else None,
            isolated_share=outcome.isolated_share,
            notes=outcome.notes,
            answers=None if task.test.dependence.is_random or split.repeat > 1 else judged,
        )

    def parts(self) -> dict[str, Any]:
        """Return the frames and notes of a `Comparison`."""
        alert_figures = self._pooled_alerts()
        failures = pd.DataFrame(
            [
                (self._tasks[t].data.name, *one)
                for (t, _), (_, one) in sorted(self._failures.items())
            ],
            columns=["dataset", "method", "cause"],
        )
        failed = [
            f"{method} failed on {name}: {cause}" for name, method, cause in failures.to_numpy()
        ]
        kept = {k: r for k, r in sorted(self._records.items()) if k[::2] not in self._failures}
        if not kept:
            raise InputError(failed[0])
        records = list(kept.values())
        predictions = None
        if self._keep_predictions:
            by_row = pd.concat([record.predictions for record in records])
            predictions = by_row.sort_values(["repeat", "row"], kind="stable").reset_index(
                drop=True
            )
        labels = pd.concat([record.labels for record in records], ignore_index=True)
        per_label = labels.groupby(["dataset", "method", "label"], sort=False).mean()
        by_label = _score_curves(records)
        score_curves = pd.Series([by_label[key] for key in per_label.index], per_label.index)
        estimates, periods = self._pooled(kept, per_label)
        blocks = [record.blocks for record in records if record.blocks is not None]
        notes = []
        for number, task in enumerate(self._tasks):
            shares = [record.isolated_share for at, record in kept.items() if at[0] == number]
            notes += _notes(task, np.nanmax([0.0, *shares]))
        notes += dict.fromkeys(note for record in records for note in record.notes)
        return {
            "datasets": pd.DataFrame(map(self._describe, self._tasks)),
            "folds": pd.DataFrame(record.fold for record in records),
            "per_label": per_label.reset_index(),
            "label_estimates": estimates,
            "periods": periods,
            "alerts": alert_figures,
            "test_blocks": pd.concat(blocks) if blocks else None,
            "score_curves": score_curves,
            "curves": pd.DataFrame(map(precision_at_recalls, score_curves), per_label.index),
            "predictions": predictions,
            "failures": failures,
            "notes": notes + failed,
        }

    def _pooled(
        self, kept: dict[tuple[int, int, int], _Record], per_label: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Pool each method's splits: into estimates for each label, and scores for each period."""
        by_method: dict[tuple[int, str], list[tuple[Split, _Record]]] = {}
        for (number, at, _), record in kept.items():
            pair = (self._tasks[number].splits[at], record)
            by_method.setdefault((number, record.fold["method"]), []).append(pair)
        estimates = {}
        periods = []
        for (number, method), pairs in by_method.items():
            task = self._tasks[number]
            name = task.data.name
            ranking = per_label.loc[name].loc[method][["auc", "pr_auc"]]
            effects, by_period = _dependence(task, pairs)
            estimates[name, method] = _estimates(task, pairs, ranking, effects)
            if by_period is not None:
                periods.append(by_period.assign(dataset=name, method=method))
        pooled = pd.concat(estimates, names=["dataset", "method"])
        return pooled, pd.concat(periods, ignore_index=True) if periods else None

    def _describe(self, task: Task) -> dict[str, Any]:
        return {
            "dataset": task.data.name,
            "rows": task.data.origin.whole_rows or len(task.data),
            "features": len(task.data.learnt_columns),
            "labels": len(task.data.label_names),
            "classifier": self._classifier,
            "splits": task.description,
            "sampled_rows": task.sampled_rows,
        }


def _labels_marked(task: Task, rule: Callable[..., Array]) -> Array:
    """Apply `reported_labels` or `case_labels` to the whole data set, so that all splits agree."""
    return rule(task.data.positives, exclusive=task.data.codec.exclusive)


def _score_curves(records: list[_Record]) -> dict[tuple[str, str, str], list[ScoreCurve]]:
    """Pool the folds of each data set, method and label, into one curve for each repeat."""
    folds: dict[tuple[str, str, str], dict[int, list[ScoreCurve]]] = {}
    for record in records:
        for label, curve in zip(record.labels["label"], record.curves, strict=True):
            repeats = folds.setdefault((record.fold["dataset"], record.fold["method"], label), {})
            repeats.setdefault(record.fold["repeat"], []).append(curve)
    return {key: [pool(one) for one in repeats.values()] for key, repeats in folds.items()}


def _dependence(
    task: Task, pairs: list[tuple[Split, _Record]]
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """Return one method's design effects and its scores by period, where there are any."""
    kept = [(split.test, record.answers) for split, record in pairs if record.answers is not None]
    if not kept:
        return None, None
    rows = np.concatenate([test for test, _ in kept])
    truth = task.test.labels[rows]
    predicted = np.vstack([answers.predicted for _, answers in kept])
    scores = np.vstack([answers.scores for _, answers in kept])
    dependence = task.test.dependence.take(rows)
    spans = Splitter(time=dependence.time).blocks
    weights = None if task.test.weights is None else task.test.weights[rows]
    effects = design_effects(
        truth, predicted, scores, spans, drifts=True, entities=dependence.groups, weights=weights
    )
    effects = effects[_labels_marked(task, reported_labels)]
    if spans is None:
        return effects, None
    cases = _labels_marked(task, case_labels)
    of_cases = truth[:, cases], predicted[:, cases], scores[:, cases]
    return effects, period_scores(*of_cases, dependence.periods(), weights)


def _estimates(
    task: Task,
    pairs: list[tuple[Split, _Record]],
    ranking: pd.DataFrame,
    effects: pd.DataFrame | None,
) -> pd.DataFrame:
    """Return one method's estimates for each label. A row that repeats tested counts once."""
    tested = np.concatenate([split.test for split, _ in pairs])
    times_tested = len(tested) / len(np.unique(tested))
    totals = pd.concat(record.counts for _, record in pairs).groupby(level=0).sum()
    totals /= times_tested
    if task.test.weights is None:
        totals = totals.round().astype(int)
    weights = pd.concat(record.effective_weights for _, record in pairs)
    totals = totals.join(weights.groupby(level=0).mean())
    if effects is not None:
        totals = totals.join(effects)
    return label_estimates(totals.set_axis(ranking.index).join(ranking))


def _predictions(task: Task, split: Split, outcome: Outcome) -> pd.DataFrame:
    source_rows = None if task.separate_test else task.data.source_rows
    positions = split.test if source_rows is None else source_rows[split.test]
    places = {"row": positions + 1, "repeat": split.repeat, "fold": split.fold}
    front = pd.DataFrame(places | {"method": outcome.method})
    if task.test.weights is not None:
        front["weight"] = task.test.weights[split.test]
    ids = task.test.ids.iloc[split.test].reset_index(drop=True)
    ids = ids.rename(columns={name: f"{name} (ID)" for name in front.columns})
    headings = [f"{name}_score" for name in task.data.label_names]
    return pd.concat([ids, front, pd.DataFrame(outcome.answers[-1].scores, None, headings)], axis=1)


def _blocks(task: Task, split: Split, outcome: Outcome) -> pd.DataFrame:
    """Measure a separate test set again without each block of its rows, for the jackknife."""
    truth = task.test.labels[split.test]
    blocks = task.test.dependence.take(split.test).blocks
    weights = None if task.test.weights is None else task.test.weights[split.test]
    reported = _labels_marked(task, reported_labels)
    own, *tuned = outcome.answers
    measures = leave_blocks_out(truth, own.predicted, own.scores, blocks, weights, reported)
    if tuned:
        more = leave_blocks_out(truth, tuned[0].predicted, None, blocks, weights, reported)
        measures = measures.join(more.add_prefix("tuned_"))
    return measures.reindex(columns=[*METRICS, *TUNED_METRICS])


def _notes(task: Task, isolated_share: float) -> list[str]:
    name = task.data.name
    Y = task.data.Y.to_numpy(np.float32)
    notes = []
    sides = {
        "training": ((Y[s.train] for s in task.splits), "The prediction is constant there."),
        "test": (
            (task.test.labels[s.test] for s in task.splits),
            "Those splits are left out of the label's AUC, and of its F1 if they had no positives.",
        ),
    }
    for side, (parts, effect) in sides.items():
        varied = np.all([has_both_classes(part) for part in parts], axis=0)
        if constant := task.data.Y.columns[
            ~varied & _labels_marked(task, reported_labels)
        ].tolist():
            notes.append(
                f"{name}: in some splits, the {side} rows had only one class of "
                f"{listed(constant)}. {effect}"
            )
    if isolated_share > MANY_ISOLATED:
        notes.append(
            f"{name}: up to {isolated_share:.0%} of the training rows have no natural neighbour, "
            "so NaNUML treats them as random undersampling would."
        )
    return notes
