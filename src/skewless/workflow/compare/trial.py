"""The candidates of a comparison, and how each is fitted and tested on one split."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from skewless.classify.wrappers import NativeClassifier
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.methods.spec import MethodSpec
from skewless.model.column_ranking import Size, parse_size, rank_columns, size_name
from skewless.model.features import RANKINGS, ColumnChoice
from skewless.model.pipeline import Fit, Pipeline
from skewless.model.shared_work import SharedWork
from skewless.selection.ensemble import EnsembleSelector
from skewless.table.table import Table
from skewless.thresholds.choice import NEVER
from skewless.workflow.common import warnings_as_notes
from skewless.workflow.compare.tasks import Split, Task

#: The methods whose kernels this process has loaded.
_warm: set[str] = set()


class Answers(NamedTuple):
    """One model's answers for the test rows. A threshold that is off, or unknown, is NaN.

    `unreached` marks the labels whose policy could not be met on the training rows. The thresholds
    alone have `predicted` the rows, until `Records` applies any alert rule to all folds together.
    """

    predicted: Array
    scores: Array
    thresholds: Array
    unreached: Array


@dataclass(frozen=True)
class Outcome:
    """One candidate's answers: as it decides by itself and then, if asked, tuned.

    `seconds` includes all work that it shared with others.
    """

    method: str
    answers: list[Answers]
    seconds: float
    columns: int
    isolated_share: float
    chosen: str = ""
    notes: list[str] = field(default_factory=list)


class Failure(NamedTuple):
    """Why a candidate gave no answers."""

    method: str
    cause: str


@dataclass(frozen=True, eq=False)
class Candidate:
    """A method on all columns or on some: one row of a comparison.

    Attributes
    ----------
    method : str
        The user's name for the method.
    pipelines : list of Pipeline
        As it decides by itself and then, if asked, with tuned thresholds. The last is judged.
    """

    method: str
    pipelines: list[Pipeline]

    @property
    def pipeline(self) -> Pipeline:
        """The pipeline that the verdict is about."""
        return self.pipelines[-1]

    @property
    def chooser(self) -> str:
        """What ranks its columns: the selector's aggregator, "anova" or "random"; "" for none."""
        columns = self.pipeline.columns
        if columns is None:
            return ""
        return columns.selector.aggregator if columns.rank_by == "selector" else columns.rank_by

    @property
    def name(self) -> str:
        """What results call it."""
        columns = self.pipeline.columns
        if columns is None:
            return self.method
        return f"{self.method}+{self.chooser}-{size_name(columns.size)}"


def run_split(
    candidates: Collection[Candidate], task: Task, split: Split, seed: int
) -> Iterator[Outcome | Failure]:
    """Yield each candidate's outcome. They share encodings, rankings and neighbour searches."""
    train = task.data.take(split.train)
    splitter = task.splitter.take(split.train)
    seen = task.seen and task.seen.take(split.train)
    test = task.test.features.take(split.test)
    shared = SharedWork()

    def fit(pipeline: Pipeline) -> Fit:
        return pipeline.fit(
            train, seed, shared, splitter=splitter, seen=seen, table_rows=len(task.data)
        )

    for candidate in candidates:
        try:
            warm_up(candidate.pipeline)
            yield _run(candidate, fit, test, shared, can_tune=splitter.can_split(len(train)))
        except Exception as error:  # a user's own estimator can raise anything
            kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
            yield Failure(candidate.name, f"{kind}{error}")


def _run(
    candidate: Candidate,
    fit: Callable[[Pipeline], Fit],
    test: Table,
    shared: SharedWork,
    *,
    can_tune: bool,
) -> Outcome:
    shared.start_method()
    start = perf_counter()
    notes: list[str] = []
    with warnings_as_notes(notes):
        own = judged = fit(candidate.pipelines[0])
        answers = [_answers(own, test)]
        if len(candidate.pipelines) > 1:
            if can_tune:
                judged = fit(candidate.pipeline)
            else:
                notes.append("Thresholds were not tuned where all training rows were one group.")
            is_same = judged.classifier is own.classifier
            answers.append(_answers(judged, test, answers[0].scores if is_same else None))
    seconds = perf_counter() - start + shared.reused_seconds
    chosen = ":".join(f"{name}={value}" for name, value in judged.chosen.items())
    columns = len(judged.model.feature_names)
    return Outcome(candidate.name, answers, seconds, columns, judged.isolated_share, chosen, notes)


def _answers(fit: Fit, test: Table, scores: Array | None = None) -> Answers:
    model = fit.model
    scores = np.vstack(list(model.score_batches(test))) if scores is None else scores
    unreached = np.isin(model.label_names, model.unreached_labels)
    if model.threshold is None and isinstance(fit.classifier, NativeClassifier):
        # The user's estimator decides by its own `predict`, whatever rule that follows.
        predicted = fit.classifier.votes_.scores(model.encoding.transform(test))
        if predicted.shape[1] < scores.shape[1]:
            predicted = np.hstack([1 - predicted, predicted])
        return Answers(predicted, scores, np.full(scores.shape[1], np.nan), unreached)
    thresholds = np.where(np.abs(model.thresholds) < NEVER, model.rule.deciding_thresholds, np.nan)
    return Answers(model.decide(scores), scores, thresholds, unreached)


def warm_up(pipeline: Pipeline) -> None:
    """Load or compile the kernels, so that no method's time includes that."""
    method = pipeline.method
    needed = {method.about} if not method.users_estimators else set()
    needed = (needed | ({"selection"} if pipeline.columns else set())) - _warm
    if not needed:
        return
    _warm.update(needed)
    X = np.random.default_rng(0).random((40, 4))
    data = Dataset(X, X[:, :2] > [0.6, 0.8])
    with suppress(InputError), warnings_as_notes([]):
        if "selection" in needed:
            rank_columns(data, EnsembleSelector(), 1)
        if method.about in needed:
            Pipeline(replace(method, settings={}, grid={})).fit(data, 0).model.predict(X)


#: The policy that serves a measure best, where that is not "f1". Classes allow only "f1".
_POLICY_FOR = {
    "balanced_accuracy": "balanced",
    "hamming_loss": "cost=1",
    "subset_accuracy": "cost=1",
}


def parse_sizes(keep: Size | Sequence[Size]) -> list[Size]:
    """Return the distinct sizes in `keep`. A count of 1 is not a share of 1.0."""
    sizes = map(parse_size, np.array(keep, dtype=object, ndmin=1))
    return list({size_name(size): size for size in sizes}.values())


def list_candidates(
    methods: Mapping[str, MethodSpec],
    template: Pipeline,
    sizes: list[Size],
    selector: EnsembleSelector,
    *,
    tune: bool,
    several_classes: bool,
) -> list[Candidate]:
    """Return each method on all columns and on each selection. `template` has what they share."""
    choices = [ColumnChoice(size, selector, by) for size in sizes for by in RANKINGS]
    policy = "f1" if several_classes else _POLICY_FOR.get(template.metric, "f1")

    def pipelines(method: MethodSpec, columns: ColumnChoice | None) -> list[Pipeline]:
        thresholds = [method.own_threshold, policy]
        if template.threshold is not None or template.alert_terms.has_costs:
            thresholds = [template.threshold, template.threshold]
        asked = thresholds if tune else thresholds[:1]
        return [replace(template, method=method, columns=columns, threshold=one) for one in asked]

    return [
        Candidate(name, pipelines(method, columns))
        for columns in [None, *choices]
        for name, method in methods.items()
    ]
