"""What the reader of any format returns: columns as they stood in the file, and their places."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.columns import Columns


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table before its labels are picked and its text is read as numbers or dates.

    Attributes
    ----------
    table : Columns
    places : list of (str, array)
        For each stacked file, words such as "a.csv, line" and the number of each of its rows.
    labels : list of str
        The label columns, if the file itself names them.
    beside : dict
        The columns that came from other sheets of a workbook, by sheet. They are never features.
    usual_decimal : str or None
        The decimal mark to assume where no value shows it.
    shown_decimals : set of str
        The decimal marks of the columns that are already converted.
    """

    table: Columns
    places: list[tuple[str, Array]]
    labels: list[str] = field(default_factory=list)
    beside: dict[str, list[str]] = field(default_factory=dict)
    usual_decimal: str | None = "."
    shown_decimals: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def numbered(cls, table: Columns, source: str, labels: Sequence[str] = ()) -> Self:
        """Make a sheet whose rows are simply counted from 1."""
        return cls(table, [(f"{source}, row", np.arange(1, len(table) + 1))], list(labels))

    def fault(self, row: int, cause: str) -> InputError:
        """Return the error for something wrong in a row."""
        for words, numbers in self.places:
            if row < len(numbers):
                return InputError(f"{words} {numbers[row]}: {cause}")
            row -= len(numbers)
        raise IndexError(row)


def stack(sheets: list[Sheet]) -> Sheet:
    """Put files with the same columns one below the other."""
    if len(sheets) == 1:
        return sheets[0]
    first = sheets[0].table
    for sheet in sheets[1:]:
        if differing := set(first.names) ^ set(sheet.table.names):
            raise InputError(
                f"Stacked files must share their columns: {listed(sorted(differing))}."
            )
    tables = [sheet.table.select(first.names) for sheet in sheets]
    stays_sparse = all(table.is_sparse and table.levels == first.levels for table in tables)
    limits.check_shape(sum(map(len, tables)), len(first.names), dense=not stays_sparse)
    if stays_sparse:
        table = replace(first, values=sparse.vstack([t.values for t in tables], format="csr"))
    else:
        table = Columns.of(pd.concat([table.frame() for table in tables]))
    return replace(
        sheets[0],
        table=table,
        places=[place for sheet in sheets for place in sheet.places],
        notes=[note for sheet in sheets for note in sheet.notes],
    )


def as_text(column: pd.Series) -> pd.Series:
    """Return any column as trimmed text, with "" in the gaps."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = pd.Series([cell_text(cell) for cell in column], index=column.index, dtype="str")
    return column.fillna("").str.strip()


def cell_text(cell: object) -> str:
    """Spell one value as a CSV would: 3.0 as "3", and a list as JSON."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | set | np.ndarray):
        return json.dumps([cell_text(item) for item in cell], ensure_ascii=False)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)
