"""CSV and its relatives, read as text cells."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from skewless.core import limits
from skewless.core.types import Array
from skewless.io.columns import Columns
from skewless.io.files import read_text
from skewless.io.header import SEARCHED_ROWS, find_header, named_frame, unguard
from skewless.io.sheet import Sheet

#: In order of preference, since commas also occur inside numbers, and bars inside tags.
SEPARATORS = "\t;,|"

Record = tuple[int, list[str]]


def read_delimited(path: Path, encoding: str | None, hints: Collection[str]) -> Sheet:
    """Read a file whose separator is a tab, a semicolon, a comma or a bar."""
    text = read_text(path, encoding)
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    separator = max(SEPARATORS, key=lambda choice: _fit(_top(text, choice), hints))
    top = _top(text, separator)
    at = find_header([cells for _, cells in top], hints)
    header, body = top[at][1], top[at + 1 :]
    if not body:
        raise ValueError("It has a header but no rows.")

    # Rows may all end in a spare separator that the header lacks, or the reverse.
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    spare = [header[width:], *(cells[len(header) :] for _, cells in body)]
    if any(cell.strip() for cells in spare for cell in cells):
        width = len(header)
    header = (header + [""] * width)[:width]
    start = sum(map(len, islice(_lines(text), body[0][0] - 1)))
    frame, blank = _cells(text[start:], separator, width, body[0][0])
    frame = named_frame(frame, header, blank)
    return Sheet(
        Columns.of(frame),
        [(f"{path.name}, line", frame.index.to_numpy())],
        usual_decimal=None if separator == ";" else ".",
    )


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _records(text: str, separator: str, line: int = 1, *, strict: bool) -> Iterator[Record]:
    """Yield each record with the number of the line on which it starts."""
    reader, first = (
        csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict),
        line,
    )
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise ValueError(f"line {line}: a quote is not closed, or text follows it.") from None


def _top(text: str, separator: str) -> list[Record]:
    records = _records(text, separator, strict=False)
    return list(islice((r for r in records if "".join(r[1]).strip()), SEARCHED_ROWS))


def _fit(top: list[Record], hints: Collection[str]) -> tuple[bool, bool, int]:
    """Rate a separator: it finds a hinted name, splits at all, and splits most rows alike."""
    if not top:
        return False, False, 0
    wanted = {hint.casefold() for hint in hints}
    hinted = any(cell.strip().casefold() in wanted for _, cells in top for cell in cells)
    width, alike = Counter(len(cells) for _, cells in reversed(top)).most_common(1)[0]
    return hinted, width > 1, alike


def _cells(text: str, separator: str, width: int, line: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the cells, indexed by line number, and which of them are blank."""
    text = text if text.endswith("\n") else text + "\n"
    n_lines, quoted = text.count("\n"), '"' in text
    limits.check_limit(text.count(separator) if not quoted else 0, limits.CELLS, "cells")
    limits.check_shape(0 if quoted else n_lines, width, dense=False)
    if quoted and f'{separator} "' in text:  # Arrow sees a quote only at the very start of a cell
        text = re.sub(rf'(^|[{separator}]) *+("(?:[^"]|"")*+")', r"\1\2", text, flags=re.MULTILINE)
    names = [str(column) for column in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, block_size=2**24),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, invalid_row_handler=lambda _: "skip"
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        _line_numbers(text, separator, width, line)
        raise ValueError("One of its rows is longer than the limit of 16 MB.") from None
    limits.check_shape(*table.shape)
    lines = np.arange(line, line + n_lines)
    if len(table) != n_lines or (quoted and text.count('"') % 2):
        lines = _line_numbers(text, separator, width, line)

    padded = " " in text or (separator != "\t" and "\t" in text) or not text.isascii()
    columns = [pc.utf8_trim_whitespace(cells) if padded else cells for cells in table.columns]
    frame = pa.table(columns, names).to_pandas().set_axis(lines)
    for name in names if "'" in text else ():
        if (guarded := frame[name].str.startswith("'")).any():
            frame.loc[guarded, name] = frame.loc[guarded, name].map(unguard)
    blank = np.array([pc.equal(pc.binary_length(cells), 0) for cells in columns]).T
    return frame, pd.DataFrame(blank, index=lines, copy=False)


def _line_numbers(text: str, separator: str, width: int, first: int) -> Array:
    """Number the whole records, and refuse any other that is not blank."""
    lines = []
    for line, cells in _records(text, separator, first, strict=True):
        if len(cells) == width:
            lines.append(line)
        elif "".join(cells).strip():
            raise ValueError(f"line {line}: the row has {len(cells)} cells, but needs {width}.")
    return np.array(lines)
