"""Finding the header in rows of cells, below any title, notes or row of types."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.io.formats.file import FileOptions
from skewless.table.names import name_key
from skewless.table.raw import as_text

#: The header must be within this many rows of the top.
SEARCHED_ROWS = 100

_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|average):?", re.IGNORECASE)
_GUARDED = re.compile(r"^'('*\s*[=+\-@])")
_USUAL_NAMES = {"id", "text", "name", "label", "labels", "tags", "class", "target"}
_COMPARED_ROWS = 1000
_COMPARED_COLUMNS = 50


def find_header(rows: Sequence[Sequence[str]], hints: Collection[str]) -> int:
    """Return the position of the header. `hints` are names that the user expects in it."""
    filled = [[cell.strip().casefold() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError("It is empty.")
    counts = sorted(len(cells) for cells in filled if cells)
    usual = counts[len(counts) * 3 // 4]
    full = [at for at, cells in enumerate(filled) if 2 * len(cells) > usual]
    distinct = [len(set(cells)) for cells in filled]

    wanted = {hint.casefold() for hint in hints if not hint.isdecimal()}
    # A row that starts with a hinted name and then repeats itself is a label of a turned table.
    hinted = [
        at
        for at in full
        if wanted.intersection(filled[at][1:])
        or (filled[at][0] in wanted and distinct[at] == len(filled[at]))
    ]
    if hinted:
        return max(hinted, key=lambda at: len(wanted.intersection(filled[at])))

    header = full[0]
    for below in full[1:]:
        # A title is narrower than the header, and a row of types or of groups repeats itself.
        is_whole = distinct[header] == len(filled[header]) >= max(2, usual - 1)
        has_numbers = any(_NUMBER.fullmatch(cell) for cell in filled[below])
        if is_whole or has_numbers or distinct[below] <= distinct[header]:
            break
        header = below
    return header


def numbered_names(width: int) -> list[str]:
    """Return the names of the columns of a table that has no header."""
    return [str(number) for number in range(1, width + 1)]


def named_frame(
    frame: pd.DataFrame, header: Sequence[str], blank: Array, options: FileOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Name the columns and drop the rows and columns that hold no data, with notes on that."""
    names = [unguard(" ".join(name.split())) for name in header]
    if not (options.no_header or options.transpose) and _is_data(names, frame, options.hints):
        raise InputError(
            "Its first row looks like data, but a table needs a header that names the columns; "
            "add one, or say `no_header=True` to number the columns from 1."
        )
    has_values = ~np.ravel(blank.all(axis=0))
    kept = np.array([bool(name) for name in names]) | has_values
    if options.no_header and has_values.any():
        kept[np.flatnonzero(has_values)[-1] + 1 :] = False
    frame = frame.loc[:, kept]
    names = [name for name, keep in zip(names, kept, strict=True) if keep]
    frame.columns = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    empty_rows = blank.all(axis=1)
    frame = frame[~empty_rows] if empty_rows.any() else frame
    return _without_trimmings(frame) if len(frame) > 1 else (frame, [])


def _is_data(names: list[str], frame: pd.DataFrame, hints: Collection[str]) -> bool:
    """Whether the row that was taken for the header is like the rows below it."""
    named = [name for name in names if name]
    # Numbers can be names, as years or wavelengths are, but then they stand in order.
    numbers = pd.Index(pd.to_numeric([n.replace(",", ".") for n in named], errors="coerce"))
    numbers = numbers.dropna()
    is_sorted = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    in_order = is_sorted and numbers.is_unique
    if 2 * len(numbers) > len(named) and not in_order:
        return True
    keys = set(map(name_key, named))
    typed = keys.intersection(map(name_key, hints))
    if keys & _USUAL_NAMES or len(typed) > 1 or any(not name.isdecimal() for name in typed):
        return False

    # Evenly spaced numbers are names, as are the 0 and 1 that pandas gives to two columns.
    is_even = len(numbers) > 2 and np.allclose(np.diff(numbers), numbers[1] - numbers[0])
    numbers_are_names = in_order and (is_even or named == ["0", "1"])
    resembles = False
    for at, name in enumerate(names[:_COMPARED_COLUMNS]):
        cells = set(as_text(frame.iloc[:_COMPARED_ROWS, at].drop_duplicates())) - {""}
        if not name or not cells:
            continue
        if _NUMBER.fullmatch(name):
            if numbers_are_names or (in_order and len(numbers) > 2 and name not in cells):
                continue
        elif sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2:
            return False  # a word above numbers is a name
        resembles = resembles or _resembles(name, cells)
    return resembles


def _resembles(name: str, cells: set[str]) -> bool:
    """Whether a name is one of its column's values, or a code, date or tag list like them."""
    if len(cells) < 2:
        return name in cells and bool(_NUMBER.fullmatch(name))
    if name in cells:
        return True
    if name.isdecimal():
        return False
    shape = re.sub(r"\d+", "0", name)
    if shape != name and sum(re.sub(r"\d+", "0", cell) == shape for cell in cells) > len(cells) / 2:
        return True
    tags = re.split(r"\s*[|;,]\s*", name)
    known = {tag for cell in cells for tag in re.split(r"\s*[|;,]\s*", cell)}
    return len(tags) > 1 and known.issuperset(tags)


def _without_trimmings(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop a rule of dashes under the header, and a closing row of totals."""
    if all(re.fullmatch("[-–—:]*", cell) for cell in as_text(frame.iloc[0].astype(object))):
        frame = frame[1:]
    if total := closing_total(frame):
        return frame[:-1], [f"The last row, {total[1]!r}, is taken for a summary and left out."]
    return frame, []


def closing_total(frame: pd.DataFrame) -> tuple[int, str] | None:
    """Return the column and the word, such as "Total", that mark the last row as a summary."""
    last = as_text(frame.iloc[-1].astype(object))
    words = [(at, cell) for at, cell in enumerate(last) if cell and not _NUMBER.fullmatch(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1]):
        return None
    column, word = words[0]
    return words[0] if (as_text(frame.iloc[:, column]) == word).sum() == 1 else None


def unguard(text: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return _GUARDED.sub(r"\1", text)
