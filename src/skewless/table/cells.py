"""Single cells: their text, and which of them are missing values."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from skewless.core import limits
from skewless.core.errors import InputError

# Any value of a cell as text.


LISTS = (list, tuple, set, frozenset, np.ndarray)
CONTAINERS = (*LISTS, dict)


def cell_text(cell: object) -> str:
    """Spell one value as a CSV would: 3.0 as "3", and a list as JSON."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, CONTAINERS):
        return json.dumps(plain_value(cell), ensure_ascii=False)
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 2**53:
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if pd.isna(cell) else str(cell)


def plain_value(cell: object, depth: int = 0) -> object:
    """Return a value as lists, dicts and text alone."""
    if depth > limits.NESTING:
        raise InputError(f"A cell nests lists more than the limit of {limits.NESTING} deep.")
    if isinstance(cell, np.ndarray):
        return plain_value(cell.tolist(), depth)
    if isinstance(cell, dict):
        return {cell_text(key): plain_value(value, depth + 1) for key, value in cell.items()}
    if isinstance(cell, LISTS):
        items = [plain_value(item, depth + 1) for item in cell]
        return sorted(items, key=str) if isinstance(cell, set | frozenset) else items
    return cell_text(cell)


# Columns of text that behave alike in pandas 2 and 3.
#
# pandas 3 holds text in Arrow arrays with NaN in the gaps, and calls that type "str". In pandas 2,
# "str" means Python objects, and turns a gap into the word "nan". So use `TEXT` in its place.


try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
except TypeError:  # pandas 2.2
    TEXT = pd.StringDtype("pyarrow_numpy")


def arrow_frame(table: pa.Table, **options: Any) -> pd.DataFrame:
    """Convert an Arrow table, with its strings as `TEXT`."""
    return table.to_pandas(types_mapper={pa.string(): TEXT, pa.large_string(): TEXT}.get, **options)


def numbers_or_nan(text: pd.Series) -> pd.Series:
    """Convert the cells that are plain numbers, and give NaN for the others."""
    return pd.to_numeric(text.astype(object), errors="coerce")
