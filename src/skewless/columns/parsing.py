"""Parsing the columns of a table: first to fit their types, and later by those types.

Some cells have two readings, such as 1.250 and 01/02/2024. The format that settles them is the
first of these that there is:

1. what the user states;
2. what another cell of the column proves, such as 7,5 or 25/02/2024;
3. what the table's other columns prove, unless they proved the same in training;
4. the column's format in training.

Without any, the cell is refused.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from skewless.columns.base import AMBIGUOUS, ColumnType
from skewless.columns.category import Category, category_key
from skewless.columns.identifier import Empty
from skewless.columns.kinds import COLUMN_TYPES, recognise, types_by_kind
from skewless.columns.number import Number
from skewless.columns.raw import THESE_COLUMNS, RawColumn
from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads
from skewless.core.words import listed
from skewless.table.cells import Cells
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable
from skewless.table.table import Table

Result = TypeVar("Result")

#: A table with fewer rows is parsed in one thread.
_ROWS_FOR_THREADS = 5000


class FittedColumns(NamedTuple):
    """A training table's columns.

    Attributes
    ----------
    parsed : Table
    written : Table
        The same, but with the cells as they stood wherever parsing loses their meaning.
    """

    types: dict[str, ColumnType]
    parsed: Table
    written: Table
    notes: list[str]


def fit_columns(
    raw: RawTable,
    features: Collection[str],
    others: Collection[str],
    kinds: Mapping[str, str],
    options: ReadOptions,
) -> FittedColumns:
    """Find the type of some columns, unless `kinds` gives it, and parse them.

    A cell that does not fit is an error among the `features`. One of the `others` then stays text.
    """
    names = [*features, *others]
    if raw.table.is_sparse:
        types = _sparse_types(raw.table, names, kinds)
        if _stays_sparse(raw.table, types):
            table, notes = _finite_sparse(raw, features, options)
            return FittedColumns(types, table, table, notes)
        raw = _dense(raw)
    columns = [RawColumn(raw, name, options) for name in names]
    given = types_by_kind()
    errors: dict[str, InputError] = {}

    def choose(column: RawColumn) -> ColumnType:
        column.is_guessed = column.name not in kinds
        if column.is_guessed:
            return recognise(column)
        chosen = given[kinds[column.name]]
        return Empty() if chosen.encoders and Empty.recognises(column) else chosen()

    def fit(column: RawColumn) -> tuple[ColumnType, Cells]:
        try:
            return types[column.name].fit_parse(column)
        except InputError as error:
            errors[column.name] = error
            return Category(), column.held

    types = dict(zip(names, _each(choose, columns), strict=True))
    types = _with_formats(types, _shown(columns, types), options)
    fitted = _each(fit, columns)
    if refused := [errors[name] for name in features if name in errors]:
        raise _with_the_others(*refused)
    types = {name: one for name, (one, _) in zip(names, fitted, strict=True)}
    changed = _changed(columns, [values for _, values in fitted])
    kept = {
        column.name: changed[column.name]
        for column in columns
        if column.name in changed
        and not types[column.name].loses_meaning(column, changed[column.name])
    }
    parsed = raw.table.with_cells(changed)
    written = parsed if len(kept) == len(changed) else raw.table.with_cells(kept)
    columns = columns[: len(features)]
    return FittedColumns(types, parsed, written, _notes(columns) + _hints(columns))


def parse_columns(
    raw: RawTable,
    types: Mapping[str, ColumnType],
    options: ReadOptions,
    survey: Callable[[], Mapping[str, str]] | None = None,
) -> tuple[Table, list[str]]:
    """Return new rows' values in the columns that have `types`, and notes on what was assumed.

    For a chunk of a file, `survey` returns `formats_shown` of the whole file. It is called only
    if the chunk has a cell with two readings that the chunk itself does not settle.
    """
    if raw.table.is_sparse:
        if _stays_sparse(raw.table, types):
            table, notes = _finite_sparse(raw, types, options)
            return table.select(list(types)), notes
        raw = _dense(replace(raw, table=raw.table.select(list(types))))
    columns = [RawColumn(raw, name, options) for name in types]
    shown = _shown(columns, types)
    if survey is not None and AMBIGUOUS in shown.values():
        shown = dict(survey())
    settled = _with_formats(types, shown, options)
    values = _each(lambda column: settled[column.name].parse(column), columns)
    table = raw.table.select(list(types))
    return table.with_cells(_changed(columns, values)), _notes(columns)


def formats_shown(
    chunks: Iterable[RawTable], types: Mapping[str, ColumnType], options: ReadOptions
) -> dict[str, str]:
    """Return the format that each column proves, in the first chunk in which it proves one."""
    proven: dict[str, str] = {}
    for raw in chunks:
        columns = [RawColumn(raw, name, options) for name in types if name not in proven]
        proven |= {name: one for name, one in _shown(columns, types).items() if one != AMBIGUOUS}
    return proven


def _with_the_others(first: InputError, *others: InputError) -> InputError:
    """Name every refused column in the first one's error, so that one run finds them all."""
    if others:
        names = listed((error.column for error in others), most=50)
        first.cause += f" Cells that do not fit are also in {names}."
    return first


