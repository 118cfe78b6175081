"""A data set with its splits into training and test rows."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_count, is_count
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.data.schema import NewRows
from skewless.model.events import EventReader
from skewless.model.pipeline import Pipeline
from skewless.splitting.splitter import Splitter
from skewless.splitting.stratify import group_numbers
from skewless.table.names import resolve_one
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable
from skewless.table.table import Table
from skewless.thresholds.alerts import AlertRule, Events
from skewless.workflow.common import check_learnable
from skewless.workflow.split import SplitChoice, SplitSummary, choose_split

DEFAULT_FOLDS = 5
#: The NaNUML paper draws this many random halves.
PAPER_REPEATS = 10


class Split(NamedTuple):
    """The positions of one split's training rows and test rows.

    `fitted_rows` is the size of the sample that classifiers learn from, where a time is planned.
    """

    repeat: int
    fold: object
    train: Array
    test: Array
    fitted_rows: int | None = None


class TestRows(NamedTuple):
    """The rows that test positions refer to: the data set's own, or a separate table's.

    `dependence` has their entities and their time, if they are not independent. `weights` are how
    much each row counts. They have `events` if they have entities, or there is an alert rule.
    `rows` are those of a separate table, as they were read.
    """

    features: Table
    labels: Array
    ids: pd.DataFrame
    dependence: Splitter
    weights: Array | None = None
    events: Events | None = None
    rows: NewRows | None = None


@dataclass(frozen=True)
class Task:
    """A data set and its splits.

    Attributes
    ----------
    splitter, seen, summary
        How rows are held out inside each split's training rows, as in `SplitChoice`.
    more_splits : str
        The argument that would give more evidence, if there is one.
    seen_splits : list of Split
        For a second figure, on entities that the model has seen.
    separate_test, half_splits : bool
        Whether the test rows are a table of their own, or random halves as in the NaNUML paper.
    is_random : bool
        Whether the splits are drawn at random, so that any few measure the same thing as all.
    sampled_rows : int or None
        How many of the rows of `data` the splits hold, if they are a sample.
    alerts : AlertRule or None
        Any cooldown, costs or "top" policy, which all methods share.
    """

    data: Dataset
    splitter: Splitter
    seen: Splitter | None
    summary: SplitSummary
    test: TestRows
    splits: list[Split]
    description: str
    more_splits: str = ""
    seen_splits: list[Split] = field(default_factory=list)
    separate_test: bool = False
    half_splits: bool = False
    is_random: bool = False
    sampled_rows: int | None = None
    alerts: AlertRule | None = None


@dataclass(frozen=True, eq=False)
class SplitPlan:
    """The arguments of `compare` that say how to split."""

    split: str = "auto"
    folds: int = DEFAULT_FOLDS
    repeats: int | None = None
    half_splits: bool = False
    test: Dataset | Source | None = None
    fold_column: str | None = None
    time_column: str | None = None

    def __post_init__(self) -> None:
        given = (self.test is not None) + bool(self.fold_column)
        if given + self.half_splits > 1:
            raise InputError("Choose one of `test`, `fold_column` and `half_splits`.")
        if given and self.repeats not in (None, 1):
            raise InputError(
                "Splits that you give are the same each time, so they cannot be repeated."
            )
        if (given or self.half_splits) and self.folds != DEFAULT_FOLDS:
            raise InputError("`folds` has no effect with `test`, `fold_column` or `half_splits`.")
        if self.repeats is not None:
            check_count("`repeats`", self.repeats)

    @property
    def split_argument(self) -> str:
        """The `split` that is in force. Random halves are a protocol that looks for no entities."""
        return "random" if self.half_splits and self.split == "auto" else self.split

    def prepare(self, data: Dataset) -> tuple[Dataset, str]:
        """Return the data set as `train` must get it, and the Python that makes it from `data`."""
        python = "data"
        if self.time_column:
            column = resolve_one(self.time_column, data.table.names)
            if data.time_column not in (None, column):
                raise InputError(f"{data.name} already has the time column {data.time_column!r}.")
            data = data.with_time(column)
            python += f".with_time({column!r})"
        if self.fold_column:
            column = resolve_one(self.fold_column, data.table.names)
            data = _without_feature(data, column)
            check_learnable(data)
            python += f".with_features([c for c in data.feature_names if c != {column!r}])"
        return data, python

    def task(self, data: Dataset, seed: int, notes: list[str], template: Pipeline) -> Task:
        """Split a prepared data set, and add to `notes` what a reader should know of the splits.

        `template` has the policies and the alert terms that all methods share.
        """
        if self.half_splits and self.split == "auto" and data.time is not None:
            raise _halves_ignore_time()
        choice = choose_split(data, self.split_argument)
        alerts = template.alert_rule(choice.data)
        if self.half_splits and alerts and alerts.spans_rows:
            raise InputError("`half_splits` test too few rows for a cooldown or a top policy.")
        reader = EventReader(choice.data.schema, alerts)
        if self.test is not None:
            task = _given_test(choice, self.test, reader, notes)
        elif self.fold_column:
            task = _given_folds(choice, resolve_one(self.fold_column, data.table.names), notes)
        elif self.half_splits:
            task = self._halves(choice, seed)
        else:
            task = self._folds(choice, seed)
        _check_sides(task)
        if reader.has_figures and not task.separate_test:
            task = replace(task, test=task.test._replace(events=reader.of_training(choice.data)))
        return replace(task, alerts=alerts)

    def _halves(self, choice: SplitChoice, seed: int) -> Task:
        if choice.splitter.is_forward:
            raise _halves_ignore_time()
        repeats = self.repeats or PAPER_REPEATS
        splits = random_halves(choice.splitter.groups, len(choice.data), repeats, seed)
        task = _own_rows_task(choice, splits, f"{repeats} random half splits{_whole(choice)}")
        more = f"`repeats={3 * repeats}`"
        return replace(task, more_splits=more, half_splits=True, is_random=True)

    def _folds(self, choice: SplitChoice, seed: int) -> Task:
        is_forward = choice.splitter.is_forward
        fewest = 1 if is_forward else 2
        if not is_count(self.folds, fewest):
            raise InputError(f"`folds` must be a whole number from {fewest}, not {self.folds!r}.")
        repeats = self.repeats or 1
        splits = _fold_splits(choice.data, choice.splitter, self.folds, repeats, seed)
        if choice.splitter.time is not None:
            description = f"{counted(len(splits), 'fold')} forward in {choice.data.time_column!r}"
            if len(splits) > self.folds * repeats:
                description += f", in {self.folds * repeats} steps"
            has_room = len(np.unique(choice.splitter.time)) > 2 * self.folds * repeats
            more = f"twice the steps in time, with `folds={2 * self.folds}`" if has_room else ""
        else:
            times = f", {repeats} times" if repeats > 1 else ""
            description = f"{self.folds} stratified folds{times}"
            more = f"`repeats={3 * repeats}`"
        seen = []
        if choice.seen is not None:
            seen = _fold_splits(choice.data, choice.seen, max(self.folds, 2), 1, seed)
        task = _own_rows_task(choice, splits, description + _whole(choice))
        return replace(task, more_splits=more, seen_splits=seen, is_random=not is_forward)


def _halves_ignore_time() -> InputError:
    return InputError(
        '`half_splits` would train on the future; leave it out, or say `split="random"`.'
    )


def _whole(choice: SplitChoice) -> str:
    if choice.splitter.groups is None:
        return ""
    column = choice.data.group_column
    return f", with no {f'value of {column!r}' if column else 'group'} in both training and testing"


def _without_feature(data: Dataset, column: str) -> Dataset:
    """Take a column out of the features, as `drop` would have."""
    data = data.with_features([name for name in data.feature_names if name != column])
    given = data.origin.arguments
    dropped = given.get("drop") or []
    dropped = f"{dropped},{column}" if isinstance(dropped, str) else [*dropped, column]
    data.origin = replace(data.origin, arguments=given | {"drop": dropped})
    return data


def _fold_splits(
    data: Dataset, splitter: Splitter, folds: int, repeats: int, seed: int
) -> list[Split]:
    """Return the splitter's folds. Time cannot be shuffled, so there repeats cut it finer."""
    Y = data.target().matrix
    if splitter.is_forward:
        rounds = [splitter.forward_folds(Y, folds * repeats, seed)]
        if not rounds[0]:
            raise InputError(
                f"{data.time_column!r} has too few different values, or too few early positives, "
                "to train on the past and test on the future; shorten any `label_delay`, or say "
                '`split="random"`.'
            )
    else:
        units = group_numbers(splitter.groups, len(Y)).max() + 1
        if units < folds:
            unit = "row" if splitter.groups is None else "group"
            raise InputError(f"`folds={folds}` is too many for {counted(units, unit)}.")
        rounds = [splitter.folds(Y, folds, one) for one in draw_seeds(seed, repeats)]
    return [
        Split(repeat, fold, train, test)
        for repeat, pairs in enumerate(rounds, start=1)
        for fold, (train, test) in enumerate(pairs, start=1)
    ]


