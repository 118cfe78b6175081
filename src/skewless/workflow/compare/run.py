"""`compare`: which method works best on this table?"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator

from skewless.columns.encoder import precompute
from skewless.core.arrays.checks import check_choice
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.errors import InputError
from skewless.core.parallel.cluster import Scheduler, connect
from skewless.core.parallel.threads import thread_limit
from skewless.core.progress import Progress, no_progress
from skewless.core.types import PathLike
from skewless.core.words import counted, suggestion
from skewless.data.dataset import Dataset
from skewless.inspection.leaks import leak_warnings
from skewless.methods.build import choose_algorithm
from skewless.methods.names import Methods, name_methods
from skewless.methods.search import APPROXIMATE_ROWS
from skewless.methods.spec import MethodSpec
from skewless.methods.table import DEFAULT_METHODS
from skewless.metrics.prediction import METRICS, TUNED_METRICS
from skewless.model import features
from skewless.model.alert_terms import AlertTerms
from skewless.model.column_ranking import Size
from skewless.model.name_scores import name_embeddings
from skewless.model.pipeline import Pipeline
from skewless.selection.ensemble import EnsembleSelector, default_selector
from skewless.stats.weighted_sample import MaxRows, check_max_rows
from skewless.table.options import Source
from skewless.thresholds.policy import Threshold
from skewless.workflow.commands import train_command
from skewless.workflow.common import check_learnable, warnings_as_notes
from skewless.workflow.compare.history import (
    HistoryTrial,
    can_have_history,
    judge_history,
    task_with_history,
)
from skewless.workflow.compare.jobs import Cache, run
from skewless.workflow.compare.records import Records
from skewless.workflow.compare.result import Comparison, Origins
from skewless.workflow.compare.tasks import DEFAULT_FOLDS, SplitPlan, Task
from skewless.workflow.compare.time_budget import TimeBudget, check_time_limit, sampled_data
from skewless.workflow.compare.trial import Candidate, list_candidates, parse_sizes
from skewless.workflow.results import Call
from skewless.workflow.weights import sample_note, weights_notes

_PREPARING = "Preparing (the first run compiles)"


def compare(
    data: Dataset | Sequence[Dataset],
    methods: Methods = None,
    *,
    metric: str = "macro_f1",
    classifier: str | BaseEstimator | None = None,
    threshold: Threshold = None,
    confidence: float | None = None,
    cooldown: str | float | None = None,
    cost_column: str | None = None,
    alert_cost: float | None = None,
    tune_thresholds: bool = True,
    keep: Size | Sequence[Size] = (),
    selector: EnsembleSelector | None = None,
    split: str = "auto",
    folds: int = DEFAULT_FOLDS,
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
    p_adjust: str | None = "holm",
    max_rows: MaxRows = "auto",
    time_limit: float | None = None,
    cache: PathLike | None = None,
    algorithm: str = "auto",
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
    confidence, cooldown, cost_column, alert_cost : optional
        As in `train`. With costs, the default methods are those that give probabilities.
    tune_thresholds : bool, default=True
        False skips the second score.
    keep : list of counts, shares, "10%" or "auto", optional
        Also run each method on that many columns, chosen by `selector`, by ANOVA F and at random.
    selector : EnsembleSelector, optional
        By default, that of `select`.
    split : {"auto", "random", "entity", "time"}, default="auto"
        How rows are held out, in the folds and for tuning. "auto" looks for entities that come
        back and for an order in time, and tests on new entities or later rows if it finds them.
    folds : int, default=5
    repeats : int, optional
        1 by default, or 10 with `half_splits`. Folds that go forward in time cannot be drawn
        again, so they get this many times as many steps.
    half_splits : bool, default=False
        Use random, unstratified halves, as the NaNUML paper does. The result then also has
        "mulan_ranking_loss", which treats ties and rows without labels as the Mulan library does.
    test : Dataset, frame or path, optional
        Train on all of `data`, and test on this.
    fold_column : str, optional
        Take the folds from this column, which is then not a feature.
    time_column : str, optional
        The same as `time_column` in `read`: test on later rows after training on earlier ones.
    min_positives, max_imbalance : optional
        Keep only labels with this many positives, and a ratio of classes under this.
    top_columns : int, optional
        Keep only this many columns: those most often non-zero in the training rows.
    predictions : bool, default=False
        Keep each row's fold and held-out scores in the result.
    baseline : str, optional
        The method that the others are measured against: "plain" by default, or else the first.
    p_adjust : "holm" or None, default="holm"
        How to adjust the p-values of the tests of all pairs of methods over several data sets.
    max_rows : int, "auto" or "all", default="auto"
        The most rows that a method learns from in a split, as in `train`. All test rows are scored.
    time_limit : float, optional
        Seconds to finish in. Trial runs show what fits: all splits, fewer splits, or a weighted
        sample that keeps the rare labels' rows. The notes say which, and that can differ between
        runs. A limit that cannot be met is refused.
    cache : path, optional
        A folder that keeps each finished fold, so that the same run resumes where it stopped.
    algorithm : {"auto", "exact", "approximate"}, default="auto"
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
    check_time_limit(time_limit, scheduler)
    check_max_rows(max_rows)
    budget = TimeBudget(time_limit, progress)
    datasets: list[Any] = (
        list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    )
    metric = TUNED_METRICS.get(metric, metric)
    check_choice("`metric`", metric, METRICS)
    check_choice("`p_adjust`", p_adjust, ("holm", None))
    if not datasets or (len(datasets) > 1 and (test is not None or predictions)):
        raise InputError("A test file and written predictions need exactly one data set.")
    if len(datasets) == 1 and p_adjust is None:
        raise InputError("`p_adjust` is for tests over several data sets, but there is one.")
    plan = SplitPlan(split, folds, repeats, half_splits, test, fold_column, time_column)
    sizes = parse_sizes(keep)
    if selector is not None and not sizes:
        raise InputError("`selector` has no effect without `keep`.")
    named = name_methods(methods, classifier)
    terms = AlertTerms(cooldown, cost_column, alert_cost)
    named = named or name_methods(_default_methods(bool(sizes), terms.has_costs), classifier)
    _refuse_unused(named.values(), classifier, algorithm)

    # What `train` needs besides a pipeline's own arguments, to repeat the fit.
    shared_arguments: dict[str, Any] = {
        "min_positives": min_positives,
        "max_imbalance": max_imbalance,
        "split": None if plan.split_argument == "auto" else plan.split_argument,
    }
    shared_arguments = {name: one for name, one in shared_arguments.items() if one is not None}
    if random_state != 0:
        shared_arguments["random_state"] = random_state
    template = Pipeline(MethodSpec(""), threshold, confidence, None, top_columns, metric)
    template = replace(template, alert_terms=terms, max_rows=max_rows)
    notes: list[str] = []
    tasks: list[Task] = []
    commands: dict[str, _Command] = {}
    for one in datasets:
        check_learnable(one)
        one, python = plan.prepare(features.filter_labels(one, min_positives, max_imbalance))
        if one.name in commands:
            one = copy(one)
            one.name = f"{one.name} ({len(tasks) + 1})"
        commands[one.name] = _Command(one, python, shared_arguments)
        with thread_limit(n_jobs):
            tasks.append(plan.task(one, draw_seeds(random_state, 1)[0], notes, template))
    compared = [task.data for task in tasks]

    fitted_rows = [
        max(template.fitted_rows(task.data, one.train) for one in task.splits) for task in tasks
    ]
    algorithm, remarks = choose_algorithm(algorithm, max(fitted_rows), named)
    candidates = list_candidates(
        named,
        replace(template, algorithm=algorithm),
        sizes,
        selector or default_selector(random_state),
        tune=tune_thresholds,
        several_classes=any(map(_has_several_classes, compared)),
    )
    _check_alert_rules(candidates, tasks, time_limit)
    for task, n_fitted in zip(tasks, fitted_rows, strict=True):
        is_sampled = n_fitted < max(len(one.train) for one in task.splits)
        said = weights_notes(task.data, named, bool(sizes), is_sampled=is_sampled)
        if is_sampled or task.data.origin.whole_rows:
            said.append(sample_note("In each split, methods", n_fitted, task.data))
        notes += [f"{task.data.name}: {note}" if len(tasks) > 1 else note for note in said]
    by_name = {candidate.name: candidate for candidate in candidates}
    baseline = baseline or ("plain" if "plain" in by_name else candidates[0].name)
    if baseline not in by_name:
        advice = suggestion(baseline, by_name)
        raise InputError(f"The baseline {baseline!r} is not compared; {advice}")

    with connect(scheduler), thread_limit(n_jobs), warnings_as_notes(remarks):
        for task in tasks:
            precompute(task.data, task.data.features, progress)
            precompute(task.data, task.test.features, progress)
            if task.data.embedding is not None:
                name_embeddings(task.data, task.data.embedding)
        progress(0, len(candidates) * sum(len(task.splits) for task in tasks), _PREPARING)
        if time_limit is not None or (cache is None and scheduler is None):
            tasks = budget.plan(candidates, tasks, draw_seeds(random_state, 1)[0])
        leaks = {task.data.name: leak_warnings(sampled_data(task)) for task in tasks}
        parts = _score_all(candidates, tasks, predictions, random_state, cache, budget)
        more_splits = {task.data.name: task.more_splits for task in tasks}
        result = Comparison(
            metric,
            **parts,
            leak_warnings=leaks,
            splits={task.data.name: task.summary for task in tasks},
            origins=Origins(
                compared,
                by_name,
                baseline,
                p_adjust,
                dict(commands),
                more_splits,
                plan.split_argument,
                n_jobs,
            ),
            call=call,
        )
        again = _SecondRuns(result, tasks, random_state, cache, budget)
        seen_folds, history = again.on_seen_entities(), again.with_history(commands)
    notes = [*budget.notes, *notes, *remarks, *result.notes]
    return replace(result, notes=notes, seen_folds=seen_folds, history=history)


def _refuse_unused(methods: Collection[MethodSpec], classifier: object, algorithm: str) -> None:
    if classifier is not None and all(method.learner == "own" for method in methods):
        raise InputError("`classifier` has no effect, since no method here has a base learner.")
    if algorithm != "auto" and not any(method.uses_neighbors for method in methods):
        raise InputError("`algorithm` has no effect, since no method here searches for neighbours.")


def _default_methods(selects: bool, has_costs: bool) -> Sequence[str]:
    """Return the methods to compare if none is named. Only two of them give probabilities."""
    if has_costs:
        return ["boosting"] if selects else ["boosting", "auto"]
    return ["plain"] if selects else DEFAULT_METHODS


def _check_alert_rules(
    candidates: list[Candidate], tasks: list[Task], time_limit: float | None
) -> None:
    """Refuse what would keep one alert rule from being applied to every method's test rows."""
    if time_limit is not None and any(task.alerts and task.alerts.spans_rows for task in tasks):
        raise InputError(
            "`time_limit` may test only some of the rows, but a cooldown or a top policy needs "
            "them all; leave it out."
        )
    for task, candidate in product(tasks, candidates):
        method, policies = candidate.pipeline.method, candidate.pipelines[0].policies()
        if task.alerts and task.alerts.ranked_labels:
            differs = "threshold" in {*method.settings, *method.grid}
        else:
            differs = policies is not None and policies.needs_events
        if differs:
            raise InputError(
                f"{candidate.method} has a policy of its own, but top and money must be given to "
                "all methods, in `threshold`."
            )


