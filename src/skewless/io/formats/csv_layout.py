"""What the top of a CSV file shows: its separator, its quoting, its header and its width."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.formats.file import File, NoRowsError
from skewless.io.formats.header import SEARCHED_ROWS, find_header, numbered_names

#: A row's cells, after the number of the line on which it starts.
Record = tuple[int, list[str]]

#: In order of preference, since commas also occur inside numbers, and bars inside tags.
SEPARATORS = "\t;,|"

_PLAIN_NUMBER = re.compile(r"(-?\d+(\.\d+)?([eE][-+]?\d+)?)?")
_SURELY_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")


_QUOTED_CELL = re.compile(rb' *"(?:[^"]|"")*+" *')
#: The top of a table is sought in this many lines, or this many bytes if its rows are very long.
_TOP_LINES = 10 * SEARCHED_ROWS
_TOP_BYTES = SEARCHED_ROWS * limits.CELL_CHARACTERS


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


def read_head(file: File) -> Head:
    """Return what the top of a file says."""
    dialect, top = _layout(_top_text(file), file.hints.names)
    at = find_header([cells for _, cells in top], file.hints.names)
    header = top[at][1]
    if file.options.no_header:
        header = numbered_names(_usual_width(top))
        top = top[1:] if top[0][1][0].startswith("sep=") else top
    else:
        top = top[at + 1 :]
    if not top:
        raise NoRowsError("It has a header but no rows.")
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
    whole_rows = [] if file.hints.all_text else [cells for _, cells in top if len(cells) == width]
    columns = list(zip(*whole_rows, strict=True))
    decimals = {at for at, cells in enumerate(columns) if _are_decimals(cells)}
    flags = {at for at, cells in enumerate(columns) if set(cells) <= {"0", "1"}}
    names = (header + [""] * width)[:width]
    return Head(dialect, names, top[0][0], decimals, flags, notes)


def _top_text(file: File) -> bytes:
    text = b""
    for block in file.text_blocks():
        text += block
        if text.lstrip(b"\n").count(b"\n") >= _TOP_LINES or len(text) >= _TOP_BYTES:
            break
    return text


def read_records(
    content: bytes, separator: str, first_line: int = 1, *, strict: bool = False
) -> Iterator[Record]:
    """Yield each record of a text whose first line has the number `first_line`."""
    lines = map(bytes.decode, io.BytesIO(content))
    line = first_line
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise InputError("a quote is not closed, or text follows it.", line=line) from None


def _layout(content: bytes, hints: Collection[str]) -> tuple[Dialect, list[Record]]:
    """Return the dialect of a text, and its first records."""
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
            return Dialect(",", spaces_to_commas), spaced
    dialect = Dialect(separator, mend_tabs if separator == "\t" else bytes)
    return dialect, tops[separator]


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
    records = read_records(content, separator)
    return list(islice((r for r in records if "".join(r[1]).strip()), SEARCHED_ROWS))


def _fit(top: list[Record], hints: Collection[str]) -> tuple[bool, bool, int]:
    """Rate a separator: it finds a hinted name, splits at all, and splits most rows alike."""
    if not top:
        return False, False, 0
    wanted = {hint.casefold() for hint in hints}
    hinted = any(cell.strip().casefold() in wanted for _, cells in top for cell in cells)
    width, alike = Counter(len(cells) for _, cells in reversed(top)).most_common(1)[0]
    return hinted, width > 1, alike


def usual_tabs(content: bytes) -> int:
    """Return the tabs in a whole row, as the top of a text shows them."""
    top = [_QUOTED_CELL.sub(b"", line) for line in islice(io.BytesIO(content), 100)]
    return max((line.count(b"\t") for line in top if b'"' not in line), default=0)


def escape_stray_quotes(content: bytes, usual: int) -> bytes:
    """Make a quote that opens a tab-separated cell, and does not close it, part of its text.

    Most programs write such files without quoting. A line with the usual number of tabs, between
    two more such lines, is a whole row: a quote in it cannot start a cell of several lines.
    """
    if usual == 0 or b'"' not in content:
        return content
    lines = content.split(b"\n")
    filled = [at for at, line in enumerate(lines) if line.strip()]
    is_whole = [True, *(lines[at].count(b"\t") == usual for at in filled), True]
    for position, at in enumerate(filled):
        if b'"' in lines[at] and all(is_whole[position : position + 3]):
            lines[at] = b"\t".join(map(_as_quoted_cell, lines[at].split(b"\t")))
    return b"\n".join(lines)


def _as_quoted_cell(cell: bytes) -> bytes:
    if not cell.lstrip(b" ").startswith(b'"') or _QUOTED_CELL.fullmatch(cell):
        return cell
    return b'"' + cell.replace(b'"', b'""') + b'"'


def spaces_to_commas(content: bytes, most_rows: int | None = None) -> bytes:
    """Rewrite as CSV a table with spaces between its cells, and quotes escaped as R does it."""
    lines = (line.decode().strip() + "\n" for line in io.BytesIO(content))
    rows = csv.reader(lines, delimiter=" ", skipinitialspace=True, escapechar="\\")
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(islice(rows, most_rows))
    return output.getvalue().encode()
