"""Feature cells that hold several values: vectors, objects and lists become a column per part."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.arrays.targets import text_key
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.io.cells import BLANKS
from skewless.io.vectors import vector_length, vector_matrix
from skewless.table.cells import CONTAINERS, LISTS, cell_text
from skewless.table.literals import is_literal, parse_literal
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: A list of words becomes a 0/1 column per word up to this many, and is read as text beyond.
MOST_ITEMS = 200


@dataclass(frozen=True)
class Nesting:
    """The columns that were opened, so that new rows can be opened alike.

    Attributes
    ----------
    records : dict
        The fields of each column of objects. They become "column.field".
    vectors : dict
        The length of each column of vectors. Its values become "column[0]" and so on.
    lists : dict
        The items of each column of lists. Each becomes the 0/1 column "column=item".
    """

    records: dict[str, list[str]] = field(default_factory=dict)
    vectors: dict[str, int] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """The columns that were opened, each after any that held it."""
        return [*self.records, *self.vectors, *self.lists]

    def parts(self, name: str) -> list[str]:
        """Return the columns that one became, which is just itself if it was not opened."""
        if name in self.records:
            return [part for key in self.records[name] for part in self.parts(f"{name}.{key}")]
        if name in self.vectors:
            return [f"{name}[{position}]" for position in range(self.vectors[name])]
        if name in self.lists:
            return [f"{name}={item}" for item in self.lists[name]]
        return [name]

    def of_parts(self, kinds: Mapping[str, str]) -> dict[str, str]:
        """Pass the kind of each opened column on to its parts."""
        return {part: kind for name, kind in kinds.items() for part in self.parts(name)}

    def apply(self, sheet: RawTable) -> RawTable:
        """Open those of the columns that a sheet has."""
        for name in self.columns:
            if name in sheet.table.names:
                sheet = self.opened(sheet, name)
        return sheet

    def opened(self, sheet: RawTable, name: str) -> RawTable:
        """Put the parts of one column in its place."""
        column = sheet.table.column(name)
        n_parts = self.vectors.get(name) or len(self.records.get(name) or self.lists.get(name, ()))
        limits.check_shape(len(column), len(sheet.table.names) + n_parts)
        if name in self.records:
            records = [_as_record(cell) for cell in column]
            fields = {f"{name}.{key}": [r.get(key) for r in records] for key in self.records[name]}
            parts = pd.DataFrame(fields, column.index, dtype=object).infer_objects()
        elif name in self.vectors:
            matrix = vector_matrix(sheet, name, self.vectors[name])
            parts = pd.DataFrame(matrix, column.index, self.parts(name))
        else:
            matrix = _item_matrix(column, self.lists[name])
            parts = pd.DataFrame(matrix, column.index, self.parts(name))
        frame = sheet.table.frame()
        at = sheet.table.names.index(name)
        frame = pd.concat([frame.iloc[:, :at], parts, frame.iloc[:, at + 1 :]], axis=1)
        return replace(sheet, table=Table.of(frame))


def open_records(
    sheet: RawTable, names: Collection[str], nesting: Nesting, typed: Collection[str] | None = None
) -> tuple[RawTable, Nesting]:
    """Open the columns of objects among `names`, or only those whose fields a user has `typed`."""
    waiting = [] if sheet.table.is_sparse else [n for n in names if n not in sheet.table.numeric]
    while waiting:
        name = waiting.pop(0)
        column = sheet.table.column(name)
        is_wanted = typed is None or any(pattern.startswith(f"{name}.") for pattern in typed)
        if not is_wanted or column.dtype != object:
            continue
        if not any(isinstance(cell, dict) or _is_map(cell) for cell in column):
            continue
        keys = list(dict.fromkeys(key for cell in column for key in _as_record(cell)))
        nesting = replace(nesting, records=nesting.records | {name: keys})
        sheet = nesting.opened(sheet, name)
        waiting += [f"{name}.{key}" for key in keys]
    return sheet, nesting


def open_nested(
    sheet: RawTable, features: list[str], kinds: Mapping[str, str], nesting: Nesting | None = None
) -> tuple[RawTable, list[str], Nesting]:
    """Open the features that have no given kind. Also return the features' new names."""
    closed = {name for name, kind in (sheet.kinds | dict(kinds)).items() if kind != "number"}
    free = [name for name in features if name not in closed]
    sheet, nesting = open_records(sheet, free, nesting or Nesting())
    features = [part for name in features for part in nesting.parts(name)]
    if sheet.table.is_sparse:
        return sheet, features, nesting

    closed |= sheet.table.numeric
    for name in [name for name in features if name not in closed]:
        column = sheet.table.column(name)
        if length := vector_length(column):
            nesting = replace(nesting, vectors=nesting.vectors | {name: length})
            note = f"Each cell of {name!r} is a vector, read as {counted(length, 'number')}."
            sheet = nesting.opened(sheet, name).noting(note)
        elif column.dtype == object and any(isinstance(cell, LISTS) for cell in column):
            sheet, nesting = _open_lists(sheet, name, nesting)
    return sheet, [part for name in features for part in nesting.parts(name)], nesting


def _open_lists(sheet: RawTable, name: str, nesting: Nesting) -> tuple[RawTable, Nesting]:
    lists = [_as_list(cell) for cell in sheet.table.column(name)]
    if any(isinstance(item, CONTAINERS) for items in lists for item in items):
        note = f"{name!r} holds lists of lists or of objects, which are not learnt from."
        return replace(sheet, kinds=sheet.kinds | {name: "id"}).noting(note), nesting
    uses = Counter(text_key(cell_text(item)) for items in lists for item in items)
    items = sorted(item for item in uses if item)
    if len(items) > MOST_ITEMS:
        note = f"{name!r} holds lists of {len(items):,} different items, which are read as words."
        return replace(sheet, kinds=sheet.kinds | {name: "text"}).noting(note), nesting
    nesting = replace(nesting, lists=nesting.lists | {name: items})
    note = f"{name!r} holds lists, read as a 0/1 column for each of {counted(len(items), 'item')}."
    sheet = nesting.opened(sheet, name)
    return (sheet.noting(note) if items else sheet), nesting


def _is_map(cell: object) -> bool:
    """Arrow gives a map as a list of pairs."""
    if not isinstance(cell, list) or not cell:
        return False
    return all(isinstance(pair, tuple) and len(pair) == 2 for pair in cell)


def _as_record(cell: object) -> dict[str, object]:
    if isinstance(cell, str) and cell.startswith("{"):
        cell = parse_literal(cell)
    if isinstance(cell, list) and _is_map(cell):
        cell = dict(cell)
    return {str(key): value for key, value in cell.items()} if isinstance(cell, dict) else {}


def _as_list(cell: object) -> list[object]:
    if isinstance(cell, str) and is_literal(cell):
        cell = parse_literal(cell)
    if isinstance(cell, LISTS):
        return list(cell)
    return [] if cell_text(cell).lower() in BLANKS else [cell]


def _item_matrix(column: pd.Series, items: list[str]) -> Array:
    positions = {item: at for at, item in enumerate(items)}
    matrix = np.zeros((len(column), len(items)), np.int8)
    for row, cell in enumerate(column):
        keys = (text_key(cell_text(item)) for item in _as_list(cell))
        matrix[row, [positions[key] for key in keys if key in positions]] = 1
    return matrix
