"""Excel workbooks: one main sheet, and the columns that other sheets hold for the same rows."""

import io
import re
import zipfile
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import counted, listed, suggestion
from skewless.io.formats.file import DAMAGE, File, NoRowsError
from skewless.io.formats.header import (
    SEARCHED_ROWS,
    Cells,
    find_header,
    named_frame,
    numbered_names,
)
from skewless.table.cells import as_text, cell_text
from skewless.table.names import name_key
from skewless.table.raw import RawTable, SourceLines
from skewless.table.table import Table, with_columns

_CELL = rb' r="([A-Z]+)(\d+)"[^>/]*>'
#: A formula that no spreadsheet has calculated. An empty text result is marked t="str".
_UNCALCULATED = re.compile(
    rb'<c(?![^>]*t="str")[^>]*?' + _CELL + rb"<f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"
)


@dataclass(frozen=True)
class WorkbookFacts:
    """The cells of each sheet that hold a formula but no value, and where its dates count from."""

    uncalculated: dict[str, list[str]] = field(default_factory=dict)
    counts_from_1904: bool = False


def inspect_workbook(content: bytes) -> WorkbookFacts:
    """Return those facts. Refuse a large sheet now, since it is loaded out to its farthest cell."""
    if not content.startswith(b"PK"):
        return WorkbookFacts()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), len(content))
        cells = {}
        for part in archive.namelist():
            if "worksheets/" in part:
                xml = archive.read(part)
                _check_extent(xml)
                places = _UNCALCULATED.findall(xml) if b"<f" in xml else []
                cells[part.rpartition("/")[2]] = [b"".join(place).decode() for place in places]
        if "xl/workbook.xml" not in archive.namelist():
            return WorkbookFacts()
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "").rpartition("/")[2] for link in links}
    uncalculated = {
        sheet.get("name", ""): cells.get(parts.get(value, ""), [])
        for sheet in book.iterfind(".//{*}sheet")
        for attribute, value in sheet.attrib.items()
        if attribute.endswith("}id")
    }
    settings = book.iterfind("{*}workbookPr")
    return WorkbookFacts(uncalculated, any(s.get("date1904") in ("1", "true") for s in settings))


def _check_extent(xml: bytes) -> None:
    columns = set(re.findall(rb' r="([A-Z]+)\d+"[^>/]*>', xml))
    rows = set(re.findall(rb' r="[A-Z]+(\d+)"[^>/]*>', xml))
    widths = map(_column_number, columns)
    limits.check_shape(max(map(int, rows), default=0), max(widths, default=0))


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


@dataclass(frozen=True)
class _Table:
    """The table on one sheet, indexed by row number."""

    frame: pd.DataFrame
    header_row: int
    notes: list[str]


def read_workbook(file: File) -> RawTable:
    """Read the sheet that the user named, or else the visible one with the most cells."""
    try:
        content = file.read_bytes()
        facts = inspect_workbook(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except (CalamineError, ElementTree.ParseError, KeyError, *DAMAGE) as error:
        raise InputError(f"It is not a workbook that can be opened ({error}).") from None
    hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
    main = _main_sheet(grids, hidden, file)
    table = _table(grids[main], file)
    frame = table.frame
    notes = table.notes
    if len(grids) > 1 and not file.options.sheet and file.hints.other_than_sheet is None:
        notes.append(f"Features come from the sheet {main!r}.")

    sheet_columns = {}
    elsewhere: dict[str, str] = {}
    for name, grid in grids.items():
        other = None if name == main else _table_if_any(grid, file)
        if other is None:
            continue
        if columns := _columns_beside(replace(table, frame=frame), other):
            frame = with_columns(frame, columns)
            sheet_columns[name] = list(columns)
            notes += other.notes
        else:
            elsewhere |= dict.fromkeys([name, *other.frame.columns], name)
    for name in (main, *sheet_columns):
        if cells := facts.uncalculated.get(name):
            notes.append(
                f"The sheet {name!r} has {counted(len(cells), 'formula')} with no stored value "
                f"({listed(cells, most=3)}), read as blank; to store the values, open the workbook "
                "in a spreadsheet and save it."
            )
    return RawTable(
        Table.of(frame),
        [SourceLines(file.path.name, "row", frame.index.to_numpy())],
        sheet_columns=sheet_columns,
        elsewhere=elsewhere,
        sheet_name=main,
        sheet_names=list(grids),
        counts_from_1904=facts.counts_from_1904,
        notes=notes,
    )


def _main_sheet(grids: dict[str, CalamineSheet], hidden: set[str], file: File) -> str:
    options = file.options
    if options.sheet is not None:
        if options.sheet not in grids:
            raise InputError(
                f"It has no sheet {options.sheet!r}; {suggestion(options.sheet, grids)}"
            )
        return options.sheet
    if file.hints.sheet and file.hints.sheet in grids:
        return file.hints.sheet
    wanted = set() if file.hints.other_than_sheet is None else set(map(name_key, file.hints.names))

    def merit(name: str) -> tuple[bool, bool, int, int]:
        grid = grids[name]
        top = grid.to_python(nrows=SEARCHED_ROWS) if wanted else []
        hinted = wanted.intersection(name_key(cell_text(cell)) for row in top for cell in row)
        is_shown = name not in hidden and grid.height > 0
        return name != file.hints.other_than_sheet, is_shown, len(hinted), grid.height * grid.width

    if not grids:
        raise InputError("It has no sheets.")
    return max(grids, key=merit)


def _table(grid: CalamineSheet, file: File) -> _Table:
    rows = grid.to_python(skip_empty_area=False)
    top = [[cell_text(cell) for cell in row] for row in rows[:SEARCHED_ROWS]]
    header_row = find_header(top, file.hints.names) + 1
    if file.options.no_header:
        header_row = 0
    if header_row == len(rows):
        raise NoRowsError("It has a header but no rows.")
    notes = []
    if filled := _fill_merged(rows, grid.merged_cell_ranges or [], header_row):
        notes.append(
            f"On the sheet {grid.name!r}, the value of a merged cell is given to each cell that "
            f"it covers ({counted(filled, 'merged cell')})."
        )
    columns = [_column(cells) for cells in zip(*rows[header_row:], strict=True)]
    frame = pd.DataFrame(dict(enumerate(columns)))
    frame = frame.set_axis(np.arange(header_row, len(rows)) + 1)
    if file.options.no_header:
        header = numbered_names(len(columns))
    else:
        header = [cell_text(cell) for cell in rows[header_row - 1]]
    frame, trimmed = named_frame(Cells(frame, frame.isna().to_numpy()), header, file)
    return _Table(frame, header_row, notes + trimmed)


def _table_if_any(grid: CalamineSheet, file: File) -> _Table | None:
    try:
        return _table(grid, file)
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
        numbers = pd.Series([np.nan if cell == "" else cell for cell in cells], dtype=float)
        are_whole = (numbers % 1 == 0).all() and (numbers.abs() < 2**53).all()
        return numbers.astype(np.int64) if are_whole else numbers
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
