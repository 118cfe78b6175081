"""Applying a reviewed copy of the list that `audit` writes.

A row's number changes when the table is sorted or loses a row, so a number alone is never trusted.
Each line must also identify its row: by a fingerprint, or by a copy of enough of its cells.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import text_key
from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.core.types import Array
from skewless.core.words import counted, listed, suggestion
from skewless.io.formats.file import Hints, NoRowsError
from skewless.io.loading import load_table, paths_of
from skewless.labels.answers import Answer, answer_in
from skewless.labels.codec import LabelCodec, distinct_cells, label_frame
from skewless.table.cells import MISSING, as_text, cell_text
from skewless.table.names import name_key
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: The columns that a reviewed list must keep, and all that are the list's own.
NEEDED = ("row", "label", "given", "suggested")
FINGERPRINT = "fingerprint"
OWN_COLUMNS = (*NEEDED, "score", "reason", FINGERPRINT)

_UNKNOWN = "?"
_STALE = "so these corrections were made for other data; audit this table again."
_UNTIED = (
    "nothing on this line tells row {} from other rows, so it could correct the wrong one; keep "
    "the ID, feature and fingerprint columns that audit writes, and if the table has changed, "
    "audit it again."
)
_HASHED_ROWS = 100
_DECIMAL = re.compile(r"-?\d+\.\d+")
_SCIENTIFIC = re.compile(r"\d[.,]?\d*e[-+]?\d+")
_NUMBER = re.compile(r"\W*(\d[\d\W]*)(?:e[-+]?\d+)?")
_EMPTY = re.compile(r"0*[.,]?0*")


def row_fingerprints(table: Table, rows: Array, codec: LabelCodec) -> Iterator[str]:
    """Yield a short hash of each row's cells, apart from its labels.

    It is the same whether the table is sparse or dense, and whether its numbers were read as text.
    It starts with a letter, so that a spreadsheet does not take it for a number.
    """
    for span in spans(len(rows), _HASHED_ROWS):
        own = table.take(rows[span])
        if own.is_sparse:  # zeros are not hashed, so most columns need not be looked at
            own = own.select(list({own.names[at] for at in own.values.indices} | set(own.levels)))
        frame = _without_labels(own, codec).frame()
        for cells in frame.astype(object).to_numpy():
            plain = zip(frame.columns, map(_plain_cell, cells), strict=True)
            text = repr(sorted((name, cell) for name, cell in plain if cell != "0"))
            yield f"r{hashlib.sha256(text.encode()).hexdigest()[:10]}"


def _plain_cell(cell: object) -> str:
    """Return a cell as text, without the zeros that may end a number: "1.50" gives "1.5"."""
    text = cell_text(cell).strip()
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else text


def _without_labels(table: Table, codec: LabelCodec) -> Table:
    labels = set(codec.columns)
    return table.select([name for name in table.names if name not in labels])


def _differing_column(votes: Array, is_id: Array) -> int | None:
    """Return a column that shows a line to be about another row, or None if the two match.

    A spreadsheet may turn any one cell into a date, so most of the filled cells must differ. One
    ID is enough.
    """
    differs = votes < 0
    if (differs & is_id).any():
        return int((differs & is_id).argmax())
    return int(differs.argmax()) if votes.sum() < 0 else None


def _vote(copy: str, cell: str, is_id: bool) -> int:
    """Return 1 if two cells agree, -1 if they differ, and 0 if they say nothing."""
    if copy in MISSING or (_EMPTY.fullmatch(copy) and _EMPTY.fullmatch(cell)):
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


def copied_name(column: str) -> str:
    """Return the name that one of the table's columns has in the list."""
    is_taken = name_key(column).replace("data_", "") in OWN_COLUMNS
    return f"data_{column}" if is_taken else column


def corrected(
    Y: pd.DataFrame,
    table: Table,
    ids: Collection[str],
    codec: LabelCodec,
    corrections: Source,
) -> tuple[pd.DataFrame, list[str]]:
    """Apply a frame, or files in turn, to the labels `Y` of `table`. Return them, and notes."""
    values = Y.to_numpy(np.float32, copy=True)
    names = list(Y.columns)
    notes = []
    sources = corrections if isinstance(corrections, list | tuple) else [corrections]
    for source in sources:
        changed = 0
        if (review := _Review.open(source)) is not None:
            rows = review.rows(len(values))
            review.check_rows(table, rows, ids, codec)
            changed = review.apply(values, rows, replace(codec, names=list(Y.columns)))
        name = paths_of(source)[0].name if paths_of(source) else "`corrections`"
        notes.append(f"{counted(changed, 'label')} changed by {name}.")
    return label_frame(values, names), notes


