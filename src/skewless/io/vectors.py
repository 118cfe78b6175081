"""Cells that hold a vector of numbers, such as an embedding: as a list, or printed as one."""

import re
from collections import Counter
from contextlib import suppress
from itertools import filterfalse, islice
from numbers import Real
from types import NoneType

import numpy as np
import pandas as pd

from skewless.core.types import Array
from skewless.io.cells import BLANKS, MOSTLY
from skewless.table.cells import cell_text
from skewless.table.literals import NUMBER
from skewless.table.raw import RawTable

_SAMPLE = 100
_WRAPPING = re.compile(
    r"(?:(?:np\.)?array\(|tensor\(|c(?=\())?[\[({]\[?([^\[\]]*?)\]?[\])}](?:, dtype=[\w.]+)?\)?"
)
_SEVERAL = re.compile(r"[\[({]|\d[\s,;|]++[-+.\d]")
_SCALAR_CALL = re.compile(r"np\.\w+\(([^()]*)\)")
_GAP = re.compile(r"(?i)\b(?:null|none|na)\b|(?<=\")(?=\")")
_BETWEEN = re.compile(r'[\s,;|"]+')
_DECIMALS = re.compile(rf"{NUMBER}(?:[\s,;|]++{NUMBER})++")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:[, ]\d{3})+\.\d*|[-+]?\d{1,3}(?:\.\d{3})+,\d*")


def vector_length(column: pd.Series) -> int:
    """Return the length of the vectors in a column, or 0 if it does not hold vectors."""
    if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
        return 0
    filled = filterfalse(_is_blank, column.array)
    cells = list(islice(filled, 3))
    if all(isinstance(cell, str) and not _SEVERAL.search(cell) for cell in cells):
        return 0
    cells += islice(filled, _SAMPLE)
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    bare = [text for text in texts if text[0] not in "[({atcn"]
    # Without brackets, only decimal points tell a vector from a number with separators, or a code.
    looks_bare = [t for t in bare if _DECIMALS.fullmatch(t) and not _GROUPED.fullmatch(t)]
    if bare and (len(looks_bare) < MOSTLY * len(bare) or not any("." in t for t in looks_bare)):
        return 0
    if any("..." in text and _as_vector(text.replace("...", "")) is not None for text in texts):
        return 1  # NumPy left out its middle, so it will be refused
    vectors = [vector for vector in map(_as_vector, cells) if vector is not None]
    if not vectors or len(vectors) < MOSTLY * len(cells):
        return 0
    length, count = Counter(map(len, vectors)).most_common(1)[0]
    has_fractions = any((vector % 1 > 0).any() for vector in map(np.nan_to_num, vectors))
    if length == 1 and any(not text.startswith("[") for text in texts):
        return 0  # (4.5) is an accountant's negative number
    is_even = count >= 0.95 * len(vectors)
    return length if has_fractions or is_even else 0


def vector_matrix(sheet: RawTable, name: str, length: int) -> Array:
    """Return a column of vectors as a matrix. A blank cell is a row of NaN."""
    column = sheet.table.column(name)
    matrix = np.full((len(column), length), np.nan)
    advice = 'correct it, or name the column in `drop` or `kinds={...: "text"}`'
    for row, cell in enumerate(column):
        if _is_blank(cell):
            continue
        vector = _as_vector(cell)
        if vector is None:
            cause = f"{name!r} holds vectors, but {cell_text(cell)[:60]!r} is not a whole one"
            raise sheet.fault(row, f"{cause}; {advice}.", name)
        if len(vector) != length:
            cause = f"the vector in {name!r} has {len(vector)} numbers, but others have {length}"
            raise sheet.fault(row, f"{cause}; {advice}.", name)
        matrix[row] = vector
    return matrix


def _is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.strip().lower() in (*BLANKS, "[]")
    if isinstance(cell, list | tuple | np.ndarray):
        return getattr(cell, "ndim", 1) > 0 and len(cell) == 0
    return cell_text(cell) == ""


def _as_vector(cell: object) -> Array | None:
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
        return cell.astype(float).ravel()
    if isinstance(cell, str):
        with suppress(ValueError):  # the usual spelling, quickly
            if cell[0] == "[" and cell[-1] == "]":
                return np.array(cell[1:-1].split(","), dtype=float)
        text = _SCALAR_CALL.sub(r"\1", cell.strip())
        wrapped = _WRAPPING.fullmatch(text)
        items = _BETWEEN.split(_GAP.sub("nan", wrapped[1] if wrapped else text))
        numbers: list[object] = [item for item in items if item]
    elif isinstance(cell, list | tuple | np.ndarray):
        numbers = list(cell)
        if not all(issubclass(kind, Real | NoneType) for kind in set(map(type, numbers))):
            return None
    else:
        return None
    with suppress(ValueError, OverflowError):
        return np.array(numbers, dtype=float) if numbers else None
    return None
