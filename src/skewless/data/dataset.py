"""`Dataset`: a table with its features, its labels, and each row's entity, time and weight."""

import hashlib
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.category import Category, category_keys
from skewless.columns.date import Date, refuse_blank_times
from skewless.columns.identifier import Identifier
from skewless.columns.kinds import resolve_kinds
from skewless.columns.molecule import Molecule, scaffolds
from skewless.columns.number import Number
from skewless.columns.parsing import fit_columns
from skewless.columns.pretrained import EmbeddingModel
from skewless.columns.text import Text
from skewless.core.arrays.checks import take_rows
from skewless.core.arrays.targets import Target
from skewless.core.arrays.weights import check_row_weights
from skewless.core.durations import Duration, check_unit, parse_duration
from skewless.core.errors import InputError
from skewless.core.locations import Location
from skewless.core.types import Array, PathLike, TableLike
from skewless.core.words import listed
from skewless.data.corrections import corrected
from skewless.data.schema import Layout, ParsedRows, TableSchema, as_times, entity_numbers
from skewless.io.loading import in_memory, paths_of
from skewless.io.shapes.nested import open_nested
from skewless.labels.codec import LabelCodec, label_frame
from skewless.labels.given import given_labels, label_values
from skewless.table.names import Names, name_key
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable
from skewless.table.table import Table


@dataclass(frozen=True)
class Origin:
    """Where a data set came from.

    Attributes
    ----------
    paths, other_paths : lists of Location
        Where the table itself came from; and the tables that were joined to it or corrected it.
    arguments : dict
        The arguments of `read`, to write a command that reads the table alike.
    notes : list of str
        What reading assumed.
    blank_labels : int
        The number of blank label cells.
    relabelled : bool
        Whether the label columns no longer say what Y does, as when some labels were taken out.
    key_columns : list of str
        Columns that are no features but name the rows, such as the groups.
    whole_rows : int or None
        The number of rows in the files, if only a sample of them was kept.
    """

    paths: list[Location] = field(default_factory=list)
    other_paths: list[Location] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    blank_labels: int = 0
    relabelled: bool = False
    key_columns: list[str] = field(default_factory=list)
    whole_rows: int | None = None

    @property
    def inputs(self) -> list[Location]:
        """Every file that was read, and that no output may replace."""
        return self.paths + self.other_paths


