"""ReliefF's Manhattan distances, from a block of rows to all rows.

Ordered columns are divided by their range. Nominal ones keep their whole numbers, and every
difference is capped at 1. Sparse rows get their distances. Dense rows get quick lower
bounds, so that only the few nearest need measuring.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import void
from numba.extending import intrinsic
from scipy import sparse

from skewless.core.arrays.checks import column_ranges
from skewless.core.parallel.kernels import Rows, as_rows, kernel, sum_kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix

# Lower bounds on Manhattan distances, from values that are rounded to twelve bits.
#
# Since |a − b| = a + b − 2 min(a, b), a distance needs only a sum of minima. On 16-bit integers
# that is two instructions for twice as many values as floats take three for.


#: Rounded values go up to `_STEPS`, so that `_GROUP` of them add up within sixteen bits.
_STEPS = 4095
_GROUP = 16
#: Rows that are compared side by side.
TILE = 128
_CACHE_LINE = 64


class Rounded(NamedTuple):
    """Rows in whole steps.

    Attributes
    ----------
    tiles : uint16 array, tiles × columns × `TILE` rows
    sums : each row's total of steps
    step : the distance that one step stands for
    error : the most that rounding changes a distance by
    """

    tiles: Array
    sums: Array
    step: float
    error: float

    @classmethod
    def of(cls, X: Array, low: Array, scales: Array) -> Self:
        """Round `(X - low) * scales`, which lies between 0 and 1."""
        starts, length = _window((X[:: 1 + len(X) // 128] - low) * scales)
        n_tiles = -(-len(X) // TILE)
        width = X.shape[1] + -X.shape[1] % _GROUP
        tiles = _aligned_zeros(n_tiles * width * TILE).reshape(n_tiles, width, TILE)
        step = length / _STEPS
        rounded = cls(tiles, np.zeros(len(X)), step, 1.01 * step * np.count_nonzero(scales))
        _round(X, low, scales, starts, rounded)
        return rounded


def _window(sample: Array) -> tuple[Array, float]:
    """Return where the steps start in each scaled column, and the length that they cover.

    Values outside are clipped, which keeps a bound true. So a few far rows blunt only their own.
    """
    middle = np.sort(sample, axis=0)[len(sample) // 2]
    deviations = np.sort(np.abs(sample - middle).max(axis=1))
    length = min(1.0, 4 * deviations[int(0.98 * len(sample))])
    length = length if length > 1e-9 else 1.0
    return np.clip(middle - length / 2, 0, 1 - length), float(length)


def _aligned_zeros(size: int) -> Array:
    """Return 16-bit zeros that start a cache line, so that no vector of them straddles two."""
    space = np.zeros(2 * size + _CACHE_LINE, np.uint8)
    start = -space.ctypes.data % _CACHE_LINE
    return space[start : start + 2 * size].view(np.uint16)


@kernel
def _round(X: Array, low: Array, scales: Array, starts: Array, rounded: Rounded) -> None:
    tiles = rounded.tiles
    per_step = 1 / rounded.step
    for row in range(len(X)):
        tile, place = divmod(row, TILE)
        total = 0
        for column in range(X.shape[1]):
            steps = ((X[row, column] - low[column]) * scales[column] - starts[column]) * per_step
            value = int(min(max(steps, 0.0), _STEPS))
            tiles[tile, column, place] = value
            total += value
        rounded.sums[row] = total


@kernel
def fill_bounds(rounded: Rounded, block: Array, first_tile: int, bounds: Array) -> None:
    """Write the bounds from a block of rows to all rows, from those of one tile on."""
    tiles, sums, step, error = rounded
    width = tiles.shape[1]
    queries = np.empty((len(block), width), np.uint16)
    for at, row in enumerate(block):
        for column in range(width):
            queries[at, column] = tiles[row // TILE, column, row % TILE]
    for tile in range(first_tile, len(tiles)):
        minima = np.zeros((len(block), TILE), np.uint32)
        for group in range(0, width, _GROUP):
            for at in range(len(block)):
                _add_minima(tiles[tile, group], queries[at, group:], minima[at])  # type: ignore[call-arg]
        first = np.uint64(tile * TILE)
        for at, row in enumerate(block):
            own_sum = sums[row]
            for place in range(np.uint64(min(TILE, len(sums) - tile * TILE))):
                steps = own_sum + sums[first + place] - 2.0 * minima[at, place]
                bounds[at, first + place] = max(step * steps - error, 0.0)


@intrinsic
def _add_minima(_: Any, columns: Any, query: Any, totals: Any) -> Any:
    """Do `totals += np.minimum(columns[:_GROUP], query[:_GROUP, None]).sum(axis=0)`.

    Each column has `TILE` values. Left to itself the compiler widens them too early, so this
    spells out the vectors, which it then fits to any processor.
    """
    narrow = ir.VectorType(ir.IntType(16), TILE)
    wide = ir.VectorType(ir.IntType(32), TILE)
    index = ir.IntType(32)

    def generate(context: Any, code: Any, signature: Any, arrays: Any) -> None:
        columns, query, totals = (
            context.make_array(kind)(context, code, array).data
            for kind, array in zip(signature.args, arrays, strict=True)
        )
        total = narrow(None)
        for column in range(_GROUP):
            start = code.gep(columns, [index(column * TILE)])
            values = code.load(code.bitcast(start, narrow.as_pointer()), align=2)
            own = code.load(code.gep(query, [index(column)]))
            own = code.insert_element(narrow(None), own, index(0))
            own = code.shuffle_vector(own, own, wide(None))  # in every lane
            total = code.add(total, code.select(code.icmp_unsigned("<", values, own), values, own))
        totals = code.bitcast(totals, wide.as_pointer())
        code.store(code.add(code.load(totals, align=4), code.zext(total, wide)), totals, align=4)

    return void(columns, query, totals), generate


#: Rows in a block.
BLOCK = 32
#: Up to this many rows all bounds are held, in 64 MB, so that each is computed only once.
HELD_ROWS = 4000


class DenseDistances:
    """Lower bounds on the distances between dense rows.

    Attributes
    ----------
    rows, scales
        What `distance` takes.
    margin : float
        How far below its distance a bound is expected to lie, at most.
    """

    def __init__(self, X: Array, nominal: Array, n_jobs: int | None) -> None:
        X = np.require(X, requirements=["C", "W"])
        low, self.scales = _scales(X, nominal)
        self.rows = as_rows(X)
        self._nominal_columns = X[:, nominal].T.copy()
        self._rounded = Rounded.of(X, low, np.where(nominal, 0, self.scales))
        self.margin = 1.5 * self._rounded.error
        self._upper_triangle = self._all_bounds(n_jobs) if len(X) <= HELD_ROWS else None

    def _all_bounds(self, n_jobs: int | None) -> Array:
        rows = np.arange(len(self._rounded.sums))
        bounds = np.empty((len(rows), len(rows)), np.float32)

        def fill(block: slice) -> None:
            fill_bounds(self._rounded, rows[block], block.start // TILE, bounds[block])

        map_threads(fill, spans(len(rows), 2 * BLOCK), n_jobs)
        return bounds

    def from_rows(self, block: Array) -> Array:
        """Return block × rows of bounds. The block's rows must rise."""
        bounds = np.empty((len(block), len(self._rounded.sums)), np.float32)
        if self._upper_triangle is None:
            fill_bounds(self._rounded, block, 0, bounds)
        else:
            _read_symmetric(self._upper_triangle, block, bounds)
        for codes in self._nominal_columns:
            bounds += codes[block, None] != codes
        return bounds


