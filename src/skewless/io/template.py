"""Giving new rows the shape and the column names of a table that was read before."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.words import counted
from skewless.data.dataset import Dataset
from skewless.io.formats.file import FileOptions
from skewless.io.loading import Source, join_source, load_sheet, with_unmatched_unknown
from skewless.io.nested import Nesting
from skewless.io.origin import Layout
from skewless.io.shapes.long import one_row_per
from skewless.io.shapes.transpose import transposed
from skewless.table.names import name_key, resolve
from skewless.table.raw import RawTable, as_text
from skewless.table.table import Table


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of new rows, where they differ from the training table; see `read`."""

    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    join: Source = None
    on: str | None = None
    one_row_per: str | None = None
    transpose: bool = False
    no_header: bool = False


@dataclass(frozen=True)
class Template:
    """The earlier table: how it was laid out, its columns, and which of them are `needed`."""

    layout: Layout
    nesting: Nesting
    feature_names: list[str]
    needed: Collection[str]
    ids: list[str]
    label_columns: list[str]
    encoding: str
    unmatched_are_no: bool

    def load(self, source: Source, spelling: ReadOptions) -> RawTable:
        """Read files or a frame, and repeat the steps that shaped the earlier table."""
        layout = self.layout
        options = self.file_options(spelling)
        sheet = load_sheet(source, options)
        if options.no_header and sheet.format in ("delimited", "workbook"):
            sheet = self._named_by_position(sheet)
        sheet = self._renamed(sheet).with_zeros(self.feature_names)
        if spelling.transpose or (
            layout.transpose and set(self.needed).isdisjoint(sheet.table.names)
        ):
            sheet = self._renamed(transposed(sheet, layout.dropped_first, spelling.decimal))

        key = spelling.one_row_per or layout.item_key
        join = spelling.join
        if join is None and layout.join_sheet in sheet.sheet_names:
            join = layout.join_sheet
        if join is not None and self._lacks_columns(sheet):
            sheet = join_source(sheet, source, join, spelling.on or layout.on, options, bool(key))
            sheet = self._renamed(sheet)
            sheet = with_unmatched_unknown(sheet, self.label_columns, self.unmatched_are_no)

        sheet = self.nesting.apply(sheet)
        if spelling.one_row_per or (key and set(key).issubset(sheet.table.names)):
            present = set(sheet.table.names)
            features = [name for name in self.needed if name in present]
            sheet = one_row_per(sheet, resolve(key, sheet.table.names), features)
        return sheet

    def keeps_rows(self, spelling: ReadOptions) -> bool:
        """Whether each row is loaded by itself, with no turning, joining or merging."""
        layout = self.layout
        steps = (spelling.transpose, layout.transpose, spelling.one_row_per, layout.item_key)
        return spelling.join is None and not any(steps)

    def adopt(self, data: Dataset) -> RawTable:
        """Take the table of a data set, whose lists may lack some of the earlier items."""
        sheet = self._renamed(RawTable.numbered(data.table, data.name))
        present = set(sheet.table.names)
        opened = [name for name in self.nesting.lists if name in data.origin.nesting.lists]
        absent = [
            part for name in opened for part in self.nesting.parts(name) if part not in present
        ]
        if not absent:
            return sheet
        return replace(sheet, table=sheet.table.hstack(pd.DataFrame(0, range(len(data)), absent)))

    def _lacks_columns(self, sheet: RawTable) -> bool:
        borrowed = {name for names in sheet.beside.values() for name in names}
        own = set(sheet.table.names) - borrowed
        present = own.union(*map(self.nesting.parts, own))
        return not present.issuperset([*self.needed, *self.label_columns])

    def _known_names(self) -> list[str]:
        return [*self.feature_names, *self.ids, *self.label_columns, *self.nesting.columns]

    def file_options(self, spelling: ReadOptions) -> FileOptions:
        """Return how a file of new rows is to be read."""
        no_header = spelling.no_header or self.layout.no_header
        transpose = spelling.transpose or self.layout.transpose
        return FileOptions(
            hints=[] if no_header or transpose else self._known_names(),
            sheet=spelling.sheet,
            encoding=spelling.encoding,
            no_header=no_header,
            transpose=transpose,
            usual_sheet=self.layout.sheet,
            usual_encoding=self.encoding,
            usual_format=self.layout.format,
        )

    def _named_by_position(self, sheet: RawTable) -> RawTable:
        """Name the columns of a file with no header, which may lack the label columns."""
        names = self.layout.columns or [*self.feature_names, *self.label_columns]
        width = len(sheet.table.names)
        first_row = as_text(sheet.table.values.iloc[0].astype(object)).tolist()
        if len(first_row) > 2 and first_row == [name for name in names if name in first_row]:
            table = Table.of(sheet.table.values, first_row)  # a header after all, as `write` gives
            return replace(sheet, table=table).take(np.arange(1, len(table)))
        unlabelled = [name for name in names if name not in self.label_columns]
        if width not in (len(names), len(unlabelled)):
            raise InputError(
                f"The new rows have no header and {counted(width, 'column')}, but training had "
                f"{len(names)}, or {len(unlabelled)} without the labels."
            )
        names = names if width == len(names) else unlabelled
        return replace(sheet, table=Table.of(sheet.table.values, names))

    def _renamed(self, sheet: RawTable) -> RawTable:
        """Spell the column names as the training table did."""
        table = sheet.table
        known = self._known_names()
        present = set(table.names)
        absent = {name_key(name): name for name in known if name not in present}
        renamed = {name: absent.get(name_key(name), name) for name in present.difference(known)}
        names = [renamed.get(name, name) for name in table.names]
        levels = {renamed.get(name, name): choices for name, choices in table.levels.items()}
        return replace(sheet, table=replace(Table.of(table.values, names), levels=levels))
