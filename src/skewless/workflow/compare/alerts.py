"""Applying an alert rule to the test rows of all folds together, and measuring its alerts.

A day's rows, or an entity's, may lie in several folds. A fold that was decided alone would give
each day all of its places again, and would know nothing of the alerts in the others.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.model.events import EventReader
from skewless.thresholds.backtest import TestedRows, alert_figures, alerting_labels
from skewless.workflow.compare.tasks import Task
from skewless.workflow.compare.trial import Outcome

#: One method's outcomes on the splits of one repeat, by the number of the split.
Outcomes = Mapping[int, Outcome]


def under_rule(task: Task, outcomes: Outcomes) -> Outcomes:
    """Replace the flags that the thresholds gave by those of the task's alert rule."""
    if task.alerts is None or task.test.events is None:
        return outcomes
    tests = [task.splits[at].test for at in outcomes]
    events = task.test.events.take(np.concatenate(tests))
    starts = np.cumsum([len(test) for test in tests])[:-1]
    columns = []
    for answers in zip(*(outcome.answers for outcome in outcomes.values()), strict=True):
        passed = np.vstack([own.predicted for own in answers])
        flags = task.alerts.flags(passed, np.vstack([own.scores for own in answers]), events)
        pairs = zip(answers, np.split(flags, starts), strict=True)
        columns.append([own._replace(predicted=part) for own, part in pairs])
    return {
        at: replace(outcome, answers=list(answers))
        for (at, outcome), *answers in zip(outcomes.items(), *columns, strict=True)
    }


def figures(task: Task, by_threshold: Outcomes, by_rule: Outcomes) -> pd.DataFrame:
    """Measure the judged answers by entity, by day and in money."""
    test, data = task.test, task.data
    assert test.events is not None
    scores, passed, flags = np.full((3, *test.labels.shape), np.nan)
    for at, outcome in by_threshold.items():
        rows = task.splits[at].test
        scores[rows] = outcome.answers[-1].scores
        passed[rows] = outcome.answers[-1].predicted
        flags[rows] = by_rule[at].answers[-1].predicted
    events = test.events if task.sampled_rows is None else test.events.of_sample()
    scored = TestedRows.of(test.labels, scores, events, test.weights)
    labels = alerting_labels(task.alerts, data.label_names, data.Y.sum(), data.codec.exclusive)
    tested = scored.positions
    by_label = alert_figures(scored, passed[tested], flags[tested], task.alerts, labels)
    return EventReader(data.schema, task.alerts).frame(by_label)