def _shown(columns: list[RawColumn], types: Mapping[str, ColumnType]) -> dict[str, str]:
    """Return `format_shown` of each column that has one, unless the user states the format."""
    shown = {}
    for column in columns:
        own = types[column.name]
        is_open = own.format_option and not getattr(column.options, own.format_option)
        if is_open and (format := own.format_shown(column)):
            shown[column.name] = format
    return shown


def _with_formats(
    types: Mapping[str, ColumnType], shown: Mapping[str, str], options: ReadOptions
) -> dict[str, ColumnType]:
    """Give each type its format, by the rules at the top of this module."""
    proven = {name: format for name, format in shown.items() if format != AMBIGUOUS}
    news: dict[str, set[str]] = {}
    for name, format in proven.items():
        if format != types[name].format:
            news.setdefault(types[name].format_option, set()).add(format)
    agreed = {option: formats.pop() for option, formats in news.items() if len(formats) == 1}
    settled = dict(types)
    for name, own in types.items():
        option = own.format_option
        if option and (
            chosen := getattr(options, option) or proven.get(name) or agreed.get(option)
        ):
            settled[name] = own.with_format(chosen)
    return settled


def _each(work: Callable[[RawColumn], Result], columns: list[RawColumn]) -> list[Result]:
    """Work on every column: those of numbers here, and the slower ones of text in threads."""
    slow = [c for c in columns if not c.is_numeric and len(c.cells) >= _ROWS_FOR_THREADS]
    results = dict(zip(slow, map_threads(work, slow, None), strict=True)) if slow else {}
    return [results[column] if column in results else work(column) for column in columns]


def _changed(columns: list[RawColumn], values: list[Cells]) -> dict[str, Cells]:
    """Return the parsed values of the columns whose cells they are not already."""
    pairs = zip(columns, values, strict=True)
    return {column.name: own for column, own in pairs if own is not column.held}


def _notes(columns: list[RawColumn]) -> list[str]:
    names: dict[str, dict[str, None]] = {}
    for column in columns:
        for note in column.notes:
            names.setdefault(note, {})[column.name] = None
    return [note.replace(THESE_COLUMNS, listed(own)) for note, own in names.items()]


def _hints(columns: list[RawColumn]) -> list[str]:
    strings = [c for c in columns if c.is_guessed and c.cells.dtype.kind == "O"]
    return [hint for column in strings for one in COLUMN_TYPES if (hint := one.hint(column))]


def _sparse_types(
    table: Table, names: Sequence[str], kinds: Mapping[str, str]
) -> dict[str, ColumnType]:
    """A sparse matrix holds numbers, and codes for the values of its nominal columns."""
    types: dict[str, ColumnType] = dict.fromkeys(names, Number())
    for name in table.levels.keys() & types.keys():
        types[name] = Category.of_keys([category_key(level) for level in table.levels[name]])
    given = types_by_kind()
    return types | {name: given[kinds[name]]() for name in kinds.keys() & types.keys()}


def _stays_sparse(table: Table, types: Mapping[str, ColumnType]) -> bool:
    return all(own.stays_sparse(name in table.levels) for name, own in types.items())


def _dense(raw: RawTable) -> RawTable:
    return replace(raw, table=Table(raw.table.frame(), raw.table.names))


def _finite_sparse(
    raw: RawTable, names: Collection[str], options: ReadOptions
) -> tuple[Table, list[str]]:
    """Treat the infinite and huge values of a sparse matrix as `Number` does."""
    X = raw.table.values
    is_huge = np.abs(X.data) > limits.MAGNITUDE
    if not is_huge.any():
        return raw.table, []
    huge = {raw.table.names[at] for at in X.indices[is_huge]}
    columns = [RawColumn(raw, name, options) for name in names if name in huge]
    for column in columns:
        Number().parse(column)
    X = X.copy()
    X.data[np.isinf(X.data)] = np.nan
    return replace(raw.table, values=X), _notes(columns)