def random_halves(groups: Array | None, n_rows: int, repeats: int, seed: int) -> list[Split]:
    """Return unstratified random halves. Groups stay whole."""
    numbers = group_numbers(groups, n_rows)
    splits = []
    for repeat, repeat_seed in enumerate(draw_seeds(seed, repeats), start=1):
        order = np.random.default_rng(repeat_seed).permutation(numbers.max() + 1)
        is_train = order[numbers] % 2 == 0
        splits.append(Split(repeat, 1, np.flatnonzero(is_train), np.flatnonzero(~is_train)))
    return splits


def _own_rows_task(choice: SplitChoice, splits: list[Split], description: str) -> Task:
    data, splitter, seen, summary = choice
    ids = data.table.select(data.schema.ids).frame()
    # Entities that recur across forward folds still make the rows depend on each other.
    dependence = Splitter(None if splitter.is_random else data.groups, splitter.time)
    test = TestRows(data.features, data.Y.to_numpy(np.float32), ids, dependence, data.sample_weight)
    return Task(data, splitter, seen, summary, test, splits, description)


def _given_folds(choice: SplitChoice, column: str, notes: list[str]) -> Task:
    """Test on each value of a column in turn."""
    data = choice.data
    raw = RawTable.numbered(data.table.select([column]))
    values = raw.table.column(column)
    if values.isna().any():
        raise raw.error(
            values.isna().argmax(), f"{column!r} is blank, so the row has no fold.", column
        )
    codes, folds = pd.factorize(values, sort=True)
    if not 2 <= len(folds) <= 1000:
        raise InputError(f"{column!r} must hold from 2 to 1,000 folds, but it holds {len(folds)}.")
    splits = [
        Split(1, fold, np.flatnonzero(codes != code), np.flatnonzero(codes == code))
        for code, fold in enumerate(folds.tolist())
    ]
    groups = choice.splitter.groups
    if groups is not None and any(set(groups[s.train]) & set(groups[s.test]) for s in splits):
        notes.append(
            f"The splits of {data.name} put rows of one group in both training and testing."
        )
    task = _own_rows_task(choice, splits, f"the {len(folds)} folds in {column!r}")
    return _as_given(task)