def _has_several_classes(data: Dataset) -> bool:
    return data.codec.exclusive and len(data.label_names) != 2


@dataclass(frozen=True)
class _Command:
    """Spells what trains a pipeline on all of `data`, which `python` makes from the user's."""

    data: Dataset
    python: str
    shared: dict[str, Any]

    def __call__(self, pipeline: Pipeline) -> str:
        arguments = pipeline.arguments()
        if pipeline.method.uses_neighbors and pipeline.fitted_rows(self.data) > APPROXIMATE_ROWS:
            arguments.setdefault("algorithm", "exact")  # or the command would choose otherwise
        return train_command(self.data, arguments | self.shared, self.python)

    def with_history(self, entity: list[str], time_column: str) -> Self:
        """Return the one that also learns from the earlier rows of some entities."""
        origin = self.data.origin
        arguments = origin.arguments | {"entity": entity, "time_column": time_column}
        data = self.data._with(origin=replace(origin, arguments=arguments))
        python = f"sk.add_history({self.python}, {entity!r}, {time_column!r})"
        return replace(self, data=data, python=python)


def _score_all(
    candidates: list[Candidate],
    tasks: list[Task],
    keep_predictions: bool,
    random_state: int | None,
    cache: PathLike | None,
    budget: TimeBudget,
) -> dict[str, Any]:
    """Run every candidate on every split, and return the parts of a `Comparison`."""
    records = Records(candidates, tasks, keep_predictions)
    total = len(candidates) * sum(len(task.splits) for task in tasks)
    resumed = 0
    budget.progress(0, total, _PREPARING)
    outcomes = run(
        candidates, tasks, random_state, None if cache is None else Cache(cache), budget.may_start
    )
    for done, (place, outcome, was_cached) in enumerate(outcomes, start=1):
        records.add(place, outcome)
        resumed += was_cached
        budget.progress(done, total, f"{tasks[place.task].data.name}: {outcome.method}")
    for number, task in budget.finish().items():
        records.replace_task(number, task)
    parts = records.parts()
    if resumed:
        parts["notes"].append(f"Took {resumed:,} of {counted(total, 'fit')} from {cache}.")
    return parts


