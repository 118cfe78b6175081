"""A table with its features and labels picked out."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import take_rows
from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.types import Array, TableLike
from skewless.io.cells import CellReader
from skewless.io.files import PathLike
from skewless.io.kinds import TEXT_KINDS, guess_kinds, resolve_kinds
from skewless.io.labels.given import given_labels, label_values
from skewless.io.labels.matrix import label_frame
from skewless.io.nested import open_nested
from skewless.io.origin import Origin
from skewless.io.pretrained.model import EmbeddingModel
from skewless.io.special_columns import (
    chosen_embedding,
    means_scaffolds,
    molecule_notes,
    scaffold_groups,
    with_smiles,
)
from skewless.table.names import Names
from skewless.table.raw import RawTable
from skewless.table.table import Table

_UNITS = {
    1: "s sec second seconds",
    60: "min minute minutes",
    3600: "h hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
}
_SECONDS = {unit: seconds for seconds, units in _UNITS.items() for unit in units.split()}


class Dataset:
    """Features and labels: what `profile`, `compare`, `select` and `train` work on.

    `read` makes one from a file or from a single frame.

    Parameters
    ----------
    X : array, frame or sparse matrix
        A frame may hold numbers, categories, dates and text, with gaps.
    Y : label matrix, 1-D target, or series of lists
        A matrix of 0, 1 and NaN (unknown); or one class per row; or a list of tags per row.
    feature_names : list of str, optional
        By default a frame's own names, or "x0", "x1" and so on.
    groups : array of shape (rows,), optional
        Rows of one group are never split between training and testing. "scaffold" is as in `read`.
    kinds : dict, optional
        Overrules the guess for some columns (names or globs), with "number", "category",
        "date", "text", "ngrams", "smiles" or "id".
    smiles, embed, embedding_model
        As in `read`.
    name : str, default="data"
        What reports call it.

    Attributes
    ----------
    X : DataFrame or CSR matrix
        The columns as they were read, not yet encoded. In a sparse matrix, a nominal value is
        its position among the declared ones.
    Y : DataFrame
        A column of 0, 1 and NaN (unknown) per label, or per class of a 1-D target.
    feature_names, label_names : lists of str
    kinds : dict
        How each column of X is read. An "id" column is not learnt from.
    groups : array or None
    embedding : EmbeddingModel or None
        The `name`, `revision` and `sha256` of the model that embeds its texts.
    name : str
    origin : Origin
        The files and arguments that it came from. `origin.notes` lists what reading assumed.

    Examples
    --------
    >>> import pandas as pd
    >>> import skewless as sk
    >>> X = pd.DataFrame({"load": [0.5, 0.9, 0.7], "site": ["north", "south", "north"]})
    >>> data = sk.Dataset(X, pd.Series([["leak"], ["leak", "rust"], []]))
    >>> data.kinds
    {'load': 'number', 'site': 'category'}
    >>> data.Y.to_dict("list")
    {'leak': [1, 1, 0], 'rust': [0, 1, 0]}
    """

    groups: Array | None
    embedding: EmbeddingModel | None
    time: Array | None = None
    time_column: str | None = None
    label_delay: np.timedelta64 | float | None = None
    sample_weight: Array | None = None

    def __init__(
        self,
        X: TableLike,
        Y: TableLike,
        *,
        feature_names: Sequence[str] | None = None,
        groups: TableLike = None,
        kinds: Mapping[str, str] | None = None,
        smiles: Names = None,
        embed: bool = False,
        embedding_model: PathLike | None = None,
        name: str = "data",
    ) -> None:
        sheet = RawTable.numbered(Table.of(X, feature_names), name)
        fixed = resolve_kinds(with_smiles(kinds, smiles), sheet.table.names)
        sheet, names, nesting = open_nested(sheet, sheet.table.names, fixed)
        fixed = nesting.of_parts(sheet.kinds | fixed)
        features = CellReader(sheet, fixed).read(names)
        labels, origin, own_columns = given_labels(Y, len(features))
        origin = replace(origin, nesting=nesting, notes=sheet.notes)
        if shared := [column for column in own_columns if column in features.names]:
            raise InputError(f"{shared[0]!r} is both a feature and a label.")
        self._fill(features.hstack(own_columns), features, labels, fixed, origin, name)
        self.origin = replace(origin, notes=origin.notes + molecule_notes(self, sheet, fixed))
        self.embedding = chosen_embedding(self, embed, embedding_model)
        if means_scaffolds(groups, []):
            self.groups = scaffold_groups(self)
        elif groups is not None:
            self.groups = _check_groups(groups, len(features))

    @classmethod
    def assemble(
        cls,
        table: Table,
        features: Table,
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
        table: Table,
        features: Table,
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
        self.groups = table.column(origin.group_column).to_numpy() if origin.group_column else None
        self.embedding = None

    @property
    def X(self) -> TableLike:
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

    def embedding_of(self, name: str) -> EmbeddingModel | None:
        """Return the model that embeds a column, if one does."""
        return self.embedding if self.kinds[name] in TEXT_KINDS else None

    def target(self) -> Target:
        """Return the labels as estimators take them: a class column is a 1-D target."""
        exclusive = self.origin.label_style == "class"
        return Target.of_columns(self.Y.to_numpy(np.float32), self.label_names, exclusive)

    def take(self, rows: Array) -> Self:
        """Return some rows, by position."""
        data = copy(self)
        data.table = self.table.take(rows)
        data.features = self.features.take(rows)
        data.Y = take_rows(self.Y, rows)
        data.groups = None if self.groups is None else self.groups[rows]
        data.time = None if self.time is None else self.time[rows]
        data.sample_weight = None if self.sample_weight is None else self.sample_weight[rows]
        return data

    @property
    def group_column(self) -> str | None:
        """The column that `groups` came from, if one did."""
        return self.origin.group_column

    def with_groups(self, column: str) -> Self:
        """Return the same rows, grouped by an entity column, which is then not learnt from.

        A row whose entity is missing is a group of its own.
        """
        data = self.with_ids([column])
        codes = pd.factorize(self.table.column(column))[0]
        data.groups = np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
        data.origin = replace(data.origin, group_column=column)
        return data

    def with_time(self, column: str, label_delay: str | float | None = None) -> Self:
        """Return the same rows, ordered by a column of dates or numbers.

        Of a date, only the calendar cycles that recur in the training rows are then learnt from.
        """
        times = self.table.column(column)
        if times.dtype.kind not in "Miuf":
            raise InputError(f"{column!r} must hold dates or numbers to order the rows in time.")
        if times.isna().any():
            raise InputError(f"{column!r} is blank in row {times.isna().argmax() + 1}.")
        is_date = times.dtype.kind == "M"
        data = copy(self)
        data.time = times.to_numpy("datetime64[us]" if is_date else float)
        data.time_column = column
        if label_delay is not None:
            data.label_delay = _parse_delay(label_delay, column, is_date)
        return data

    def with_ids(self, names: Sequence[str]) -> Self:
        """Return the same rows, with some columns carried into outputs and not learnt from."""
        data = copy(self)
        data.kinds = self.kinds | {name: "id" for name in names if name in self.kinds}
        data.origin = replace(self.origin, id_columns=[*self.origin.id_columns, *names])
        return data

    def with_sample_weight(self, sample_weight: Array | None) -> Self:
        """Return the same rows, each of which stands for so many."""
        data = copy(self)
        data.sample_weight = sample_weight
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

    def with_label_values(self, Y: TableLike) -> Self:
        """Return the same rows with other values of the same labels.

        `Y` holds 0, 1 and NaN (unknown), with a column per label. The columns of a frame are
        matched by name, and those of any other matrix by position.
        """
        values = label_values(Y, self.label_names, len(self))
        data = copy(self)
        if np.array_equal(self.Y.to_numpy(np.float32), values, equal_nan=True):
            return data
        data.Y = label_frame(values, self.label_names)
        if self.origin.label_style != "class":
            data.origin = replace(self.origin, relabelled=True)
        elif (classes := self._class_column(values)) is None:
            data.origin = replace(
                self.origin, label_style="tags", blank_tags="unknown", relabelled=True
            )
        else:
            rest = self.table.select([name for name in self.table.names if name != classes.name])
            data.table = rest.hstack(classes.to_frame()).select(self.table.names)
        return data

    def _class_column(self, values: Array) -> pd.Series | None:
        """Spell new classes as the table does, or return None if a row has none or several."""
        unknown = np.isnan(values).all(axis=1)
        if (values[~unknown].sum(axis=1) != 1).any():
            return None
        column = self.table.column(self.origin.label_columns[0])
        members = self.Y.to_numpy() == 1
        codes = np.nan_to_num(values).argmax(axis=1)
        if members.any(axis=0)[codes[~unknown]].all():
            spellings = column.iloc[members.argmax(axis=0)]
        else:
            names = [label.removeprefix(f"{column.name}=") for label in self.label_names]
            spellings = pd.Series(names, name=column.name)
        return spellings.iloc[codes].reset_index(drop=True).mask(unknown)

    def with_added(self, columns: pd.DataFrame) -> Self:
        """Return the same rows with more numeric feature columns."""
        data = copy(self)
        data.table = self.table.hstack(columns)
        data.features = self.features.hstack(columns)
        data.kinds = self.kinds | dict.fromkeys(columns.columns, "number")
        return data

    def __len__(self) -> int:
        return len(self.Y)

    def __repr__(self) -> str:
        shape = f"{len(self)} rows, {len(self.feature_names)} features, {self.Y.shape[1]} labels"
        return f"<Dataset {self.name!r}: {shape}>"


def _parse_delay(delay: str | float, column: str, is_date: bool) -> np.timedelta64 | float:
    """Read a duration such as "7d" for a column of dates, or a number for a column of numbers."""
    match = re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", str(delay).strip().lower())
    if match and not is_date and not match[2]:
        return float(match[1])
    if match and is_date and match[2] in _SECONDS:
        return np.timedelta64(round(float(match[1]) * _SECONDS[match[2]]), "s")
    wanted = "a duration such as 30min, 12h, 7d or 2w" if is_date else "a number in its unit"
    holds = "dates" if is_date else "numbers"
    raise InputError(f"{column!r} holds {holds}, so `label_delay` must be {wanted}, not {delay!r}.")


def _check_groups(groups: TableLike, n_rows: int) -> Array:
    values = np.asarray(groups)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"`groups` must hold one value for each of the {n_rows:,} rows, but it has shape "
            f"{values.shape}."
        )
    return values.ravel()


# A hash of a table's values.


def fingerprint(*parts: Dataset | Table | Array | str | None) -> str:
    """Return a SHA-256 of the values as they were read, whatever file they came from."""
    digest = hashlib.sha256()
    for part in parts:
        pieces: list[object] = [part]
        if isinstance(part, Dataset):
            about: list[object] = [part.kinds, part.label_names, part.origin.label_style == "class"]
            if part.embedding is not None:
                about.append(part.embedding.identity())
            groups = None if part.groups is None else pd.factorize(part.groups)[0]
            pieces = [fingerprint(part.features, part.Y.to_numpy(np.float32), groups), about]
        elif isinstance(part, Table) and part.is_sparse:
            X = part.values
            pieces = [part.names, part.levels, X.data, X.indices.astype(int), X.indptr.astype(int)]
        elif isinstance(part, Table):
            pieces = [part.names, pd.util.hash_pandas_object(part.values, index=False).to_numpy()]
        for piece in pieces:
            raw = piece.tobytes() if isinstance(piece, np.ndarray) else ascii(piece).encode()
            digest.update(len(raw).to_bytes(8) + raw)
    return digest.hexdigest()
