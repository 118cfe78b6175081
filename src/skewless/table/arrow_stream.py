"""Rows that arrive as an Arrow stream, from a database or from another library.

Each type becomes one that columns are parsed from. A column keeps that type from one batch of
rows to the next, so far as its values allow.
"""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewless.core import limits
from skewless.core.errors import InputError, as_input_error
from skewless.table.cells import arrow_frame

#: The most digits that a 64-bit integer always holds.
INTEGER_DIGITS = 18
_DAY = 86_400


def offers_stream(source: object) -> bool:
    """Whether an object gives its rows as an Arrow stream, and not as a pandas frame."""
    is_frame = isinstance(source, pd.DataFrame) or hasattr(source, "to_pandas")
    return not is_frame and hasattr(source, "__arrow_c_stream__")


def stream_frame(source: Any) -> pd.DataFrame:
    """Read all of an object's stream, or stop at the first batch that passes a limit."""
    batches = []
    n_rows = 0
    with as_input_error(), pa.RecordBatchReader.from_stream(source) as reader:
        for batch in reader:
            n_rows += batch.num_rows
            limits.check_shape(n_rows, batch.num_columns)
            batches.append(batch)
        return typed_columns(pa.Table.from_batches(batches, reader.schema))


def typed_columns(table: pa.Table, json_columns: Iterable[int] = ()) -> pd.DataFrame:
    """Convert some rows. `json_columns` are the positions of those whose text is JSON."""
    names = [name.strip() for name in table.column_names]
    marked = (at for at, one in enumerate(table.schema) if _extension(one.type) == "arrow.json")
    json_columns = {*json_columns, *marked}
    table = pa.table(list(map(_plain, table.columns)), names)
    frame = arrow_frame(table, date_as_object=False, use_threads=False)
    for at, cells in enumerate(table.columns):
        if at in json_columns:
            frame.isetitem(at, _json_values(cells, names[at]))
        elif pa.types.is_boolean(cells.type) and cells.null_count:
            frame.isetitem(at, pd.BooleanDtype().__from_arrow__(cells))
    return frame


def _extension(kind: pa.DataType) -> str:
    return getattr(kind, "extension_name", "")


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert a column that pandas would refuse, or would hold as slow Python objects."""
    kind = cells.type
    if _extension(kind) == "arrow.uuid":
        return pa.array([one and str(one) for one in cells.to_pylist()], pa.string())
    if _extension(kind):
        stored = pa.chunked_array([chunk.storage for chunk in cells.chunks], kind.storage_type)
        return _numbers(stored) if getattr(kind, "type_name", "") == "numeric" else _plain(stored)
    if pa.types.is_decimal(kind):
        if kind.scale == 0:
            return cells.cast(pa.int64() if kind.precision <= INTEGER_DIGITS else pa.string())
        return _numbers(cells.cast(pa.string()))  # through text, it rounds as a CSV cell does
    if pa.types.is_dictionary(kind):
        return _plain(cells.cast(kind.value_type))
    if pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return cells.cast(pa.large_string())
    if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.unit != "ns"):
        return _finite_dates(cells)
    if pa.types.is_interval(kind):
        return pa.array([one and _seconds(*one) for one in cells.to_pylist()], pa.float64())
    if pa.types.is_union(kind):
        return pa.array([None if one is None else str(one) for one in cells.to_pylist()], "string")
    if pa.types.is_decimal(getattr(kind, "value_type", pa.null())):
        return cells.cast(pa.large_list(pa.string())).cast(pa.large_list(pa.float64()))
    return cells


def _numbers(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert decimals to floats, unless one is so long a key that it would lose digits."""
    numbers = text.cast(pa.float64())
    is_long = pc.and_(pc.is_finite(numbers), pc.greater_equal(pc.abs(numbers), 2.0**53))
    is_key = pc.any(is_long).as_py() and not pc.any(pc.match_substring(text, ".")).as_py()
    return text if is_key else numbers


def _finite_dates(dates: pa.ChunkedArray) -> pa.ChunkedArray:
    """Make "infinity", and any other date outside the years 1 to 9999, a missing value."""
    first, last = (pa.scalar(one).cast(dates.type, safe=False) for one in _DATE_RANGE)
    is_finite = pc.and_(pc.greater_equal(dates, first), pc.less_equal(dates, last))
    return pc.if_else(is_finite, dates, None)


_DATE_RANGE = (datetime.min, datetime.max)


def _seconds(months: int, days: int, nanoseconds: int) -> float:
    return (30 * months + days) * _DAY + nanoseconds / 1e9


def _json_values(cells: pa.ChunkedArray, name: str) -> pd.Series:
    try:
        values = [None if text is None else json.loads(text) for text in cells.to_pylist()]
    except (ValueError, RecursionError):
        raise InputError(f"The JSON in {name!r} cannot be read.", column=name) from None
    return pd.Series(values, dtype=object)