def _given_test(
    choice: SplitChoice, source: Dataset | Source, reader: EventReader, notes: list[str]
) -> Task:
    """Train on the whole data set, and test on another table."""
    data, splitter, seen, summary = choice
    stated: dict[str, Any] = {
        name: data.origin.arguments.get(name) for name in ("decimal", "dates", "join")
    }
    schema = data.schema.select(data.learnt_columns)
    stated |= {"history": data if schema.history else None, "related": schema.options.related}
    rows = schema.read(source, ReadOptions(**stated))
    labels, unseen = rows.labels()
    if unseen:
        notes.append(f"Labels that only the test rows have are not scored: {listed(unseen)}.")
    events = reader.of_new_rows(rows) if reader.has_figures else None
    notes += rows.notes
    dependence = Splitter(rows.groups, rows.time if splitter.is_forward else None)
    weights, weight_notes = rows.weights()
    notes += weight_notes
    test = TestRows(rows.features, labels.to_numpy(), rows.ids, dependence, weights, events, rows)
    splits = [Split(1, 1, np.arange(len(data)), np.arange(len(labels)))]
    description = f"a separate test set of {counted(len(labels), 'row')}"
    task = Task(data, splitter, seen, summary, test, splits, description, separate_test=True)
    return _as_given(task)


def _as_given(task: Task) -> Task:
    """Say that the user chose the test rows, so that the splitter only serves the tuning."""
    sentence = task.summary.sentence
    sentence = (
        sentence and f"Testing is on {task.description}. Within the training rows: {sentence}"
    )
    summary = replace(
        task.summary, sentence=sentence, tested_on="the given test rows", also_tested_on=None
    )
    return replace(task, summary=summary)


def _check_sides(task: Task) -> None:
    in_train = np.count_nonzero(task.data.Y.to_numpy(np.float32) >= 0, axis=1)
    in_test = np.count_nonzero(task.test.labels >= 0, axis=1)
    for split in task.splits:
        if not (in_train[split.train].any() and in_test[split.test].any()):
            raise InputError(
                f"Fold {split.fold} of {task.data.name} has no labelled rows on one side."
            )
