"""Labels that have a yes-or-no column each."""

import re

import numpy as np

from skewless.core.checks import to_dense
from skewless.core.types import Array
from skewless.io.cells import GAPS
from skewless.io.labels.matrix import distinct_cells
from skewless.io.sheet import Sheet, as_text

_TRUTH = dict.fromkeys(("yes", "y", "true", "t"), 1.0) | dict.fromkeys(
    ("no", "n", "false", "f"), 0.0
)


def truth_value(cell: str) -> float:
    """Return 1, 0, NaN for unknown, or -1 for anything else."""
    if match := re.fullmatch(r"([01])(?:[.,]0+)?", cell):
        return float(match[1])
    return np.nan if cell.lower() in GAPS else _TRUTH.get(cell.lower(), -1)


def yes_no_matrix(sheet: Sheet, names: list[str]) -> Array:
    table = sheet.table
    if table.numeric.issuperset(names):
        values = table.numbers(names)
        if table.is_sparse and (values.data == 1).all():
            return to_dense(values.astype(np.int32))
        matrix = to_dense(values.astype(np.float32))
    else:
        parts = (distinct_cells(table.column(name)) for name in names)
        matrix = np.array(
            [np.array([*map(truth_value, cells)], np.float32)[codes] for codes, cells in parts]
        ).T
    wrong = (matrix != 0) & (matrix != 1)
    if wrong.any() and (wrong := wrong & ~np.isnan(matrix)).any():
        row, label = np.unravel_index(wrong.argmax(), wrong.shape)
        cell = as_text(table.column(names[label])).iloc[row]
        raise sheet.fault(
            int(row),
            f"the label {names[label]!r} is {cell[:60]!r}, but must be 0/1, yes/no, true/false or "
            "blank: targets with several values each are not a multi-label task.",
        )
    return matrix
