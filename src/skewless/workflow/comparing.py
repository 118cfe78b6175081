"""`compare`: which treatment works on this table?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skewless.classify.thresholds import Aim
from skewless.core.checks import check_choice, draw_seeds
from skewless.core.words import counted, listed
from skewless.io.dataset import Dataset
from skewless.io.reading import Source
from skewless.metrics.prediction import METRICS
from skewless.model.schema import Schema, Spelling
from skewless.selection.ensemble import EnsembleSelector
from skewless.workflow import protocol
from skewless.workflow.common import Progress, check_learnable, no_progress, warnings_as_notes
from skewless.workflow.comparison import Comparison
from skewless.workflow.methods import CLASSIFIERS, METHODS, find_method
from skewless.workflow.ranking import Size, parse_size
from skewless.workflow.running import Run, Task
from skewless.workflow.splits import (
    Split,
    column_splits,
    random_splits,
    time_splits,
    without_column,
)
from skewless.workflow.trial import Trial


def compare(
    data: Dataset | Sequence[Dataset],
    methods: Sequence[str] | None = None,
    *,
    metric: str = "macro_f1",
    classifier: str = "linear",
    threshold: str | None = None,
    keep: Size | Sequence[Size] = (),
    selector: EnsembleSelector | None = None,
    folds: int = 5,
    repeats: int | None = None,
    half_splits: bool = False,
    test: Dataset | Source | None = None,
    fold_column: str | None = None,
    time_column: str | None = None,
    min_positives: int | None = None,
    max_imbalance: float | None = None,
    top_columns: int | None = None,
    predictions: bool = False,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Score methods on the same splits. Every step is fitted on each split's training rows.

    Parameters
    ----------
    data : Dataset or list of Dataset
    methods : list of str, optional
        From "plain", "class-weight", "random-under", "nanuml-50" and "nanuml-100". The default,
        which may grow between releases, is all of them, or "plain" alone if `keep` is given.
    metric : str, default="macro_f1"
        The measure of `score` that decides which is best.
    classifier : {"linear", "cart", "forest"}, default="linear"
    threshold : None, "f1", "precision>=P" or "recall>=R", default=None
        What every method tunes its thresholds for.
    keep : list of counts, shares, "10%" or "auto", optional
        Also run each method on that many columns, chosen by `selector`, by ANOVA F and at random.
    selector : EnsembleSelector, optional
    folds : int, default=5
    repeats : int, optional
        1 by default, or 10 with `half_splits`.
    half_splits : bool, default=False
        Use random, unstratified halves, as the NaNUML paper does.
    test : Dataset, frame or path, optional
        Train on all of `data`, and test on this.
    fold_column, time_column : str, optional
        Take the folds from a column, or test on later rows after training on earlier ones. The
        column is not used as a feature.
    min_positives, max_imbalance : optional
        Keep only labels with this many positives, and a ratio of classes under this.
    top_columns : int, optional
        Keep only this many columns: those most often non-zero in the training rows.
    predictions : bool, default=False
        Keep each row's fold and held-out scores in the result.
    random_state : int or None, default=0
    n_jobs : int, optional
        Threads; all cores by default. It does not change the scores.
    progress : callable, optional
        Called with the steps done, the steps in all, and a description.
    """
    datasets: list[Any] = (
        list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    )
    check_choice("metric", metric, METRICS)
    check_choice("classifier", classifier, CLASSIFIERS)
    if threshold is not None:
        Aim.parse(threshold)
    if (test is not None) + bool(fold_column) + bool(time_column) + half_splits > 1:
        raise ValueError("Choose one of a test file, a fold column, a time column and half splits.")
    if not datasets or (len(datasets) > 1 and (test is not None or predictions)):
        raise ValueError("A test file and written predictions need exactly one data set.")
    if repeats is None:
        repeats = protocol.PAPER_REPEATS if half_splits else 1
    elif repeats != 1 and (test is not None or fold_column or time_column):
        raise ValueError("Splits that you give are the same each time, so they cannot be repeated.")
    split_seed, fit_seed = draw_seeds(random_state, 2)

    tasks, notes = list[Task](), list[str]()
    for one in datasets:
        check_learnable(one)
        one = protocol.filter_labels(one, min_positives, max_imbalance)
        if any(task.data.name == one.name for task in tasks):
            one.name = f"{one.name} ({len(tasks) + 1})"
        if test is not None:
            tasks.append(_given_test(one, test, notes))
            continue
        if pattern := fold_column or time_column:
            one, column = without_column(one, pattern)
            check_learnable(one)
            plan = column_splits(one, column) if fold_column else time_splits(one, column, folds)
            notes += _straddling(one, plan[0])
        else:
            plan = random_splits(one, folds, repeats, half_splits, split_seed)
        ids = one.table.select(Schema.of(one, ()).ids).frame()
        tasks.append(Task(one, one.features, one.Y.to_numpy(np.float32), ids, *plan))

    sizes = [parse_size(size) for size in np.array(keep, dtype=object, ndmin=1)]
    names = [methods] if isinstance(methods, str) else methods
    most_rows = max(len(split.train) for task in tasks for split in task.splits)
    trial = Trial(
        {n: find_method(n, most_rows) for n in names or (["plain"] if sizes else METHODS)},
        classifier,
        threshold,
        list(dict.fromkeys(sizes)),
        selector or EnsembleSelector(n_jobs=n_jobs),
        n_jobs,
    )
    run = Run(trial, top_columns, predictions, notes, progress, tasks)
    with warnings_as_notes(notes):
        for task in tasks:
            run.score(task, fit_seed)
    return run.result(metric)


def _given_test(data: Dataset, test: Dataset | Source, notes: list[str]) -> Task:
    schema, spelling = Schema.of(data, data.learnt_columns), Spelling(**data.origin.spelling)
    sheet = schema.load(test, spelling)
    labels, unseen = schema.labels(test, sheet)
    if unseen:
        notes.append(f"Labels that only the test rows have are not scored: {listed(unseen)}.")
    ids = sheet.table.select([name for name in schema.ids if name in sheet.table.names]).frame()
    splits = [Split(1, 1, np.arange(len(data)), np.arange(len(labels)))]
    description = f"a separate test set of {counted(len(labels), 'row')}"
    return Task(data, schema.features(sheet, spelling), labels.to_numpy(), ids, splits, description)


def _straddling(data: Dataset, splits: list[Split]) -> list[str]:
    groups = data.groups
    if groups is None or not any(set(groups[s.train]) & set(groups[s.test]) for s in splits):
        return []
    return [f"The splits of {data.name} put rows of one group in both training and testing."]
