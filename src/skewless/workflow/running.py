"""Running a trial on every split of every data set, and gathering the records."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from skewless.core.checks import draw_seeds
from skewless.core.targets import has_both_classes
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.metrics.prediction import measure
from skewless.workflow import protocol
from skewless.workflow.common import Progress
from skewless.workflow.comparison import Comparison
from skewless.workflow.splits import Split
from skewless.workflow.trial import Outcome, Trial

#: Above this share of rows without a natural neighbour, the result says so.
MANY_ISOLATED = 0.2


@dataclass(frozen=True)
class Task:
    """A data set, the rows that its test positions refer to, and its splits."""

    data: Dataset
    test_features: Columns
    test_labels: Array
    test_ids: pd.DataFrame
    splits: list[Split]
    description: str


class Run:
    """Runs a trial on every split, and gathers the records."""

    def __init__(
        self,
        trial: Trial,
        top_columns: int | None,
        keep_predictions: bool,
        notes: list[str],
        progress: Progress,
        tasks: list[Task],
    ) -> None:
        self._trial, self._top_columns, self._notes, self._tasks = trial, top_columns, notes, tasks
        self._predictions: list[pd.DataFrame] | None = [] if keep_predictions else None
        self._folds: list[dict[str, object]] = []
        self._labels: list[pd.DataFrame] = []
        steps, total = count(), len(trial) * sum(len(task.splits) for task in tasks)
        self._step: Callable[[str], None] = lambda doing: progress(next(steps), total, doing)
        self._step("Preparing (the first run compiles)")
        trial.warm_up()

    def score(self, task: Task, seed: int) -> None:
        name, names = task.data.name, task.data.label_names
        constant, unscored, isolated = np.zeros(len(names), bool), np.zeros(len(names), bool), [0.0]
        for split, state in zip(task.splits, draw_seeds(seed, len(task.splits)), strict=True):
            train, truth = task.data.take(split.train), task.test_labels[split.test]
            if np.isnan(truth).all() or train.Y.isna().all(axis=None):
                raise ValueError(f"Fold {split.fold} of {name} has no labelled rows on one side.")
            if self._top_columns is not None:
                train = protocol.commonest_columns(train, self._top_columns)
            constant |= ~has_both_classes(train.Y.to_numpy(np.float32))
            unscored |= ~has_both_classes(truth)
            for outcome in self._trial.run(train, task.test_features.take(split.test), state):
                self._record(task, split, outcome)
                isolated.append(outcome.isolated_share)
                self._step(f"{name}: {outcome.method}")

        for marked, what in (
            (constant, "one class in some training rows, and a constant prediction there"),
            (unscored, "one class in some test rows, and no part in AUC there"),
        ):
            if found := [label for label, mark in zip(names, marked, strict=True) if mark]:
                self._notes.append(
                    f"{name}: {counted(len(found), 'label')} had {what}: {listed(found)}."
                )
        if (share := np.nanmax(isolated)) > MANY_ISOLATED:
            self._notes.append(
                f"{name}: up to {share:.0%} of the training rows have no natural neighbour, so "
                "NaNUML treats them as random undersampling would."
            )

    def _record(self, task: Task, split: Split, outcome: Outcome) -> None:
        names = task.data.label_names
        scores = measure(task.test_labels[split.test], outcome.predicted, outcome.scores, names)
        key = {"dataset": task.data.name, "method": outcome.method}
        place = {"repeat": split.repeat, "fold": split.fold}
        sizes = {"train_rows": len(split.train), "test_rows": len(split.test)}
        cost = {"columns": outcome.columns, "seconds": outcome.seconds}
        self._folds.append({**key, **place, **sizes, **cost, **scores})
        self._labels.append(scores.per_label.reset_index().assign(**key))
        if self._predictions is not None:
            front = pd.DataFrame({"row": split.test + 1, **place, "method": outcome.method})
            ids = task.test_ids.iloc[split.test].reset_index(drop=True)
            ids = ids.rename(columns={name: f"{name} (ID)" for name in front.columns})
            found = pd.DataFrame(outcome.scores, columns=[f"{name}_score" for name in names])
            self._predictions.append(pd.concat([ids, front, found], axis=1))

    def result(self, metric: str) -> Comparison:
        datasets = pd.DataFrame(
            {
                "dataset": task.data.name,
                "rows": len(task.data),
                "features": len(task.data.learnt_columns),
                "labels": len(task.data.label_names),
                "classifier": self._trial.classifier,
                "splits": task.description,
            }
            for task in self._tasks
        )
        labels = pd.concat(self._labels).groupby(["dataset", "method", "label"], sort=False).mean()
        predictions = None
        if self._predictions is not None:
            by_row = pd.concat(self._predictions).sort_values(["repeat", "row"], kind="stable")
            predictions = by_row.reset_index(drop=True)
        folds = pd.DataFrame(self._folds)
        return Comparison(metric, datasets, folds, labels.reset_index(), predictions, self._notes)
