"""`TableSchema`: how a training table was read, and the one way in which new rows are read."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.parsing import formats_shown, parse_columns
from skewless.core.errors import InputError, as_input_error
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.data.corrections import corrected
from skewless.data.weights import read_weights, weights_note
from skewless.history.horizon import Horizon
from skewless.history.recipe import History, Past
from skewless.history.related import RelatedTable, match_tables
from skewless.io.formats.file import Hints
from skewless.io.formats.registry import check_options, read_chunks
from skewless.io.loading import in_memory, join_source, load_table, paths_of, with_unmatched_unknown
from skewless.io.related import related_sources
from skewless.io.shapes.annotations import without_tool_records
from skewless.io.shapes.long import one_row_per
from skewless.io.shapes.nested import Nesting
from skewless.io.shapes.transpose import transposed
from skewless.labels.codec import LabelCodec
from skewless.labels.styles import has_column_for_each_label, read_labels
from skewless.table.arrow_stream import offers_stream
from skewless.table.cells import LISTS, as_text
from skewless.table.names import name_key, resolve, resolve_one
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable
from skewless.table.table import RecordTable, Table

#: The options of new rows that state none of their own.
AS_TRAINING = ReadOptions()
#: The options that new rows take from training unless they state their own.
_INHERITED = ("no_header", "transpose", "on", "one_row_per", "date_format", "blank_labels")


@dataclass(frozen=True)
class Layout:
    """What training's table had besides the columns that are read from new rows.

    Attributes
    ----------
    feature_names, levels
        The columns of X, and the values of its sparse nominal ones, to read a bare matrix by.
    format : str or None
        The file's name in the table of formats.
    file_columns : list of str
        The columns of the file, in order, to read one without a header by.
    dropped_first : list of str
        The columns of the file that were dropped before it was transposed.
    """

    feature_names: list[str]
    levels: dict[str, list[str]] = field(default_factory=dict)
    format: str | None = None
    file_columns: list[str] = field(default_factory=list)
    dropped_first: list[str] = field(default_factory=list)
    nesting: Nesting = field(default_factory=Nesting)


@dataclass(frozen=True)
class TableSchema:
    """The fitted column types, the label codec and the read options of a table.

    Attributes
    ----------
    columns : dict
        The type of each column that is learnt from. New rows must have all but those of `history`.
    ids : list of str
        The columns to carry into predictions: IDs, the entity and the time.
    group_column, time_column : str or None
        The columns that say whose each row is, and when it happened.
    time_type : ColumnType or None
        How the time is parsed, whether or not it is among `columns`.
    weight_column : str or None
        The column that says how much each row counts. Only labelled rows have a use for it.
    history : History or None
        How those of `columns` are made that come from each entity's earlier rows.
    horizon : Horizon or None
        How the labels are made from each entity's later rows.
    replays_history : bool
        Whether a model's alerts depend on earlier rows, so that it takes them in any case.
    """

    columns: dict[str, ColumnType]
    codec: LabelCodec
    options: ReadOptions
    layout: Layout
    ids: list[str] = field(default_factory=list)
    group_column: str | None = None
    time_column: str | None = None
    time_type: ColumnType | None = None
    history: History | None = None
    horizon: Horizon | None = None
    weight_column: str | None = None
    replays_history: bool = field(default=False, metadata={"saved": False})

    @property
    def entity_column(self) -> str | None:
        """The main entity: the first whose history is learnt from, or else that of the groups."""
        entities = self.history.sources.entities if self.history else []
        return next(iter(entities), self.horizon.entity if self.horizon else self.group_column)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The kind of each of `columns`."""
        return {name: own.kind for name, own in self.columns.items()}

    @cached_property
    def given_columns(self) -> dict[str, ColumnType]:
        """Those of `columns` that are read from new rows, and not made from history."""
        made = set(self.history.names if self.history else ())
        return {name: own for name, own in self.columns.items() if name not in made}

    @cached_property
    def needed(self) -> list[str]:
        """The columns that new rows must have."""
        for_history = self.history.sources.needed if self.history else []
        return list(dict.fromkeys([*for_history, *self.given_columns]))

    def select(self, names: Collection[str]) -> Self:
        """Return the schema of a model that needs only some of the columns."""
        columns = {name: self.columns[name] for name in names}
        history = self.history and self.history.select(columns)
        has_history = history is not None and history.names
        return replace(self, columns=columns, history=history if has_history else None)

    def read(self, source: Any, options: ReadOptions = AS_TRAINING) -> "NewRows":
        """Read a dict, dicts, an array, a frame, a `Dataset` or files, as training's table was.

        `options` are those in which the source differs from that table.
        """
        if isinstance(source, ParsedRows):
            own = source.schema.options
            options = replace(options, decimal=own.decimal, dates=own.dates)
            if options.related is None and self.related_tables:
                options = replace(options, related=own.related)
            return self._parsed(self._adopt(source), options, source)
        return self._parsed(self.load(source, options), options)

    def read_chunks(self, source: Any, options: ReadOptions = AS_TRAINING) -> Iterator["NewRows"]:
        """Do the same a chunk at a time, if the source is one file whose rows each stand alone."""
        paths = paths_of(source)
        merged = self._merged(options)
        is_reshaped = merged.transpose or merged.one_row_per or options.join is not None
        if len(paths) != 1 or paths[0].is_dir() or is_reshaped or self.history or self.horizon:
            yield self.read(source, options)
            return

        def chunks() -> Iterator[RawTable]:
            for raw in read_chunks(paths[0], merged, self._hints(merged)):
                check_options(raw, options)
                yield self._reshape(without_tool_records(raw), source, options)

        survey = cache(lambda: formats_shown(chunks(), self.columns, merged))
        for raw in chunks():
            yield self._parsed(raw, options, survey=survey)

    def load(self, source: Any, options: ReadOptions = AS_TRAINING) -> RawTable:
        """Return new rows with the shape and the column names of training's, not yet parsed."""
        if isinstance(source, ParsedRows):
            return self._adopt(source)
        raw = self._in_memory(source)
        if raw is None:
            merged = self._merged(options)
            raw = load_table(source, merged, self._hints(merged))
        raw = self._reshape(raw, source, options)
        check_options(raw, options)
        return raw

    def _parsed(
        self,
        raw: RawTable,
        options: ReadOptions,
        dataset: "ParsedRows | None" = None,
        survey: Callable[[], Mapping[str, str]] | None = None,
    ) -> "NewRows":
        self.require(raw, self.needed, "column")
        if len(raw.table) == 0:
            raise InputError("There are no rows to predict.")
        options = self._merged(options)
        features, notes = parse_columns(raw, self.given_columns, options, survey)
        if self.history is not None:
            log = self.history.sources.read(raw, options, _labels_of(dataset))
            made, more_notes = self.history.of_new_rows(log, self.read_past(options))
            features = self._with_made(features, made, options)
            notes += more_notes
        elif options.history is not None and not self.replays_history:
            raise _no_history()
        elif options.related is not None:
            self.load_related(options)  # it refuses a table that the model does not know
        return NewRows(self, raw, features, notes, options, dataset)

    def read_history(
        self, rows: "NewRows", wanted: Callable[[RawTable], Array]
    ) -> Iterator["NewRows"]:
        """Parse each table of the `history` of some rows, to score those that `wanted` marks."""
        options = rows.options
        prepared, given = _prepared_and_rest(options.history)
        if prepared.logs:
            raise InputError(
                "This model's alerts depend on earlier ones, which a prepared history does not "
                "hold; give earlier predictions in `past_alerts`."
            )
        past = None
        for number, (table, _) in enumerate(self._history_tables(given)):
            if not len(kept := np.flatnonzero(wanted(table))):
                continue
            if lacking := [name for name in self.needed if name not in table.table.names]:
                raise InputError(
                    f"`history` lacks the column {lacking[0]!r}, which is needed to work out its "
                    "alerts; give earlier predictions in `past_alerts`.",
                    column=lacking[0],
                )
            raw = table.take(kept)
            features = parse_columns(raw, self.given_columns, options)[0]
            if self.history is not None:
                if past is None:
                    own = self.history.sources.read(rows.raw, options, _labels_of(rows.dataset))
                    past = self.read_past(options).then(Past([own]))
                assert past.logs is not None
                made = self.history.transform(past.logs[number].take(kept), past)
                features = self._with_made(features, made, options)
            yield NewRows(self, raw, features, [], options)

    def _with_made(self, features: Table, made: pd.DataFrame, options: ReadOptions) -> Table:
        """Add history features. Those that are categories are parsed as a file's would be."""
        if self.history and self.history.category_names:
            types = {name: self.columns[name] for name in made.columns}
            made = parse_columns(RawTable.numbered(Table.of(made)), types, options)[0].frame()
        return features.hstack(made).select(list(self.columns))

    def read_past(self, options: ReadOptions) -> Past:
        """Parse the `history` and the `related` tables of new rows, unless that has been done."""
        history = self.history
        if history is None:
            raise _no_history()
        prepared, given = _prepared_and_rest(options.history)
        logs = [history.read_earlier(raw, options, Y) for raw, Y in self._history_tables(given)]
        tables = self.load_related(options)
        related = {
            table.name: table.read(tables[table.name], options)
            for table in history.related
            if table.name in tables and table.features
        }
        return prepared.then(Past(None if given is None else logs, related))

    def _history_tables(self, given: Source) -> list[tuple[RawTable, pd.DataFrame | None]]:
        """Load the tables of `history` that have rows, with any labels that they bring."""
        if given is None or (isinstance(given, list | pd.DataFrame) and len(given) == 0):
            return []
        tables = [(self.load(one), _labels_of(one)) for one in paths_of(given) or [given]]
        return [(raw, Y) for raw, Y in tables if len(raw.table)]

    def load_related(self, options: ReadOptions) -> dict[str, RawTable]:
        """Return the tables of `options.related`, by their names in training."""
        given = [(one.name, one.load(options)) for one in related_sources(options.related)]
        return match_tables(self.related_tables, given)

    @property
    def related_tables(self) -> list[RelatedTable]:
        """How each related table of training is read."""
        if self.history:
            return self.history.related
        return [self.horizon.table] if self.horizon and self.horizon.table else []

    def require(self, raw: RawTable, names: Collection[str], what: str) -> None:
        """Refuse new rows that lack some columns."""
        present = set(raw.table.names)
        if missing := [name for name in names if name not in present]:
            in_file = self.layout.file_columns
            was_joined = self.options.on and in_file and missing[0] not in in_file
            advice = "; name the table that has them in `join`" if was_joined else ""
            raise InputError(
                f"The new rows lack {counted(len(missing), what)} that training had: "
                f"{listed(missing, most=20)}{advice}.",
                column=missing[0],
            )

    def _merged(self, stated: ReadOptions) -> ReadOptions:
        """Fill in training's way of shaping a table. Its formats are in the column types."""
        own = self._training_options
        if stated is AS_TRAINING:
            return own
        inherited = {name: getattr(stated, name) or getattr(own, name) for name in _INHERITED}
        return replace(stated, join=own.join if stated.join is None else stated.join, **inherited)

    @cached_property
    def _training_options(self) -> ReadOptions:
        inherited = {name: getattr(self.options, name) for name in _INHERITED}
        return ReadOptions(join=self.options.join, **inherited)

    def _hints(self, options: ReadOptions) -> Hints:
        return Hints(
            names=[] if options.no_header or options.transpose else self._known_names,
            sheet=self.options.sheet,
            encoding=self.options.encoding,
            format=self.layout.format,
        )

    @cached_property
    def _known_names(self) -> dict[str, None]:
        layout = self.layout
        names = [*layout.feature_names, *self.ids, *self.codec.columns, *layout.nesting.columns]
        return dict.fromkeys([*names, *filter(None, [self.weight_column])])

    def _reshape(self, raw: RawTable, source: Source, stated: ReadOptions) -> RawTable:
        """Repeat the steps that shaped training's table, wherever the new one needs them."""
        options = self._merged(stated)
        if options.no_header and raw.format in ("delimited", "workbook"):
            raw = self._named_by_position(raw)
        raw = self._renamed(raw).with_zeros(self.layout.feature_names)
        if stated.transpose or (options.transpose and set(self.needed).isdisjoint(raw.table.names)):
            raw = self._renamed(transposed(raw, self.layout.dropped_first, options))
        can_join = stated.join is not None or options.join in raw.sheet_names
        if can_join and self._lacks_columns(raw):
            raw = self._renamed(join_source(raw, source, options, self._hints(options)))
            raw = with_unmatched_unknown(raw, self.codec.columns, options.blank_labels == "no")
        raw = self.layout.nesting.apply(raw)
        key = options.one_row_per
        if stated.one_row_per or (key and set(key).issubset(raw.table.names)):
            features = [name for name in raw.table.names if name in self.columns]
            raw = one_row_per(raw, resolve(key, raw.table.names), features)
        return raw

    def _lacks_columns(self, raw: RawTable) -> bool:
        borrowed = {name for names in raw.sheet_columns.values() for name in names}
        own = set(raw.table.names) - borrowed
        present = own.union(*map(self.layout.nesting.parts, own))
        return not present.issuperset([*self.needed, *self.codec.columns])

    def _named_by_position(self, raw: RawTable) -> RawTable:
        """Name the columns of a file with no header, which may lack the label columns."""
        names = self.layout.file_columns or [*self.layout.feature_names, *self.codec.columns]
        width = len(raw.table.names)
        first_row = as_text(raw.table.values.iloc[0].astype(object)).tolist()
        if len(first_row) > 2 and first_row == [name for name in names if name in first_row]:
            # It has a header after all, as a file from `write` has.
            table = Table.of(raw.table.values, first_row)
            return replace(raw, table=table).take(np.arange(1, len(table)))
        unlabelled = [name for name in names if name not in self.codec.columns]
        if width not in (len(names), len(unlabelled)):
            raise InputError(
                f"The new rows have no header and {counted(width, 'column')}, but training had "
                f"{len(names)}, or {len(unlabelled)} without the labels."
            )
        names = names if width == len(names) else unlabelled
        return replace(raw, table=Table.of(raw.table.values, names))

    def _renamed(self, raw: RawTable) -> RawTable:
        """Give the columns training's letter case and spacing."""
        strangers = [name for name in raw.table.names if name not in self._known_names]
        if not strangers:
            return raw
        present = set(raw.table.names)
        absent = {name_key(name): name for name in self._known_names if name not in present}
        new_names = {name: absent[key] for name in strangers if (key := name_key(name)) in absent}
        return replace(raw, table=raw.table.renamed(new_names)) if new_names else raw

    def _adopt(self, data: "ParsedRows") -> RawTable:
        """Take the table of a data set, whose lists may lack some of training's items."""
        raw = self._renamed(RawTable.numbered(data.table))
        nesting = self.layout.nesting
        opened = [name for name in nesting.lists if name in data.schema.layout.nesting.lists]
        present = set(raw.table.names)
        absent = [part for name in opened for part in nesting.parts(name) if part not in present]
        if not absent:
            return raw
        return replace(raw, table=raw.table.hstack(pd.DataFrame(0, range(len(raw.table)), absent)))

    def _in_memory(self, source: Any) -> RawTable | None:
        """Wrap a dict, a list of dicts or a bare array; return None for a frame or for files."""
        if isinstance(source, pd.Series):
            source = source.to_dict()
        if isinstance(source, Mapping):
            if self._is_one_row(source):
                return RawTable.numbered(RecordTable.of_records([source]))
            with as_input_error():
                return in_memory(pd.DataFrame(dict(source)))
        if isinstance(source, list | tuple | np.ndarray):
            if len(source) == 0:
                raise InputError("There are no rows to predict.")
            if all(isinstance(row, Mapping) for row in source):
                return RawTable.numbered(RecordTable.of_records(list(source)))
            are_paths = [isinstance(item, str | os.PathLike) for item in source]
            is_bare_row = len(source) == len(self.columns) and not all(are_paths)
            is_array = is_bare_row or isinstance(source, np.ndarray) or not any(are_paths)
            return self._named(source) if is_array else None
        is_table = hasattr(source, "columns") or offers_stream(source)
        if isinstance(source, RawTable) or paths_of(source) or is_table:
            return None
        return self._coded(source)

    def _is_one_row(self, source: Mapping[Any, Any]) -> bool:
        """Whether a dict holds single values. A vector column's value is itself a list."""
        nesting = self.layout.nesting
        return any(
            not isinstance(value, (*LISTS, pd.Series, range))
            or ((name in nesting.vectors or name in nesting.lists) and np.ndim(list(value)) < 2)
            for name, value in source.items()
        )

    def _named(self, source: Any) -> RawTable:
        """Name an array's columns: as training's X, or as just the columns that are needed."""
        with as_input_error():
            values = np.array(source, getattr(source, "dtype", object), ndmin=2)
        all_names = self.layout.feature_names
        if values.ndim != 2 or values.shape[1] not in (len(all_names), len(self.columns)):
            raise InputError(
                f"An array needs the model's {len(self.columns)} columns in order "
                f"({listed(self.columns)}), but this one has shape {values.shape}."
            )
        names = all_names if values.shape[1] == len(all_names) else list(self.columns)
        if self.layout.levels and names is all_names:
            return self._coded(values)
        return in_memory(pd.DataFrame(values, columns=names).infer_objects())

    def _coded(self, matrix: Any) -> RawTable:
        """Wrap a matrix like training's sparse X, in which a category is its position."""
        table = Table.of(matrix, self.layout.feature_names)
        return RawTable.numbered(replace(table, levels=self.layout.levels))


