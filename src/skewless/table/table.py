"""Named columns, held as a frame or as a sparse matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from types import NoneType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core import limits
from skewless.core.arrays.checks import canonical, take_rows
from skewless.core.errors import InputError, as_input_error
from skewless.core.memo import Memo
from skewless.core.types import Array, Matrix, TableLike
from skewless.core.words import listed
from skewless.table.cells import CONTAINERS, Cells, cell_text

_INTEGERS = {int, np.int64}
_NUMBERS = {*_INTEGERS, float, np.float64, NoneType}


@dataclass(frozen=True, eq=False)
class Table:
    """A table.

    Attributes
    ----------
    values : DataFrame or CSR matrix
    names : list of str
    levels : dict
        For each nominal column of a sparse matrix, the values that its entries 0, 1, … stand for.
    memo : Memo
        What has been computed for the strings in its cells.
    """

    values: TableLike
    names: list[str]
    levels: dict[str, list[str]] = field(default_factory=dict)
    memo: Memo = field(default_factory=Memo, repr=False)

    def __post_init__(self) -> None:
        if len(self._positions) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"More than one column is named {listed(repeated)}.")

    @classmethod
    def of(cls, table: TableLike, names: Sequence[str] | None = None) -> Self:
        """Wrap an array, a sparse matrix, or a pandas or polars frame."""
        if not sparse.issparse(table) and not isinstance(table, pd.DataFrame):
            with as_input_error():
                table = table.to_pandas() if hasattr(table, "to_pandas") else np.asarray(table)
        if table.ndim != 2:
            raise InputError(f"X must be rows × columns, but it has shape {table.shape}.")
        if names is None:
            names = getattr(table, "columns", [f"x{at}" for at in range(table.shape[1])])
        names = [str(name) for name in names]
        if len(names) != table.shape[1]:
            raise InputError(f"There are {len(names)} names for {table.shape[1]} columns.")
        if sparse.issparse(table):
            return cls(canonical(table.astype(np.float64, copy=False)), names)
        return cls(pd.DataFrame(table).set_axis(names, axis=1).reset_index(drop=True), names)

    def __len__(self) -> int:
        return self.values.shape[0]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @property
    def is_sparse(self) -> bool:
        """Whether `values` is a CSR matrix."""
        return sparse.issparse(self.values)

    @cached_property
    def numeric(self) -> set[str]:
        """The names of the columns that hold numbers."""
        if self.is_sparse:
            return set(self.names) - set(self.levels)
        return {name for name, dtype in self.values.dtypes.items() if dtype.kind in "iuf"}

    def take(self, rows: Array) -> Self:
        """Return some rows."""
        return replace(self, values=take_rows(self.values, rows))

    def select(self, names: Sequence[str]) -> Self:
        """Return some columns."""
        names = list(names)
        if names == self.names:
            return self
        if not self.is_sparse:
            return replace(self, values=self.values[names], names=names)
        values = canonical(self.values[:, [self._positions[name] for name in names]])
        levels = {name: self.levels[name] for name in names if name in self.levels}
        return replace(self, values=values, names=names, levels=levels)

    def hstack(self, more: pd.DataFrame) -> "Table":
        """Return the table with more columns on its right."""
        names = [*self.names, *more.columns]
        levels = dict(self.levels)
        if not self.is_sparse:
            values = pd.concat([self.values, more.set_axis(self.values.index)], axis=1)
            return Table(values, names, memo=self.memo)
        for name in more.select_dtypes(exclude="number"):
            codes, choices = pd.factorize(more[name].map(_hashable))
            more = with_columns(more, {name: np.where(codes < 0, np.nan, codes)})
            levels[name] = [str(choice) for choice in choices]
        added = sparse.csr_matrix(more.to_numpy(np.float64, na_value=np.nan))
        return Table(sparse.hstack([self.values, added], format="csr"), names, levels)

    def numbers(self, names: Sequence[str]) -> Matrix:
        """Return numeric columns as a float64 array or a CSR matrix, with NaN where missing."""
        values = self.select(names).values
        return values if self.is_sparse else values.to_numpy(dtype=np.float64, na_value=np.nan)

    def count_nonzero(self) -> Array:
        """Count each column's cells that are neither zero nor blank."""
        values = self.values
        if self.is_sparse:
            return np.bincount(values.indices[~np.isnan(values.data)], minlength=len(self.names))
        return ((values != 0) & values.notna()).sum().to_numpy()

    def column(self, name: str) -> pd.Series:
        """Return one column."""
        return (self.select([name]).frame() if self.is_sparse else self.values)[name]

    def cells(self, name: str) -> Cells:
        """Return one column's values, without an index."""
        column = self.column(name)
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array

    def with_cells(self, changed: Mapping[str, Cells]) -> "Table":
        """Return the table with other values in some of its columns, which must be dense."""
        return replace(self, values=with_columns(self.values, changed)) if changed else self

    def renamed(self, new_names: Mapping[str, str]) -> "Table":
        """Return the table with other names for some of its columns."""
        names = [new_names.get(name, name) for name in self.names]
        if names == self.names:
            return self
        values = self.values if self.is_sparse else self.values.set_axis(names, axis=1)
        levels = {new_names.get(name, name): choices for name, choices in self.levels.items()}
        return Table(values, names, levels, self.memo)

    def frame(self) -> pd.DataFrame:
        """Return all columns as a dense frame."""
        if not self.is_sparse:
            return self.values
        limits.check_shape(*self.values.shape)
        return frame_of_codes(self.values.toarray(), self.names, self.levels)