class Dataset(ParsedRows):
    """Features and labels: what `profile`, `compare`, `select` and `train` work on.

    `read` makes one from a file or from a single frame.

    Parameters
    ----------
    X : array, frame or sparse matrix
        A frame may hold numbers, categories, dates and text, with missing values.
    Y : label matrix, 1-D target, or series of lists
        A matrix of 0, 1 and NaN (unknown); or one class per row; or a list of tags per row.
    feature_names : list of str, optional
        By default a frame's own names, or "x0", "x1" and so on.
    groups : array of shape (rows,), optional
        Rows of one group are never split between training and testing. "scaffold" is as in `read`.
    sample_weight : array of shape (rows,), optional
        How much each row counts in fitting, thresholds and measures.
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
        The columns as they were read, not yet encoded, and then any history features. In a sparse
        matrix, a nominal value is its position among the declared ones.
    Y : DataFrame
        A column of 0, 1 and NaN (unknown) per label, or per class of a 1-D target.
    feature_names, label_names : lists of str
    kinds : dict
        How each column of X is read. An "id" or "empty" column is not learnt from.
    groups, time, sample_weight : arrays or None
        The entity, the time and the weight of each row.
    sampling_weight, source_rows : arrays or None
        If `read` kept only a sample: the part of each weight that makes up for that, and each
        row's position in the whole table.
    label_delay : timedelta64, float or None
        How long a label takes to be known.
    embedding : EmbeddingModel or None
        The `name`, `revision` and `sha256` of the model that embeds its texts.
    name : str
    schema : TableSchema
        The fitted type of each column, and how the labels are written.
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

    features: Table
    origin: Origin
    name: str
    groups: Array | None = None
    time: Array | None = None
    label_delay: Duration | None = None
    sample_weight: Array | None = None
    sampling_weight: Array | None = None
    source_rows: Array | None = None

    def __init__(
        self,
        X: TableLike,
        Y: TableLike,
        *,
        feature_names: Sequence[str] | None = None,
        groups: TableLike = None,
        sample_weight: TableLike = None,
        kinds: Mapping[str, str] | None = None,
        smiles: Names = None,
        embed: bool = False,
        embedding_model: PathLike | None = None,
        name: str = "data",
    ) -> None:
        raw = in_memory(X, feature_names)
        given = resolve_kinds(with_smiles(kinds, smiles), raw.table.names)
        raw, names, nesting = open_nested(raw, raw.table.names, given)
        fitted = fit_columns(raw, names, [], nesting.of_parts(raw.kinds | given), ReadOptions())
        self.Y, codec, label_columns = given_labels(Y, len(raw.table))
        if shared := [column for column in label_columns if column in fitted.types]:
            raise InputError(f"{shared[0]!r} is both a feature and a label.")
        self.table = fitted.written.hstack(label_columns)
        self.features = fitted.parsed
        self.name = name
        self.origin = Origin(notes=raw.notes + fitted.notes)
        types = with_embedding(fitted.types, embed, embedding_model)
        ids = [column for column, own in types.items() if isinstance(own, Identifier)]
        layout = Layout(names, self.features.levels, nesting=nesting)
        self.schema = TableSchema(types, codec, ReadOptions(), layout, ids)
        if means_scaffolds(groups, []):
            self.groups = self.with_scaffold_groups().groups
        elif groups is not None:
            self.groups = _one_for_each_row("groups", groups, len(self))
        self.sample_weight = self.with_sample_weight(sample_weight).sample_weight

    @classmethod
    def _assemble(
        cls,
        table: Table,
        features: Table,
        Y: pd.DataFrame,
        schema: TableSchema,
        origin: Origin,
        name: str,
    ) -> Self:
        """Make a data set from parts that have been read and checked."""
        data = cls.__new__(cls)
        return data._with(
            table=table, features=features, Y=Y, schema=schema, origin=origin, name=name
        )

    def _with(self, **changed: Any) -> Self:
        data = copy(self)
        vars(data).update(changed)
        return data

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
    def positives(self) -> list[float]:
        """Each label's number of positive rows, or their weight."""
        is_positive = self.Y.to_numpy() == 1
        weights = self.sample_weight
        return (is_positive.sum(axis=0) if weights is None else weights @ is_positive).tolist()

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each column of X."""
        return self.schema.kinds

    @property
    def types(self) -> dict[str, ColumnType]:
        """The fitted type of each column of X."""
        return self.schema.columns

    @property
    def codec(self) -> LabelCodec:
        """How the labels are written."""
        return self.schema.codec

    @property
    def group_column(self) -> str | None:
        """The column that `groups` came from, if one did."""
        return self.schema.group_column

    @property
    def time_column(self) -> str | None:
        """The column that `time` came from."""
        return self.schema.time_column

    @property
    def learnt_columns(self) -> list[str]:
        """The feature columns that are neither IDs nor empty."""
        return [name for name, own in self.types.items() if own.encoders]

    @property
    def id_columns(self) -> list[str]:
        """The columns that name the rows."""
        ids = [name for name, own in self.types.items() if isinstance(own, Identifier)]
        names = dict.fromkeys([*self.origin.key_columns, *ids])
        return [name for name in names if name != self.time_column]

    @property
    def embedding(self) -> EmbeddingModel | None:
        """The pretrained model that embeds its texts."""
        return next(filter(None, map(self.embedding_of, self.types)), None)

    def embedding_of(self, name: str) -> EmbeddingModel | None:
        """Return the model that embeds a column, if one does."""
        own = self.types[name]
        return own.embedding if isinstance(own, Text) else None

    def target(self) -> Target:
        """Return the labels as estimators take them: a class column is a 1-D target."""
        Y = self.Y.to_numpy(np.float32)
        return Target.of_columns(Y, self.label_names, self.codec.exclusive)

    def take(self, rows: Array) -> Self:
        """Return some rows, by position."""
        names = ("groups", "time", "sample_weight", "sampling_weight", "source_rows")
        arrays = {name: getattr(self, name) for name in names}
        return self._with(
            table=self.table.take(rows),
            features=self.features.take(rows),
            Y=take_rows(self.Y, rows),
            **{name: array[rows] for name, array in arrays.items() if array is not None},
        )

    def even_sample(self) -> Self:
        """Return rows like those of the whole table: all, unless `read` kept only a sample."""
        if self.sampling_weight is None:
            return self
        chances = self.sampling_weight / self.sampling_weight.max()
        even = self.take(np.flatnonzero(np.random.default_rng(0).random(len(self)) < chances))
        origin = replace(self.origin, whole_rows=None)
        return even._with(sample_weight=None, sampling_weight=None, origin=origin)

    def with_groups(self, column: str) -> Self:
        """Return the same rows, grouped by an entity column, which predictions then carry.

        A row whose entity is missing is a group of its own.
        """
        groups = entity_numbers(self.table.column(column))
        schema = replace(self._carrying([column]), group_column=column)
        return self._with(groups=groups, schema=schema)

    def with_scaffold_groups(self) -> Self:
        """Return the same rows, grouped by the Bemis–Murcko scaffold of their molecules."""
        names = [name for name, own in self.types.items() if isinstance(own, Molecule)]
        if len(names) != 1:
            named = f", not {listed(names)}" if names else ""
            raise InputError(
                f"There is no column 'scaffold', and to work out scaffolds, `smiles` must name one "
                f"column of molecules{named}."
            )
        return self._with(groups=scaffolds(self.features, names[0]))

    def with_time(self, column: str, *, allow_missing: bool = False) -> Self:
        """Return the same rows, ordered by a column of dates or numbers, which predictions carry.

        Of a date, only the cycles of the calendar that recur in training are then learnt from. With
        `allow_missing`, a row without a time counts as the earliest, so that it is never tested on.
        """
        own, times = self._parsed_time(column)
        if not allow_missing:
            refuse_blank_times(times, column, RawTable.numbered(self.table))
        if self.label_delay is not None:
            check_unit("label_delay", self.label_delay, column, isinstance(own, Date))
        types = dict(self.types)
        if isinstance(feature := types.get(column), Date):
            types[column] = replace(feature, orders_rows=True)
        schema = replace(self._carrying([column]), columns=types, time_column=column, time_type=own)
        return self._with(time=as_times(times.fillna(times.min())), schema=schema)

    def _parsed_time(self, column: str) -> tuple[ColumnType, pd.Series]:
        if isinstance(own := self.types.get(column), Date | Number):
            return own, self.features.column(column)
        raw = RawTable.numbered(Table.of(self.table.select([column]).frame()))
        fitted = fit_columns(raw, [column], [], {}, self.schema.options)
        times = fitted.parsed.column(column)
        if times.dtype.kind not in "Miuf" or times.isna().all():
            cause = f"{column!r} must hold dates or numbers to order the rows in time."
            raise InputError(cause, column=column)
        own = fitted.types[column]
        return own if isinstance(own, Date | Number) else Number(), times

    def with_label_delay(self, delay: str | float) -> Self:
        """Return the same rows, whose labels are known only after a delay such as "7d"."""
        return self._with(label_delay=parse_duration("label_delay", delay))

    def with_ids(self, names: Sequence[str]) -> Self:
        """Return the same rows, with some columns carried into outputs and not learnt from."""
        types = self.types | {name: Identifier() for name in names if name in self.types}
        return self._with(schema=replace(self._carrying(names), columns=types))

    def with_learnt_ids(self, names: Sequence[str]) -> Self:
        """Return the same rows, with some columns as categories if they were taken for IDs."""
        types = dict(self.types)
        for name in names:
            if isinstance(own := types.get(name), Identifier) and own.is_guessed:
                types[name] = Category.of_keys(list(set(category_keys(self.features.cells(name)))))
        return self._with(schema=replace(self.schema, columns=types))

    def _carrying(self, names: Sequence[str]) -> TableSchema:
        ids = {*self.schema.ids, *names}
        return replace(self.schema, ids=[name for name in self.table.names if name in ids])

    def with_sample_weight(self, sample_weight: TableLike) -> Self:
        """Return the same rows, with these weights in place of any that they had."""
        if sample_weight is not None:
            sample_weight = check_row_weights(sample_weight, len(self))
        schema = replace(self.schema, weight_column=None)
        return self._with(sample_weight=sample_weight, schema=schema)

    def with_features(self, names: Sequence[str]) -> Self:
        """Return the same rows with only some of the feature columns."""
        return self._with_columns(self.features.select(names), self.types)

    def with_added(self, columns: pd.DataFrame) -> Self:
        """Return the same rows with more numeric feature columns."""
        types = self.types | dict.fromkeys(columns.columns, Number())
        data = self._with_columns(self.features.hstack(columns), types)
        return data._with(table=self.table.hstack(columns))

    def _with_columns(self, features: Table, types: Mapping[str, ColumnType]) -> Self:
        layout = replace(self.schema.layout, feature_names=features.names, levels=features.levels)
        columns = {name: types[name] for name in features.names}
        return self._with(
            features=features, schema=replace(self.schema, columns=columns, layout=layout)
        )

    def with_labels(self, names: Sequence[str]) -> Self:
        """Return the same rows with only some labels. Classes become separate labels."""
        if list(names) == self.label_names:
            return self
        data = self._with(Y=self.Y[list(names)])._with_codec(self.codec.select(names))
        return data if self.codec.has_column_each else data._relabelled()

    def with_label_values(self, Y: TableLike) -> Self:
        """Return the same rows with other values of the same labels.

        `Y` holds 0, 1 and NaN (unknown), with a column per label. The columns of a frame are
        matched by name, and those of any other matrix by position.
        """
        values = label_values(Y, self.label_names, len(self))
        if np.array_equal(self.Y.to_numpy(np.float32), values, equal_nan=True):
            return self._with()
        data = self._with(Y=label_frame(values, self.label_names))
        if not self.codec.exclusive:
            return data._relabelled()
        if (classes := self._class_column(values)) is None:
            return data._with_codec(replace(self.codec, exclusive=False))._relabelled()
        rest = self.table.select([name for name in self.table.names if name != classes.name])
        return data._with(table=rest.hstack(classes.to_frame()).select(self.table.names))

    def with_corrections(self, corrections: Source) -> Self:
        """Return the same rows with the labels of a reviewed audit; see `read`."""
        if corrections is None:
            return self
        Y, notes = corrected(self.Y, self.table, self.id_columns, self.codec, corrections)
        data = self.with_label_values(Y)
        other_paths = data.origin.other_paths + paths_of(corrections)
        origin = replace(data.origin, notes=data.origin.notes + notes, other_paths=other_paths)
        return data._with(origin=origin)

    def _with_codec(self, codec: LabelCodec) -> Self:
        return self._with(schema=replace(self.schema, codec=codec))

    def _relabelled(self) -> Self:
        return self._with(origin=replace(self.origin, relabelled=True))

    def _class_column(self, values: Array) -> pd.Series | None:
        """Write new classes as the table does, or return None if a row has none or several."""
        unknown = np.isnan(values).all(axis=1)
        if (values[~unknown].sum(axis=1) != 1).any():
            return None
        column = self.table.column(self.codec.columns[0])
        members = self.Y.to_numpy() == 1
        codes = np.nan_to_num(values).argmax(axis=1)
        if members.any(axis=0)[codes[~unknown]].all():
            cells = column.iloc[members.argmax(axis=0)]
        else:
            cells = pd.Series(self.codec.values, name=column.name)
        return cells.iloc[codes].reset_index(drop=True).mask(unknown)

    def __len__(self) -> int:
        return len(self.Y)

    def __repr__(self) -> str:
        shape = f"{len(self)} rows, {len(self.feature_names)} features, {self.Y.shape[1]} labels"
        return f"<Dataset {self.name!r}: {shape}>"


def with_smiles(kinds: Mapping[str, str] | None, smiles: Names) -> dict[str, str]:
    """Return the argument `kinds`, with the columns of the argument `smiles` in it."""
    patterns = [smiles] if isinstance(smiles, str | int) else list(smiles or ())
    return dict(kinds or {}) | {str(pattern): Molecule.kind for pattern in patterns}


def means_scaffolds(groups: object, names: list[str]) -> bool:
    """Whether `groups` is the word "scaffold", and no column has that name."""
    is_word = isinstance(groups, str) and name_key(groups) == "scaffold"
    return is_word and "scaffold" not in map(name_key, names)


def with_embedding(
    types: dict[str, ColumnType], embed: bool, embedding_model: PathLike | None
) -> dict[str, ColumnType]:
    """Give the columns of text the pretrained model that these arguments of `read` ask for."""
    if not isinstance(embed, bool):
        raise InputError("`embed` is True or False; name a model in `embedding_model`.")
    if not embed and embedding_model is None:
        return types
    texts = {name: own for name, own in types.items() if isinstance(own, Text)}
    if not texts:
        raise InputError(
            "No column is read as text, so there is nothing to embed; name one in "
            '`kinds={...: "text"}`.'
        )
    model = EmbeddingModel.named(embedding_model)
    return types | {name: replace(own, embedding=model) for name, own in texts.items()}


def _one_for_each_row(name: str, given: TableLike, n_rows: int) -> Array:
    values = np.asarray(given)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"`{name}` must hold one value for each of the {n_rows:,} rows, but it has shape "
            f"{values.shape}."
        )
    return values.ravel()


def fingerprint(*parts: Dataset | Table | Array | str | None) -> str:
    """Return a SHA-256 of the values as they were read, whatever file they came from."""
    digest = hashlib.sha256()
    for part in parts:
        values: list[object] = [part]
        if isinstance(part, Dataset):
            about: list[object] = [part.kinds, part.label_names, part.codec.exclusive]
            if part.codec.descriptions:
                about.append(part.codec.descriptions)
            if part.embedding is not None:
                about.append(part.embedding.identity())
            groups = None if part.groups is None else pd.factorize(part.groups)[0]
            values = [fingerprint(part.features, part.Y.to_numpy(np.float32), groups), about]
        elif isinstance(part, Table) and part.is_sparse:
            X = part.values
            values = [part.names, part.levels, X.data, X.indices.astype(int), X.indptr.astype(int)]
        elif isinstance(part, Table):
            values = [part.names, pd.util.hash_pandas_object(part.values, index=False).to_numpy()]
        for value in values:
            raw = value.tobytes() if isinstance(value, np.ndarray) else ascii(value).encode()
            digest.update(len(raw).to_bytes(8) + raw)
    return digest.hexdigest()
