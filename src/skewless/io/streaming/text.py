"""Cutting CSV and JSON Lines into pieces that the usual readers can read.

A piece of CSV is read below the top of its file, so that the reader finds the same separator and
header each time.
"""

import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.compression import open_unpacked
from skewless.io.formats.delimited import record_lines
from skewless.io.formats.file import File, FileOptions
from skewless.io.formats.table import FORMATS, format_of
from skewless.io.header import SEARCHED_ROWS, closing_total
from skewless.io.sizes import check_cell_sizes
from skewless.table.raw import RawTable, as_text
from skewless.table.table import Table

#: Characters that are read at a time.
PIECE_CHARACTERS = 2**23
#: The most characters that are read to find the top of a table, whose rows may be very long.
_TOP_CHARACTERS = 2**27


class TextPart(File):
    """Part of a file, already unpacked and in UTF-8."""

    def __init__(self, path: Path, options: FileOptions, name: str, content: bytes) -> None:
        self.path = path
        self.options = replace(options, encoding=None)
        self.name = name
        self.content = content
        self.packed_xml = {}


@dataclass(frozen=True)
class TextPieces:
    """The rows of a text file in one `encoding`, which can be gone through again and again."""

    path: Path
    options: FileOptions
    encoding: str

    @contextmanager
    def _opened(self) -> Iterator[tuple[str, io.TextIOWrapper]]:
        with open_unpacked(self.path) as (name, stream):
            yield name, io.TextIOWrapper(stream, self.encoding)

    @cached_property
    def _start(self) -> tuple[TextPart, bool]:
        """The first piece, and whether it is all of the file."""
        with self._opened() as (name, stream):
            text = read_lines(stream, PIECE_CHARACTERS)
            is_all = not (more := read_lines(stream, PIECE_CHARACTERS))
            while more and text.count(b"\n") < 10 * SEARCHED_ROWS and len(text) < _TOP_CHARACTERS:
                text += more
                more = read_lines(stream, PIECE_CHARACTERS)
        return TextPart(self.path, self.options, name, text), is_all

    @cached_property
    def format(self) -> str | None:
        """Its name in the table of formats, or None if the file must be read whole."""
        start, is_all = self._start
        name = None if is_all else format_of(start)
        if name == "json":
            are_lines = all(line.lstrip()[0] + line[-1] == "{}" for line in start.top_lines[:2])
            return name if are_lines else None
        return name if name == "delimited" and self._top else None

    @cached_property
    def _top(self) -> list[bytes]:
        """The lines that settle a CSV file's layout: all but the last record, and then that."""
        content = self._start[0].utf8
        starts = list(islice(record_lines(content, self.options.hints), SEARCHED_ROWS + 2))
        if len(starts) < SEARCHED_ROWS + 2:
            return []
        lines = io.BytesIO(content)
        return [b"".join(islice(lines, n)) for n in (starts[-2] - 1, starts[-1] - starts[-2])]

    def __iter__(self) -> Iterator[RawTable]:
        for sheet, is_last in self._sheets():
            if is_last and self.format == "delimited" and self._ends_in_totals(sheet):
                sheet = sheet.take(np.arange(len(sheet.table) - 1))
            if len(sheet.table):
                yield sheet

    def _ends_in_totals(self, last: RawTable) -> bool:
        """Whether the last row is a summary, by a word that stands in no earlier row."""
        if len(last.table) == 0 or not (total := closing_total(last.table.values)):
            return False
        name = last.table.names[total[0]]
        earlier = (sheet.table for sheet, is_last in self._sheets() if not is_last)
        columns = (table.column(name) for table in earlier if name in table.names)
        return not any((as_text(column) == total[1]).any() for column in columns)

    def _sheets(self) -> Iterator[tuple[RawTable, bool]]:
        """Yield each piece, and whether it is the last."""
        top = b"".join(self._top) if self.format == "delimited" else b""
        lines_before = 0
        with self._opened() as (_, stream):
            text = read_lines(stream, PIECE_CHARACTERS)
            while more := read_lines(stream, PIECE_CHARACTERS):
                above = top if lines_before else b""
                if len(text) > len(top) or lines_before:
                    end = self._end_of_rows(above + text) - len(above)
                    if end <= 0 and len(text) > 4 * limits.CELL_CHARACTERS:
                        end = len(text)  # no row is so long, and the reader will say what is wrong
                    if end > 0 and (lines_before or end >= len(top)):
                        yield self._read(above, text[:end], lines_before), False
                        lines_before += text.count(b"\n", 0, end)
                        text = text[end:]
                text += more
        yield self._read(top if lines_before else b"", text, lines_before), True

    def _end_of_rows(self, content: bytes) -> int:
        """Return where the last row starts. It may be unfinished, or the file's totals."""
        if self.format == "json" or b'"' not in content:
            return content.rfind(b"\n", 0, len(content.rstrip(b"\n \t,;|"))) + 1
        last_line = deque(record_lines(content, self.options.hints), maxlen=1).pop()
        return sum(map(len, islice(io.BytesIO(content), last_line - 1)))

    def _read(self, above: bytes, text: bytes, lines_before: int) -> RawTable:
        """Read whole rows below the lines `above`, and number them as in the file."""
        assert self.format is not None
        text = text if text.endswith(b"\n") else text + b"\n"
        lines_above = above.count(b"\n")
        shift = lines_before - lines_above
        # With a spare row below it, the reader takes no row of this piece for the totals.
        below = self._top[-1] if self.format == "delimited" else b""
        file = TextPart(self.path, self.options, self.path.name + ".jsonl", above + text + below)
        try:
            sheet = FORMATS[self.format].read(file)
        except InputError as error:
            cause = re.sub(r"^line (\d+)", lambda m: f"line {int(m[1]) + shift}", str(error))
            raise InputError(cause) from None
        ((words, lines),) = sheet.places
        is_own = (lines > lines_above) & (lines <= lines_above + text.count(b"\n"))
        table = Table.of(sheet.table.values[is_own])
        places = [(words, lines[is_own] + shift)]
        sheet = replace(sheet, table=table, places=places, format=self.format)
        check_cell_sizes(sheet)
        return sheet


def read_lines(stream: io.TextIOWrapper, size: int) -> bytes:
    """Read whole lines of about `size` characters, as UTF-8."""
    text = stream.read(size) + stream.readline(2 * limits.CELL_CHARACTERS)
    return text.removeprefix("\ufeff").encode()