class RecordTable(Table):
    """A table made from dicts. Its columns are plain arrays, and become a frame only on demand.

    Making a frame, and taking columns out of it, would take longer than scoring one row does.
    """

    def __init__(self, arrays: dict[str, Cells], n_rows: int, memo: Memo | None = None) -> None:
        vars(self).update(names=list(arrays), levels={}, memo=memo or Memo())
        self._arrays = arrays
        self._n_rows = n_rows

    @classmethod
    def of_records(cls, records: Sequence[Mapping[Any, Any]]) -> Self:
        """Make a row of each dict. A key that a dict lacks is a missing value there."""
        keys = records[0] if len(records) == 1 else dict.fromkeys(chain.from_iterable(records))
        arrays = {str(key): _as_array([record.get(key) for record in records]) for key in keys}
        return cls(arrays, len(records))

    @cached_property
    def values(self) -> pd.DataFrame:
        return pd.DataFrame(self._arrays, pd.RangeIndex(len(self))).infer_objects()

    def __len__(self) -> int:
        return self._n_rows

    @property
    def is_sparse(self) -> bool:
        return False

    def cells(self, name: str) -> Cells:
        return self._arrays[name]

    def with_cells(self, changed: Mapping[str, Cells]) -> Self:
        return type(self)(self._arrays | dict(changed), len(self), self.memo)

    def take(self, rows: Array) -> Self:
        arrays = {name: cells[rows] for name, cells in self._arrays.items()}
        return type(self)(arrays, len(np.arange(len(self))[rows]), self.memo)

    def select(self, names: Sequence[str]) -> Self:
        return type(self)({name: self._arrays[name] for name in names}, len(self), self.memo)

    def numbers(self, names: Sequence[str]) -> Array:
        columns = np.array([self._arrays[name] for name in names], np.float64)
        return columns.reshape(len(names), len(self)).T


def _as_array(values: list[Any]) -> Array:
    """Return plain numbers as an array of numbers, and anything else as an array of objects."""
    types = set(map(type, values))
    dtype = np.int64 if types <= _INTEGERS else np.float64 if types <= _NUMBERS else object
    try:
        return np.fromiter(values, object) if dtype is object else np.array(values, dtype)
    except OverflowError:
        return np.fromiter(values, object)


def _hashable(cell: object) -> object:
    """Write a list as text, so that it can be a level of a sparse column."""
    return cell_text(cell) if isinstance(cell, CONTAINERS) else cell


def frame_of_codes(values: Array, names: list[str], levels: dict[str, list[str]]) -> pd.DataFrame:
    """Make a frame of numbers, in which the columns in `levels` hold positions among them."""
    frame = pd.DataFrame(values, columns=names, copy=False)
    nominal = {
        name: pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), choices)
        for name, choices in levels.items()
    }
    return with_columns(frame, nominal)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, TableLike]) -> pd.DataFrame:
    """Replace or add many columns at once."""
    if not columns:
        return frame
    new = pd.DataFrame(dict(columns), index=frame.index, copy=False)
    order = list(dict.fromkeys([*frame.columns, *columns]))
    return pd.concat([frame.drop(columns=list(columns), errors="ignore"), new], axis=1)[order]
