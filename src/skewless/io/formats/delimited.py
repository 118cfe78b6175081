"""CSV and its relatives. The top rows show the layout, and Arrow reads the rest."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import thread_count
from skewless.io.formats.delimited_body import Body, Cells, Record, read_records
from skewless.io.formats.file import File, FileOptions
from skewless.io.formats.quotes import escape_stray_quotes, spaces_to_commas, usual_tabs
from skewless.io.header import SEARCHED_ROWS, find_header, named_frame, numbered_names
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: In order of preference, since commas also occur inside numbers, and bars inside tags.
SEPARATORS = "\t;,|"

_PLAIN_NUMBER = re.compile(r"(-?\d+(\.\d+)?([eE][-+]?\d+)?)?")
_SURELY_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")


class Dialect(NamedTuple):
    """How a file is written. `mend` makes any run of its rows fit for Arrow, line for line."""

    separator: str
    mend: Callable[[bytes], bytes]


@dataclass(frozen=True)
class Head:
    """What the top of a file says of its rows, which start at `first_line`.

    `decimals` and `flags` are the columns that have held only plain decimals, or only 0 and 1.
    """

    dialect: Dialect
    names: list[str]
    first_line: int
    decimals: set[int]
    flags: set[int]
    notes: list[str]

    def sheet(self, cells: Cells, path: Path, options: FileOptions) -> RawTable:
        """Return the table that all the rows below it make."""
        frame, trimmed = named_frame(cells.frame, self.names, cells.blank, options)
        return RawTable(
            Table.of(frame),
            [(f"{path.name}, line", frame.index.to_numpy())],
            usual_decimal=None if self.dialect.separator == ";" else ".",
            shown_decimals={"."} if self.decimals else set(),
            notes=self.notes + trimmed,
        )


def read_delimited(file: File) -> RawTable:
    """Read a file whose separator is a tab, a semicolon, a comma, a bar or spaces.

    Cells stay text, but unless `all_text`, plain decimals and 0/1 are converted on the way.
    """
    content, head = read_head(file.utf8, file.options)
    use_threads = thread_count(file.options.n_jobs) > 1
    body = Body(content, head.dialect.separator, len(head.names), head.first_line, use_threads)
    return head.sheet(body.cells(head.decimals, head.flags), file.path, file.options)


def read_head(content: bytes, options: FileOptions) -> tuple[bytes, Head]:
    """Return the start of a file, or all of it, as Arrow can read it; and what its top says."""
    content, dialect, top = _layout(content, options.hints)
    at = find_header([cells for _, cells in top], options.hints)
    header = top[at][1]
    if options.no_header:
        header = numbered_names(_usual_width(top))
        top = top[1:] if top[0][1][0].startswith("sep=") else top
    else:
        top = top[at + 1 :]
    if not top:
        raise InputError("It has a header but no rows.")
    notes = []
    if _has_row_names(header, top):
        header = ["row_id", *header]
        notes.append(
            "The header is one name short, as R writes it, so the first column is taken for the "
            "rows' names and called 'row_id'."
        )

    # Rows may all end in a spare separator that the header lacks, or the reverse.
    width = _usual_width(top)
    spare = [header[width:], *(cells[len(header) :] for _, cells in top)]
    if any(cell.strip() for cells in spare for cell in cells):
        width = len(header)
    limits.check_shape(1, width)
    whole_rows = [] if options.all_text else [cells for _, cells in top if len(cells) == width]
    columns = list(zip(*whole_rows, strict=True))
    decimals = {at for at, cells in enumerate(columns) if _are_decimals(cells)}
    flags = {at for at, cells in enumerate(columns) if set(cells) <= {"0", "1"}}
    names = (header + [""] * width)[:width]
    return content, Head(dialect, names, top[0][0], decimals, flags, notes)


def record_lines(content: bytes, hints: Collection[str]) -> Iterator[int]:
    """Yield the line on which each record starts, unless it is blank."""
    content, dialect, _ = _layout(content, hints)
    return record_starts(content, dialect.separator)


def record_starts(content: bytes, separator: str) -> Iterator[int]:
    """Do the same for a text that is mended already, and whose separator is known."""
    records = read_records(content, separator, 1, strict=False)
    return (line for line, cells in records if "".join(cells).strip())


def _layout(content: bytes, hints: Collection[str]) -> tuple[bytes, Dialect, list[Record]]:
    """Return the text as Arrow can read it, its dialect, and its first records."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    mend_tabs = partial(escape_stray_quotes, usual=usual_tabs(content))
    texts = dict.fromkeys(SEPARATORS, content) | {"\t": mend_tabs(content)}
    tops = {separator: _top(text, separator) for separator, text in texts.items()}
    separator = max(tops, key=lambda choice: _fit(tops[choice], hints))
    _, splits, _ = _fit(tops[separator], hints)
    if not splits or content.startswith(b'"'):
        spaced = _top(spaces_to_commas(content, SEARCHED_ROWS), ",")
        widths = [len(cells) for _, cells in spaced]
        is_regular = len(set(widths[1:])) == 1 and widths[0] >= max(2, widths[1] - 1)
        if is_regular and (not splits or len(tops[separator][0][1]) == 1):
            return spaces_to_commas(content), Dialect(",", spaces_to_commas), spaced
    dialect = Dialect(separator, mend_tabs if separator == "\t" else bytes)
    return texts[separator], dialect, tops[separator]


def _usual_width(records: list[Record]) -> int:
    return Counter(len(cells) for _, cells in records).most_common(1)[0][0]


def _has_row_names(header: list[str], top: list[Record]) -> bool:
    """Whether each row has one cell more than the header, and starts with a name of its own."""
    if any(len(cells) != len(header) + 1 for _, cells in top):
        return False
    names = [cells[0] for _, cells in top]
    are_names = len(set(names)) == len(names) and not _are_decimals(tuple(names))
    return are_names and any(cells[-1].strip() for _, cells in top)


def _are_decimals(cells: tuple[str, ...]) -> bool:
    return all(map(_PLAIN_NUMBER.fullmatch, cells)) and any(map(_SURELY_DECIMAL.fullmatch, cells))


def _top(content: bytes, separator: str) -> list[Record]:
    records = read_records(content, separator, 1, strict=False)
    return list(islice((r for r in records if "".join(r[1]).strip()), SEARCHED_ROWS))


def _fit(top: list[Record], hints: Collection[str]) -> tuple[bool, bool, int]:
    """Rate a separator: it finds a hinted name, splits at all, and splits most rows alike."""
    if not top:
        return False, False, 0
    wanted = {hint.casefold() for hint in hints}
    hinted = any(cell.strip().casefold() in wanted for _, cells in top for cell in cells)
    width, alike = Counter(len(cells) for _, cells in reversed(top)).most_common(1)[0]
    return hinted, width > 1, alike