@dataclass(frozen=True)
class _SecondRuns:
    """Scores each data set's best method again, in another way, if there is time."""

    result: Comparison
    tasks: list[Task]
    random_state: int | None
    cache: PathLike | None
    budget: TimeBudget

    def on_seen_entities(self) -> pd.DataFrame | None:
        """Return its folds, where it may also be used on entities that it has seen."""
        folds = []
        for task, best in self._winners(lambda task: bool(task.seen_splits)):
            with self._noting_failure(
                task, f"there is no figure for {task.summary.also_tested_on}"
            ):
                self._check_time(task, best, len(task.seen_splits))
                folds.append(self._score(replace(task, splits=task.seen_splits), best))
        return pd.concat(folds, ignore_index=True) if folds else None

    def with_history(self, commands: Mapping[str, _Command]) -> dict[str, HistoryTrial]:
        """Return what history features gain, where there are entities and a time."""
        trials = {}
        for task, best in self._winners(can_have_history):
            name = task.data.name
            with self._noting_failure(task, "history features were not tried"):
                self._check_time(task, best, 2 * len(task.splits))
                entity, time = list(task.summary.entity_columns), str(task.summary.time_column)
                richer = self._score(task_with_history(task), best)
                command = commands[name].with_history(entity, time)(best.pipeline)
                plain = self._folds(task, best)
                trials[name] = judge_history(task, plain, richer, self.result.judged(), command)
        return trials

    def _winners(self, applies: Callable[[Task], bool]) -> list[tuple[Task, Candidate]]:
        best, candidates = self.result.best(), self.result.origins.candidates
        tasks = filter(applies, self.tasks)
        return [(task, candidates[name]) for task in tasks if (name := best.get(task.data.name))]

    @contextmanager
    def _noting_failure(self, task: Task, outcome: str) -> Iterator[None]:
        try:
            yield
        except InputError as failure:
            self.budget.notes.append(f"{task.data.name}: {outcome}, since {failure}")

    def _check_time(self, task: Task, best: Candidate, n_fits: int) -> None:
        seconds = self._folds(task, best)["seconds"].mean()
        if task.sampled_rows or not self.budget.has_left(seconds * n_fits):
            raise InputError("`time_limit` left no time for it.")

    def _folds(self, task: Task, best: Candidate) -> pd.DataFrame:
        folds = self.result.folds
        return folds[(folds["dataset"] == task.data.name) & (folds["method"] == best.name)]

    def _score(self, task: Task, best: Candidate) -> pd.DataFrame:
        unlimited = TimeBudget(None, self.budget.progress)
        return _score_all([best], [task], False, self.random_state, self.cache, unlimited)["folds"]
