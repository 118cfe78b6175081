"""Label columns to a matrix of 0, 1 and unknown."""

import ast
import json
import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.cells import BLANKS, GAPS
from skewless.io.columns import Columns
from skewless.io.names import name_key
from skewless.io.sheet import Sheet, as_text

#: A yes-or-no column per label, one column of tags, or one column of classes.
STYLES = ("columns", "tags", "class")

_TRUTH = dict.fromkeys(("yes", "y", "true", "t"), 1.0) | dict.fromkeys(
    ("no", "n", "false", "f"), 0.0
)
_TAG_SEPARATORS = "|;,"


def _cells(column: pd.Series) -> tuple[Array, list[str]]:
    """Return each row's position among the column's distinct cells, and those cells."""
    codes, cells = pd.factorize(
        as_text(column) if column.dtype == object else column, use_na_sentinel=False
    )
    return codes, as_text(pd.Series(cells)).tolist()


def _truth(cell: str) -> float:
    """Return 1, 0, NaN for unknown, or -1 for anything else."""
    if match := re.fullmatch(r"([01])(?:[.,]0+)?", cell):
        return float(match[1])
    return np.nan if cell.lower() in GAPS else _TRUTH.get(cell.lower(), -1)


def guess_style(table: Columns, names: list[str]) -> str:
    """Return which of `STYLES` the label columns are in."""
    if len(names) > 1:
        return "columns"
    codes, cells = _cells(table.column(names[0]))
    fits = np.array([_truth(cell) != -1 for cell in cells])
    words = {cell.lower() for cell in cells} & {"yes", "no", "true", "false"}
    if fits.all() or (words and fits[codes].mean() > 0.95):
        return "columns"
    listy = any(cell.startswith("[") or set(cell) & set(_TAG_SEPARATORS) for cell in cells)
    return "tags" if listy or names[0].lower() in ("tags", "tag") else "class"


def read_labels(
    sheet: Sheet, names: list[str], style: str, blank_tags: str
) -> tuple[pd.DataFrame, int]:
    """Return a frame with a column per label, and how many label cells were blank."""
    if style == "columns":
        _check_size(len(sheet.table), len(names))
        matrix = _own_columns(sheet, names)
        label_names = names
        blanks = _count_unknown(matrix)
    elif len(names) > 1:
        raise InputError(f"Labels read as {style} take one column, not {listed(names)}.")
    else:
        codes, cells = _cells(sheet.table.column(names[0]))
        blank = np.array([cell.lower() in BLANKS for cell in cells])
        cells = ["" if empty else cell for cell, empty in zip(cells, blank, strict=True)]
        tags = _split_tags(sheet, codes, cells) if style == "tags" else _classes(names[0], cells)
        matrix, label_names = _tag_matrix(tags, codes)
        if style == "class" or blank_tags == "unknown":
            matrix[blank[codes]] = np.nan
        blanks = int(blank[codes].sum())
    return label_frame(matrix, label_names), blanks


def label_frame(matrix: Array, names: list[str]) -> pd.DataFrame:
    """Return labels as a frame of integers, or of floats if some are unknown."""
    values = matrix if _count_unknown(matrix) else matrix.astype(np.int32, copy=False)
    return pd.DataFrame(values, columns=names, copy=False)


def _count_unknown(matrix: Array) -> int:
    return int(np.count_nonzero(np.isnan(matrix))) if matrix.dtype.kind == "f" else 0


def _check_size(rows: int, labels: int) -> None:
    limits.check_limit(labels, limits.LABELS, "labels")
    limits.check_limit(rows * labels, limits.CELLS, "label cells (rows × labels)")


