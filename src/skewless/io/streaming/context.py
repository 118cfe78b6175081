"""Making each piece of a file read just as it would in the whole.

One cell can settle how its whole column is read: 1,5 shows a decimal comma, and 13/02/2024 puts
the day first. So a first pass collects the rows that show such things. Each piece is then
converted below that context, by the same code as a whole table.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.io import dates
from skewless.io.cells import SAMPLE_ROWS
from skewless.io.loading import Source, naming_file, paths_of
from skewless.io.numbers import is_number
from skewless.io.streaming.sources import open_pieces
from skewless.io.template import ReadOptions, Template
from skewless.table.raw import RawTable, as_text, stack
from skewless.table.table import Table


@dataclass(frozen=True)
class Chunk:
    """A sheet of which only some `rows` are new. `total` is about how many the file has."""

    sheet: RawTable
    rows: slice
    total: int

    @classmethod
    def whole(cls, sheet: RawTable) -> Self:
        """Return all of a table as its only piece."""
        return cls(sheet, slice(None), len(sheet.table))


def pieces_of(
    source: Source,
    template: Template,
    spelling: ReadOptions,
    kinds: Mapping[str, str],
    carried: Callable[[list[str]], Collection[str]],
) -> Iterator[Chunk] | None:
    """Return the pieces of one large file, or None for a source that is to be read whole.

    `kinds` has the columns that will be converted, and `carried` picks those to be written again.
    """
    paths = paths_of(source)
    if len(paths) != 1 or not paths[0].is_file() or not template.keeps_rows(spelling):
        return None
    with naming_file(paths[0]):
        sheets = open_pieces(paths[0], template.file_options(spelling))
    if sheets is None:
        return None
    survey = _Survey(lambda sheet: template.load(sheet, spelling), kinds, carried)
    return survey.pieces(paths[0], sheets)


def _named(path: Path, sheets: Iterable[RawTable]) -> Iterator[RawTable]:
    with naming_file(path):
        yield from sheets


class _Survey:
    """Finds a file's context. `load` gives a sheet the names and the columns of the template."""

    def __init__(
        self,
        load: Callable[[RawTable], RawTable],
        kinds: Mapping[str, str],
        carried: Callable[[list[str]], Collection[str]],
    ) -> None:
        self._load = load
        self._kinds = kinds
        self._carried = carried
        self._names: dict[str, None] = {}
        self._shown: set[tuple[str, str]] = set()
        self._context: list[RawTable] = []

    def pieces(self, path: Path, sheets: Iterable[RawTable]) -> Iterator[Chunk]:
        """Go through the sheets once for the context, and again to yield each below it."""
        total = 0
        for sheet in _named(path, sheets):
            table = self._load(sheet).table
            if sheet.format != "json" and not set(table.names).issuperset(self._kinds):
                yield Chunk.whole(self._load(sheet))  # to be refused now, and not after the pass
            self._add(sheet, table)
            total += len(sheet.table)
        if not total:
            raise InputError(f"{path.name}: It has no rows.")
        top, *telling = self._context
        n_telling = sum(len(sheet.table) for sheet in telling)
        context = self._stacked(self._context)
        yield Chunk(self._load(context), slice(-n_telling or None), total)
        skipped = len(top.table)
        for sheet in _named(path, sheets):
            if n_own := len(sheet.table) - skipped:
                own = sheet.take(np.arange(skipped, len(sheet.table))) if skipped else sheet
                yield Chunk(self._load(self._stacked([context, own])), slice(-n_own, None), total)
            skipped = 0

    def _add(self, sheet: RawTable, table: Table) -> None:
        n_rows = len(sheet.table)
        n_top = 0 if self._context else min(n_rows, SAMPLE_ROWS)
        if n_top:
            self._context.append(sheet.take(np.arange(n_top)))
        self._names |= dict.fromkeys(sheet.table.names)
        n_dropped = n_rows - len(table)  # a header in a file that was said to have none
        # A key of JSON may first occur anywhere, so which are carried is not known until the end.
        carried = table.names if sheet.format == "json" else self._carried(table.names)
        rows = {row + n_dropped for row in self._telling_rows(table, carried)}
        if new_rows := sorted(row for row in rows if row >= n_top):
            self._context.append(sheet.take(np.array(new_rows)))

    def _telling_rows(self, table: Table, carried: Collection[str]) -> Iterator[int]:
        """Yield the first row to show each thing that no earlier row has shown."""
        uses = [(name, "carried") for name in carried]
        uses += [(name, self._kinds[name]) for name in table.names if name in self._kinds]
        for name, use in uses:
            column = table.column(name)
            for sign, shows in _signs(column, use).items():
                if (name, sign) not in self._shown and (marked := np.asarray(shows(column))).any():
                    self._shown.add((name, sign))
                    yield int(marked.argmax())

    def _stacked(self, sheets: list[RawTable]) -> RawTable:
        return stack([self._with_all_columns(sheet) for sheet in sheets])

    def _with_all_columns(self, sheet: RawTable) -> RawTable:
        """Fill in blanks for the JSON keys that no row of this piece has a value for."""
        frame = sheet.table.values
        if sheet.format == "json":
            frame = frame.dropna(axis=1, how="all")
        return replace(sheet, table=Table.of(frame.reindex(columns=list(self._names))))


def _signs(column: pd.Series, use: str) -> dict[str, Callable[[pd.Series], Array | pd.Series]]:
    """Return what a cell may show of its column, each with a function that marks such cells."""
    signs: dict[str, Callable[[pd.Series], Array | pd.Series]] = {str(column.dtype): pd.notna}
    is_text = column.dtype.kind == "O"
    if use == "carried":
        signs["gap"] = pd.isna
        if column.dtype.kind == "f":
            signs["fraction"] = lambda cells: cells.notna() & ~((cells % 1 == 0) & _fits(cells))
        if column.dtype.kind == "M":
            signs["time"] = lambda cells: cells.notna() & (cells != cells.dt.normalize())
    elif use == "number" and is_text:
        signs["point"] = lambda cells: _only_with_mark(cells, ".", ",")
        signs["comma"] = lambda cells: _only_with_mark(cells, ",", ".")
    elif use == "date" and is_text:
        signs["day-first"] = lambda cells: _shows_order(cells, "day-first")
        signs["month-first"] = lambda cells: _shows_order(cells, "month-first")
    return signs


def _fits(numbers: pd.Series) -> pd.Series:
    return numbers.abs() < 2**53


def _only_with_mark(column: pd.Series, mark: str, other: str) -> Array:
    """Mark the cells that are numbers with one decimal mark, and are not with the other."""
    text = column if isinstance(column.dtype, pd.StringDtype) else as_text(column)
    marked = ~is_number(text, other).to_numpy()
    if marked.any():
        marked[marked] = is_number(as_text(text[marked]), mark)
    return marked


def _shows_order(column: pd.Series, order: str) -> pd.Series:
    """Mark the cells that are dates in one order of day and month alone."""
    text = as_text(column)
    return text.isin([cell for cell in text.unique() if dates.order_proven(cell) == order])
