"""Scoring outcomes as they arrive, in any order, and putting them together as one result."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import has_both_classes
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.metrics.estimates import count_outcomes, leave_blocks_out
from skewless.metrics.prediction import METRICS, MULAN_LOSS, TUNED_METRICS, measure_split
from skewless.metrics.ranking import mulan_ranking_loss, precision_at_recalls
from skewless.neighbors.natural import MANY_ISOLATED
from skewless.workflow.compare.jobs import Place
from skewless.workflow.compare.tasks import Split, Task
from skewless.workflow.compare.trial import Candidate, Failure, Outcome


class _Record(NamedTuple):
    fold: dict[str, Any]
    labels: pd.DataFrame
    counts: pd.DataFrame
    curves: Array
    predictions: pd.DataFrame | None
    blocks: pd.DataFrame | None
    isolated_share: float
    notes: list[str]


class Records:
    """The scores of a run. A method that fails on any split of a data set has none for it."""

    def __init__(
        self, treatments: list[Candidate], tasks: list[Task], keep_predictions: bool
    ) -> None:
        self._tasks = list(tasks)
        self._keep_predictions = keep_predictions
        self._order = {treatment.name: at for at, treatment in enumerate(treatments)}
        method = treatments[0].pipeline.method
        self._classifier = replace(method, estimator=None).learner
        self._records: dict[tuple[int, int, int], _Record] = {}
        self._failures: dict[tuple[int, int], tuple[int, Failure]] = {}

    def add(self, place: Place, outcome: Outcome | Failure) -> None:
        """Score one outcome, and keep only what the result needs of it."""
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
        truth = task.test_labels[split.test]
        weights = split.test_weights
        own, *tuned = outcome.answers
        judged = outcome.answers[-1]
        scores = measure_split(truth, own.predicted, own.scores, names, weights)
        labels = scores.per_label.assign(threshold=own.thresholds)
        if task.half_splits and not np.isnan(scores["ranking_loss"]):
            scores[MULAN_LOSS] = mulan_ranking_loss(truth, own.scores, weights)
        if tuned:
            tuned_scores = measure_split(truth, judged.predicted, None, names, weights)
            scores.update({key: tuned_scores[name] for key, name in TUNED_METRICS.items()})
            tuned_labels = tuned_scores.per_label.assign(threshold=judged.thresholds)
            labels = labels.join(tuned_labels.drop(columns="positives").add_prefix("tuned_"))

        key = {"dataset": task.data.name, "method": outcome.method}
        when = {"repeat": split.repeat, "fold": split.fold}
        sizes = {"train_rows": len(split.train), "test_rows": len(split.test)}
        cost = {"columns": outcome.columns, "seconds": outcome.seconds}
        counts = count_outcomes(truth, judged.predicted, weights)
        if weights is not None:
            counts = counts.join(count_outcomes(truth, judged.predicted).add_prefix("sampled_"))
        return _Record(
            fold={**key, **when, **sizes, **cost, **scores, "chosen": outcome.chosen},
            labels=labels.reset_index().assign(**key),
            counts=counts,
            curves=precision_at_recalls(truth, judged.scores, weights),
            predictions=_predictions(task, split, outcome) if self._keep_predictions else None,
            blocks=_blocks(truth, outcome, weights).assign(**key) if task.separate_test else None,
            isolated_share=outcome.isolated_share,
            notes=outcome.notes,
        )

    def parts(self) -> dict[str, Any]:
        """Return the frames and notes of a `Comparison`."""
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
        key = [labels[column] for column in ("dataset", "method", "label")]
        curves = pd.DataFrame(np.vstack([record.curves for record in records]))
        per_label = labels.groupby([k.name for k in key], sort=False).mean()
        counts = pd.concat([record.counts for record in records], ignore_index=True)
        counts = counts.groupby(key, sort=False).sum().join(per_label[["auc", "pr_auc"]])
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
            "label_counts": counts,
            "test_blocks": pd.concat(blocks) if blocks else None,
            "curves": curves.groupby(key, sort=False).mean(),
            "predictions": predictions,
            "failures": failures,
            "notes": notes + failed,
        }

    def _describe(self, task: Task) -> dict[str, Any]:
        return {
            "dataset": task.data.name,
            "rows": len(task.data),
            "features": len(task.data.learnt_columns),
            "labels": len(task.data.label_names),
            "classifier": self._classifier,
            "splits": task.description,
            "sampled_rows": task.sampled_rows,
        }


def _predictions(task: Task, split: Split, outcome: Outcome) -> pd.DataFrame:
    places = {"row": split.test + 1, "repeat": split.repeat, "fold": split.fold}
    front = pd.DataFrame(places | {"method": outcome.method})
    if split.test_weights is not None:
        front["weight"] = split.test_weights
    ids = task.test_ids.iloc[split.test].reset_index(drop=True)
    ids = ids.rename(columns={name: f"{name} (ID)" for name in front.columns})
    headings = [f"{name}_score" for name in task.data.label_names]
    return pd.concat([ids, front, pd.DataFrame(outcome.answers[-1].scores, None, headings)], axis=1)


def _blocks(truth: Array, outcome: Outcome, weights: Array | None) -> pd.DataFrame:
    """Measure a separate test set again without each block of its rows, for the jackknife."""
    own, *tuned = outcome.answers
    blocks = leave_blocks_out(truth, own.predicted, own.scores, weights=weights)
    if tuned:
        tuned_blocks = leave_blocks_out(truth, tuned[0].predicted, None, weights=weights)
        blocks = blocks.join(tuned_blocks.add_prefix("tuned_"))
    return blocks.reindex(columns=[*METRICS, *TUNED_METRICS])


def _notes(task: Task, isolated_share: float) -> list[str]:
    name = task.data.name
    Y = task.data.Y.to_numpy(np.float32)
    notes = []
    sides = {
        "training rows, and a constant prediction there": (Y[s.train] for s in task.splits),
        "test rows, which are left out of its AUC, and of its F1 if they had no positives": (
            task.test_labels[s.test] for s in task.splits
        ),
    }
    for what, parts in sides.items():
        varied = np.all([has_both_classes(part) for part in parts], axis=0)
        if constant := task.data.Y.columns[~varied].tolist():
            count = counted(len(constant), "label")
            notes.append(f"{name}: {count} had one class in some {what}: {listed(constant)}.")
    if isolated_share > MANY_ISOLATED:
        notes.append(
            f"{name}: up to {isolated_share:.0%} of the training rows have no natural neighbour, "
            "so NaNUML treats them as random undersampling would."
        )
    return notes
