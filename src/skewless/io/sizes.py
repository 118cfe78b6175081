"""Holding every format to the limits on a single cell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewless.core import limits
from skewless.table.cells import CONTAINERS, TEXT
from skewless.table.raw import RawTable

_TOO_LONG = f"is longer than the limit of {limits.CELL_CHARACTERS:,} characters"
_TOO_DEEP = f"nests lists or objects more than the limit of {limits.NESTING} deep"


def check_cell_sizes(sheet: RawTable) -> None:
    """Refuse a cell that is too long, or that nests lists too deeply."""
    table = sheet.table
    for name in table.names:
        if name in table.numeric:
            continue
        column = table.column(name)
        if column.dtype == object:
            for row, cell in enumerate(column):
                if cause := _excess(cell):
                    raise sheet.fault(row, f"the cell of {name!r} {cause}.")
        elif isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
            text = column.astype(TEXT) if column.dtype == "category" else column
            if (pc.max(pc.utf8_length(pa.array(text))).as_py() or 0) > limits.CELL_CHARACTERS:
                row = text.str.len().argmax()
                raise sheet.fault(row, f"the cell of {name!r} {_TOO_LONG}.")


def _excess(cell: object) -> str:
    """Say which limit a cell is past, if any. It is walked a level at a time, without recursion."""
    level = [cell]
    size = 0
    for _ in range(limits.NESTING + 1):
        inner: list[object] = []
        for value in level:
            if isinstance(value, np.ndarray) and value.dtype != object:
                size += value.size
            elif isinstance(value, list) and set(map(type, value)) <= {int, float}:
                size += len(value)
            elif isinstance(value, CONTAINERS):
                inner.extend(value.values() if isinstance(value, dict) else value)
            else:
                size += len(value) if isinstance(value, str | bytes) else 1
        if size > limits.CELL_CHARACTERS:
            return _TOO_LONG
        if not inner:
            return ""
        level = inner
    return _TOO_DEEP
