"""Cutting the rows of a CSV file into cells, once its separator and width are known."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.io.header import unguard
from skewless.table.cells import TEXT, arrow_frame

Record = tuple[int, list[str]]


class Cells(NamedTuple):
    """Rows indexed by line number, which cells are blank, and whether any are numbers yet."""

    frame: pd.DataFrame
    blank: Array
    is_converted: bool


def read_records(
    content: bytes, separator: str, first: int, *, strict: bool, above: int = 0
) -> Iterator[Record]:
    """Yield each record from one line on, with the number of the line on which it starts.

    The numbers count the lines `above` the content too.
    """
    lines = map(bytes.decode, islice(io.BytesIO(content), first - 1, None))
    line = above + first
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield line, cells
            line = above + first + reader.line_num
    except csv.Error:
        raise InputError(f"line {line}: a quote is not closed, or text follows it.") from None


@dataclass
class Body:
    """The rows of a text, which start at `first_line`. Its file has `lines_above` before it."""

    content: bytes
    separator: str
    width: int
    first_line: int
    use_threads: bool
    lines_above: int = 0

    def __post_init__(self) -> None:
        self._start = sum(map(len, islice(io.BytesIO(self.content), self.first_line - 1)))
        self._quoted = self._has('"')
        mark = self.separator.encode()
        if not self._quoted and len(self.content) > 2 * limits.CELLS:
            limits.check_limit(self.content.count(mark), limits.CELLS, "cells")
        if self._quoted and self._has(f'{self.separator} "'):
            # Arrow sees a quote only at the very start of a cell.
            padded = re.compile(rb'(^|[%s]) *+("(?:[^"]|"")*+")' % mark, re.MULTILINE)
            top = self.content[: self._start]
            body = self.content[self._start :]
            self.content = top + padded.sub(rb"\1\2", body)

    def _has(self, text: str) -> bool:
        return self.content.find(text.encode(), self._start) >= 0

    def cells(self, decimals: set[int], flags: set[int]) -> Cells:
        """Return the cells. Those columns are converted, unless one of their cells cannot be."""
        hoped = dict.fromkeys(decimals, pa.float64()) | dict.fromkeys(flags, pa.int64())
        for numeric in [hoped, {}] if hoped else [{}]:
            with suppress(pa.ArrowInvalid):  # such a column may hold anything further down
                table, lines = self._parse(numeric)
                break
        else:
            self._line_numbers()
            raise InputError("One of its rows is longer than the limit of 4 MB.")

        columns = table.columns
        blank = np.empty(table.shape, bool, order="F")
        padded = self._has(" ") or self._has("\t") or not self.content.isascii()
        for at, cells in enumerate(columns):
            if padded and at not in numeric:
                cells = pc.utf8_trim_whitespace(cells)
                columns[at] = cells
            blank[:, at] = cells.is_null() if at in numeric else pc.equal(cells, "")
        frame = arrow_frame(pa.table(columns, table.column_names), split_blocks=True)
        frame.index = lines
        for name in table.column_names if self._has("'") else ():
            if int(name) not in numeric and frame[name].str.startswith("'").any():
                frame[name] = frame[name].map(unguard).astype(TEXT)
        return Cells(frame, blank, bool(numeric))

    def _parse(self, numeric: dict[int, pa.DataType]) -> tuple[pa.Table, Array]:
        kinds = {str(at): numeric.get(at, pa.large_string()) for at in range(self.width)}
        ragged = False

        def skip(row: arrow_csv.InvalidRow) -> str:
            nonlocal ragged
            ragged = True
            return "error" if row.text.strip(f'{self.separator} \t"\xa0') else "skip"

        table = arrow_csv.read_csv(
            pa.py_buffer(self.content)[self._start :],
            arrow_csv.ReadOptions(
                column_names=list(kinds),
                block_size=limits.CELL_CHARACTERS,
                use_threads=self.use_threads,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self._quoted,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=kinds, null_values=["", "NA"]),
        )
        limits.check_shape(*table.shape)
        if ragged or (self._quoted and self._has_open_quote(len(table))):
            return table, self._line_numbers()
        return table, np.arange(len(table)) + self.lines_above + self.first_line

    def _has_open_quote(self, n_rows: int) -> bool:
        """Whether a quoted cell runs past the end of a line, rightly or by a slip."""
        n_lines = self.content.count(b"\n", self._start) + (not self.content.endswith(b"\n"))
        return n_lines != n_rows or self.content.count(b'"', self._start) % 2 == 1

    def _line_numbers(self) -> Array:
        """Number the whole records and the empty lines, and refuse any other that is not blank."""
        lines = []
        records = read_records(
            self.content, self.separator, self.first_line, strict=True, above=self.lines_above
        )
        for line, cells in records:
            if len(cells) in (0, self.width):
                lines.append(line)
            elif "".join(cells).strip():
                cause = f"the row has {len(cells)} cells, but the table has {self.width} columns."
                raise InputError(f"line {line}: {cause}")
        return np.array(lines, int)
