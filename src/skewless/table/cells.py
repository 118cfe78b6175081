"""Single cells: their text, and which of them are missing values."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from skewless.core import limits
from skewless.core.errors import InputError

#: One column's values: a NumPy array, or one of pandas' extension arrays.
Cells: TypeAlias = Any

#: The label cell of a row that nobody has labelled yet.
UNKNOWN = "?"
#: Cells that mean "no value" in any column, in lower case. Databases write the last.
NULLS = ("", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "\\n")
_SPREADSHEET_ERRORS = (
    *("#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#spill!", "#calc!", "#field!"),
    *("#blocked!", "#connect!", "#busy!", "#unknown!", "#getting_data", "#python!", "#error!"),
)
#: Cells that are missing values among numbers, dates, or yes and no.
MISSING = (*NULLS, "none", "nat", "-", "--", "–", "—", ".", *_SPREADSHEET_ERRORS)
#: The words that programs write for a boolean, in lower case.
BOOLEANS = dict.fromkeys(("true", "t", "yes", "y"), 1) | dict.fromkeys(("false", "f", "no", "n"), 0)

LISTS = (list, tuple, set, frozenset, np.ndarray)
CONTAINERS = (*LISTS, dict)


def cell_text(cell: object) -> str:
    """Write one value as a CSV would: 3.0 as "3", and a list as JSON."""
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


# The dtype of text, with NaN for missing values. pandas 3 calls it "str", but in pandas 2 "str"
# turns a missing value into the word "nan", so always use this name.
try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
except TypeError:  # pandas 2.2
    TEXT = pd.StringDtype("pyarrow_numpy")


def arrow_frame(table: pa.Table, **options: Any) -> pd.DataFrame:
    """Convert an Arrow table. Strings become `TEXT`, and integers stay whole despite nulls."""
    dtypes = {pa.string(): TEXT, pa.large_string(): TEXT}
    frame = table.to_pandas(types_mapper=dtypes.get, ignore_metadata=True, **options)
    for at, cells in enumerate(table.columns):
        if pa.types.is_signed_integer(cells.type) and cells.null_count:
            frame.isetitem(at, pd.Int64Dtype().__from_arrow__(cells.cast(pa.int64())))
        elif pa.types.is_float16(cells.type):
            frame.isetitem(at, frame.iloc[:, at].to_numpy(np.float32))
    return frame


def numbers_or_nan(text: pd.Series) -> pd.Series:
    """Convert the cells that are plain numbers, and give NaN for the others."""
    return pd.to_numeric(text.astype(object), errors="coerce")


def as_text(column: pd.Series) -> pd.Series:
    """Return any column as trimmed text, with "" for missing values."""
    if column.dtype == object and pd.api.types.infer_dtype(column) == "string":
        column = column.astype(TEXT)
    elif not isinstance(column.dtype, pd.StringDtype):
        column = pd.Series([cell_text(cell) for cell in column], index=column.index, dtype=TEXT)
    return column.fillna("").str.strip()


def typed_frame(
    rows: Sequence[Any], names: list[str], held: Mapping[str, set[str]] | None = None
) -> pd.DataFrame:
    """Make a frame of rows of Python values, in which whole numbers stay whole despite nulls.

    `held` has each column's `value_types` in a larger table, so that all its chunks get one dtype.
    """
    frame = pd.DataFrame(rows, columns=names, dtype=object)
    held = held or value_types(frame)
    columns = {}
    for name, column in frame.items():
        dtype = next((dtype for types, dtype in _DTYPES if held[name] <= types), object)
        try:
            typed = column.astype(dtype)
        except OverflowError:
            typed = column
        is_plain = dtype in ("Int64", "boolean") and typed.dtype != object and typed.notna().all()
        columns[name] = typed.astype(typed.dtype.numpy_dtype) if is_plain else typed
    return pd.DataFrame(columns, frame.index)


def value_types(frame: pd.DataFrame) -> dict[str, set[str]]:
    """Return pandas' name for the values in each column of objects; none if all are missing."""
    return {
        name: {pd.api.types.infer_dtype(column.dropna())} - {"empty"}
        for name, column in frame.items()
    }


_DTYPES: list[tuple[set[str], Any]] = [
    ({"string"}, TEXT),
    ({"integer"}, "Int64"),
    ({"boolean"}, "boolean"),
    ({"integer", "floating", "mixed-integer-float"}, float),
]
