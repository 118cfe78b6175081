"""Finding the header in rows of cells, below any title, notes or row of types."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.io.sheet import as_text

#: The header must be within this many rows of the top.
SEARCHED_ROWS = 100

_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|average):?", re.IGNORECASE)
_GUARDED = re.compile(r"^'('*\s*[=+\-@])")


def find_header(rows: Sequence[Sequence[str]], hints: Collection[str]) -> int:
    """Return the position of the header. `hints` are names that the user expects in it."""
    filled = [[cell.strip().casefold() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError("It is empty.")
    counts = sorted(len(cells) for cells in filled if cells)
    usual = counts[len(counts) * 3 // 4]
    full = [at for at, cells in enumerate(filled) if 2 * len(cells) > usual]
    wanted = {hint.casefold() for hint in hints}
    if hinted := [at for at in full if wanted.intersection(filled[at])]:
        return max(hinted, key=lambda at: len(wanted.intersection(filled[at])))

    def names_only(at: int) -> bool:
        return not any(_NUMBER.fullmatch(cell) for cell in filled[at])

    def distinct(at: int) -> int:
        return len(set(filled[at]))

    header = full[0]
    for below in full[1:]:
        # A title is narrower than the header, and a row of types or of groups repeats itself.
        whole = distinct(header) == len(filled[header]) >= usual - 1 and distinct(header) > 1
        if whole or not names_only(below) or distinct(below) <= distinct(header):
            break
        header = below
    return header


def named_frame(
    frame: pd.DataFrame, header: Sequence[str], blank: Array
) -> tuple[pd.DataFrame, list[str]]:
    """Name the columns and drop the rows and columns that hold no data, with notes on that."""
    names = [unguard(" ".join(name.split())) for name in header]
    named = [name for name in names if name]
    # Numbers can be names, as years or wavelengths are, but then they stand in order.
    numbers = pd.Index(
        pd.to_numeric([n.replace(",", ".") for n in named], errors="coerce")
    ).dropna()
    in_order = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    if 2 * len(numbers) > len(named) and not (in_order and numbers.is_unique):
        raise InputError("Its first row holds numbers; it needs a header that names the columns.")
    kept = [
        bool(name) or not empty
        for name, empty in zip(names, np.ravel(blank.all(axis=0)), strict=True)
    ]
    frame = frame.loc[:, kept]
    names = [name for name, keep in zip(names, kept, strict=True) if keep]
    frame.columns = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    empty_rows = blank.all(axis=1)
    frame = frame[~empty_rows] if empty_rows.any() else frame
    return _without_trimmings(frame) if len(frame) > 1 else (frame, [])


def _without_trimmings(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop a rule of dashes under the header, and a closing row of totals."""
    if all(re.fullmatch("[-–—:]*", cell) for cell in as_text(frame.iloc[0].astype(object))):
        frame = frame[1:]
    last = as_text(frame.iloc[-1].astype(object))
    words = [(at, cell) for at, cell in enumerate(last) if cell and not _NUMBER.fullmatch(cell)]
    if len(words) == 1 and _TOTAL.fullmatch(words[0][1]):
        column, word = words[0]
        if (as_text(frame.iloc[:, column]) == word).sum() == 1:
            return frame[:-1], [f"The last row, {word!r}, is taken for a summary and left out."]
    return frame, []


def unguard(text: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return _GUARDED.sub(r"\1", text)