class SparseDistances:
    """The distances between sparse rows, with the attributes of `DenseDistances`."""

    margin = 0.0

    def __init__(self, X: Matrix, nominal: Array) -> None:
        _, scales = _scales(X, nominal)
        X = sparse.csr_matrix((X.data * scales[X.indices], X.indices, X.indptr), shape=X.shape)
        self.rows = as_rows(X)
        self.scales = np.ones_like(scales)
        self._columns = as_rows(X.T.tocsr())
        self._lengths = np.asarray(abs(X).minimum(1).sum(axis=1)).ravel()

    def from_rows(self, block: Array) -> Array:
        """Return block × rows of distances."""
        return _sparse_distances(self.rows, self._columns, self._lengths, block)


def _scales(X: Matrix, nominal: Array) -> tuple[Array, Array]:
    low, high = column_ranges(X)
    return low, 1 / np.where(nominal | (high == low), 1, high - low)


@kernel
def _read_symmetric(upper_triangle: Array, block: Array, bounds: Array) -> None:
    for j in range(block[-1]):
        for at in range(len(block)):
            bounds[at, j] = upper_triangle[j, np.uint64(block[at])]
    for at, i in enumerate(block):
        for j in range(np.uint64(i), np.uint64(len(upper_triangle))):
            bounds[at, j] = upper_triangle[i, j]


@sum_kernel
def dense_distance(values: Array, scales: Array, i: int, j: int) -> float:
    """Return the distance between two dense rows, given the values of their `Rows`."""
    width = np.uint64(len(scales))
    a = np.uint64(i) * width
    b = np.uint64(j) * width
    total = 0.0
    for column in range(width):
        total += capped((values[a + column] - values[b + column]) * scales[column])
    return total


@kernel
def add_differences(
    rows: Rows, scales: Array, i: int, j: int, weight: float, totals: Array
) -> None:
    """Add two rows' weighted difference in each column to `totals`."""
    a = rows.starts[i]
    a_end = rows.starts[i + 1]
    b = rows.starts[j]
    b_end = rows.starts[j + 1]
    values = rows.values
    columns = rows.columns
    if rows.dense:
        first = values[a:a_end]
        second = values[b:b_end]
        for column in range(len(totals)):
            totals[column] += weight * capped((first[column] - second[column]) * scales[column])
        return
    while a < a_end or b < b_end:
        in_a = b == b_end or (a < a_end and columns[a] <= columns[b])
        in_b = a == a_end or (b < b_end and columns[b] <= columns[a])
        difference = (values[a] if in_a else 0.0) - (values[b] if in_b else 0.0)
        totals[columns[a if in_a else b]] += weight * capped(difference)
        a += in_a
        b += in_b


@kernel
def capped(difference: float) -> float:
    """Return the size of a difference, but at most 1, the distance between two nominal codes."""
    return abs(difference) if abs(difference) < 1 else 1.0


@kernel
def _sparse_distances(rows: Rows, columns: Rows, lengths: Array, block: Array) -> Array:
    """Start from the sum of two rows' `lengths`, and correct it for the columns they share."""
    distances = np.empty((len(block), len(lengths)), np.float32)
    for at, i in enumerate(block):
        row_distances = lengths + lengths[i]
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            column = rows.columns[entry]
            a = rows.values[entry]
            for other in range(columns.starts[column], columns.starts[column + 1]):
                b = columns.values[other]
                row_distances[columns.columns[other]] += capped(a - b) - capped(a) - capped(b)
        for j in range(len(row_distances)):
            distances[at, j] = row_distances[j] if row_distances[j] > 1e-11 else 0
    return distances
