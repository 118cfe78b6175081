"""A table with its features and labels picked out."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skewless.core.checks import check_choice, take_rows
from skewless.core.errors import InputError
from skewless.core.targets import Target, check_target
from skewless.core.types import Array, Table
from skewless.io.cells import CellReader
from skewless.io.columns import Columns
from skewless.io.kinds import KINDS, guess_kinds
from skewless.io.labels.matrix import label_frame
from skewless.io.sheet import Sheet, cell_text


@dataclass(frozen=True)
class Origin:
    """Where a data set came from, and how its labels stood there."""

    label_columns: list[str]
    label_style: str = "columns"
    blank_tags: str = "none"
    blank_labels: int = 0
    group_column: str | None = None
    paths: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: The arguments of `read` that settled ambiguous spellings.
    spelling: dict[str, str | None] = field(default_factory=dict)
    #: All the arguments that `read` was given, to spell a command that reads it alike.
    arguments: dict[str, Any] = field(default_factory=dict)
    #: Whether some labels were taken out, so that the label columns no longer spell Y.
    relabelled: bool = False


class Dataset:
    """Features and labels. `read` makes one from a file.

    Parameters
    ----------
    X : array, frame or sparse matrix
        A frame may hold numbers, categories, dates and text, with gaps.
    Y : label matrix or 1-D target
    feature_names : list of str, optional
    groups : array of shape (rows,), optional
        Rows of one group are never split between training and testing.
    kinds : dict, optional
        For some columns, one of "number", "category", "date", "text", "ngrams" and "id".
    name : str, default="data"

    Attributes
    ----------
    X : DataFrame or CSR matrix
        In a sparse matrix, a nominal value is its position among the declared ones.
    Y : DataFrame
        A column of 0, 1 and NaN (unknown) per label, or per class of a 1-D target.
    feature_names, label_names : lists of str
    kinds : dict
        How each column of X is read. An "id" column is not learnt from.
    groups : array or None
    name : str
    """

    def __init__(
        self,
        X: Table,
        Y: Table,
        *,
        feature_names: Sequence[str] | None = None,
        groups: Table = None,
        kinds: Mapping[str, str] | None = None,
        name: str = "data",
    ) -> None:
        sheet = Sheet.numbered(Columns.of(X, feature_names), name)
        features = CellReader(sheet, kinds or {}).read(sheet.table.names)
        target = check_target(Y, len(features))
        if target.classes is None:
            named = hasattr(Y, "columns")
            names = target.names if named else [f"y{label}" for label in target.names]
            labels = label_frame(target.matrix, names)
            origin = Origin(names)
            own = {label: labels[label] for label in names}
        else:
            column = str(getattr(Y, "name", None) or "class")
            prefix = f"{column}=" if target.classes.dtype.kind in "iuf" else ""
            names = [prefix + cell_text(value) for value in target.classes.tolist()]
            labels = label_frame(target.per_class(), names)
            origin = Origin([column], "class")
            own = {column: np.ravel(Y)}
        if shared := [column for column in own if column in features.names]:
            raise InputError(f"{shared[0]!r} is both a feature and a label.")
        self._fill(features.beside(pd.DataFrame(own)), features, labels, kinds or {}, origin, name)
        self.groups = None if groups is None else np.asarray(groups)

    @classmethod
    def assemble(
        cls,
        table: Columns,
        features: Columns,
        Y: pd.DataFrame,
        kinds: Mapping[str, str],
        origin: Origin,
        name: str,
    ) -> Self:
        """Make a data set from parts that a reader has already checked."""
        data = cls.__new__(cls)
        data._fill(table, features, Y, kinds, origin, name)
        return data

    def _fill(
        self,
        table: Columns,
        features: Columns,
        Y: pd.DataFrame,
        kinds: Mapping[str, str],
        origin: Origin,
        name: str,
    ) -> None:
        self.table = table
        self.features = features
        self.Y = Y
        self.origin = origin
        self.name = name
        guessed = guess_kinds(features)
        self.kinds = {column: kinds.get(column, kind) for column, kind in guessed.items()}
        for kind in set(kinds.values()):
            check_choice("A column's kind", kind, KINDS)
        self.groups = table.column(origin.group_column).to_numpy() if origin.group_column else None

    @property
    def X(self) -> Table:
        """The feature columns."""
        return self.features.values

    @property
    def feature_names(self) -> list[str]:
        """The names of the columns of X."""
        return self.features.names

    @property
    def label_names(self) -> list[str]:
        """The names of the columns of Y."""
        return list(self.Y.columns)

    @property
    def learnt_columns(self) -> list[str]:
        """The feature columns that are not IDs."""
        return [name for name in self.feature_names if self.kinds[name] != "id"]

    def target(self) -> Target:
        """Return the labels as estimators take them: a class column is a 1-D target."""
        matrix = np.ascontiguousarray(self.Y.to_numpy(np.float32))
        if self.origin.label_style != "class":
            return Target(matrix, self.label_names)
        width = matrix.shape[1]
        codes = np.where(np.isnan(matrix[:, 0]), -1, matrix.argmax(axis=1))
        first = int(width == 2)
        return Target(matrix[:, first:], self.label_names[first:], np.arange(width), codes)

    def take(self, rows: Array) -> Self:
        """Return some rows, by position."""
        data = copy(self)
        data.table = self.table.take(rows)
        data.features = self.features.take(rows)
        data.Y = take_rows(self.Y, rows)
        data.groups = None if self.groups is None else self.groups[rows]
        return data

    def with_features(self, names: Sequence[str]) -> Self:
        """Return the same rows with only some of the feature columns."""
        data = copy(self)
        data.features = self.features.select(names)
        data.kinds = {name: self.kinds[name] for name in names}
        return data

    def with_labels(self, names: Sequence[str]) -> Self:
        """Return the same rows with only some labels. Classes become separate labels."""
        data = copy(self)
        data.Y = self.Y[list(names)]
        origin = self.origin
        if origin.label_style == "columns":
            data.origin = replace(origin, label_columns=list(names))
        elif list(names) != self.label_names:
            blank_tags = "unknown" if origin.label_style == "class" else origin.blank_tags
            data.origin = replace(
                origin, label_style="tags", blank_tags=blank_tags, relabelled=True
            )
        return data

    def with_label_values(self, Y: Array) -> Self:
        """Return the same rows with other values of the same labels."""
        before = self.Y.to_numpy(np.float32)
        data = copy(self)
        if np.array_equal(before, Y, equal_nan=True):
            return data
        data.Y = label_frame(Y, self.label_names)
        data.origin = replace(self.origin, relabelled=True)
        if self.origin.label_style == "class":
            # Each row takes the spelling of a row that had its class. Unknown ones stay put.
            holders = np.nan_to_num(before).argmax(axis=0)[Y.argmax(axis=1)]
            rows = np.where(np.isnan(Y[:, 0]), np.arange(len(Y)), holders)
            column = self.origin.label_columns
            rest = self.table.select([name for name in self.table.names if name not in column])
            classes = self.table.select(column).take(rows).frame()
            data.table = rest.beside(classes).select(self.table.names)
            data.origin = self.origin
        return data

    def with_added(self, columns: pd.DataFrame) -> Self:
        """Return the same rows with more numeric feature columns."""
        data = copy(self)
        data.table = self.table.beside(columns)
        data.features = self.features.beside(columns)
        data.kinds = self.kinds | dict.fromkeys(columns.columns, "number")
        return data

    def __len__(self) -> int:
        return len(self.Y)

    def __repr__(self) -> str:
        shape = f"{len(self)} rows, {len(self.feature_names)} features, {self.Y.shape[1]} labels"
        return f"<Dataset {self.name!r}: {shape}>"
