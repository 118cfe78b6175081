"""Excel workbooks: one main sheet, and the columns that other sheets hold for the same rows."""

import io
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from skewless.core.errors import InputError
from skewless.core.words import counted, listed, suggestion
from skewless.io.compression import DAMAGE
from skewless.io.formats.file import File, FileOptions
from skewless.io.formats.workbook_xml import inspect_workbook
from skewless.io.header import SEARCHED_ROWS, find_header, named_frame, numbered_names
from skewless.table.cells import cell_text
from skewless.table.names import name_key
from skewless.table.raw import RawTable, as_text
from skewless.table.table import Table, with_columns


@dataclass(frozen=True)
class _Table:
    """The table on one sheet, indexed by row number."""

    frame: pd.DataFrame
    header_row: int
    notes: list[str]


def read_workbook(file: File) -> RawTable:
    """Read the sheet that the user named, or else the visible one with the most cells."""
    try:
        facts = inspect_workbook(file.content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        grids = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except (CalamineError, ElementTree.ParseError, KeyError, *DAMAGE) as error:
        raise InputError(f"It is not a workbook that can be opened ({error}).") from None
    hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
    main = _main_sheet(grids, hidden, file.options)
    table = _table(grids[main], file.options)
    frame = table.frame
    notes = table.notes
    if len(grids) > 1 and not file.options.sheet and file.options.other_than_sheet is None:
        notes.append(f"Features come from the sheet {main!r}.")

    beside = {}
    elsewhere: dict[str, str] = {}
    for name, grid in grids.items():
        other = None if name == main else _table_if_any(grid, file.options)
        if other is None:
            continue
        if columns := _columns_beside(replace(table, frame=frame), other):
            frame = with_columns(frame, columns)
            beside[name] = list(columns)
            notes += other.notes
        else:
            elsewhere |= dict.fromkeys([name, *other.frame.columns], name)
    for name in (main, *beside):
        if cells := facts.uncalculated.get(name):
            notes.append(
                f"The sheet {name!r} has {counted(len(cells), 'formula')} with no stored value "
                f"({listed(cells, most=3)}), read as blank; to store the values, open the workbook "
                "in a spreadsheet and save it."
            )
    return RawTable(
        Table.of(frame),
        [(f"{file.path.name}, row", frame.index.to_numpy())],
        beside=beside,
        elsewhere=elsewhere,
        sheet_name=main,
        sheet_names=list(grids),
        counts_from_1904=facts.counts_from_1904,
        notes=notes,
    )


def _main_sheet(grids: dict[str, CalamineSheet], hidden: set[str], options: FileOptions) -> str:
    if options.sheet is not None:
        if options.sheet not in grids:
            raise InputError(
                f"It has no sheet {options.sheet!r}; {suggestion(options.sheet, grids)}"
            )
        return options.sheet
    if options.usual_sheet in grids:
        return options.usual_sheet
    wanted = set() if options.other_than_sheet is None else set(map(name_key, options.hints))

    def merit(name: str) -> tuple[bool, bool, int, int]:
        grid = grids[name]
        top = grid.to_python(nrows=SEARCHED_ROWS) if wanted else []
        hinted = wanted.intersection(name_key(cell_text(cell)) for row in top for cell in row)
        is_shown = name not in hidden and grid.height > 0
        return name != options.other_than_sheet, is_shown, len(hinted), grid.height * grid.width

    if not grids:
        raise InputError("It has no sheets.")
    return max(grids, key=merit)


def _table(grid: CalamineSheet, options: FileOptions) -> _Table:
    rows = grid.to_python(skip_empty_area=False)
    top = [[cell_text(cell) for cell in row] for row in rows[:SEARCHED_ROWS]]
    header_row = find_header(top, options.hints) + 1
    if options.no_header:
        header_row = 0
    if header_row == len(rows):
        raise InputError("It has a header but no rows.")
    notes = []
    if filled := _fill_merged(rows, grid.merged_cell_ranges or [], header_row):
        notes.append(
            f"On the sheet {grid.name!r}, the value of a merged cell is given to each cell that "
            f"it covers ({counted(filled, 'merged cell')})."
        )
    columns = [_column(cells) for cells in zip(*rows[header_row:], strict=True)]
    frame = pd.DataFrame(dict(enumerate(columns)))
    frame = frame.set_axis(np.arange(header_row, len(rows)) + 1)
    if options.no_header:
        header = numbered_names(len(columns))
    else:
        header = [cell_text(cell) for cell in rows[header_row - 1]]
    frame, trimmed = named_frame(frame, header, frame.isna().to_numpy(), options)
    return _Table(frame, header_row, notes + trimmed)


def _table_if_any(grid: CalamineSheet, options: FileOptions) -> _Table | None:
    try:
        return _table(grid, options)
    except InputError:
        return None


def _fill_merged(rows: list[list[Any]], ranges: list[Any], header_row: int) -> int:
    """Copy the value of each merged cell over its range, and count those below the header."""
    filled = 0
    for (top, left), (bottom, right) in ranges:
        is_closing_row = top >= len(rows) - 1
        if is_closing_row or left >= len(rows[top]) or rows[top][left] == "":
            continue
        if top >= header_row:
            filled += 1
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
        elif bottom >= header_row - 1:
            rows[header_row - 1][left] = rows[top][left]
    return filled


def _column(cells: tuple[object, ...]) -> pd.Series:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pd.Series([np.nan if cell == "" else cell for cell in cells], dtype=float)
    return as_text(pd.Series(cells, dtype=object)).replace("", np.nan)


def _columns_beside(main: _Table, other: _Table) -> dict[str, pd.Series]:
    """Return another sheet's columns if it describes the same rows in the same order."""
    rows = main.frame.index
    frame = other.frame.set_axis(other.frame.index + main.header_row - other.header_row)
    if len(frame) == len(rows):
        frame = frame.set_axis(rows)
    elif len(rows) and frame.index.isin(rows).all() and rows[-1] in frame.index:
        frame = frame.reindex(rows)  # its empty rows are blank cells
    else:
        return {}
    if frame.columns.has_duplicates or main.frame.columns.has_duplicates or frame.empty:
        return {}
    own_names = {name_key(name): name for name in main.frame.columns}
    shared = {name: own_names[name_key(name)] for name in frame if name_key(name) in own_names}
    if any(not as_text(frame[a]).equals(as_text(main.frame[b])) for a, b in shared.items()):
        return {}
    if _is_reordered_key(as_text(main.frame.iloc[:, 0]), as_text(frame.iloc[:, 0])):
        return {}
    return {name: frame[name] for name in frame.columns if name not in shared}


def _is_reordered_key(own: pd.Series, other: pd.Series) -> bool:
    """Whether two columns, whatever their names, hold the same keys in another order."""
    return own.is_unique and set(own) == set(other) and not own.equals(other)
