"""Telling whether cells that went through a spreadsheet are still those of a table's row."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from skewless.core.arrays.targets import text_key
from skewless.core.types import Array
from skewless.io.cells import GAPS
from skewless.table.raw import as_text
from skewless.table.table import Table

_SCIENTIFIC = re.compile(r"\d[.,]?\d*e[-+]?\d+")
_NUMBER = re.compile(r"\W*(\d[\d\W]*)(?:e[-+]?\d+)?")
_EMPTY = re.compile(r"0*[.,]?0*")


def differing_columns(copied: Table, own: Table, ids: Collection[str]) -> list[str | None]:
    """For each row of `copied`, name a column that shows it to be another row than that of `own`.

    A spreadsheet may turn any one cell into a date, so most of the filled cells must differ. One
    of the `ids` is enough. A blank in `copied` says nothing, and the name is None for a match.
    """
    names = copied.names
    votes = np.zeros((len(copied), len(names)), int)
    for at, name in enumerate(names):
        pairs = zip(as_text(copied.column(name)), as_text(own.column(name)), strict=True)
        votes[:, at] = [_vote(text_key(copy), text_key(cell), name in ids) for copy, cell in pairs]
    is_id = np.array([name in ids for name in names], bool)
    return [_verdict(row, is_id, names) for row in votes]


def _verdict(votes: Array, is_id: Array, names: Sequence[str]) -> str | None:
    differs = votes < 0
    if (differs & is_id).any():
        return names[int((differs & is_id).argmax())]
    return names[int(differs.argmax())] if votes.sum() < 0 else None


def _vote(copy: str, cell: str, is_id: bool) -> int:
    """Return 1 if two cells agree, -1 if they differ, and 0 if they say nothing."""
    if copy in GAPS or (_EMPTY.fullmatch(copy) and _EMPTY.fullmatch(cell)):
        return 0
    if copy == cell:
        return 1
    is_rounded = not is_id or _SCIENTIFIC.fullmatch(copy)
    if is_rounded and _NUMBER.fullmatch(copy) and _NUMBER.fullmatch(cell):
        return 1 if _have_same_digits(copy, cell) else -1
    # Saving may lose leading zeros, and garble any character that is not ASCII.
    plain_copy = re.sub(r"[^a-z0-9]", "", copy).lstrip("0")
    plain_cell = re.sub(r"[^a-z0-9]", "", cell).lstrip("0")
    return 1 if plain_copy and plain_copy == plain_cell else -1


def _have_same_digits(first: str, second: str) -> bool:
    """Whether two numbers agree to five digits, whatever their marks, units and exponents."""
    mantissas = [re.sub(r"e.*|\D", "", number).lstrip("0") for number in (first, second)]
    return abs(float(f"0.{mantissas[0]}") - float(f"0.{mantissas[1]}")) < 1e-5
