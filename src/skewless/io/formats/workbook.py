"""Excel workbooks: one main sheet, and the columns that other sheets hold for the same rows."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import suggestion
from skewless.io.columns import Columns, with_columns
from skewless.io.files import read_bytes
from skewless.io.header import SEARCHED_ROWS, find_header, named_frame
from skewless.io.sheet import Sheet, as_text, cell_text


def read_workbook(path: Path, wanted: str | None, hints: Collection[str]) -> Sheet:
    """Read the sheet named `wanted`, or else the one with the most cells."""
    content = read_bytes(path)
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"It is not a workbook that can be opened ({error}).") from None
    if wanted is not None and wanted not in grids:
        raise InputError(f"It has no sheet {wanted!r}; {suggestion(wanted, grids)}")
    main = wanted or max(grids, key=lambda name: grids[name].height * grids[name].width)
    frame, notes, header_row = _frame(grids[main].to_python(skip_empty_area=False), hints)

    if len(grids) > 1 and not wanted:
        notes.append(f"Features come from the sheet {main!r}.")

    beside = {}
    for name, grid in grids.items():
        if name != main and grid.height > len(frame):
            columns = _columns_beside(
                frame, header_row, grid.to_python(skip_empty_area=False), hints
            )
            if columns:
                frame = with_columns(frame, columns)
                beside[name] = list(columns)
    return Sheet(
        Columns.of(frame),
        [(f"{path.name}, row", frame.index.to_numpy())],
        beside=beside,
        notes=notes,
    )


def _check_size(content: bytes) -> None:
    """Refuse early, since a sheet is loaded as a full grid out to its farthest cell."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), len(content))
        for part in archive.namelist():
            if "worksheets/" in part:
                xml = archive.read(part)
                letters = set(re.findall(rb' r="([A-Z]+)\d+"[^>/]*>', xml))
                rows = set(re.findall(rb' r="[A-Z]+(\d+)"[^>/]*>', xml))
                widths = (sum((c - 64) * 26**at for at, c in enumerate(w[::-1])) for w in letters)
                limits.check_shape(max(map(int, rows), default=0), max(widths, default=0))


def _frame(rows: list[list[Any]], hints: Collection[str]) -> tuple[pd.DataFrame, list[str], int]:
    """Return a sheet's table indexed by row number, any notes, and the header's row number."""
    top = [[cell_text(cell) for cell in row] for row in rows[:SEARCHED_ROWS]]
    at = find_header(top, hints)
    if at + 1 == len(rows):
        raise InputError("It has a header but no rows.")
    columns = [_column(cells) for cells in zip(*rows[at + 1 :], strict=True)]
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(np.arange(at + 2, len(rows) + 1))
    return *named_frame(frame, top[at], frame.isna().to_numpy()), at + 1


def _column(cells: tuple[object, ...]) -> pd.Series:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pd.Series([np.nan if cell == "" else cell for cell in cells], dtype=float)
    return as_text(pd.Series(cells, dtype=object)).replace("", np.nan)


def _columns_beside(
    main: pd.DataFrame, header_row: int, rows: list[list[Any]], hints: Collection[str]
) -> dict[str, pd.Series]:
    """Return another sheet's columns if it describes the same rows in the same order."""
    try:
        other, _, other_header_row = _frame(rows, hints)
    except ValueError:
        return {}
    other.index += header_row - other_header_row
    if len(other) == len(main):
        other.index = main.index
    elif other.index.isin(main.index).all() and main.index[-1] in other.index:
        other = other.reindex(main.index)  # its empty rows are blank cells
    else:
        return {}
    shared = main.columns.intersection(other.columns)
    if other.columns.has_duplicates or not main[shared].equals(other[shared]):
        return {}
    return {name: other[name] for name in other.columns if name not in shared}
