"""Columns as positions among their sorted distinct values, which is all that τ and entropy need."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from skewless.core.kernels import kernel
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix


class Codes(NamedTuple):
    """Each column's commonest level is its `base`; only entries at other levels are stored."""

    codes: Array
    rows: Array
    starts: Array
    base: Array
    sizes: Array
    n_rows: int


class _Column(NamedTuple):
    values: Array
    counts: Array
    rows: Array
    codes: Array
    base: int


@dataclass(frozen=True)
class Levels:
    """A table's `Codes`, with the value and the number of rows of each level of each column."""

    codes: Codes
    values: list[Array]
    counts: list[Array]

    @classmethod
    def of(cls, X: Matrix, n_jobs: int | None) -> Self:
        """Encode finite features. Dense and sparse ones give the same result."""
        n_rows = X.shape[0]
        by_column = X.tocsc() if sparse.issparse(X) else None

        every_row = np.arange(n_rows, dtype=np.uint32)

        def encode(column: int) -> _Column:
            if by_column is None:
                return _encode(X[:, column], every_row, n_rows)
            entries = slice(*by_column.indptr[column : column + 2])
            return _encode(by_column.data[entries], by_column.indices[entries], n_rows)

        def encode_block(block: slice) -> list[_Column]:
            return [encode(column) for column in range(block.start, block.stop)]

        # Short columns spend their time in Python, where threads only get in each other's way.
        blocks = map_threads(encode_block, spans(X.shape[1], 16), n_jobs if n_rows > 2000 else 1)
        return cls._join([column for block in blocks for column in block], n_rows)

    @classmethod
    def _join(cls, columns: list[_Column], n_rows: int) -> Self:
        values, counts, rows, codes, base = zip(*columns, strict=True)
        starts = np.cumsum([0, *map(len, rows)])
        sizes = np.array([*map(len, values)])
        joined = Codes(
            np.concatenate(codes), np.concatenate(rows), starts, np.array(base), sizes, n_rows
        )
        return cls(joined, list(values), list(counts))

    def binned(self, rule: Callable[[Array, Array], Array], unchanged: Array) -> Self:
        """Merge levels by `rule(values, counts)`, which gives each level a bin number from 0."""
        columns = []
        for column, (values, counts) in enumerate(zip(self.values, self.counts, strict=True)):
            bins = np.arange(len(values)) if unchanged[column] else rule(values, counts)
            entries = slice(*self.codes.starts[column : column + 2])
            rows = self.codes.rows[entries]
            codes = self.codes.codes[entries]
            columns.append(_Column(*_merge(bins, counts, rows, codes, self.codes.base[column])))
        return self._join(columns, self.codes.n_rows)

    def matrix(self, *, dense: bool) -> Matrix:
        """Return the level numbers. If sparse, each column is shifted so that its base is 0."""
        codes, rows, starts, base, sizes, n_rows = self.codes
        shifted = codes - np.repeat(base, np.diff(starts)).astype(float)
        X = sparse.csc_matrix((shifted, rows, starts), shape=(n_rows, len(sizes))).tocsr()
        return X.toarray() + base if dense else X


def _encode(stored: Array, rows: Array, n_rows: int) -> _Column:
    zeros = n_rows - len(rows)
    if zeros > len(rows):  # zero is the base, so one entry can stand for all
        stored = np.append(stored, 0)
        rows = np.append(rows, 0)
    elif zeros:
        stored = np.bincount(rows, stored, n_rows)
        rows = np.arange(n_rows)
    stored = np.ascontiguousarray(stored)
    return _Column(*_number(stored, stored.argsort(), rows.astype(np.uint32, copy=False), n_rows))


@kernel
def _number(
    stored: Array, order: Array, rows: Array, n_rows: int
) -> tuple[Array, Array, Array, Array, int]:
    values = np.empty(len(stored))
    counts = np.zeros(len(stored), np.int64)
    codes = np.empty(len(stored), np.uint32)
    level = -1
    for entry in order:
        level += level < 0 or stored[entry] != values[level]
        values[level] = stored[entry]
        codes[entry] = level
        counts[level] += 1
    counts[codes[-1]] += n_rows - len(stored)
    base = int(counts.argmax())
    other = codes != base
    return values[: level + 1].copy(), counts[: level + 1].copy(), rows[other], codes[other], base


@kernel
def _merge(
    bins: Array, counts: Array, rows: Array, codes: Array, base: int
) -> tuple[Array, Array, Array, Array, int]:
    totals = np.zeros(bins.max() + 1, np.int64)
    for level, count in enumerate(counts):
        totals[bins[level]] += count
    kept_rows = np.empty_like(rows)
    kept_codes = np.empty_like(codes)
    kept = 0
    for entry, code in enumerate(codes):
        kept_rows[kept] = rows[entry]
        kept_codes[kept] = bins[code]
        kept += bins[code] != bins[base]
    return np.arange(float(len(totals))), totals, kept_rows[:kept], kept_codes[:kept], bins[base]


@kernel
def dense_codes(table: Codes, column: int) -> Array:
    """Return one column's level in every row."""
    levels = np.full(table.n_rows, table.base[column], np.int32)
    for entry in range(table.starts[column], table.starts[column + 1]):
        levels[table.rows[entry]] = table.codes[entry]
    return levels
