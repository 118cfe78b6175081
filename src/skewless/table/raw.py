"""A table as a file holds it, before its cells are parsed, with the line of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.table.table import Table


class SourceLines(NamedTuple):
    """The number of each row in one file. `unit` is what they count, such as "line" or "row"."""

    file: str | None
    unit: str
    numbers: Array


class Place(NamedTuple):
    """Where one row stands."""

    file: str | None
    unit: str
    number: int


@dataclass(frozen=True, eq=False)
class RawTable:
    """A table before its labels are picked and its text is read as numbers or dates.

    Attributes
    ----------
    table : Columns
    source_lines : list of SourceLines
        One for each stacked file.
    labels, label_style, positive
        The arguments of `read` that the file itself gives.
    kinds : dict
        The kinds of the columns that the file or its shape settles.
    sheet_columns : dict
        Sets of columns by a common name, such as another sheet's. They are never features.
    left_out : set of str
        More columns that are not features, unless the user gives them a kind.
    unlabelled : bool array or None
        The rows whose labels are unknown, whatever their cells hold.
    weights : array or None
        The rows' weights, if the format gives any.
    blanks_are_unknown : bool
        Whether the format has a sign for "unknown", so that a blank never means "no".
    usual_decimal : str or None
        The decimal mark to assume where no value shows it.
    has_decimal_points : bool
        Whether its columns of floats were text with decimal points, which the reader converted.
    share_read : float
        For a chunk of a file, the share of the file that has been read up to its end.
    format : str
        Its name in the table of formats; "" for a table in memory.
    sheet_name, sheet_names, counts_from_1904
        Of a workbook: the sheet that was read, all its sheets, and where its dates start.
    elsewhere : dict
        The sheet of each column of a workbook that could not be put beside these rows.
    joined : (Sheet, array) or None
        The table that was joined to this one, and each row's position in it.
    long : (Sheet, array) or None
        The table that had several rows per item, and the item of each of its rows.
    """

    table: Table
    source_lines: list[SourceLines]
    labels: list[str] = field(default_factory=list)
    label_style: str | None = None
    positive: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)
    sheet_columns: dict[str, list[str]] = field(default_factory=dict)
    left_out: set[str] = field(default_factory=set)
    unlabelled: Array | None = None
    weights: Array | None = None
    blanks_are_unknown: bool = False
    usual_decimal: str | None = "."
    has_decimal_points: bool = False
    share_read: float = 1.0
    format: str = ""
    sheet_name: str = ""
    sheet_names: list[str] = field(default_factory=list)
    counts_from_1904: bool = False
    elsewhere: dict[str, str] = field(default_factory=dict)
    joined: tuple["RawTable", Array] | None = None
    long: tuple["RawTable", Array] | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def numbered(cls, table: Table, file: str | None = None, labels: Sequence[str] = ()) -> Self:
        """Make a raw table whose rows are simply counted from 1."""
        return cls(table, [SourceLines(file, "row", np.arange(1, len(table) + 1))], list(labels))

    def error(self, row: int | np.integer, cause: str, column: str | None = None) -> InputError:
        """Return the error for something wrong in a row, with its place in the column's file."""
        file, unit, line = self.place(row, column)
        return InputError(cause, file=file, line=line, column=column, unit=unit)

    def place(self, row: int | np.integer, column: str | None = None) -> Place:
        """Say where a row stands in the file that a column came from."""
        if self.joined and column in self.joined[0].table.names and self.joined[1][row] >= 0:
            return self.joined[0].place(self.joined[1][row])
        for file, unit, numbers in self.source_lines:
            if row < len(numbers):
                return Place(file, unit, int(numbers[row]))
            row -= len(numbers)
        raise IndexError(row)

    def noting(self, *notes: str) -> Self:
        """Return the table with more notes."""
        return replace(self, notes=[*self.notes, *notes])

    def take(self, rows: Array) -> Self:
        """Return some rows, whose positions are in rising order."""
        source_lines = []
        start = 0
        for file, unit, numbers in self.source_lines:
            own_rows = rows[(rows >= start) & (rows < start + len(numbers))]
            source_lines.append(SourceLines(file, unit, numbers[own_rows - start]))
            start += len(numbers)
        table = self.table.take(rows)
        return replace(
            self,
            table=table if table.is_sparse else Table.of(table.values),
            source_lines=source_lines,
            unlabelled=None if self.unlabelled is None else self.unlabelled[rows],
            weights=None if self.weights is None else self.weights[rows],
            joined=self.joined and (self.joined[0], self.joined[1][rows]),
        )

    def with_zeros(self, names: Sequence[str]) -> Self:
        """Add the features that a LIBSVM file lacks only because they are zero in all its rows."""
        if self.format != "libsvm":
            return self
        present = set(self.table.names)
        absent = [name for name in names if name not in present and name[1:].isdecimal()]
        zeros = sparse.csr_matrix((len(self.table), len(absent)))
        values = sparse.hstack([self.table.values, zeros], format="csr")
        return replace(self, table=Table(values, self.table.names + absent, self.table.levels))


def stack(raws: list[RawTable]) -> RawTable:
    """Put files with the same columns one below the other."""
    if len(raws) == 1:
        return raws[0]
    if all(raw.format == "libsvm" for raw in raws):
        features = {name for raw in raws for name in raw.table.names} - {"labels"}
        names = [*sorted(features, key=lambda name: int(name[1:])), "labels"]
        raws = [raw.with_zeros(names) for raw in raws]
        raws[0] = replace(raws[0], table=raws[0].table.select(names))
    first = raws[0].table
    for raw in raws[1:]:
        if differing := set(first.names) ^ set(raw.table.names):
            raise InputError(
                f"Stacked files must share their columns: {listed(sorted(differing))}."
            )
    tables = [raw.table.select(first.names) for raw in raws]
    stays_sparse = all(
        table.is_sparse and set(table.levels) == set(first.levels) for table in tables
    )
    limits.check_shape(sum(map(len, tables)), len(first.names), dense=not stays_sparse)
    if stays_sparse:
        table = _stack_sparse(tables)
    else:
        table = Table.of(_stack_frames([table.frame() for table in tables]))
    weights = [np.ones(len(raw.table)) if raw.weights is None else raw.weights for raw in raws]
    return replace(
        raws[0],
        table=table,
        weights=None if all(raw.weights is None for raw in raws) else np.concatenate(weights),
        label_style=next(filter(None, (raw.label_style for raw in raws)), None),
        source_lines=[lines for raw in raws for lines in raw.source_lines],
        notes=[note for raw in raws for note in raw.notes],
    )


def _stack_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack frames. A column of mixed kinds holds objects, even where one part of it is blank."""
    kinds = np.array([[dtype.kind for dtype in frame.dtypes] for frame in frames])
    is_mixed = (kinds != kinds[0]).any(axis=0) & ~np.isin(kinds, list("iuf")).all(axis=0)
    if is_mixed.any():
        as_objects = dict.fromkeys(frames[0].columns[is_mixed], object)
        frames = [frame.astype(as_objects) for frame in frames]
    return pd.concat(frames)


def _stack_sparse(tables: list[Table]) -> Table:
    first = tables[0]
    differing = [n for n in first.levels if any(t.levels[n] != first.levels[n] for t in tables)]
    shared = [name for name in first.names if name not in differing]
    values = sparse.vstack([table.select(shared).values for table in tables], format="csr")
    stacked = replace(first.select(shared), values=values)
    if not differing:
        return stacked
    nominal = pd.concat([table.select(differing).frame().astype(object) for table in tables])
    return stacked.hstack(nominal.reset_index(drop=True)).select(first.names)
