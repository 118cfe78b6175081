"""Reading all of a CSV file that is too large to decode in one piece.

Pieces are only cut into cells. Names, totals and the kinds of the columns are settled afterwards,
on the whole table and by the same code as for a small file.
"""

import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import thread_count
from skewless.io.compression import open_unpacked
from skewless.io.formats.delimited import Head, read_head, record_starts
from skewless.io.formats.delimited_body import Body, Cells
from skewless.io.formats.file import NOT_TEXT, FileOptions
from skewless.io.formats.table import checked_sheet, format_of
from skewless.io.header import SEARCHED_ROWS
from skewless.io.streaming.sources import may_be_lines, text_encoding
from skewless.io.streaming.text import TextPart, read_lines
from skewless.table.raw import RawTable

#: Characters that are read at a time.
PIECE_CHARACTERS = 2**25
#: The top of a table is sought in this many lines, or this many bytes if its rows are very long.
_TOP_LINES = 10 * SEARCHED_ROWS
_TOP_BYTES = SEARCHED_ROWS * limits.CELL_CHARACTERS


def read_large_csv(path: Path, options: FileOptions) -> RawTable | None:
    """Read a file as `read_file` would, or return None if it is in another format."""
    if not may_be_lines(path):
        return None
    memory = limits.memory_bytes()
    most_bytes = max(limits.FILE_BYTES, memory // limits.MEMORY_PER_BYTE)
    advice = f"that is for {memory / 1e9:.0f} GB of memory, so keep fewer rows or columns"
    limits.check_limit(path.stat().st_size, most_bytes, "bytes", advice)
    try:
        encoding = text_encoding(path, options, most_bytes)
    except limits.FileTooLargeError:
        raise InputError(
            f"It unpacks to more than the limit of {most_bytes:,} bytes; {advice}."
        ) from None
    if encoding is None:
        raise InputError(
            f"It cannot be read as {options.encoding}." if options.encoding else NOT_TEXT
        )

    file = _LargeFile(path, options, encoding)
    start = file.start()
    if format_of(start) != "delimited":
        return None
    head = read_head(start.utf8, options)[1]
    most_cells = max(limits.CELLS, memory // limits.MEMORY_PER_CELL)
    cells = file.cells(head, most_cells, advice)
    if cells is None:  # as in a small file, all columns then stay text for now
        cells = file.cells(replace(head, decimals=set(), flags=set()), most_cells, advice)
    assert cells is not None
    return checked_sheet(head.sheet(cells, path, options), "delimited")


@dataclass(frozen=True)
class _LargeFile:
    path: Path
    options: FileOptions
    encoding: str

    def start(self) -> TextPart:
        """Return enough of the text to show its format, its header and its first rows."""
        with open_unpacked(self.path) as (name, packed):
            stream = io.TextIOWrapper(packed, self.encoding)
            text = b""
            while more := read_lines(stream, PIECE_CHARACTERS):
                text += more
                if text.count(b"\n") >= _TOP_LINES or len(text) >= _TOP_BYTES:
                    break
        return TextPart(self.path, self.options, name, text)

    def cells(self, head: Head, most_cells: int, advice: str) -> Cells | None:
        """Return all rows, or None if one lacks the numbers that the top led us to expect."""
        width = len(head.names)
        use_threads = thread_count(self.options.n_jobs) > 1
        is_converted = bool(head.decimals or head.flags)
        pieces = []
        n_rows = 0
        for text, lines_above in self._pieces(head):
            body = Body(text, head.dialect.separator, width, 1, use_threads, lines_above)
            piece = body.cells(head.decimals, head.flags)
            if piece.is_converted != is_converted:
                return None
            pieces.append(piece)
            n_rows += len(piece.frame)
            limits.check_shape(n_rows, width, dense=False)
            limits.check_limit(n_rows * width, most_cells, "cells", advice)
        frame = pd.concat([piece.frame for piece in pieces])
        return Cells(frame, np.concatenate([piece.blank for piece in pieces]), is_converted)

    def _pieces(self, head: Head) -> Iterator[tuple[bytes, int]]:
        """Yield runs of whole rows as Arrow can read them, each with the lines above it."""
        separator, mend = head.dialect
        lines_above = head.first_line - 1
        with open_unpacked(self.path) as (_, packed):
            stream = io.TextIOWrapper(packed, self.encoding)
            deque(islice(stream, lines_above), maxlen=0)
            text = read_lines(stream, PIECE_CHARACTERS)
            while more := read_lines(stream, PIECE_CHARACTERS):
                mended = mend(text)
                n_lines = _finished_lines(mended, separator)
                end = _end_of_lines(text, n_lines)
                if len(text) - end > 4 * limits.CELL_CHARACTERS:
                    break  # no row is so long, and the parser will say what is wrong
                if n_lines:
                    yield mended[: _end_of_lines(mended, n_lines)], lines_above
                lines_above += n_lines
                text = text[end:] + more
            yield mend(text), lines_above
            if more:
                raise InputError("One of its rows is longer than the limit of 4 MB.")


def _finished_lines(text: bytes, separator: str) -> int:
    """Count the lines that surely hold whole rows. A quoted cell may go on in the next piece."""
    if b'"' not in text:
        return text.count(b"\n")
    return max(record_starts(text, separator), default=1) - 1


def _end_of_lines(text: bytes, n_lines: int) -> int:
    return sum(map(len, islice(io.BytesIO(text), n_lines)))
