"""Columns that are not learnt from: identifiers, and columns with no values at all."""

import re
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from skewless.columns.base import ColumnType
from skewless.columns.number import has_leading_zeros
from skewless.columns.raw import RawColumn
from skewless.table.cells import Cells

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|guid)$)|[a-z](Id|ID)$")
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|udi|idx|index|key|row)($|[\W_])|^unnamed: \d+$|^row[\W_]?names?$)"
)
#: Such a name may also be a count, as in "page_no", so every value must be different.
_NUMBER_NAME = re.compile(r"(?i:(num|number|nbr|[\W_]no|[\W_]nr|#)\.?$)|[a-z](No|Nr)$")
#: Fewer rows than this may all differ by chance.
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Identifier(ColumnType):
    """A key, which is carried into outputs. It is also what a column is if it is nothing else.

    Attributes
    ----------
    is_guessed : bool
        Whether nobody said so. It may then turn out to name entities that are worth learning.
    """

    kind: ClassVar = "id"
    plural: ClassVar = "IDs, left out"

    is_guessed: bool = field(default=False, compare=False)

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        if isinstance(column.cells.dtype, pd.CategoricalDtype):
            return _FEWEST_ROWS <= len(column.cells) == len(column.cells.dropna().unique())
        if (numbers := column.plain_numbers) is not None:
            return _are_keys(column.name, numbers)
        return is_named_like_id(column.name) and column.counts[0] > column.counts[1] / 2

    def fit_parse(self, column: RawColumn) -> tuple[Self, Cells]:
        return replace(self, is_guessed=column.is_guessed), self.parse(column)

    def parse(self, column: RawColumn) -> Cells:
        if column.cells.dtype.kind in "iufM":
            return column.cells
        numbers = column.plain_numbers
        are_whole = numbers is not None and numbers.dtype.kind == "i"
        return numbers if are_whole and not has_leading_zeros(column) else column.strings()


@dataclass(frozen=True)
class Empty(ColumnType):
    """A column in which every value is missing. New rows may lack it, or hold anything in it."""

    kind: ClassVar = "empty"
    plural: ClassVar = "empty, left out"

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        if column.cells.dtype.kind in "iufmM":
            return bool(pd.isna(column.cells[:1]).all() and pd.isna(column.cells).all())
        return column.known.null_count == len(column.cells)

    def parse(self, column: RawColumn) -> Cells:
        return np.full(len(column.cells), np.nan)


def is_named_like_id(name: str) -> bool:
    """Whether a name is like "id", "part_id" or "userId"."""
    return bool(_ID_NAME.search(name))


def _are_keys(name: str, cells: Cells) -> bool:
    """Whether numbers name the rows: by the column's name, or because they count the rows."""
    is_named_so = is_named_like_id(name) or _KEY_NAME.search(name)
    top = cells[:_FEWEST_ROWS].tolist()
    if not is_named_so and (len(set(top)) < _FEWEST_ROWS or pd.isna(top[0]) or top[0] % 1):
        return False
    numbers = pd.Series(cells)
    if numbers.isna().any() or (numbers != numbers.round()).any():
        return False
    if is_named_so:
        return numbers.nunique() > (
            len(numbers) / 2 if is_named_like_id(name) else len(numbers) - 1
        )
    are_consecutive = numbers.max() - numbers.min() == len(numbers) - 1
    return bool(numbers.is_unique and (are_consecutive or _NUMBER_NAME.search(name)))
