"""Columns as levels: positions among their sorted distinct values, all that τ and entropy need."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.core.parallel.kernels import kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix

#: Values that one task encodes, unless a single column has more.
_BLOCK = 2**16
_NO_ROWS = np.empty(0, np.uint32)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Codes(NamedTuple):
    """The level of each row in each column. A row without an entry is at the column's `base`.

    A column that is mostly one level has entries for its other rows. Any other column has one for
    every row, and they all share the start of `rows`, which counts from 0.
    """

    codes: Array
    starts: Array
    rows: Array
    row_starts: Array
    base: Array
    sizes: Array
    n_rows: int


def encode_levels(X: Matrix, n_jobs: int | None) -> Codes:
    """Encode finite features, with the commonest level as the base. Dense and sparse ones agree."""
    n_rows, width = X.shape
    stored_values = _column_reader(X)

    def encode_dense(block: slice) -> tuple[Array, ...]:
        values = np.add(X[:, block].T, 0.0, order="C")  # adding zero turns -0.0 into 0.0
        starts = np.arange(len(values) + 1) * n_rows
        return _encode(values.ravel(), np.sort(values).ravel(), starts, _NO_ROWS, n_rows)

    def encode_sparse(block: slice) -> tuple[Array, ...]:
        columns, rows = zip(*map(stored_values, range(block.start, block.stop)), strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        values = np.concatenate(columns) + 0.0
        ordered = values.copy()
        for start, stop in pairwise(starts.tolist()):
            ordered[start:stop].sort()
        return _encode(values, ordered, starts, np.concatenate(rows), n_rows)

    blocks = spans(width, max(1, _BLOCK * width // max(X.size, 1)))
    encode = encode_sparse if sparse.issparse(X) else encode_dense
    encoded = zip(*map_threads(encode, blocks, n_jobs), strict=True)
    codes, rows, lengths, base, sizes = map(np.concatenate, encoded)
    is_full = lengths == n_rows
    row_ends = n_rows + np.cumsum(np.where(is_full, 0, lengths))
    row_starts = np.where(is_full, 0, row_ends - lengths)
    rows = np.append(np.arange(n_rows, dtype=np.uint32), rows)
    return Codes(codes, np.append(0, np.cumsum(lengths)), rows, row_starts, base, sizes, n_rows)


def distinct_values(X: Matrix) -> Iterator[tuple[Array, Array]]:
    """Yield, for each column, the value of each level and how many rows have it."""
    for stored, _ in map(_column_reader(X), range(X.shape[1])):
        values, counts = np.unique_counts(stored)
        counts[values == 0] += X.shape[0] - len(stored)
        yield values, counts


def _column_reader(X: Matrix) -> Callable[[int], tuple[Array, Array]]:
    """Return a function from a column's number to its values, and their rows unless it is all.

    In a column of mostly zeros, one last entry stands for them all.
    """
    if not sparse.issparse(X):
        return lambda column: (X[:, column], _NO_ROWS)
    by_column = X.tocsc()

    def read(column: int) -> tuple[Array, Array]:
        entries = slice(*by_column.indptr[column : column + 2])
        values = by_column.data[entries]
        rows = by_column.indices[entries]
        if 2 * len(rows) + 2 > X.shape[0]:
            return np.bincount(rows, values, X.shape[0]), _NO_ROWS
        return np.append(values, 0), np.append(rows, 0).astype(np.uint32)

    return read


def off_base(table: Codes) -> tuple[Array, Array, Array]:
    """Return the column, row and level of each value that is not at its base, column by column."""
    lengths = np.diff(table.starts)
    columns = np.repeat(np.arange(len(lengths)), lengths)
    entries = np.flatnonzero(table.codes != table.base[columns])
    columns = columns[entries]
    rows = table.rows[entries + (table.row_starts - table.starts[:-1])[columns]]
    return columns, rows, table.codes[entries]


def level_matrix(table: Codes, *, dense: bool) -> Matrix:
    """Return the levels as numbers. If sparse, each column is shifted so that its base is 0."""
    columns, rows, codes = off_base(table)
    shifted = codes - table.base[columns].astype(float)
    X = sparse.csr_matrix((shifted, (rows, columns)), shape=(table.n_rows, len(table.sizes)))
    return X.toarray() + table.base if dense else X


@kernel
def _encode(
    values: Array, ordered: Array, starts: Array, stored_rows: Array, n_rows: int
) -> tuple[Array, Array, Array, Array, Array]:
    """Return some columns' entries and listed rows, and each one's length, base and size."""
    width = len(starts) - 1
    codes = np.empty(len(values), np.uint32)
    rows = np.empty(len(values), np.uint32)
    lengths = np.empty(width, np.int64)
    bases = np.empty(width, np.int64)
    sizes = np.empty(width, np.int64)
    n_codes = n_listed = n_read = 0
    for column in range(width):
        entries = slice(starts[column], starts[column + 1])
        length = starts[column + 1] - starts[column]
        levels = codes[n_codes : n_codes + length]
        size, base, base_count = _number(values[entries], ordered[entries], levels)
        is_sparse = length < n_rows
        if is_sparse:
            base = levels[-1]
        kept = length
        if is_sparse or 2 * base_count > n_rows:
            kept = 0
            for entry in range(length):
                rows[n_listed + kept] = stored_rows[n_read + entry] if is_sparse else entry
                levels[kept] = levels[entry]
                kept += levels[entry] != base
            n_listed += kept
        n_read += length if is_sparse else 0
        n_codes += kept
        lengths[column] = kept
        bases[column] = base
        sizes[column] = size
    return codes[:n_codes].copy(), rows[:n_listed].copy(), lengths, bases, sizes


@kernel
def _number(values: Array, ordered: Array, levels: Array) -> tuple[int, int, int]:
    """Fill in each value's level, and return their number, the commonest, and its count.

    Sorting values is several times as fast as sorting their positions, so the way back from a
    value to its level is a hash table. `ordered` is overwritten by the distinct values.
    """
    size = commonest = most = run = 0
    for place in range(len(ordered)):
        is_new = size == 0 or ordered[place] != ordered[size - 1]
        size += is_new
        ordered[size - 1] = ordered[place]
        run = 1 if is_new else run + 1
        if run > most:
            commonest = size - 1
            most = run

    n_slots = 4 * size
    slots = np.empty(n_slots + size, np.int32)  # with room to probe past the end
    slots.fill(-1)
    distinct_bits = ordered.view(np.uint64)
    for level in range(size):
        slot = _hash(distinct_bits[level], n_slots)
        while slots[slot] >= 0:
            slot += 1
        slots[slot] = level
    for entry, bits in enumerate(values.view(np.uint64)):
        slot = _hash(bits, n_slots)
        while distinct_bits[slots[slot]] != bits:
            slot += 1
        levels[entry] = slots[slot]
    return size, commonest, most


@kernel
def _hash(bits: np.uint64, n_slots: int) -> np.int64:
    half = np.uint64(32)
    mixed = ((bits ^ (bits >> half)) * _GOLDEN_RATIO) >> half
    return np.int64((mixed * np.uint64(n_slots)) >> half)


@kernel
def entries_of(table: Codes, column: int) -> tuple[Array, Array]:
    """Return the rows and the levels of one column's entries."""
    codes = table.codes[table.starts[column] : table.starts[column + 1]]
    first = table.row_starts[column]
    return table.rows[first : first + len(codes)], codes


@kernel
def dense_codes(table: Codes, column: int) -> Array:
    """Return one column's level in every row."""
    rows, codes = entries_of(table, column)
    levels = np.full(table.n_rows, table.base[column], np.int32)
    for entry in range(len(rows)):
        levels[rows[entry]] = codes[entry]
    return levels


@kernel
def level_counts(table: Codes, column: int) -> Array:
    """Return the number of rows at each level of one column."""
    _, codes = entries_of(table, column)
    counts = np.zeros(table.sizes[column], np.int64)
    counts[table.base[column]] = table.n_rows - len(codes)
    for entry in range(len(codes)):
        counts[codes[entry]] += 1
    return counts


@kernel
def count_off_base(table: Codes) -> tuple[Array, Array]:
    """Count the values that are not at their base, in each row and in each column."""
    per_row = np.zeros(table.n_rows, np.int64)
    per_column = np.zeros(len(table.sizes), np.int64)
    for column in range(len(table.sizes)):
        rows, codes = entries_of(table, column)
        base = table.base[column]
        count = 0
        for entry in range(len(rows)):
            per_row[rows[entry]] += codes[entry] != base
            count += codes[entry] != base
        per_column[column] = count
    return per_row, per_column