@dataclass(frozen=True)
class _Review:
    """A reviewed list. Each of its lines is about one row and one label."""

    raw: RawTable

    @classmethod
    def open(cls, source: Source) -> "_Review | None":
        """Read a list, or return None if the reviewer has deleted every line."""
        try:
            raw = load_table(source, ReadOptions(), Hints(NEEDED))
        except NoRowsError:
            return None
        names = [name_key(n) if name_key(n) in OWN_COLUMNS else n for n in raw.table.names]
        if missing := [name for name in NEEDED if name not in names]:
            raise InputError(
                f"`corrections` must be a copy of what audit writes, with the columns "
                f"{listed(NEEDED)}, but it lacks {listed(missing)}."
            )
        return cls(replace(raw, table=Table.of(raw.table.frame(), names)))

    def cells(self, name: str) -> list[str]:
        return as_text(self.raw.table.column(name)).tolist()

    def rows(self, n_rows: int) -> Array:
        """Return the position of each line's row."""
        cells = self.cells("row")
        # A spreadsheet may show 1200 as "1,200" or "1200.00".
        plain = pd.Series(cells, dtype=object).str.replace(r"[.,\s'](?=\d{3}\b)", "", regex=True)
        numbers = pd.to_numeric(plain.str.replace(",", "."), errors="coerce").to_numpy(float)
        for line, number in enumerate(numbers):
            if not (number >= 1 and number.is_integer()):
                cause = f"the row is {cells[line][:40]!r}, but must be a whole number from 1."
                raise self.raw.error(line, cause)
            if number > n_rows:
                cause = f"there is no row {number:.0f} among {n_rows:,}, {_STALE}"
                raise self.raw.error(line, cause)
        return numbers.astype(int) - 1

    def check_rows(
        self, table: Table, rows: Array, ids: Collection[str], codec: LabelCodec
    ) -> None:
        """Refuse a line that is about another row than the one it names, or that could be."""
        present = set(self.raw.table.names)
        shared = [n for n in _without_labels(table, codec).names if copied_name(n) in present]
        agrees = self._agreeing_cells(table.take(rows).select(shared), ids)
        fingerprints = list(row_fingerprints(table, rows, codec))
        copied = self.cells(FINGERPRINT) if FINGERPRINT in present else [""] * len(rows)
        codes = cache(lambda at: distinct_cells(table.column(shared[at]))[0])
        for line, row in enumerate(rows):
            if copied[line] == fingerprints[line]:
                continue
            alike = np.arange(len(table))
            for column in map(codes, np.flatnonzero(agrees[line])):
                alike = alike[column[alike] == column[row]]
            # An exact copy of the row is as good as the row itself.
            others = alike[alike != row]
            if any(other != fingerprints[line] for other in row_fingerprints(table, others, codec)):
                raise self.raw.error(line, _UNTIED.format(row + 1))

    def _agreeing_cells(self, own: Table, ids: Collection[str]) -> Array:
        """Mark each line's filled cells that its row of `own` has too, or refuse another row."""
        votes = np.zeros((len(own), len(own.names)), int)
        is_filled = np.zeros(votes.shape, bool)
        for at, name in enumerate(own.names):
            copies = [text_key(copy) for copy in self.cells(copied_name(name))]
            pairs = zip(copies, as_text(own.column(name)), strict=True)
            votes[:, at] = [_vote(copy, text_key(cell), name in ids) for copy, cell in pairs]
            is_filled[:, at] = [copy not in MISSING for copy in copies]
        is_id = np.array([name in ids for name in own.names], bool)
        for line, own_votes in enumerate(votes):
            if (column := _differing_column(own_votes, is_id)) is not None:
                name = own.names[column]
                was = self.cells(copied_name(name))[line]
                now = as_text(own.column(name)).iloc[line]
                row = self.cells("row")[line]
                cause = f"{name!r} in row {row} is {now[:40]!r}, not {was[:40]!r}, {_STALE}"
                raise self.raw.error(line, cause)
        return is_filled & (votes >= 0)

    def apply(self, Y: Array, rows: Array, codec: LabelCodec) -> int:
        """Change `Y` in place, and return the number of changes."""
        names = codec.names
        if not codec.exclusive:
            labels = self._positions("label", names, "label")
            given = self._answers("given")
            suggested = self._answers("suggested")
            current = [None if np.isnan(value) else int(value) for value in Y[rows, labels]]
            spellings = ["0", "1"]
        else:
            labels = self._positions("label", codec.columns, "column of classes")
            spellings = codec.values
            given = self._classes("given", spellings)
            suggested = self._classes("suggested", spellings)
            current = [None if np.isnan(row[0]) else int(row.argmax()) for row in Y[rows]]

        for line, value in given.items():
            if value != (now := current[line]):
                shown = "unknown" if now is None else repr(spellings[now])
                cause = f"{self.cells('label')[line]!r} in row {rows[line] + 1} is {shown}"
                was = self.cells("given")[line]
                raise self.raw.error(line, f"{cause}, not the given {was!r}, {_STALE}")

        changes = self._changes(rows, labels, suggested, current)
        for (row, label), value in changes.items():
            if not codec.exclusive:
                Y[row, label] = np.nan if value is None else value
            else:
                Y[row] = np.nan if value is None else np.arange(len(names)) == value
        return len(changes)

    def _changes(
        self,
        rows: Array,
        labels: list[int],
        suggested: dict[int, int | None],
        current: list[int | None],
    ) -> dict[tuple[int, int], int | None]:
        """Return the new value for each row and label, and refuse lines that disagree."""
        wanted: dict[tuple[int, int], int | None] = {}
        changes = {}
        for line, value in suggested.items():
            cell = (rows[line], labels[line])
            if wanted.setdefault(cell, value) != value:
                cause = f"an earlier line suggests something else for row {rows[line] + 1}"
                raise self.raw.error(line, f"{cause} and this label; delete one of the two.")
            if value != current[line]:
                changes[cell] = value
        return changes

    def _positions(self, column: str, names: list[str], noun: str) -> list[int]:
        find = _Names(names, noun, self.raw).position
        return [find(line, cell) for line, cell in enumerate(self.cells(column))]

    def _classes(self, column: str, names: list[str]) -> dict[int, int | None]:
        """Return the class on each line that has one; None is unknown."""
        find = _Names(names, "class", self.raw).position
        return {
            line: None if cell == _UNKNOWN else find(line, cell)
            for line, cell in enumerate(self.cells(column))
            if cell
        }

    def _answers(self, column: str) -> dict[int, int | None]:
        """Return the 0 or 1 on each line that has one; None is unknown."""
        answers: dict[int, int | None] = {}
        for line, cell in enumerate(self.cells(column)):
            answer = answer_in(cell)
            if cell == _UNKNOWN:
                answers[line] = None
            elif answer in (Answer.NO, Answer.YES):
                answers[line] = int(answer)
            elif cell:
                cause = f"{column!r} is {cell[:40]!r}, but must be 1, 0, ? for unknown, or blank."
                raise self.raw.error(line, cause)
        return answers


class _Names:
    """The labels or classes that a list may name."""

    def __init__(self, names: list[str], noun: str, raw: RawTable) -> None:
        self.noun = noun
        self.raw = raw
        self.exact = {name: position for position, name in enumerate(names)}
        keys = pd.Series([_loose_key(name) for name in names]).drop_duplicates(keep=False)
        self.loose = {key: position for position, key in keys.items()}

    def position(self, line: int, cell: str) -> int:
        """Return the position of the name that a line has."""
        position = self.exact.get(cell, self.loose.get(_loose_key(cell)))
        if position is None:
            cause = f"the table has no {self.noun} {cell[:60]!r}; {suggestion(cell, self.exact)}"
            raise self.raw.error(line, cause)
        return position


def _loose_key(name: str) -> str:
    """Return what is left of a name once a spreadsheet has read 007 as 7, or true as TRUE."""
    return name[:-1].lstrip("0") + name[-1] if name.isdecimal() else name_key(name)
