"""The rows of CSV and its relatives, cut into cells by Arrow a chunk at a time.

A whole file is its chunks put together, so small files, large files and the chunks that `predict`
streams are all read by the same code. Cells stay text, except that columns of plain decimals or of
0 and 1 are converted on the way, unless `Hints.all_text`.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import thread_count
from skewless.core.types import Array
from skewless.io.formats.csv_layout import Head, read_head, read_records
from skewless.io.formats.file import File
from skewless.io.formats.header import (
    ROW_COUNT,
    Cells,
    closing_total,
    column_names,
    data_rows,
    named_frame,
    unguard,
)
from skewless.table.cells import TEXT, arrow_frame, as_text
from skewless.table.raw import RawTable, SourceLines
from skewless.table.table import Table

#: The bytes in a chunk of a file that is read whole, and of one that is streamed.
HELD_CHUNK_BYTES = 2**28
STREAMED_CHUNK_BYTES = 2**23

_FOOTER = re.compile(rf"(?:^(?:{ROW_COUNT})?[ \t,;|]*(?:\n|\Z))+\Z".encode(), re.M | re.I)
_LONGEST_FOOTER = 300


def read_delimited(file: File) -> RawTable:
    """Read a file whose separator is a tab, a semicolon, a comma, a bar or spaces."""
    head = read_head(file)
    numeric = dict.fromkeys(head.decimals, pa.float64()) | dict.fromkeys(head.flags, pa.int64())
    try:
        cells = _all_cells(file, head, numeric)
    except pa.ArrowInvalid:  # further down, such a column may hold anything
        cells = _all_cells(file, head, {})
    frame, notes = named_frame(cells, head.names, file)
    return _raw_table(frame, file, head, notes, bool(head.decimals))


def delimited_chunks(file: File) -> Iterator[RawTable]:
    """Yield the rows of a file of any length, a chunk at a time."""
    head = read_head(file)
    frames = _frames(file, head)
    last, notes = next(frames)
    n_earlier = 0
    for frame, more_notes in frames:
        if len(frame) < 2:  # the last row can only be judged beside others
            last = pd.concat([last, frame])
            continue
        yield _raw_table(last, file, head, notes)
        last, notes = frame, more_notes
        n_earlier += 1
    if total := closing_total(last):
        earlier = (frame.iloc[:, total[0]] for frame, _ in _frames(file, head))
        if not n_earlier or sum((as_text(column) == total[1]).sum() for column in earlier) == 1:
            last = last[:-1]
    yield _raw_table(last, file, head, notes)


def _frames(file: File, head: Head) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    names = None
    for body in _bodies(file, head, STREAMED_CHUNK_BYTES):
        cells = body.cells({})
        is_top = names is None
        names = names or column_names(cells, head.names, file)
        yield data_rows(cells, names, file, is_top=is_top)


def _raw_table(
    frame: pd.DataFrame, file: File, head: Head, notes: list[str], has_decimal_points: bool = False
) -> RawTable:
    return RawTable(
        Table.of(frame),
        [SourceLines(file.path.name, "line", frame.index.to_numpy())],
        usual_decimal=None if head.dialect.separator == ";" else ".",
        has_decimal_points=has_decimal_points,
        share_read=file.share_read,
        notes=head.notes + notes,
    )


def _all_cells(file: File, head: Head, numeric: dict[int, pa.DataType]) -> Cells:
    """Return all rows. A CSV file may be as large as the memory allows."""
    memory = limits.memory_bytes()
    most_bytes = max(limits.FILE_BYTES, memory // limits.MEMORY_PER_BYTE)
    most_cells = max(limits.CELLS, memory // limits.MEMORY_PER_CELL)
    advice = f"that is for {memory / 1e9:.0f} GB of memory, so keep fewer rows or columns"
    limits.check_limit(file.size, most_bytes, "bytes", advice)
    chunks = []
    n_bytes = n_rows = 0
    for body in _bodies(file, head, HELD_CHUNK_BYTES):
        n_bytes += len(body.content)
        limits.check_limit(n_bytes, most_bytes, "unpacked bytes", advice)
        chunks.append(body.cells(numeric))
        n_rows += len(chunks[-1].frame)
        limits.check_shape(n_rows, body.width, dense=False)
        limits.check_limit(n_rows * body.width, most_cells, "cells", advice)
    if len(chunks) == 1:
        return chunks[0]
    frames, blanks = zip(*chunks, strict=True)
    return Cells(pd.concat(frames), np.concatenate(blanks))


def _bodies(file: File, head: Head, size: int) -> Iterator["_Body"]:
    """Yield the text below the header in runs of whole rows, of about `size` bytes each."""
    separator, mend = head.dialect
    line = head.first_line
    text = bytearray()
    for block in _below(file.text_blocks(), line - 1):
        if len(text) >= size:
            mended = mend(bytes(text))
            n_lines = _finished_lines(mended, separator)
            end = _end_of_lines(text, n_lines)
            if len(text) - end > 4 * limits.CELL_CHARACTERS:
                _Body(mended, separator, len(head.names), line).cells({})  # names any open quote
                raise InputError("One of its rows is longer than the limit of 4 MB.")
            if n_lines:
                yield _Body(
                    mended[: _end_of_lines(mended, n_lines)], separator, len(head.names), line
                )
            line += n_lines
            del text[:end]
        text += block
    if len(head.names) > 1 and (
        footer := _FOOTER.search(text, max(1, len(text) - _LONGEST_FOOTER))
    ):
        del text[footer.start() :]
    yield _Body(mend(bytes(text)), separator, len(head.names), line)


def _below(blocks: Iterator[bytes], n_lines: int) -> Iterator[bytes]:
    """Skip the first lines."""
    for block in blocks:
        start = _end_of_lines(block, n_lines)
        n_lines -= block.count(b"\n", 0, start)
        yield block[start:]


def _finished_lines(text: bytes, separator: str) -> int:
    """Count the lines that surely hold whole rows. A quoted cell may go on in the next chunk."""
    if b'"' not in text:
        return text.count(b"\n")
    starts = (line for line, cells in read_records(text, separator) if "".join(cells).strip())
    return max(starts, default=1) - 1


def _end_of_lines(text: bytes | bytearray, n_lines: int) -> int:
    if n_lines == 0:
        return 0
    if n_lines == text.count(b"\n"):
        return text.rfind(b"\n") + 1
    return sum(map(len, islice(io.BytesIO(text), n_lines)))


@dataclass
class _Body:
    """Whole rows of a file, the first of which is on `first_line`."""

    content: bytes
    separator: str
    width: int
    first_line: int

    def __post_init__(self) -> None:
        self._quoted = self._has('"')
        if self._quoted and self._has(f'{self.separator} "'):
            # Arrow sees a quote only at the very start of a cell.
            mark = self.separator.encode()
            padded = re.compile(rb'(^|[%s]) *+("(?:[^"]|"")*+")' % mark, re.MULTILINE)
            self.content = padded.sub(rb"\1\2", self.content)

    def _has(self, text: str) -> bool:
        return text.encode() in self.content

    def cells(self, numeric: dict[int, pa.DataType]) -> Cells:
        """Return the cells, or raise `ArrowInvalid` if a `numeric` column is not."""
        try:
            table, lines = self._parse(numeric)
        except pa.ArrowInvalid:
            if numeric:
                raise
            self._line_numbers()
            raise InputError("One of its rows is longer than the limit of 4 MB.") from None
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
        return Cells(frame, blank)

    def _parse(self, numeric: dict[int, pa.DataType]) -> tuple[pa.Table, Array]:
        kinds = {str(at): numeric.get(at, pa.large_string()) for at in range(self.width)}
        ragged = False

        def skip(row: arrow_csv.InvalidRow) -> str:
            nonlocal ragged
            ragged = True
            return "error" if row.text.strip(f'{self.separator} \t"\xa0') else "skip"

        table = arrow_csv.read_csv(
            pa.py_buffer(self.content or b"\n"),
            arrow_csv.ReadOptions(
                column_names=list(kinds),
                block_size=limits.CELL_CHARACTERS,
                use_threads=thread_count(None) > 1,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self._quoted,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=kinds, null_values=["", "NA"]),
        )
        if ragged or (self._quoted and self._has_open_quote(len(table))):
            return table, self._line_numbers()
        return table, np.arange(len(table)) + self.first_line

    def _has_open_quote(self, n_rows: int) -> bool:
        """Whether a quoted cell runs past the end of a line, rightly or by a slip."""
        n_lines = self.content.count(b"\n") + (not self.content.endswith(b"\n"))
        return n_lines != n_rows or self.content.count(b'"') % 2 == 1

    def _line_numbers(self) -> Array:
        """Number the whole records and the empty lines, and refuse any other that is not blank."""
        lines = []
        records = read_records(self.content, self.separator, self.first_line, strict=True)
        for line, cells in records:
            if len(cells) in (0, self.width):
                lines.append(line)
            elif "".join(cells).strip():
                cause = f"the row has {len(cells)} cells, but the table has {self.width} columns."
                raise InputError(cause, line=line)
        return np.array(lines, int)
