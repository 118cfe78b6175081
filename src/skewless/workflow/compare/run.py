"""`compare`: which treatment works on this table?"""

from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator

from skewless.columns.encoder import precompute
from skewless.core.arrays.checks import check_choice, check_positive
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.errors import InputError
from skewless.core.parallel.cluster import Scheduler, connect
from skewless.core.parallel.threads import thread_limit
from skewless.core.progress import Progress, no_progress
from skewless.core.words import counted, suggestion
from skewless.data.dataset import Dataset
from skewless.inspection.leaks import leak_warnings
from skewless.io.files import PathLike
from skewless.io.loading import Source
from skewless.methods.build import choose_algorithm
from skewless.methods.names import Methods, name_methods
from skewless.methods.spec import MethodSpec
from skewless.methods.table import DEFAULT_METHODS
from skewless.metrics.prediction import METRICS, TUNED_METRICS
from skewless.model import features
from skewless.model.column_ranking import Size
from skewless.model.pipeline import Pipeline
from skewless.selection.ensemble import EnsembleSelector
from skewless.thresholds.policy import Threshold
from skewless.workflow.common import check_learnable, warnings_as_notes
from skewless.workflow.compare.jobs import Cache, run
from skewless.workflow.compare.records import Records
from skewless.workflow.compare.result import Comparison, Origins
from skewless.workflow.compare.tasks import SplitPlan, Task
from skewless.workflow.compare.time_budget import TimeBudget, sampled_data
from skewless.workflow.compare.trial import Candidate, list_treatments, parse_sizes
from skewless.workflow.results import Call

_PREPARING = "Preparing (the first run compiles)"


