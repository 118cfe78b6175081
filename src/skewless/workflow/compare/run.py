"""`compare`: which treatment works on this table?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skewless.classify.thresholds import ThresholdPolicy
from skewless.core.checks import check_choice, draw_seeds
from skewless.core.cluster import Scheduler, connect
from skewless.core.errors import InputError
from skewless.core.words import counted, listed, suggestion
from skewless.io.dataset import Dataset
from skewless.io.files import PathLike
from skewless.io.reading import Source
from skewless.methods.names import Methods, name_methods
from skewless.methods.search import choose_algorithm
from skewless.methods.spec import CLASSIFIERS, Setup
from skewless.methods.table import DEFAULT_METHODS
from skewless.metrics.prediction import METRICS
from skewless.model import filters
from skewless.model.column_ranking import Size, parse_size
from skewless.model.schema import Schema, Spelling
from skewless.selection.ensemble import EnsembleSelector
from skewless.workflow.common import Progress, check_learnable, no_progress, warnings_as_notes
from skewless.workflow.compare.cache import Cache
from skewless.workflow.compare.jobs import Task, run
from skewless.workflow.compare.records import Records
from skewless.workflow.compare.result import Comparison, Origins
from skewless.workflow.compare.splits import (
    Split,
    column_splits,
    random_splits,
    time_splits,
    without_column,
)
from skewless.workflow.compare.trial import Trial
from skewless.workflow.results import Call


def compare(
    data: Dataset | Sequence[Dataset],
    methods: Methods = None,
    *,
    metric: str = "macro_f1",
    classifier: str | None = None,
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
    baseline: str | None = None,
    correction: str | None = "holm",
    cache: PathLike | None = None,
    algorithm: str = "exact",
    scheduler: Scheduler = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Score methods on the same splits. Every step is fitted on each split's training rows.

    Parameters
    ----------
    data : Dataset or list of Dataset
    methods : list or dict, optional
        Names from `list_methods`, with settings as in "ecc:n_chains=20" or a grid as in
        "nanuml-50:alpha=0.25/0.5/1", and your own classifiers or samplers, which get the encoded
        features. A dict gives them your names. The default may grow between releases; with
        `keep` it is "plain" alone. One that fails on a data set is reported, and the rest go on.
    metric : str, default="macro_f1"
        The measure of `score` that decides which is best.
    classifier : {"linear", "logistic", "cart", "forest"}, optional
        The base learner of every named method that has one. By default each has that of its
        paper: a tree for the ensembles, and otherwise "linear".
    threshold : None, "f1", "precision>=P" or "recall>=R", default=None
        What every method tunes its thresholds for. None leaves each its own way.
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
    baseline : str, optional
        The method that the others are measured against: "plain" by default, or else the first.
    correction : "holm" or None, default="holm"
        For the tests of all pairs of methods over several data sets.
    cache : path, optional
        A folder that keeps each finished fold, so that the same run resumes where it stopped.
    algorithm : {"exact", "approximate", "auto"}, default="exact"
        How neighbours are found. "auto" is approximate above 200,000 rows.
    scheduler : Dask Client or address, optional
        The cluster to spread folds and methods over.
    random_state : int or None, default=0
    n_jobs : int, optional
        Threads; all cores by default. It does not change the scores.
    progress : callable, optional
        Called with the steps done, the steps in all, and a description.
    """
    call = Call.of(compare, locals())
    datasets: list[Any] = (
        list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    )
    check_choice("metric", metric, METRICS)
    check_choice("classifier", classifier or "linear", CLASSIFIERS)
    check_choice("correction", correction, ("holm", None))
    if threshold is not None:
        ThresholdPolicy.parse(threshold)
    if (test is not None) + bool(fold_column) + bool(time_column) + half_splits > 1:
        raise InputError("Choose one of a test file, a fold column, a time column and half splits.")
    if not datasets or (len(datasets) > 1 and (test is not None or predictions)):
        raise InputError("A test file and written predictions need exactly one data set.")
    if repeats is None:
        repeats = filters.PAPER_REPEATS if half_splits else 1
    elif repeats != 1 and (test is not None or fold_column or time_column):
        raise InputError("Splits that you give are the same each time, so they cannot be repeated.")
    split_seed, fit_seed = draw_seeds(random_state, 2)

    tasks = list[Task]()
    notes = list[str]()
    for one in datasets:
        check_learnable(one)
        one = filters.filter_labels(one, min_positives, max_imbalance)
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

    sizes = list(dict.fromkeys(parse_size(size) for size in np.array(keep, dtype=object, ndmin=1)))
    named = name_methods(methods) or name_methods(["plain"] if sizes else DEFAULT_METHODS)
    most_rows = max(len(split.train) for task in tasks for split in task.splits)
    algorithm, remarks = choose_algorithm(algorithm, most_rows, named)
    setup = Setup(classifier, threshold, metric, algorithm, n_jobs)
    trial = Trial(named, setup, sizes, selector or EnsembleSelector(n_jobs=n_jobs), top_columns)
    names = [treatment.name for treatment in trial.treatments()]
    if baseline is not None and baseline not in names:
        raise InputError(
            f"The baseline {baseline!r} is not compared; {suggestion(baseline, names)}"
        )
    for task in tasks:
        _check_sides(task)

    records = Records(trial, tasks, predictions)
    resumed = 0
    total = len(names) * sum(len(task.splits) for task in tasks)
    progress(0, total, "Preparing (the first run compiles)")
    with connect(scheduler), warnings_as_notes(remarks):
        outcomes = run(trial, tasks, fit_seed, None if cache is None else Cache(cache))
        for done, (place, outcome, kept) in enumerate(outcomes, start=1):
            records.add(place, outcome)
            resumed += kept
            progress(done, total, f"{tasks[place.task].data.name}: {outcome.method}")
    parts = records.parts()
    parts["notes"] = [*notes, *remarks, *parts["notes"]]
    if resumed:
        parts["notes"].append(f"Took {resumed:,} of {counted(total, 'fit')} from {cache}.")
    first = baseline or ("plain" if "plain" in names else names[0])
    origins = Origins([task.data for task in tasks], trial, first, correction)
    return Comparison(metric, **parts, origins=origins, call=call)


def _check_sides(task: Task) -> None:
    train, test = (
        np.count_nonzero(Y >= 0, axis=1) for Y in (task.data.Y.to_numpy("f"), task.test_labels)
    )
    for split in task.splits:
        if not (train[split.train].any() and test[split.test].any()):
            raise InputError(
                f"Fold {split.fold} of {task.data.name} has no labelled rows on one side."
            )


def _given_test(data: Dataset, test: Dataset | Source, notes: list[str]) -> Task:
    schema = Schema.of(data, data.learnt_columns)
    spelling = Spelling(**data.origin.spelling)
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
