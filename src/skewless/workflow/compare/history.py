"""Trying history features on a table whose entities and time `compare` has found."""

from dataclasses import dataclass, replace

import pandas as pd

from skewless.data.events import add_history
from skewless.metrics.prediction import LOSSES
from skewless.stats.significance import corrected_t_test
from skewless.workflow.compare.tasks import Task


@dataclass(frozen=True)
class HistoryTrial:
    """The best method on the same splits, without history features and with them.

    Attributes
    ----------
    entity, time_column
        The arguments of `read` that add them.
    without, with_history : dict
        The means of the deciding measure and of macro PR-AUC.
    difference, low, high : float
        What history adds to the deciding measure, with a 95% interval.
    helps : bool
        Whether that is a gain, so that the verdict's `command` has history.
    uses_labels : bool
        Whether past labels are among the features, which needs `label_delay`.
    """

    entity: list[str]
    time_column: str
    without: dict[str, float]
    with_history: dict[str, float]
    difference: float
    low: float
    high: float
    helps: bool
    uses_labels: bool
    command: str


def can_have_history(task: Task) -> bool:
    """Whether a table has entities and a time, but no history features yet."""
    summary, schema = task.summary, task.data.schema
    has_roles = summary.entity_columns and summary.time_column and summary.kind != "random"
    return bool(has_roles) and schema.history is None and task.data.origin.whole_rows is None


def task_with_history(task: Task) -> Task:
    """Return the same splits, with the history features of the task's entities."""
    data = add_history(task.data, list(task.summary.entity_columns))
    features = data.features
    if (rows := task.test.rows) is not None:
        schema = data.schema.select(data.learnt_columns)
        features = schema.read(rows.raw, replace(rows.options, history=data)).features
    return replace(task, data=data, test=task.test._replace(features=features))


def judge_history(
    task: Task, plain: pd.DataFrame, richer: pd.DataFrame, metric: str, command: str
) -> HistoryTrial:
    """Set a method's folds with history features against its `plain` ones."""
    differences = richer[metric].to_numpy() - plain[metric].to_numpy()
    test = corrected_t_test(differences, (plain["test_rows"] / plain["train_rows"]).mean(), 1)
    metrics = list(dict.fromkeys([metric, "macro_pr_auc"]))
    return HistoryTrial(
        list(task.summary.entity_columns),
        str(task.summary.time_column),
        plain[metrics].mean().to_dict(),
        richer[metrics].mean().to_dict(),
        test.difference,
        test.low,
        test.high,
        helps=bool(test.difference < 0 if metric in LOSSES else test.difference > 0),
        uses_labels=task.data.label_delay is not None,
        command=command,
    )