def compare(
    data: Dataset | Sequence[Dataset],
    methods: Methods = None,
    *,
    metric: str = "macro_f1",
    classifier: str | BaseEstimator | None = None,
    threshold: Threshold = None,
    confidence: float | None = None,
    tune_thresholds: bool | None = None,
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
    time_limit: float | None = None,
    cache: PathLike | None = None,
    algorithm: str = "exact",
    scheduler: Scheduler = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Score methods on the same splits. Every step is fitted on each split's training rows.

    Each method is scored twice: as it decides by itself, and with thresholds tuned on its training
    rows. The verdict rests on the second.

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
    classifier : {"linear", "logistic", "cart", "forest"} or estimator, optional
        The base learner of every named method that has one. By default each has that of its
        paper: a tree for the ensembles, and otherwise "linear".
    threshold : policy, optional
        What every method tunes its thresholds for, as in `train`, in both of its scores. By
        default the second score's are tuned for `metric`.
    confidence : float, optional
        As in `train`.
    tune_thresholds : bool, optional
        False skips the second score. By default only the NaNUML paper's protocol does, which is
        `half_splits=True, min_positives=20, max_imbalance=50`.
    keep : list of counts, shares, "10%" or "auto", optional
        Also run each method on that many columns, chosen by `selector`, by ANOVA F and at random.
    selector : EnsembleSelector, optional
    folds : int, default=5
    repeats : int, optional
        1 by default, or 10 with `half_splits`.
    half_splits : bool, default=False
        Use random, unstratified halves, as the NaNUML paper does. The result then also has
        "mulan_ranking_loss", which treats ties and rows without labels as the Mulan library does.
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
    time_limit : float, optional
        Seconds to finish in. Trial runs show what fits: all splits, fewer splits, or a weighted
        sample that keeps the rare labels' rows. The notes say which, and that can differ between
        runs. A limit that cannot be met is refused.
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

    Returns
    -------
    Comparison
        Its `verdict` names the best method, and the command that trains it.

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(400), labels="faults")
    >>> result = sk.compare(data, ["plain", "random-under"], folds=3)
    >>> result.verdict.outcome
    'cannot tell'
    >>> result.standings()["method"].tolist()
    ['plain', 'random-under']
    """
    call = Call.of(compare, locals())
    if time_limit is not None:
        check_positive("`time_limit`", time_limit)
        if scheduler is not None:
            raise InputError("`time_limit` plans for this machine alone, so leave out `scheduler`.")
    pace = TimeBudget(time_limit, progress)
    datasets: list[Any] = (
        list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    )
    metric = TUNED_METRICS.get(metric, metric)
    check_choice("`metric`", metric, METRICS)
    check_choice("`correction`", correction, ("holm", None))
    if not datasets or (len(datasets) > 1 and (test is not None or predictions)):
        raise InputError("A test file and written predictions need exactly one data set.")
    plan = SplitPlan(folds, repeats, half_splits, test, fold_column, time_column)
    label_filter = {"min_positives": min_positives, "max_imbalance": max_imbalance}
    if tune_thresholds is None:
        tune_thresholds = {"half_splits": half_splits, **label_filter} != features.PAPER_PROTOCOL
    sizes = parse_sizes(keep)
    named = name_methods(methods, classifier)
    named = named or name_methods(["plain"] if sizes else DEFAULT_METHODS, classifier)

    notes: list[str] = []
    tasks: list[Task] = []
    for one in datasets:
        check_learnable(one)
        one = features.filter_labels(one, min_positives, max_imbalance)
        if any(task.data.name == one.name for task in tasks):
            one.name = f"{one.name} ({len(tasks) + 1})"
        tasks.append(plan.task(one, draw_seeds(random_state, 1)[0], notes))
    most_rows = max(len(split.train) for task in tasks for split in task.splits)
    algorithm, remarks = choose_algorithm(algorithm, most_rows, named)
    template = Pipeline(MethodSpec(""), threshold, confidence, None, top_columns, metric, algorithm)
    for task in tasks:
        template.check(task.data)
    treatments = list_treatments(
        named,
        template,
        sizes,
        selector or EnsembleSelector(random_state=random_state),
        tune=tune_thresholds,
        several_classes=any(_has_several_classes(task.data) for task in tasks),
    )
    by_name = {treatment.name: treatment for treatment in treatments}
    baseline = baseline or ("plain" if "plain" in by_name else treatments[0].name)
    if baseline not in by_name:
        advice = suggestion(baseline, by_name)
        raise InputError(f"The baseline {baseline!r} is not compared; {advice}")

    with connect(scheduler), thread_limit(n_jobs), warnings_as_notes(remarks):
        for task in tasks:
            precompute(task.data, task.data.features, progress)
            precompute(task.data, task.test_features, progress)
        progress(0, len(treatments) * sum(len(task.splits) for task in tasks), _PREPARING)
        if time_limit is not None or (cache is None and scheduler is None):
            tasks = pace.plan(treatments, tasks, draw_seeds(random_state, 1)[0])
        leaks = {task.data.name: leak_warnings(sampled_data(task)) for task in tasks}
        parts = _score_all(treatments, tasks, predictions, random_state, cache, pace)
    parts["notes"] = [*pace.notes, *notes, *remarks, *parts["notes"]]
    train_arguments: dict[str, Any] = {
        name: value for name, value in label_filter.items() if value is not None
    }
    if random_state != 0:
        train_arguments["random_state"] = random_state
    compared = [task.data for task in tasks]
    origins = Origins(compared, by_name, baseline, correction, train_arguments, n_jobs)
    return Comparison(metric, **parts, leak_warnings=leaks, origins=origins, call=call)


def _has_several_classes(data: Dataset) -> bool:
    return data.origin.label_style == "class" and len(data.label_names) != 2


def _score_all(
    treatments: list[Candidate],
    tasks: list[Task],
    keep_predictions: bool,
    random_state: int | None,
    cache: PathLike | None,
    pace: TimeBudget,
) -> dict[str, Any]:
    """Run every treatment on every split, and return the parts of a `Comparison`."""
    records = Records(treatments, tasks, keep_predictions)
    total = len(treatments) * sum(len(task.splits) for task in tasks)
    resumed = 0
    pace.progress(0, total, _PREPARING)
    outcomes = run(
        treatments, tasks, random_state, None if cache is None else Cache(cache), pace.may_start
    )
    for done, (place, outcome, was_cached) in enumerate(outcomes, start=1):
        records.add(place, outcome)
        resumed += was_cached
        pace.progress(done, total, f"{tasks[place.task].data.name}: {outcome.method}")
    for number, task in pace.finish().items():
        records.replace_task(number, task)
    parts = records.parts()
    if resumed:
        parts["notes"].append(f"Took {resumed:,} of {counted(total, 'fit')} from {cache}.")
    return parts