class ParsedRows:
    """Rows that have been read already, with their own schema. `Dataset` is the public kind."""

    name: str
    table: Table
    Y: pd.DataFrame
    schema: TableSchema
    groups: Array | None
    sample_weight: Array | None

    @property
    def marks(self) -> pd.DataFrame | None:
        """The labels as the table writes them; None if Y was made from those by a horizon."""
        return None if self.schema.horizon else self.Y


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows that a schema has read.

    Attributes
    ----------
    raw : RawTable
        All their columns, as the source holds them.
    features : Table
        The parsed values of the schema's `columns`.
    notes : list of str
        What parsing assumed.
    """

    schema: TableSchema
    raw: RawTable
    features: Table
    notes: list[str]
    options: ReadOptions
    dataset: ParsedRows | None = None

    def __len__(self) -> int:
        return len(self.features)

    @property
    def name(self) -> str:
        """The name of their files or their data set."""
        if self.dataset is not None:
            return self.dataset.name
        files = [Path(lines.file).name for lines in self.raw.source_lines if lines.file]
        return ", ".join(dict.fromkeys(files)) or "a table in memory"

    def labels(self, corrections: Source = None) -> tuple[pd.DataFrame, list[str]]:
        """Return the true labels in training's order, and any that training never saw."""
        schema, codec = self.schema, self.schema.codec
        if self.dataset is not None and not schema.horizon:
            Y = self.dataset.Y
        elif schema.horizon:
            Y = self._labels_within(schema.horizon)
        else:
            if not has_column_for_each_label(self.raw, codec):
                schema.require(self.raw, codec.columns, "label column")
            Y = read_labels(self.raw, codec, self.options.blank_labels)
        if corrections is not None:
            ids = [name for name in schema.ids if name != schema.time_column]
            Y, _ = corrected(Y, self.raw.table, ids, codec, corrections)
        return codec.align(Y)

    def weights(self, column: str | None = None) -> tuple[Array | None, list[str]]:
        """Return the rows' weights, if they have any, and what a reader should know of them.

        They are in the given `column`, or come with the rows, or are in training's column.
        """
        names, usual = self.raw.table.names, self.schema.weight_column
        weights = self.raw.weights if self.dataset is None else self.dataset.sample_weight
        if column:
            column = resolve_one(column, names)
        elif weights is None and usual in names:
            column = usual
        if column:
            weights = read_weights(self.raw, column, self.options)
        if weights is not None:
            return weights, [weights_note(column)]
        lacking = f"These rows lack training's weights, {usual!r}, so each of them counts once."
        return None, [lacking] if usual else []

    def _labels_within(self, horizon: Horizon) -> pd.DataFrame:
        """Make the labels from the events that follow each row."""
        schema, time = self.schema, self.time
        schema.require(self.raw, [horizon.entity, str(schema.time_column)], "column")
        if time is None:
            raise InputError(f"The labels need a time in every row of {schema.time_column!r}.")
        Y = horizon.read(self.raw, time, schema.load_related(self.options), self.options)
        if not (Y == 0).any():
            raise InputError(
                "No row is followed by enough later rows to know that nothing happened within the "
                "horizon; give the rows of a longer time."
            )
        return pd.DataFrame(horizon.settled(Y, time), columns=horizon.names)

    @property
    def ids(self) -> pd.DataFrame:
        """Those of the schema's `ids` that the rows have."""
        table = self.raw.table
        return table.select([name for name in self.schema.ids if name in table.names]).frame()

    @property
    def groups(self) -> Array | None:
        """The entity of each row, if the rows have that column or came with groups."""
        if self.schema.group_column in self.raw.table.names:
            return entity_numbers(self.raw.table.column(self.schema.group_column))
        return None if self.dataset is None else self.dataset.groups

    @property
    def time(self) -> Array | None:
        """The time of each row, if every row has one."""
        name, own = self.schema.time_column, self.schema.time_type
        if name is None or own is None or name not in self.raw.table.names:
            return None
        with suppress(InputError):
            is_parsed = self.schema.kinds.get(name) == own.kind
            table = (
                self.features
                if is_parsed
                else parse_columns(self.raw, {name: own}, self.options)[0]
            )
            times = table.column(name)
            return as_times(times) if times.notna().all() else None
        return None


def _no_history() -> InputError:
    return InputError("`history` has no effect, since this model learns from no history.")


def _prepared_and_rest(history: Source) -> tuple[Past, Source]:
    """Split the argument `history`, which may be a `Past`, or a list that begins with one."""
    first, *rest = history if isinstance(history, list) and history else [history]
    if not isinstance(first, Past):
        return Past(), history
    return first, rest[0] if len(rest) == 1 else rest or None


def _labels_of(source: Any) -> pd.DataFrame | None:
    return source.marks if isinstance(source, ParsedRows) else None


def entity_numbers(entities: pd.Series) -> Array:
    """Number the entities. A row whose entity is missing is an entity of its own."""
    codes = pd.factorize(entities.mask(entities == "") if entities.dtype.kind == "O" else entities)[
        0
    ]
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def as_times(times: pd.Series) -> Array:
    """Return a parsed column of dates or numbers as the array that splitters take."""
    return times.to_numpy("datetime64[us]" if times.dtype.kind == "M" else float)


def stated_options(arguments: Mapping[str, Any]) -> ReadOptions:
    """Return the options that a caller gave as keywords."""
    return ReadOptions(**arguments) if arguments else AS_TRAINING
