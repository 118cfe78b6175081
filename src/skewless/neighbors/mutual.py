"""Pairs of rows that are each among the other's k nearest, with ties sharing the lowest rank."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from skewless.core.kernels import Rows, kernel
from skewless.core.types import Array
from skewless.neighbors.nearest import Lists
from skewless.neighbors.points import CLOSER, Points, distance

#: The rank of a row that has no mutual neighbour in the lists.
UNSETTLED = 2**31 - 1


class Pairs(NamedTuple):
    """Unordered pairs of rows, each given once."""

    first: Array
    second: Array


class Ties(Protocol):
    """Pairs that lists cannot hold."""

    def visit(self, visit: Callable[[Pairs, Array], None], n_jobs: int | None) -> None:
        """Call `visit(pairs, distances)` on batches. Calls that run at once share no row."""


#: From some rows and their radii to the pairs among them.
FindTies = Callable[[Array, Array], Ties]


@dataclass(frozen=True)
class TiedRows:
    """Rows whose ties run past the end of their lists.

    Pairs of them can be quadratically many, so they are found afresh from the radii each time.
    """

    rows: Array
    points: Points
    radii: Array

    def visit(self, visit: Callable[[Pairs, Array], None], n_jobs: int | None) -> None:
        def visit_tile(tile: Array, top: int, left: int) -> None:
            pairs, distances = _pairs_in_tile(
                tile, top, left, self.points.rows, self.radii, self.points.reach
            )
            visit(Pairs(self.rows[pairs.first], self.rows[pairs.second]), distances)

        self.points.visit_tiles(visit_tile, n_jobs)


def _radii(ties: FindTies, lists: Lists, k: int) -> tuple[Array, Array, Ties | None]:
    """Return how far each row's k nearest extend, whether its list holds them all, and the rest."""
    radii = lists.distances[:, k - 1] / CLOSER
    whole = (lists.distances[:, -1] > radii) | (lists.indices[:, -1] < 0)
    tied = np.flatnonzero(~whole).astype(np.int32)
    if len(tied) < 2:
        return radii, whole, None
    return radii, whole, ties(tied, radii[tied])


def mutual_pairs(ties: FindTies, lists: Lists, k: int) -> tuple[Pairs, Ties | None]:
    """Return the mutual k-neighbours that the lists show, and the rows that hold all others."""
    radii, whole, tied = _radii(ties, lists, k)
    mutual = _mark_mutual(lists, radii, whole)
    first = np.repeat(np.arange(len(radii), dtype=np.int32), mutual.sum(axis=1))
    return Pairs(first, lists.indices[mutual]), tied


def first_mutual_ranks(ties: FindTies, lists: Lists, n_jobs: int | None) -> Array:
    """Return the least k at which each row has a mutual neighbour.

    It is `UNSETTLED` where that k is as long as the lists, and 0 where no row is within reach.
    """
    radii, whole, tied = _radii(ties, lists, lists.indices.shape[1] - 1)
    ranks = np.where(lists.indices[:, 0] < 0, 0, UNSETTLED)
    _lower_ranks_from_lists(lists, radii, bool(whole.all()), ranks)
    if tied is not None and (ranks[~whole] > 1).any():
        tied.visit(lambda pairs, found: _lower_ranks(pairs, found, lists.distances, ranks), n_jobs)
    return ranks


@kernel
def _mark_mutual(lists: Lists, radii: Array, whole: Array) -> Array:
    mutual = np.zeros(lists.indices.shape, np.bool_)
    for i in range(len(radii)):
        for place in range(lists.indices.shape[1]):
            j = lists.indices[i, place]
            apart = lists.distances[i, place]
            if j < 0 or apart > radii[i]:
                break
            mutual[i, place] = whole[i] and apart <= radii[j] and (i < j or not whole[j])
    return mutual


@kernel
def _rank(distances: Array, i: int, apart: float) -> int:
    rank = 1
    for place in range(distances.shape[1]):
        rank += distances[i, place] < CLOSER * apart
    return rank


@kernel
def _lower_ranks_from_lists(lists: Lists, radii: Array, all_whole: bool, ranks: Array) -> None:
    for i in range(len(radii)):
        for place in range(lists.indices.shape[1]):
            j = lists.indices[i, place]
            apart = lists.distances[i, place]
            if j < 0 or apart > radii[i]:
                break
            if apart <= radii[j]:
                rank = max(_rank(lists.distances, i, apart), _rank(lists.distances, j, apart))
                ranks[i], ranks[j] = min(ranks[i], rank), min(ranks[j], rank)
            # With whole lists j meets this pair itself, and farther ones cannot help i.
            if all_whole and _rank(lists.distances, i, apart) >= ranks[i]:
                break


@kernel
def _lower_ranks(pairs: Pairs, found: Array, distances: Array, ranks: Array) -> None:
    for pair in range(len(found)):
        i = pairs.first[pair]
        j = pairs.second[pair]
        rank = max(_rank(distances, i, found[pair]), _rank(distances, j, found[pair]))
        ranks[i], ranks[j] = min(ranks[i], rank), min(ranks[j], rank)


@kernel
def _pairs_in_tile(
    tile: Array, top: int, left: int, rows: Rows, radii: Array, reach: float
) -> tuple[Pairs, Array]:
    first = np.empty(tile.size, np.int32)
    second = np.empty(tile.size, np.int32)
    distances = np.empty(tile.size)
    found = 0
    for i in range(top, top + tile.shape[0]):
        for j in range(max(left, i + 1), left + tile.shape[1]):
            radius = min(radii[i], radii[j])
            if tile[i - top, j - left] <= radius:
                apart = distance(rows, i, j)
                if apart <= radius and apart < reach:
                    first[found] = i
                    second[found] = j
                    distances[found] = apart
                    found += 1
    return Pairs(first[:found], second[:found]), distances[:found]
