"""Reading the column that says how much each row counts."""

import numpy as np

from skewless.columns.number import Number
from skewless.columns.parsing import fit_columns
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable

_OPENING = "Rows count by their weights"


def read_weights(raw: RawTable, column: str, options: ReadOptions) -> Array:
    """Return a column's numbers, and refuse any that is blank or negative."""
    parsed = fit_columns(raw, [column], [], {column: Number.kind}, options).parsed
    weights = parsed.column(column).to_numpy(np.float64, na_value=np.nan)
    if (is_wrong := ~(weights >= 0)).any():
        row = is_wrong.argmax()
        fault = "negative" if weights[row] < 0 else "blank or not finite"
        raise raw.error(row, f"the weight in {column!r} is {fault}.", column)
    if not weights.any():
        raise InputError(f"Every weight in {column!r} is 0, so no row counts.", column=column)
    return weights


def weights_note(column: str | None) -> str:
    """Tell the reader of some figures that they are weighted."""
    where = f" in {column!r}" if column else ""
    return f"{_OPENING}{where}, so each count is a sum of weights."


def is_weights_note(note: str) -> bool:
    """Whether `weights_note` wrote a note."""
    return note.startswith(_OPENING)
