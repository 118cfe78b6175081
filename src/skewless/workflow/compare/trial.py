"""Running every treatment on one split. Everything here learns from the training rows alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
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
from skewless.model.scoring import table_scores
from skewless.model.shared_work import SharedWork
from skewless.model.training_set import can_hold_out
from skewless.selection.ensemble import EnsembleSelector
from skewless.table.table import Table
from skewless.thresholds.choice import NEVER
from skewless.workflow.common import warnings_as_notes

#: The methods whose kernels this process has loaded.
_warm: set[str] = set()


class Answers(NamedTuple):
    """One model's answers for the test rows. A threshold that is off, or unknown, is NaN."""

    predicted: Array
    scores: Array
    thresholds: Array


@dataclass(frozen=True)
class Outcome:
    """One treatment's answers: as it decides by itself and then, if asked, tuned.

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
    """Why a treatment gave no answers."""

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
    treatments: Collection[Candidate],
    train: Dataset,
    test: Table,
    seed: int,
    weights: Array | None = None,
) -> Iterator[Outcome | Failure]:
    """Yield each treatment's outcome. They share encodings, rankings and neighbour searches."""
    shared = SharedWork()
    for treatment in treatments:
        try:
            warm_up(treatment.pipeline)
            yield _run(treatment, train, test, seed, shared, weights)
        except Exception as error:  # a user's own estimator can raise anything
            kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
            yield Failure(treatment.name, f"{kind}{error}")


def _run(
    treatment: Candidate,
    train: Dataset,
    test: Table,
    seed: int,
    shared: SharedWork,
    weights: Array | None,
) -> Outcome:
    shared.start_method()
    start = perf_counter()
    notes: list[str] = []
    with warnings_as_notes(notes):
        fits = [treatment.pipelines[0].fit(train, seed, shared, weights=weights)]
        if len(treatment.pipelines) > 1 and can_hold_out(train):
            fits.append(treatment.pipeline.fit(train, seed, shared, weights=weights))
        elif len(treatment.pipelines) > 1:
            notes.append("Thresholds were not tuned where the training rows were all one group.")
            fits.append(fits[0])
        answers = [_answers(fits[0], test)]
        for fit in fits[1:]:
            is_same = fit.classifier is fits[0].classifier
            answers.append(_answers(fit, test, answers[0].scores if is_same else None))
    seconds = perf_counter() - start + shared.reused_seconds
    judged = fits[-1]
    chosen = ":".join(f"{name}={value}" for name, value in judged.chosen.items())
    columns = len(judged.model.feature_names)
    return Outcome(treatment.name, answers, seconds, columns, judged.isolated_share, chosen, notes)


def _answers(fit: Fit, test: Table, scores: Array | None = None) -> Answers:
    model = fit.model
    scores = np.vstack(list(table_scores(model, test))) if scores is None else scores
    if model.threshold is None and isinstance(fit.classifier, NativeClassifier):
        # The user's estimator decides by its own `predict`, whatever rule that follows.
        predicted = fit.classifier.votes_.scores(model.encoding.transform(test))
        if predicted.shape[1] < scores.shape[1]:
            predicted = np.hstack([1 - predicted, predicted])
        return Answers(predicted, scores, np.full(scores.shape[1], np.nan))
    thresholds = np.where(np.abs(model.thresholds) < NEVER, model.thresholds, np.nan)
    return Answers(model.decide(scores), scores, thresholds)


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


# Turning the arguments of `compare` into the pipelines that it runs.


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


def list_treatments(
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
        if template.threshold is not None:
            thresholds = [template.threshold, template.threshold]
        asked = thresholds if tune else thresholds[:1]
        return [replace(template, method=method, columns=columns, threshold=one) for one in asked]

    return [
        Candidate(name, pipelines(method, columns))
        for columns in [None, *choices]
        for name, method in methods.items()
    ]
