"""One column of a raw table, with the views of its cells that column types parse."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewless.columns.timestamps import looks_like_date
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.table.cells import MISSING, TEXT, Cells, cell_text
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable

#: In a note, this stands for the names of all the columns that make the same note.
THESE_COLUMNS = "\0"
#: A column is taken for numbers or dates with a slip in it when this share of its values are.
MOSTLY = 0.8
#: The distinct values that are looked at to recognise a kind.
SAMPLE = 1000

#: The characters that a number can have if it is written as a program writes it.
_PLAIN_NUMBER = re.compile(r"[-+.\w]+")
_MISSING = pa.array(MISSING, pa.large_string())
_BLANK = pa.scalar("", pa.large_string())
_NULL = pa.scalar(None, pa.large_string())


class RawColumn:
    """A column before it is parsed.

    Attributes
    ----------
    held : array
        The values as the source holds them: text from a CSV file, typed values from others.
    cells : array
        The same, but as numbers if they are Python objects that are all numbers.
    is_guessed : bool
        Whether its kind was guessed, so that a message can offer another.
    notes : list of str
        What parsing assumed, for the user to read.
    """

    def __init__(self, raw: RawTable, name: str, options: ReadOptions) -> None:
        self.raw = raw
        self.name = name
        self.options = options
        self.held = raw.table.cells(name)
        self.cells = _unboxed(self.held)
        self.is_guessed = False
        self.notes: list[str] = []

    @property
    def is_numeric(self) -> bool:
        """Whether the source holds it as numbers, and not as text."""
        return self.cells.dtype.kind in "iuf"

    @cached_property
    def text(self) -> pa.Array:
        """The cells as trimmed text, with null for blanks."""
        if isinstance(self.cells.dtype, pd.StringDtype):
            text = pc.utf8_trim_whitespace(pa.array(self.cells).cast(pa.large_string()))
            text = pc.if_else(pc.equal(text, _BLANK), _NULL, text)
            return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
        if self.cells.dtype == object:
            return _as_arrow(self.cells)
        codes, distinct = pd.factorize(self.cells, use_na_sentinel=False)
        return _as_arrow(distinct).take(codes)

    @cached_property
    def known(self) -> pa.Array:
        """The same, with null also for NA, a dash and the other spellings of a missing number."""
        if self.is_one_cell:
            return pa.array([*self.distinct, None][:1], pa.large_string())
        return pc.if_else(pc.is_in(pc.ascii_lower(self.text), _MISSING), _NULL, self.text)

    @property
    def is_one_cell(self) -> bool:
        """Whether it is one cell of a dict. Each call of Arrow would take longer than its work."""
        return len(self.cells) == 1 and self.cells.dtype == object

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.known.dictionary_encode()

    @cached_property
    def distinct(self) -> list[str]:
        """The distinct `known` cells, in the order of their first rows."""
        if self.is_one_cell:
            text = cell_text(self.cells[0]).strip()
            return [] if (text.lower() if text.isascii() else text) in MISSING else [text]
        return self._encoded.dictionary.to_pylist()

    @cached_property
    def sample(self) -> list[str]:
        """The first of them."""
        if self.is_one_cell:
            return self.distinct
        return self._encoded.dictionary[:SAMPLE].to_pylist()

    @cached_property
    def codes(self) -> Array:
        """Each row's position in `distinct`, or -1 if it is missing."""
        if self.is_one_cell:
            return np.array([len(self.distinct) - 1])
        return np.asarray(self._encoded.indices.fill_null(-1))

    @cached_property
    def counts(self) -> tuple[int, int]:
        """The number of distinct texts, and of cells that are not blank."""
        return pc.count_distinct(self.text).as_py(), len(self.text) - self.text.null_count

    @cached_property
    def plain_numbers(self) -> Cells | None:
        """The numbers, if the source holds numbers or all are written as a program writes them."""
        if self.is_numeric:
            return self.cells
        if self.is_one_cell and not all(map(_PLAIN_NUMBER.fullmatch, self.distinct)):
            return None
        return cast_to_numbers(self.known)

    @cached_property
    def iso_dates(self) -> tuple[Array, bool] | None:
        """The moments, and whether they have a zone, if all cells are dates in ISO 8601.

        One cell is left to `read_timestamp`, if that can read it.
        """
        if self.is_one_cell and any(map(looks_like_date, self.distinct)):
            return None
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                moments = _cast(self.known, pa.timestamp("us", zone))
                return moments.to_numpy(zero_copy_only=False), zone is not None
        return None

    def strings(self) -> Cells:
        """Return `text` as an array for a table."""
        if self.is_one_cell:
            return np.array([cell_text(self.cells[0]).strip() or None], object)
        return TEXT.__from_arrow__(self.text)

    def spread(self, values: Array, missing: object) -> Array:
        """Turn a value for each of `distinct` into one for each row."""
        return np.concatenate([values, np.array([missing], values.dtype)])[self.codes]

    def error(self, cell: str, cause: str) -> InputError:
        """Return the error for the first row that has a cell."""
        return self.raw.error(pc.index(self.text, cell).as_py(), cause, self.name)

    def misfit(self, cell: str, plural: str, advice: str = "") -> InputError:
        """Return the error for a cell that is not of the column's kind."""
        if self.is_guessed:
            advice += ', or name the column in `kinds={...: "category"}` or `drop`'
        cause = f"{self.name!r} holds {plural}, but {cell[:60]!r} is not one; correct it{advice}."
        return self.error(cell, cause)


def _as_arrow(cells: Cells) -> pa.Array:
    return pa.array([cell_text(cell).strip() or None for cell in cells], pa.large_string())


def cast_to_numbers(text: pa.Array) -> Cells | None:
    """Convert text such as "12" and "-1.5e3", or return None if any cell is something else."""
    with suppress(pa.ArrowInvalid):
        numbers = _cast(text, pa.float64()).to_numpy(zero_copy_only=False)
        with suppress(pa.ArrowInvalid):
            whole = _cast(text, pa.int64())
            return pd.Int64Dtype().__from_arrow__(whole) if whole.null_count else whole.to_numpy()
        return numbers
    return None


def _cast(text: pa.Array, to: pa.DataType) -> pa.Array:
    """Try the first cells first, since most text fails there, and so fails quickly."""
    if len(text) > 100:
        pc.cast(text[:100], to)
    return pc.cast(text, to)


def _unboxed(cells: Cells) -> Cells:
    """Return Python objects that are all numbers as an array of numbers."""
    if cells.dtype != object or isinstance(next(iter(cells), ""), str):
        return cells
    held = pd.api.types.infer_dtype(cells)
    are_floats = held in ("floating", "mixed-integer-float")
    with suppress(OverflowError, TypeError):
        if are_floats or (held == "decimal" and _are_short(cells)):
            return np.where(pd.isna(cells), np.nan, cells).astype(float)
        return pd.array(cells, "Int64") if held == "integer" else cells
    return cells


def _are_short(decimals: Cells) -> bool:
    """Whether floats can hold these decimals. A long key of a database would lose digits."""
    return all(abs(cell) < 2**53 for cell in decimals if isinstance(cell, Decimal))
