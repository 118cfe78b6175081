"""Pairs of rows that are each among the other's k nearest, with ties sharing the lowest rank."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from skewless.core.parallel.kernels import Rows, kernel
from skewless.core.types import Array
from skewless.neighbors.nearest import Lists
from skewless.neighbors.points import CLOSER, Points, distance

#: The rank of a row that has no mutual neighbour in the lists.
UNKNOWN_RANK = 2**31 - 1


class Pairs(NamedTuple):
    """Unordered pairs of rows, each given once."""

    first: Array
    second: Array


class Ties(Protocol):
    """Pairs of tied rows, which may be too many for the neighbour lists to hold."""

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
                tile, top, left, self.points.rows, self.radii, self.points.max_distance
            )
            visit(Pairs(self.rows[pairs.first], self.rows[pairs.second]), distances)

        self.points.visit_tiles(visit_tile, n_jobs)


def _radii(ties: FindTies, lists: Lists, k: int) -> tuple[Array, Array, Ties | None]:
    """Return each row's k-th distance, whether its list has all rows within it, and the ties."""
    radii = lists.distances[:, k - 1] / CLOSER
    complete = (lists.distances[:, -1] > radii) | (lists.indices[:, -1] < 0)
    tied = np.flatnonzero(~complete).astype(np.int32)
    if len(tied) < 2:
        return radii, complete, None
    return radii, complete, ties(tied, radii[tied])


def mutual_pairs(ties: FindTies, lists: Lists, k: int) -> tuple[Pairs, Ties | None]:
    """Return the mutual k-neighbours in the lists, and any tied pairs beyond the lists."""
    radii, complete, tied = _radii(ties, lists, k)
    mutual = np.zeros(lists.indices.shape, bool)
    _mark_mutual(lists, radii, complete, mutual)
    first = np.repeat(np.arange(len(radii), dtype=np.int32), mutual.sum(axis=1))
    return Pairs(first, lists.indices[mutual]), tied


def first_mutual_ranks(ties: FindTies, lists: Lists, n_jobs: int | None) -> Array:
    """Return the least k at which each row has a mutual neighbour.

    It is `UNKNOWN_RANK` where that k is as long as the lists, and 0 where no row is near enough.
    """
    radii, complete, tied = _radii(ties, lists, lists.indices.shape[1] - 1)
    ranks = np.where(lists.indices[:, 0] < 0, 0, UNKNOWN_RANK)
    _lower_ranks_from_lists(lists, radii, bool(complete.all()), ranks)
    if tied is not None and (ranks[~complete] > 1).any():
        tied.visit(
            lambda pairs, pair_distances: _lower_ranks(
                pairs, pair_distances, lists.distances, ranks
            ),
            n_jobs,
        )
    return ranks


@kernel
def _mark_mutual(lists: Lists, radii: Array, complete: Array, mutual: Array) -> None:
    for i in range(len(radii)):
        for place in range(lists.indices.shape[1]):
            j = lists.indices[i, place]
            pair_distance = lists.distances[i, place]
            if j < 0 or pair_distance > radii[i]:
                break
            mutual[i, place] = (
                complete[i] and pair_distance <= radii[j] and (i < j or not complete[j])
            )


@kernel
def _rank(distances: Array, pair_distance: float) -> int:
    rank = 1
    for place in range(len(distances)):
        rank += distances[place] < CLOSER * pair_distance
    return rank


@kernel
def _lower_ranks_from_lists(lists: Lists, radii: Array, all_complete: bool, ranks: Array) -> None:
    for i in range(len(radii)):
        for place in range(lists.indices.shape[1]):
            j = lists.indices[i, place]
            pair_distance = lists.distances[i, place]
            if j < 0 or pair_distance > radii[i]:
                break
            if pair_distance <= radii[j]:
                rank = max(
                    _rank(lists.distances[i], pair_distance),
                    _rank(lists.distances[j], pair_distance),
                )
                ranks[i] = min(ranks[i], rank)
                ranks[j] = min(ranks[j], rank)
            # With complete lists j meets this pair itself, and farther ones cannot help i.
            if all_complete and _rank(lists.distances[i], pair_distance) >= ranks[i]:
                break


@kernel
def _lower_ranks(pairs: Pairs, pair_distances: Array, distances: Array, ranks: Array) -> None:
    for pair in range(len(pair_distances)):
        i = pairs.first[pair]
        j = pairs.second[pair]
        rank = max(
            _rank(distances[i], pair_distances[pair]), _rank(distances[j], pair_distances[pair])
        )
        ranks[i] = min(ranks[i], rank)
        ranks[j] = min(ranks[j], rank)


@kernel
def _pairs_in_tile(
    tile: Array, top: int, left: int, rows: Rows, radii: Array, max_distance: float
) -> tuple[Pairs, Array]:
    first = np.empty(tile.size, np.int32)
    second = np.empty(tile.size, np.int32)
    distances = np.empty(tile.size)
    count = 0
    for i in range(top, top + tile.shape[0]):
        for j in range(max(left, i + 1), left + tile.shape[1]):
            radius = min(radii[i], radii[j])
            if tile[i - top, j - left] <= radius:
                pair_distance = distance(rows, i, j)
                if pair_distance <= radius and pair_distance < max_distance:
                    first[count] = i
                    second[count] = j
                    distances[count] = pair_distance
                    count += 1
    return Pairs(first[:count], second[:count]), distances[:count]
