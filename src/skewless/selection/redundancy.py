"""The similarity of columns, within a budget of work and without a columns × columns matrix."""

from itertools import chain

import numpy as np

from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.selection.bins import binned_by_quantiles
from skewless.selection.kendall import (
    BLOCK,
    SIGNS_HELD,
    SignTaus,
    TableTaus,
    all_pairs,
    sign_work,
    table_work,
)
from skewless.selection.levels import Codes, dense_codes, encode_levels
from skewless.selection.tables import dependence

#: Popcounts that exact redundancy may take: a few seconds.
EXACT_WORK = 4e9
#: Beyond that, pairs of rows are sampled: as many as this work allows, within these bounds.
SAMPLED_WORK = 2.5e8
FEWEST_PAIRS = 20_000
MOST_PAIRS = 1_000_000
#: If the fewest pairs still exceed `EXACT_WORK`, the mean is over a sample of the other columns.
FEWEST_PARTNERS = 256
#: Two columns this similar are named as near copies.
NEAR_COPY = 0.9
#: Where columns are picked one at a time, one this similar to a pick waits until no other is left.
DEFERRED_COPY = 0.95


class Similarity:
    """|τ-b| between columns, or Cramér's V on bins where one of the two is nominal.

    Attributes
    ----------
    sampled_pairs, sampled_partners : int or None
        The sizes of the samples of row pairs and of other columns; None where all are used.
    """

    def __init__(
        self, table: Codes, bins: Codes, nominal: Array, seed: int, n_jobs: int | None
    ) -> None:
        self._bins = bins
        self._nominal = nominal
        self._n_jobs = n_jobs
        random = np.random.default_rng(seed)
        self._varied = table.sizes > 1
        pairs = all_pairs(table)
        width = len(table.sizes)
        work = table_work(table)
        self.sampled_pairs: int | None = None
        self._taus: SignTaus | TableTaus
        if work <= min(EXACT_WORK, sign_work(table, pairs)):
            self._taus = TableTaus(table)
        else:
            if sign_work(table, pairs) > EXACT_WORK or pairs > min(SIGNS_HELD // width, 2**22):
                affordable = int(
                    np.clip(SAMPLED_WORK / sign_work(table, 1), FEWEST_PAIRS, MOST_PAIRS)
                )
                affordable = min(affordable, 10 * SIGNS_HELD // width)
                if affordable < pairs:
                    pairs = affordable
                    self.sampled_pairs = affordable
            work = sign_work(table, pairs)
            self._taus = SignTaus(table, slice(0, pairs), random.permutation(table.n_rows), n_jobs)

        self._partners = np.flatnonzero(self._varied)
        self.sampled_partners: int | None = None
        affordable = max(FEWEST_PARTNERS, int(width * EXACT_WORK / max(work, 1)))
        if affordable < len(self._partners):
            self.sampled_partners = affordable
            self._partners = random.choice(self._partners, affordable, replace=False)

    def of(self, columns: Array, first: int = 0) -> Array:
        """Return the similarity of some columns to all columns from `first`, from 0 to 1."""
        return np.abs(self.signed(columns, first))

    def signed(self, columns: Array, first: int = 0) -> Array:
        """Return the same, but with the sign of τ."""
        untied = np.maximum(self._taus.untied, 1)
        taus = self._taus.balances(columns, first)
        taus /= np.sqrt(np.outer(untied[columns], untied[first:]))
        for place, column in enumerate(columns if self._nominal.any() else ()):
            unordered = self.unordered_with(column)[first:]
            cramers_v = dependence(self._bins, dense_codes(self._bins, column)).cramers_v
            taus[place, unordered] = cramers_v[first:][unordered]
        return taus

    def unordered_with(self, column: int) -> Array:
        """Mark the columns whose similarity to this one is Cramér's V."""
        return self._nominal | self._nominal[column]

    def mean(self) -> Array:
        """Return each column's mean similarity to the other columns that are not constant."""

        def total(block: slice) -> Array:
            totals = np.zeros(len(self._varied))
            for part in spans(block.stop - block.start, BLOCK):
                columns = self._partners[block][part]
                # Where all columns are partners, each pair is measured once and counts for both.
                first = 0 if self.sampled_partners else columns[0]
                similarities = self.of(columns, first)
                if self.sampled_partners:
                    similarities[np.arange(len(columns)), columns] = 0
                else:
                    similarities[np.arange(first, len(totals)) <= columns[:, None]] = 0
                    totals[columns] += similarities.sum(axis=1)
                totals[first:] += similarities.sum(axis=0)
            return totals

        blocks = spans(len(self._partners), max(BLOCK, len(self._partners) // 32))
        others = np.full(len(self._varied), len(self._partners))
        others[self._partners] -= 1
        return np.sum(map_threads(total, blocks, self._n_jobs), axis=0) / np.maximum(others, 1)


def find_near_copies(X: Matrix, nominal: Array, columns: Array, n_jobs: int | None) -> list[Array]:
    """List the near copies of each of some columns of finite features."""
    levels = encode_levels(X, n_jobs)
    bins = binned_by_quantiles(levels, nominal) if nominal.any() else levels
    similarity = Similarity(levels, bins, nominal, 0, n_jobs)
    # Cramér's V is also 1 where a column with many categories merely determines one with few.
    n_levels = levels.sizes

    def copies_in(block: slice) -> list[Array]:
        copies = similarity.of(columns[block]) >= NEAR_COPY
        for column, is_copy in zip(columns[block], copies, strict=True):
            is_copy &= ~similarity.unordered_with(column) | (n_levels == n_levels[column])
            is_copy[column] = False
        return [np.flatnonzero(is_copy) for is_copy in copies]

    return list(chain(*map_threads(copies_in, spans(len(columns), BLOCK), n_jobs)))
