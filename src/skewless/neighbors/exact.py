"""The exact natural-neighbour search, over rows that are here or on a Dask cluster."""

import math
from typing import NamedTuple, Protocol

from skewless.core.types import Array
from skewless.neighbors.mutual import Pairs, TiedRows, Ties, first_mutual_ranks, mutual_pairs
from skewless.neighbors.nearest import Lists, nearest
from skewless.neighbors.points import Points, distances_from
from skewless.neighbors.rules import RankedRows, count_ranks, find_beta, stable_round

#: Neighbours listed per row at first. It settles most rows, and covers λ while β is under 4,000.
FIRST_LIST = 64


class SearchRows(RankedRows, Protocol):
    """All that the search asks of its rows."""

    def __len__(self) -> int: ...

    def nearest(self, k: int) -> Lists:
        """List each row's k nearest."""

    def ties(self, rows: Array, radii: Array) -> Ties:
        """Return the pairs of these rows that are within both their radii."""


class LocalRows:
    """Rows in this process."""

    def __init__(self, points: Points, n_jobs: int | None) -> None:
        self._points = points
        self._n_jobs = n_jobs
        self.norms = points.norms
        self.max_distance = points.max_distance

    def __len__(self) -> int:
        return len(self._points)

    def nearest(self, k: int) -> Lists:
        return nearest(self._points, k, self._n_jobs)

    def ties(self, rows: Array, radii: Array) -> Ties:
        return TiedRows(rows, Points(self._points.X[rows], self.max_distance), radii)

    def distances_from(self, row: int) -> Array:
        return distances_from(self._points.rows, row)

    def ranks(self, sources: Array, distances: Array) -> Array:
        return count_ranks(self._points, sources, distances, self._n_jobs)


class SearchResult(NamedTuple):
    """β, λ, the mutual pairs in the neighbour lists, and any tied pairs beyond the lists."""

    beta: int | None
    size: int
    pairs: Pairs
    tied: Ties | None


def search(rows: SearchRows, rule: str, n_jobs: int | None) -> SearchResult:
    """Choose λ by `rule`, and find the mutual λ-neighbours."""

    def list_neighbors(length: int) -> tuple[Lists, Array]:
        lists = rows.nearest(length)
        return lists, first_mutual_ranks(rows.ties, lists, n_jobs)

    length = min(FIRST_LIST, len(rows))
    beta = None
    lists, first_ranks = list_neighbors(length)
    if rule == "sqrt":
        beta = find_beta(rows, lists, first_ranks)
        size = math.isqrt(beta - 1) + 1
        if size >= length:
            del lists
            lists = rows.nearest(size + 1)
    else:
        while (stop := stable_round(first_ranks, length - 1)) is None:
            del lists
            length = min(2 * length, len(rows))
            lists, first_ranks = list_neighbors(length)
        size = stop
    pairs, tied = mutual_pairs(rows.ties, lists, size)
    return SearchResult(beta, size, pairs, tied)


def keep_ties(tied: Ties, max_pairs: float, n_jobs: int | None) -> list[Pairs] | None:
    """Return the tied pairs, or None if there are more than `max_pairs`."""
    batches: list[Pairs] = []

    def keep(pairs: Pairs, _: Array) -> None:
        nonlocal max_pairs
        max_pairs -= len(pairs.first)
        if max_pairs < 0:
            raise OverflowError
        batches.append(pairs)

    try:
        tied.visit(keep, n_jobs)
    except OverflowError:
        return None
    return batches
