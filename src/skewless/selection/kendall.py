"""Kendall's τ-b between columns: by popcounts over pairs of rows, or by contingency tables."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy import sparse, stats

from skewless.core.arrays.checks import to_dense
from skewless.core.arrays.nominal import check_mixed, fill_missing
from skewless.core.errors import InputError
from skewless.core.parallel.bits import popcount
from skewless.core.parallel.kernels import kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, TableLike
from skewless.selection.levels import (
    Codes,
    count_off_base,
    dense_codes,
    encode_levels,
    entries_of,
    off_base,
)

#: Columns whose τ with all others is one task.
BLOCK = 16
#: Pairs of rows × columns whose signs are held at once: 50 MB.
SIGNS_HELD = 200_000_000
#: Signs are padded with ties to a multiple of so many words, which vectors cover with none over.
_WORDS = 32
#: Popcounts that take a few milliseconds, below which threads cost more than they save.
_LITTLE_WORK = 3e7


class SignTaus:
    """τ from two bits per pair of rows: whether they differ, and which is larger.

    Pair p joins the row at place p mod n of `order` to the one 1 + p // n places on, so the
    first n(n − 1)/2 are all pairs once, and fewer still use every row about equally often.
    """

    def __init__(self, table: Codes, pairs: slice, order: Array, n_jobs: int | None) -> None:
        n_words = -(-(pairs.stop - pairs.start) // (64 * _WORDS)) * _WORDS
        self._bits = np.zeros((len(table.sizes), 2, n_words), np.uint64)
        order = order.astype(np.uint32)

        def pack(block: slice) -> None:
            _pack_signs(table, block.start, order, pairs.start, pairs.stop, self._bits[block])

        map_threads(pack, spans(len(table.sizes), BLOCK), n_jobs)
        self.untied = np.bitwise_count(self._bits[:, 0]).sum(axis=1, dtype=float)
        self._has_ties = self.untied < pairs.stop - pairs.start

    def balances(self, columns: Array, first: int = 0) -> Array:
        """Return concordant minus discordant pairs, for some columns against all from `first`."""
        return _sign_balances(self._bits, self.untied, self._has_ties, columns, first)


class TableTaus:
    """Exact τ from contingency tables, which is quickest for few-valued or sparse columns."""

    def __init__(self, table: Codes) -> None:
        columns, rows, codes = off_base(table)
        starts = np.searchsorted(columns, np.arange(len(table.sizes) + 1))
        self._table = table._replace(codes=codes, starts=starts, rows=rows, row_starts=starts[:-1])
        self._offsets = np.cumsum([0, *table.sizes])
        order = np.argsort(rows, kind="stable")
        self._slots = (codes + self._offsets[columns])[order]
        self._row_starts = np.searchsorted(rows[order], np.arange(table.n_rows + 1))
        self._counts = np.bincount(self._slots, minlength=self._offsets[-1])
        self._counts[self._offsets[:-1] + table.base] = table.n_rows - np.diff(starts)
        same = np.add.reduceat(self._counts.astype(float) ** 2, self._offsets[:-1])
        self.untied = (table.n_rows**2 - same) / 2

    def balances(self, columns: Array, first: int = 0) -> Array:
        """Return concordant minus discordant pairs, for some columns against all from `first`."""
        return _table_balances(
            self._table, self._slots, self._row_starts, self._offsets, self._counts, columns
        )[:, first:]


def table_work(table: Codes) -> float:
    """Estimate the work of all τ by tables, in popcounts."""
    per_row = count_off_base(table)[0].astype(float)
    return 8 * float(table.sizes.sum()) ** 2 + 2 * float(per_row @ per_row)


def sign_work(table: Codes, pairs: int) -> float:
    """Estimate the work of all τ by signs, in popcounts."""
    return len(table.sizes) * pairs * (len(table.sizes) / 64 + 2)


def all_pairs(table: Codes) -> int:
    """Return the number of pairs of rows."""
    return table.n_rows * (table.n_rows - 1) // 2


def kendall_matrix(X: TableLike, *, n_jobs: int | None = None) -> TableLike:
    """Return the exact Kendall τ-b of every pair of columns; a pandas frame gives a frame.

    As in SciPy, τ with a constant column is NaN. Each pair of columns uses the rows in which
    both are known.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (rows, columns)
    n_jobs : int, default=None
        Threads. None uses all cores.

    Returns
    -------
    array or DataFrame of shape (columns, columns)

    References
    ----------
    Kendall, "The Treatment of Ties in Ranking Problems".

    Examples
    --------
    >>> kendall_matrix([[1, 1], [2, 3], [3, 2]]).round(2).tolist()
    [[1.0, 0.33], [0.33, 1.0]]
    """
    values, nominal = check_mixed(X)
    if nominal.any():
        raise InputError("τ needs ordered values, but X has columns of text or categories.")
    width = values.shape[1]
    table = encode_levels(fill_missing(values), n_jobs)
    pairs = all_pairs(table)
    taus = np.empty((width, width))
    one_by_one = np.ones(width, bool)
    sorting_work = width**2 * (200 * table.n_rows + 500_000)
    if min(table_work(table), sign_work(table, pairs)) < sorting_work:
        taus = _all_taus(table, n_jobs)
        one_by_one = np.isnan(np.asarray(values.sum(axis=0)).ravel())
    if one_by_one.any():
        by_column = values.tocsc() if sparse.issparse(values) else values
        for a, b in combinations_with_replacement(range(width), 2):
            if one_by_one[a] or one_by_one[b]:
                taus[a, b] = _tau_of_known(to_dense(by_column[:, [a, b]]))
                taus[b, a] = taus[a, b]
    return pd.DataFrame(taus, X.columns, X.columns) if isinstance(X, pd.DataFrame) else taus


def _tau_of_known(pair: Array) -> float:
    pair = pair[~np.isnan(pair).any(axis=1)]
    return stats.kendalltau(*pair.T, method="auto").statistic if len(pair) > 1 else np.nan


def _all_taus(table: Codes, n_jobs: int | None) -> Array:
    width = len(table.sizes)
    pairs = all_pairs(table)
    balances = np.zeros((width, width))
    untied = np.zeros(width)
    n_jobs = 1 if sign_work(table, pairs) < _LITTLE_WORK else n_jobs

    def add(taus: SignTaus | TableTaus) -> None:
        def add_block(block: slice) -> None:
            balances[block, block.start :] += taus.balances(
                np.arange(block.start, block.stop), block.start
            )

        map_threads(add_block, spans(width, BLOCK), n_jobs)
        untied[:] += taus.untied

    if table_work(table) < sign_work(table, pairs):
        add(TableTaus(table))
    else:
        for part in spans(pairs, min(SIGNS_HELD // width, 2**20)):
            add(SignTaus(table, part, np.arange(table.n_rows), n_jobs))
    balances = np.where(np.tri(width, dtype=bool), balances.T, balances)
    with np.errstate(invalid="ignore"):
        return balances / np.sqrt(np.outer(untied, untied))


@kernel
def _pack_signs(
    table: Codes, first_column: int, order: Array, start: int, stop: int, bits: Array
) -> None:
    """Set the bits of some columns for the pairs from `start` to `stop`."""
    n_rows = table.n_rows
    n_words = bits.shape[2]
    twice_round = np.empty(2 * n_rows, np.int32)
    differ = np.zeros(64 * n_words, np.uint8)
    larger = np.zeros(64 * n_words, np.uint8)
    for at in range(len(bits)):
        levels = dense_codes(table, first_column + at)
        for place in range(n_rows):
            twice_round[place] = twice_round[n_rows + place] = levels[order[place]]
        pair = start
        while pair < stop:
            step, place = divmod(pair, n_rows)
            length = min(n_rows - place, stop - pair)
            these = np.uint64(place)
            those = np.uint64(place + step + 1)
            flags = np.uint64(pair - start)
            for offset in range(np.uint64(length)):
                difference = np.int32(twice_round[these + offset] - twice_round[those + offset])
                differ[flags + offset] = difference != 0
                larger[flags + offset] = difference > 0
            pair += length
        _fold(differ, bits[at, 0])
        _fold(larger, bits[at, 1])


@kernel
def _fold(flags: Array, words: Array) -> None:
    """Pack bytes of 0 and 1 into bits, in an order that takes only shifts of whole words."""
    eighths = flags.view(np.uint64).reshape(8, len(words))
    for shift in range(8):
        for word in range(len(words)):
            words[word] |= eighths[shift, word] << np.uint64(shift)


@kernel
def _sign_balances(
    bits: Array, untied: Array, has_ties: Array, columns: Array, first: int
) -> Array:
    balances = np.empty((len(columns), len(bits) - first))
    for b in range(first, len(bits)):
        for place, a in enumerate(columns):
            n_untied = n_opposed = np.int64(0)
            if has_ties[a] or has_ties[b]:
                for word in range(bits.shape[2]):
                    both = bits[a, 0, word] & bits[b, 0, word]
                    n_untied += popcount(both)
                    n_opposed += popcount(both & (bits[a, 1, word] ^ bits[b, 1, word]))
            else:
                n_untied = np.int64(untied[a])
                for word in range(bits.shape[2]):
                    n_opposed += popcount(bits[a, 1, word] ^ bits[b, 1, word])
            balances[place, b - first] = n_untied - 2 * n_opposed
    return balances


@kernel
def _table_balances(
    table: Codes, slots: Array, row_starts: Array, offsets: Array, counts: Array, columns: Array
) -> Array:
    """Cross a column with all others at once: a slot is one level of one other column."""
    width = len(table.sizes)
    balances = np.zeros((len(columns), width))
    for place, a in enumerate(columns):
        rows, codes = entries_of(table, a)
        # Walk up the column's levels, holding the rows at this level, below it and off the base.
        here = np.zeros(len(counts), np.int64)
        below = np.zeros_like(here)
        listed = np.zeros_like(here)
        _tally(rows, slots, row_starts, listed)
        for level in range(table.sizes[a]):
            if level == table.base[a]:
                for slot in range(len(counts)):
                    here[slot] = counts[slot] - listed[slot]
            else:
                _tally(rows[codes == level], slots, row_starts, here)
            total = counts[offsets[a] + level]
            for b in range(width):
                start = offsets[b]
                stop = offsets[b + 1]
                base = offsets[b] + table.base[b]
                here[base] = 0
                rest = total
                for slot in range(start, stop):
                    rest -= here[slot]
                here[base] = rest
                balance = 0
                lower_here = 0
                lower_below = 0
                for slot in range(start, stop):
                    balance += here[slot] * lower_below - below[slot] * lower_here
                    lower_here += here[slot]
                    lower_below += below[slot]
                    below[slot] += here[slot]
                    here[slot] = 0
                balances[place, b] += balance
    return balances


@kernel
def _tally(rows: Array, slots: Array, row_starts: Array, totals: Array) -> None:
    for row in rows:
        for entry in range(row_starts[row], row_starts[row + 1]):
            totals[slots[entry]] += 1
