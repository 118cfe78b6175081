"""Telling the header and the data of a grid of cells from its titles, units and totals."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.columns.amounts import KNOWN_UNITS, read_amount, unit_key
from skewless.columns.timestamps import looks_like_date
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.io.formats.file import File
from skewless.table.cells import MISSING, as_text, cell_text
from skewless.table.names import name_key

#: The header must be within this many rows of the top.
SEARCHED_ROWS = 100

_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_TOTAL = r"(grand )?(totals?|sum|average):?"
#: The line with which a database's client ends its output.
ROW_COUNT = (
    r"\([\d,]+ rows?(\(s\))?( affected)?\)"
    r"|[\d,]+ rows? (selected|returned|affected|in set.{0,30})\.?"
    r"|Completion time: .{0,40}"
)
_QUALTRICS_ID = re.compile(r"""\{\s*["']ImportId["']""")
_GUARDED = re.compile(r"^'('*\s*[=+\-@])")
_USUAL_NAMES = {"id", "text", "name", "label", "labels", "tags", "class", "target"}
_COMPARED_ROWS = 1000
_COMPARED_COLUMNS = 50


class Cells(NamedTuple):
    """The rows below a header, indexed by their numbers in the file, and which cells are blank."""

    frame: pd.DataFrame
    blank: Array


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


def column_names(cells: Cells, header: Sequence[str], file: File) -> dict[int, str]:
    """Return the name of each column that has a name or a value, by its position."""
    names = [unguard(" ".join(name.split())) for name in header]
    options = file.options
    has_header = not (options.no_header or options.transpose)
    if has_header and _is_data(names, cells.frame, file.hints.names):
        raise InputError(
            "Its first row looks like data, but a table needs a header that names the columns; "
            "add one, or say `no_header=True` to number the columns from 1."
        )
    has_values = ~np.ravel(cells.blank.all(axis=0))
    kept = np.array([bool(name) for name in names]) | has_values
    if options.no_header and has_values.any():
        kept[np.flatnonzero(has_values)[-1] + 1 :] = False
    positions = np.flatnonzero(kept).tolist()
    return {at: names[at] or f"Unnamed: {number}" for number, at in enumerate(positions)}


def named_frame(cells: Cells, header: Sequence[str], file: File) -> tuple[pd.DataFrame, list[str]]:
    """Name a whole table's columns, and drop the rows that hold no data, with notes on that."""
    frame, notes = data_rows(cells, column_names(cells, header, file), file, is_top=True)
    if total := closing_total(frame):
        notes.append(f"The last row, {total[1]!r}, is taken for a summary and left out.")
    return frame[:-1] if total else frame, notes


def data_rows(
    cells: Cells, names: dict[int, str], file: File, *, is_top: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Drop the empty rows, any repeats of the header, and what stands between it and the data."""
    frame = cells.frame.iloc[:, list(names)].set_axis(list(names.values()), axis=1)
    is_empty = cells.blank.all(axis=1)
    frame = frame[~is_empty] if is_empty.any() else frame
    notes = []
    if is_top and len(frame) > 1 and not file.options.no_header:
        n_rows, what = _rows_under_header(frame, file)
        notes += [f"{what} under the header, which is left out."] if what else []
        frame = frame[n_rows:]
    if not file.options.no_header and (is_repeat := _repeats_header(frame)).any():
        notes.append(f"The header is repeated in {counted(is_repeat.sum(), 'row')}, left out.")
        frame = frame[~is_repeat]
    return frame, notes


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


def _rows_under_header(frame: pd.DataFrame, file: File) -> tuple[int, str]:
    """Count the rows at the top that are not data, and say what they are."""
    top = [[cell_text(cell).strip() for cell in row] for row in frame[:2].to_numpy(object)]
    if all(re.fullmatch("[-–—:]*", cell) for cell in top[0]):
        return 1, ""
    for at, row in enumerate(top):
        if any(_QUALTRICS_ID.match(cell) for cell in row):
            return at + 1, "Qualtrics puts a description of the questions"
    if not file.options.transpose and _describes_columns(top[0], frame[1:SEARCHED_ROWS]):
        return 1, "There is a row of units or descriptions"
    return 0, ""


def _describes_columns(row: list[str], below: pd.DataFrame) -> bool:
    """Whether a row has words over numbers, no number over any, and no value of its column."""
    words = []
    for at, cell in enumerate(row[:_COMPARED_COLUMNS]):
        is_blank = cell.lower() in MISSING
        if not is_blank and read_amount(cell) and not re.search("[a-zA-Z]", cell):
            return False
        cells = [one for one in as_text(below.iloc[:, at]) if one.lower() not in MISSING]
        if cell in cells or (looks_like_date(cell) and cells):
            return False
        n_numbers = sum(bool(_NUMBER.fullmatch(one)) for one in cells)
        words += [cell] if not is_blank and n_numbers == len(cells) > 4 else []
    if any(re.fullmatch(r"[\[(].*[\])]|%", w) or unit_key(w) in KNOWN_UNITS for w in words):
        return True
    # A few words that repeat are the classes of a table with a column for each sample.
    return len(words) > 1 and len(set(words)) > len(words) / 2


def _repeats_header(frame: pd.DataFrame) -> Array:
    """Mark the rows that are the header again, as where files were joined end to end."""
    named = [at for at, name in enumerate(frame.columns) if not name.startswith("Unnamed: ")]
    is_repeat = np.zeros(len(frame), bool)
    if len(named) < 2 or frame.dtypes.iloc[named[-1]].kind != "O":
        return is_repeat
    rows = np.flatnonzero(frame.iloc[:, named[-1]] == frame.columns[named[-1]])
    if len(rows):
        keys = frame.iloc[rows, named].map(lambda cell: name_key(cell_text(cell)))
        is_repeat[rows] = (keys == [name_key(name) for name in keys.columns]).all(axis=1)
    return is_repeat


def closing_total(frame: pd.DataFrame) -> tuple[int, str] | None:
    """Return the column and the word, such as "Total", that mark the last row as a summary."""
    if len(frame) < 2:
        return None
    last = as_text(frame.iloc[-1].astype(object))
    words = [(at, cell) for at, cell in enumerate(last) if cell and not _NUMBER.fullmatch(cell)]
    if len(words) != 1 or not re.fullmatch(f"{_TOTAL}|{ROW_COUNT}", words[0][1], re.IGNORECASE):
        return None
    column, word = words[0]
    return words[0] if (as_text(frame.iloc[:, column]) == word).sum() == 1 else None


def unguard(text: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return _GUARDED.sub(r"\1", text)
