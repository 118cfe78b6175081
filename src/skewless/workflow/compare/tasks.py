"""A data set with its splits, made as the user asked."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_count, is_count
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.data.schema import ReadOptions, TableSchema
from skewless.io.cells import CellReader
from skewless.io.loading import Source
from skewless.io.smiles import unparsed_notes
from skewless.model.features import PAPER_REPEATS
from skewless.splitting.folds import MultilabelStratifiedKFold
from skewless.splitting.stratify import group_numbers
from skewless.table.names import resolve_one
from skewless.table.raw import RawTable
from skewless.table.table import Table
from skewless.workflow.common import check_learnable

# The ways to split a data set into training and test rows.


@dataclass(frozen=True)
class Split:
    """Positions of training and test rows. In a sample, each weighs the rows that it stands for."""

    repeat: int
    fold: object
    train: Array
    test: Array
    train_weights: Array | None = None
    test_weights: Array | None = None


def random_splits(
    data: Dataset, folds: int, repeats: int, halves: bool, seed: int
) -> tuple[list[Split], str]:
    """Return stratified folds or unstratified halves, and a description. Groups stay whole."""
    check_count("`repeats`", repeats)
    splits = []
    Y = data.target().matrix
    groups = group_numbers(data.groups, len(data))
    for repeat, repeat_seed in enumerate(draw_seeds(seed, repeats), start=1):
        if halves:
            first = (np.random.default_rng(repeat_seed).permutation(groups.max() + 1) % 2 == 0)[
                groups
            ]
            pairs = [(np.flatnonzero(first), np.flatnonzero(~first))]
        else:
            pairs = [
                *MultilabelStratifiedKFold(folds, random_state=repeat_seed).split(Y, Y, data.groups)
            ]
        splits += [Split(repeat, fold, *pair) for fold, pair in enumerate(pairs, start=1)]
    how = f"{folds} stratified folds" + (f", {repeats} times" if repeats > 1 else "")
    how = f"{repeats} random half splits" if halves else how
    return splits, how + ("" if data.groups is None else ", with groups kept whole")


def column_splits(data: Dataset, column: str) -> tuple[list[Split], str]:
    """Test on each value of a column in turn."""
    codes, folds = pd.factorize(_filled_column(data, column), sort=True)
    if not 2 <= len(folds) <= 1000:
        raise InputError(f"{column!r} must hold from 2 to 1,000 folds, but it holds {len(folds)}.")
    splits = [
        Split(1, fold, np.flatnonzero(codes != code), np.flatnonzero(codes == code))
        for code, fold in enumerate(folds.tolist())
    ]
    return splits, f"the {len(folds)} folds in {column!r}"


def time_splits(data: Dataset, column: str, folds: int) -> tuple[list[Split], str]:
    """Cut time into `folds` + 1 spans, and test each after training on all before it."""
    times = _filled_column(data, column)
    if times.dtype.kind not in "Miuf":
        raise InputError(f"{column!r} must hold dates or numbers to order the rows in time.")
    check_count("`folds`", folds)
    # Rows of one moment share a rank, and so a span.
    middles = (times.rank().to_numpy(float) - 0.5) / len(times)
    spans = np.unique((middles * (folds + 1)).astype(int), return_inverse=True)[1]
    if spans.max() == 0:
        raise InputError(f"{column!r} has too few different values to tell past from future.")
    splits = [
        Split(1, span, np.flatnonzero(spans < span), np.flatnonzero(spans == span))
        for span in range(1, spans.max() + 1)
    ]
    return splits, f"{len(splits)} steps forward in {column!r}"


def _filled_column(data: Dataset, column: str) -> pd.Series:
    sheet = RawTable.numbered(data.table.select([column]), data.name)
    values = CellReader(sheet, {}).column(column)
    if values.isna().any():
        raise sheet.fault(values.isna().argmax(), f"{column!r} is blank, so the row has no fold.")
    return values


def without_column(data: Dataset, pattern: str) -> tuple[Dataset, str]:
    """Find the column that drives a split, and take it out of the features."""
    column = resolve_one(pattern, data.table.names)
    data = data.with_features([name for name in data.feature_names if name != column])
    given = data.origin.arguments
    dropped = given.get("drop") or []
    dropped = f"{dropped},{column}" if isinstance(dropped, str) else [*dropped, column]
    data.origin = replace(data.origin, arguments=given | {"drop": dropped})
    return data, column


@dataclass(frozen=True)
class Task:
    """A data set, the rows that its test positions refer to, and its splits."""

    data: Dataset
    test_features: Table
    test_labels: Array
    test_ids: pd.DataFrame
    splits: list[Split]
    description: str
    #: Whether the test rows are a table of their own.
    separate_test: bool = False
    #: Whether the splits are random halves, as in the NaNUML paper.
    half_splits: bool = False
    #: Whether the splits are random, so that any few of them measure the same thing as all.
    is_random: bool = False
    #: How many of the rows of `data` the splits hold, if they are a sample.
    sampled_rows: int | None = None


@dataclass(frozen=True, eq=False)
class SplitPlan:
    """The arguments of `compare` that say how to split."""

    folds: int
    repeats: int | None
    half_splits: bool
    test: Dataset | Source | None
    fold_column: str | None
    time_column: str | None

    def __post_init__(self) -> None:
        given = (self.test is not None) + bool(self.fold_column) + bool(self.time_column)
        if given + self.half_splits > 1:
            raise InputError(
                "Choose one of `test`, `fold_column`, `time_column` and `half_splits`."
            )
        if given and self.repeats not in (None, 1):
            raise InputError(
                "Splits that you give are the same each time, so they cannot be repeated."
            )
        if not given and not self.half_splits and not is_count(self.folds, 2):
            raise InputError(f"`folds` must be a whole number from 2, not {self.folds!r}.")

    def task(self, data: Dataset, seed: int, notes: list[str]) -> Task:
        """Split a data set, and add to `notes` what a reader should know of the splits."""
        task = (
            self._split(data, seed, notes)
            if self.test is None
            else _given_test(data, self.test, notes)
        )
        _check_sides(task)
        return task

    def _split(self, data: Dataset, seed: int, notes: list[str]) -> Task:
        if pattern := self.fold_column or self.time_column:
            data, column = without_column(data, pattern)
            check_learnable(data)
            if self.fold_column:
                splits, description = column_splits(data, column)
            else:
                splits, description = time_splits(data, column, self.folds)
            notes += _straddling(data, splits)
        else:
            usual = PAPER_REPEATS if self.half_splits else 1
            repeats = usual if self.repeats is None else self.repeats
            splits, description = random_splits(data, self.folds, repeats, self.half_splits, seed)
        ids = data.table.select(TableSchema.of(data, ()).ids).frame()
        Y = data.Y.to_numpy(np.float32)
        return Task(
            data,
            data.features,
            Y,
            ids,
            splits,
            description,
            half_splits=self.half_splits,
            is_random=not pattern,
        )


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
    schema = TableSchema.of(data, data.learnt_columns)
    spelling = ReadOptions(**data.origin.spelling)
    sheet = schema.load(test, spelling)
    labels, unseen = schema.labels(test, sheet)
    if unseen:
        notes.append(f"Labels that only the test rows have are not scored: {listed(unseen)}.")
    ids = sheet.table.select([name for name in schema.ids if name in sheet.table.names]).frame()
    splits = [Split(1, 1, np.arange(len(data)), np.arange(len(labels)))]
    description = f"a separate test set of {counted(len(labels), 'row')}"
    features = schema.features(sheet, spelling)
    notes += unparsed_notes(features, schema.kinds)
    return Task(data, features, labels.to_numpy(), ids, splits, description, True)


def _straddling(data: Dataset, splits: list[Split]) -> list[str]:
    groups = data.groups
    if groups is None or not any(set(groups[s.train]) & set(groups[s.test]) for s in splits):
        return []
    return [f"The splits of {data.name} put rows of one group in both training and testing."]