def _own_columns(sheet: Sheet, names: list[str]) -> Array:
    table = sheet.table
    if table.numeric.issuperset(names):
        values = table.numbers(names)
        if table.is_sparse and (values.data == 1).all():
            return to_dense(values.astype(np.int32))
        matrix = to_dense(values.astype(np.float32))
    else:
        parts = (_cells(table.column(name)) for name in names)
        matrix = np.array(
            [np.array([*map(_truth, cells)], np.float32)[codes] for codes, cells in parts]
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


def _classes(column: str, cells: list[str]) -> list[list[str]]:
    numbers = pd.to_numeric(pd.Series([cell or "0" for cell in cells]), errors="coerce")
    if numbers.isna().any():
        return [[cell] if cell else [] for cell in cells]
    if (numbers != numbers.round()).any():
        raise InputError(f"{column!r} holds continuous numbers, but labels must be classes.")
    spelt = as_text(numbers)
    return [[f"{column}={n}"] if cell else [] for cell, n in zip(cells, spelt, strict=True)]


def _split_tags(sheet: Sheet, codes: Array, cells: list[str]) -> list[list[str]]:
    plain = "".join(cell for cell in cells if not _is_list(cell))
    separator = next((mark for mark in _TAG_SEPARATORS if mark in plain), "|")
    # A column may mix "a|b" with "a, b"; a comma is part of a tag if that tag also meets a bar.
    protected = any(separator in cell and "," in cell for cell in cells if not _is_list(cell))
    pattern = re.escape(separator) if protected else f"[{separator},]"
    tags = []
    for at, cell in enumerate(cells):
        parts = _list_items(cell) if _is_list(cell) else re.split(pattern, cell)
        if parts is None:
            raise sheet.fault(
                int((codes == at).argmax()), f"{cell[:60]!r} is not a whole list of tags."
            )
        tags.append([part.strip() for part in parts if part.strip()])
    return tags


def _is_list(cell: str) -> bool:
    whole = cell.startswith("[") and cell.find("]") == len(cell) - 1
    return whole or cell.startswith(("['", '["'))


def _list_items(cell: str) -> list[str] | None:
    if cell.endswith("]") and not cell[1:].lstrip().startswith(("'", '"')):
        return cell[1:-1].split(",")
    # NumPy prints lists without commas, which Python would read as one joined string.
    for parse in (json.loads, lambda text: ast.literal_eval(re.sub(r"'\s+'", "', '", text))):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(item) for item in parse(cell)]
    return None


def _tag_matrix(tags: list[list[str]], codes: Array) -> tuple[Array, list[str]]:
    """Tags that differ only in letter case are one label, named by its commonest spelling."""
    uses: Counter[str] = Counter()
    for cell_tags, count in zip(tags, np.bincount(codes), strict=True):
        uses.update(dict.fromkeys(cell_tags, count))
    spelling = {name_key(tag): tag for tag, _ in reversed(uses.most_common())}
    _check_size(len(codes), len(spelling))
    position = {key: at for at, key in enumerate(sorted(spelling))}
    matrix = np.zeros((len(tags), len(position)), np.float32)
    for at, cell_tags in enumerate(tags):
        matrix[at, [position[name_key(tag)] for tag in cell_tags]] = 1
    return matrix[codes], [spelling[key] for key in position]


def label_advice(table: Columns) -> str:
    """Say which columns look like labels."""
    if table.is_sparse or len(table.names) > 5000:
        return "for example --labels last:5."
    found: dict[str, list[str]] = {"yes or no": [], "tags": [], "classes": []}
    for name in table.names:
        cells = [c for c in _cells(table.column(name)[:2000])[1] if c.lower() not in BLANKS]
        parts = [p.strip() for cell in cells for p in re.split(f"[{_TAG_SEPARATORS}]", cell)]
        if cells and all(_truth(cell) != -1 for cell in cells):
            found["yes or no"].append(name)
        elif len(parts) > len(cells) and len(set(parts)) < len(parts) / 2:
            found["tags"] += [] if "".join(parts[:9]).lstrip("-").isdigit() else [name]
        elif 2 <= len(cells) <= min(10, len(table) / 3):
            found["classes"].append(name)
    looks = [f"{listed(names, most=20)} ({kind})" for kind, names in found.items() if names]
    if not looks:
        return f"the columns are {listed(table.names, most=20)}."
    return f"these look like labels: {'; '.join(looks)}."
